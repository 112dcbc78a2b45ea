//! Contract files and the catalogues beside them: the built-in ones and the user's.

use std::path::Path;
use std::sync::Arc;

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

#[derive(Clone, Debug)]
pub(crate) struct File {
    pub name: String,
    pub text: Arc<str>,
    pub built_in: bool,
    pub embedded: bool,
}

/// The files that are compiled together.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub(crate) files: Vec<File>,
    /// They are not compiled, but found and replaced with the contracts.
    catalogues: Vec<File>,
    /// Only active tests read these.
    scenarios: Vec<File>,
}

impl Sources {
    /// The contracts embedded in the binary.
    pub fn built_in() -> Self {
        let mut files = Vec::new();
        let mut folders = vec![&BUILT_IN];
        while let Some(folder) = folders.pop() {
            folders.extend(folder.dirs());
            files.extend(folder.files().filter(|file| is_source(file.path())).map(|file| File {
                name: format!("rules/{}", file.path().display()),
                text: file.contents_utf8().expect("the library is in UTF-8").into(),
                built_in: true,
                embedded: true,
            }));
        }
        files.sort_by(|a, b| a.name.cmp(&b.name));
        let mut sources = Self::default();
        for file in files {
            sources.add(file);
        }
        sources
    }

    /// A copy of the `rules` folder, in place of the contracts embedded in the binary.
    pub fn library(folder: &Path) -> Result<Self, Diagnostic> {
        let mut sources = Self::default();
        sources.add_path(folder)?;
        for file in sources.files.iter_mut().chain(&mut sources.catalogues).chain(&mut sources.scenarios) {
            file.built_in = true;
        }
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
        self.add(File { name: name.into(), text: text.into().into(), built_in: false, embedded: false });
    }

    fn add(&mut self, file: File) {
        let is = |extension| has_extension(file.name.as_ref(), extension);
        let others = if is(SCENARIO) { &mut self.scenarios } else { &mut self.files };
        if is(CATALOGUE) { &mut self.catalogues } else { others }.push(file);
    }

    fn all(&self) -> impl Iterator<Item = &File> {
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
        let before = self.all().count();
        let mut bytes: usize = self.all().filter(|file| !file.embedded).map(|file| file.text.len()).sum();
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
                self.add_text(entry.path().display().to_string(), text);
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
        self.catalogues.iter().map(|file| (&*file.name, &*file.text, file.built_in))
    }

    pub(crate) fn is_embedded(&self, file: usize) -> bool {
        self.files[file].embedded
    }

    pub(crate) fn whole(&self, file: usize) -> Span {
        Span { file: file as u32, start: 0, end: self.files[file].text.len() as u32 }
    }

    pub fn text(&self, span: Span) -> &str {
        &self.files[span.file as usize].text[span.start as usize..span.end as usize]
    }

    /// As in `rules/udp/udp.contract:12`.
    pub fn place(&self, span: Span) -> String {
        let (file, line) = self.file_and_line(span);
        format!("{file}:{line}")
    }

    pub fn file_and_line(&self, span: Span) -> (&str, usize) {
        let file = &self.files[span.file as usize];
        let breaks = |ending: char| file.text[..span.start as usize].matches(ending).count();
        (&file.name, 1 + breaks('\n').max(breaks('\r')))
    }

    pub fn is_built_in(&self, span: Span) -> bool {
        self.files[span.file as usize].built_in
    }
}

fn is_source(path: &Path) -> bool {
    [CONTRACT, CATALOGUE, SCENARIO].iter().any(|extension| has_extension(path, extension))
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
