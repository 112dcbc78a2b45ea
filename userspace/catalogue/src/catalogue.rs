//! A catalogue file: what became of each normative sentence of one RFC.

use std::fmt;
use std::ops::RangeInclusive;

use serde::Serialize;
use strum::IntoEnumIterator;

/// The sentences and sections that the entries name, counted each time.
const MAX_NAMED: usize = 100_000;

/// What an RFC is traced by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Grain {
    Sentence,
    Section,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::EnumIter)]
pub enum Reason {
    #[strum(serialize = "not observable")]
    NotObservable,
    #[strum(serialize = "optional")]
    Optional,
    #[strum(serialize = "ambiguous")]
    Ambiguous,
    #[strum(serialize = "not written yet")]
    NotWritten,
}

/// Some sentences of a section, or the section itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub section: String,
    pub positions: Option<RangeInclusive<usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub line: usize,
    pub targets: Vec<Target>,
    pub reason: Option<Reason>,
    pub requirements: Vec<String>,
    pub note: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Catalogue {
    pub file: String,
    pub rfc: u32,
    pub grain: Grain,
    /// Of the text that it was written against.
    pub fingerprint: Option<String>,
    pub entries: Vec<Entry>,
}

#[derive(Debug, thiserror::Error)]
#[error("{file}:{line}: {message}")]
pub struct SyntaxError {
    file: String,
    line: usize,
    message: String,
}

impl Catalogue {
    pub fn parse(file: &str, text: &str) -> Result<Self, SyntaxError> {
        let error = |line, message| SyntaxError { file: file.to_owned(), line, message };
        let mut statements = statements(text).into_iter().peekable();
        let (line, first) = statements.next().unwrap_or((1, String::new()));
        let (rfc, grain) = heading(&first).ok_or_else(|| {
            error(line, "a catalogue begins with a line like `rfc 4861 by sentence` or `rfc 791 by section`".into())
        })?;
        let fingerprint = statements.next_if(|(_, text)| text.starts_with("fingerprint "));
        let fingerprint = fingerprint.and_then(|(_, text)| Some(text.split_once(' ')?.1.trim().to_owned()));
        let (mut entries, mut named) = (Vec::new(), 0);
        for (line, text) in statements {
            let entry = Entry::parse(line, &text).map_err(|message| error(line, message))?;
            named = entry.targets.iter().map(Target::size).fold(named, usize::saturating_add);
            if named > MAX_NAMED {
                return Err(error(line, format!("a catalogue names at most {MAX_NAMED} sentences and sections")));
            }
            entries.push(entry);
        }
        Ok(Self { file: file.to_owned(), rfc, grain, fingerprint, entries })
    }
}

/// The lines that say something, with their numbers. An indented line continues the one before.
fn statements(text: &str) -> Vec<(usize, String)> {
    let mut statements: Vec<(usize, String)> = Vec::new();
    for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
        let said = line.split_whitespace().collect::<Vec<_>>().join(" ");
        if said.is_empty() || said.starts_with('#') || said.starts_with("//") {
            continue;
        }
        match statements.last_mut() {
            Some((_, statement)) if line.starts_with(char::is_whitespace) => statement.extend([" ", &said]),
            _ => statements.push((index + 1, said)),
        }
    }
    statements
}

fn heading(text: &str) -> Option<(u32, Grain)> {
    let (number, grain) = text.strip_prefix("rfc ")?.split_once(" by ")?;
    Some((number.parse().ok()?, grain.parse().ok()?))
}

impl Entry {
    fn parse(line: usize, text: &str) -> Result<Self, String> {
        let (head, note) = text.split_once(':').unwrap_or((text, ""));
        let end = head.match_indices(' ').map(|(at, _)| at).find(|&at| !head[..at].ends_with(','));
        let (targets, answer) = head.split_at(end.unwrap_or(head.len()));
        let targets = targets.split(',').map(|target| Target::parse(target.trim())).collect::<Result<_, _>>()?;

        let answer = answer.trim();
        let reason = Reason::iter().find_map(|reason| {
            let rest = answer.strip_prefix(<&str>::from(reason))?;
            (rest.is_empty() || rest.starts_with([' ', ','])).then_some((reason, rest))
        });
        let (reason, ids) = reason.map_or((None, answer), |(reason, rest)| (Some(reason), rest));
        let requirements: Vec<_> = ids.split([' ', ',']).filter(|id| !id.is_empty()).map(str::to_owned).collect();

        let reasons = "`not observable`, `optional`, `ambiguous` or `not written yet`";
        if let Some(word) = requirements.iter().find(|id| !id.contains('.') || id.contains('/')) {
            return Err(format!(
                "`{word}` is no requirement's id; commas go between sentences, and a colon after {reasons}"
            ));
        }
        match reason {
            None if requirements.is_empty() => Err(format!("the entry needs requirements, or {reasons}")),
            Some(_) if note.trim().is_empty() => Err("the reason needs a colon and an explanation".to_owned()),
            Some(reason) if reason != Reason::Ambiguous && !requirements.is_empty() => {
                Err("only `ambiguous` takes requirements; give the part that is checked an entry of its own".to_owned())
            }
            _ => Ok(Self { line, targets, reason, requirements, note: note.trim().to_owned() }),
        }
    }
}

/// What it says of its targets, as it is written.
impl fmt::Display for Entry {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (reason, ids) = (self.reason.map_or("", <&str>::from), self.requirements.join(", "));
        let colon = if self.note.is_empty() { "" } else { ": " };
        write!(formatter, "{}{colon}{}", format!("{reason} {ids}").trim(), self.note)
    }
}

impl Target {
    fn size(&self) -> usize {
        self.positions.as_ref().map_or(1, |positions| positions.end() - positions.start() + 1)
    }

    fn parse(text: &str) -> Result<Self, String> {
        let wrong = || format!("`{text}` is not a sentence like `4.3/2`, a run like `4.3/2-5` or a section like `4.3`");
        let (section, positions) = text.split_once('/').map_or((text, None), |(section, rest)| (section, Some(rest)));
        let range = |positions: &str| {
            let (first, last) = positions.split_once('-').unwrap_or((positions, positions));
            Some(first.parse().ok()?..=last.parse().ok()?).filter(|range| *range.start() > 0 && !range.is_empty())
        };
        let positions = positions.map(|positions| range(positions).ok_or_else(wrong)).transpose()?;
        let section = section.trim_start_matches('§').to_owned();
        if section.is_empty() { Err(wrong()) } else { Ok(Self { section, positions }) }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.positions.clone().map(RangeInclusive::into_inner) {
            None => write!(formatter, "{}", self.section),
            Some((first, last)) if first == last => write!(formatter, "{}/{first}", self.section),
            Some((first, last)) => write!(formatter, "{}/{first}-{last}", self.section),
        }
    }
}
