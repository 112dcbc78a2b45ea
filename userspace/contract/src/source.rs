//! Contract files and the catalogues beside them: the built-in ones and the user's.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use include_dir::{Dir, include_dir};
use sha2::{Digest, Sha256};
use wirejudge_model::TextFile;

use crate::diagnostic::Diagnostic;

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../rules");

const CONTRACT: &str = "contract";
const CATALOGUE: &str = "catalogue";
const SCENARIO: &str = "scenario";
const FILE: TextFile = TextFile { name: "contract file", mebibytes: 4 };

/// Of all that are not embedded, together.
const MAX_BYTES: usize = 16 << 20;

/// A stretch of one source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub(crate) file: u32,
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    pub(crate) fn to(self, other: Self) -> Self {
        Self { end: other.end, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    Embedded,
    /// A folder that takes the place of what is embedded.
    Library,
    User,
}

#[derive(Debug)]
pub(crate) struct File {
    pub name: String,
    pub text: String,
    origin: Origin,
    /// Where its lines end.
    breaks: OnceLock<Vec<usize>>,
}

impl File {
    pub fn is_built_in(&self) -> bool {
        self.origin != Origin::User
    }

    /// From 1.
    fn line_at(&self, offset: usize) -> usize {
        let breaks = self.breaks.get_or_init(|| self.text.match_indices('\n').map(|(at, _)| at).collect());
        1 + breaks.partition_point(|&at| at < offset)
    }
}

/// The files that are compiled together.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub(crate) files: Vec<Arc<File>>,
    /// They are not compiled, but found and replaced with the contracts.
    catalogues: Vec<Arc<File>>,
    /// Only active tests read these.
    scenarios: Vec<Arc<File>>,
}

impl Sources {
    /// The contracts embedded in the binary.
    pub fn built_in() -> Self {
        let mut files = Vec::new();
        let mut folders = vec![&BUILT_IN];
        while let Some(folder) = folders.pop() {
            folders.extend(folder.dirs());
            files.extend(folder.files().filter(|file| is_source(file.path())).map(|file| {
                (format!("rules/{}", file.path().display()), file.contents_utf8().expect("the library is in UTF-8"))
            }));
        }
        files.sort_unstable();
        let mut sources = Self::default();
        for (name, text) in files {
            sources.add(name, text.into(), Origin::Embedded);
        }
        sources
    }

    /// A copy of the `rules` folder, in place of the contracts embedded in the binary.
    pub fn library(folder: &Path) -> Result<Self, Diagnostic> {
        let mut sources = Self::default();
        sources.read(folder, Origin::Library)?;
        Ok(sources)
    }

    /// Only the prelude that every contract may use.
    pub fn prelude() -> Self {
        let mut sources = Self::built_in();
        sources.files.retain(|file| file.name.starts_with("rules/core/"));
        sources.scenarios.retain(|file| file.name.starts_with("rules/core/"));
        sources
    }

    pub fn add_text(&mut self, name: impl Into<String>, text: impl Into<String>) {
        self.add(name.into(), text.into(), Origin::User);
    }

    fn add(&mut self, name: String, text: String, origin: Origin) {
        let file = Arc::new(File { name, text, origin, breaks: OnceLock::new() });
        let is = |extension| has_extension(file.name.as_ref(), extension);
        let others = if is(SCENARIO) { &mut self.scenarios } else { &mut self.files };
        if is(CATALOGUE) { &mut self.catalogues } else { others }.push(file);
    }

    fn all(&self) -> impl Iterator<Item = &Arc<File>> {
        self.files.iter().chain(&self.catalogues).chain(&self.scenarios)
    }

    /// The same, with the scenarios among the files that are compiled.
    pub(crate) fn with_scenarios(&self) -> Self {
        Self { files: [&self.files[..], &self.scenarios].concat(), ..Self::default() }
    }

    /// A SHA-256 of all contracts and scenarios, in hex, which tells whether two runs had the same.
    pub fn digest(&self) -> String {
        let texts = self.files.iter().chain(&self.scenarios).map(|file| file.text.as_bytes());
        let digest = texts.fold(Sha256::new(), Sha256::chain_update).finalize();
        digest
            .iter()
            .flat_map(|byte| [byte >> 4, byte & 15])
            .filter_map(|digit| char::from_digit(digit.into(), 16))
            .collect()
    }

    pub(crate) fn is_scenario(&self, file: usize) -> bool {
        has_extension(self.files[file].name.as_ref(), SCENARIO)
    }

    /// Adds one file, or every `.contract`, `.scenario` and `.catalogue` file under a folder.
    pub fn add_path(&mut self, path: &Path) -> Result<(), Diagnostic> {
        self.read(path, Origin::User)
    }

    fn read(&mut self, path: &Path, origin: Origin) -> Result<(), Diagnostic> {
        let before = self.all().count();
        let mut bytes: usize =
            self.all().filter(|file| file.origin != Origin::Embedded).map(|file| file.text.len()).sum();
        for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(|error| {
                let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                Diagnostic::unplaced(format!("cannot read {}: {cause}", error.path().unwrap_or(path).display()))
                    .help("give a contract file, or a folder that holds some")
            })?;
            let hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            if !entry.file_type().is_dir() && (entry.depth() == 0 || is_source(entry.path()) && !hidden) {
                let text = FILE.read(entry.path()).map_err(|error| Diagnostic::unplaced(error.to_string()))?;
                bytes += text.len();
                if bytes > MAX_BYTES {
                    let message = format!("with {}, the contract files are over 16 MiB", entry.path().display());
                    return Err(Diagnostic::unplaced(message).help("load fewer at a time"));
                }
                self.add(entry.path().display().to_string(), text, origin);
            }
        }
        if self.all().count() == before {
            return Err(Diagnostic::unplaced(format!("{} holds no contract", path.display()))
                .help("the names of contract files end in `.contract`"));
        }
        Ok(())
    }

    /// The name and text of each catalogue, and whether it is built in. Those that are come first.
    pub fn catalogues(&self) -> impl Iterator<Item = (&str, &str, bool)> {
        self.catalogues.iter().map(|file| (&*file.name, &*file.text, file.is_built_in()))
    }

    pub(crate) fn is_embedded(&self, file: usize) -> bool {
        self.files[file].origin == Origin::Embedded
    }

    /// Adds a text that is no file of its own, such as a value from a profile.
    pub(crate) fn add_snippet(&mut self, name: impl Into<String>, text: impl Into<String>) -> Span {
        let (name, text) = (name.into(), text.into());
        self.files.push(Arc::new(File { name, text, origin: Origin::User, breaks: OnceLock::new() }));
        self.whole(self.files.len() - 1)
    }

    pub(crate) fn whole(&self, file: usize) -> Span {
        Span { file: file as u32, start: 0, end: self.files[file].text.len() as u32 }
    }

    pub fn text(&self, span: Span) -> &str {
        &self.files[span.file as usize].text[span.start as usize..span.end as usize]
    }

    /// The same on one line.
    pub(crate) fn words(&self, span: Span) -> String {
        one_line(self.text(span))
    }

    /// As in `rules/udp/udp.contract:12`.
    pub fn place(&self, span: Span) -> String {
        let (file, line) = self.file_and_line(span);
        format!("{file}:{line}")
    }

    pub fn file_and_line(&self, span: Span) -> (&str, usize) {
        let file = &self.files[span.file as usize];
        (&file.name, file.line_at(span.start as usize))
    }

    pub fn is_built_in(&self, span: Span) -> bool {
        self.files[span.file as usize].is_built_in()
    }
}

/// A text with one space for each run of blanks and line breaks.
pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn is_source(path: &Path) -> bool {
    [CONTRACT, CATALOGUE, SCENARIO].iter().any(|extension| has_extension(path, extension))
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
