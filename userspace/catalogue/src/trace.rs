//! Holds an RFC, its catalogue and the requirements against one another.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde::Serialize;

use crate::catalogue::{Catalogue, Entry, Grain, Reason, Target};
use crate::rfc::{Level, Rfc, Section, Sentence};

/// A requirement, and what it says it comes from.
#[derive(Clone, Debug)]
pub struct Citation {
    pub id: String,
    pub rfc: Option<u32>,
    pub section: String,
    /// The file and line where it is written.
    pub place: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    pub place: String,
    pub message: String,
}

/// A sentence with all that accounts for it.
#[derive(Debug)]
pub struct Traced<'a> {
    pub section: &'a Section,
    pub sentence: &'a Sentence,
    pub entries: Rc<[&'a Entry]>,
    /// In an RFC traced by section, the requirements that cite the sentence's.
    pub cited_by: Rc<[&'a str]>,
}

impl Traced<'_> {
    /// As in `4.3/2`.
    pub fn position(&self) -> String {
        format!("{}/{}", self.section.name, self.sentence.position)
    }

    pub fn is_missing(&self) -> bool {
        self.entries.is_empty() && self.cited_by.is_empty()
    }
}

/// What became of the sentences of one level or, in an RFC traced by section, of the sections that have any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Coverage {
    pub total: usize,
    pub checked: usize,
    pub not_observable: usize,
    pub optional: usize,
    pub ambiguous: usize,
    pub not_written: usize,
    pub missing: usize,
}

impl Coverage {
    /// Counts one sentence or section. What is partly unwritten does not count as checked.
    fn count(&mut self, unit: &[&Traced]) {
        let entries = || unit.iter().flat_map(|traced| traced.entries.iter());
        let has = |reason| entries().any(|entry| entry.reason == Some(reason));
        let cited = unit.iter().any(|traced| !traced.cited_by.is_empty());
        let counter = if unit.iter().any(|traced| traced.is_missing()) {
            &mut self.missing
        } else if has(Reason::NotWritten) {
            &mut self.not_written
        } else if cited || entries().any(|entry| !entry.requirements.is_empty()) {
            &mut self.checked
        } else if has(Reason::Ambiguous) {
            &mut self.ambiguous
        } else if has(Reason::Optional) {
            &mut self.optional
        } else {
            &mut self.not_observable
        };
        *counter += 1;
        self.total += 1;
    }
}

#[derive(Debug)]
pub struct Trace<'a> {
    pub number: u32,
    pub rfc: &'a Rfc,
    pub catalogue: Option<&'a Catalogue>,
    pub sentences: Vec<Traced<'a>>,
    /// The requirements that cite this RFC.
    pub requirements: Vec<&'a Citation>,
    /// All that is wrong, other than the [holes](Self::holes).
    pub problems: Vec<Problem>,
}

/// Entries by the name of their section and their position in it, if they have one.
type Index<'a> = HashMap<(&'a str, Option<usize>), Vec<&'a Entry>>;

impl<'a> Trace<'a> {
    /// `citations` are all the requirements there are: an entry may name one that cites another RFC.
    pub fn new(number: u32, rfc: &'a Rfc, catalogue: Option<&'a Catalogue>, citations: &'a [Citation]) -> Self {
        let requirements = citations.iter().filter(|citation| citation.rfc == Some(number)).collect();
        let mut trace = Self { number, rfc, catalogue, sentences: Vec::new(), requirements, problems: Vec::new() };
        let entries = catalogue.map(|catalogue| trace.index_entries(catalogue, citations)).unwrap_or_default();
        let cited = trace.index_citations();
        for section in &rfc.sections {
            let name = section.name.as_str();
            let (mut cited_by, mut shared) = (Rc::<[_]>::default(), Rc::default());
            if trace.grain() == Grain::Section {
                cited_by = cited.get(name).cloned().unwrap_or_default().into();
                let parents = name.rmatch_indices('.').map(|(dot, _)| &name[..dot]).filter(|_| cited_by.is_empty());
                let nearest = [name].into_iter().chain(parents).find_map(|name| entries.get(&(name, None)));
                shared = nearest.cloned().unwrap_or_default().into();
            }
            trace.sentences.extend(section.sentences.iter().map(|sentence| {
                let own = entries.get(&(name, Some(sentence.position)));
                let entries = own.map_or_else(|| Rc::clone(&shared), |own| own[..].into());
                Traced { section, sentence, entries, cited_by: cited_by.clone() }
            }));
        }
        trace
    }

    pub fn grain(&self) -> Grain {
        self.catalogue.map_or(Grain::Sentence, |catalogue| catalogue.grain)
    }

    fn index_entries(&mut self, catalogue: &'a Catalogue, citations: &[Citation]) -> Index<'a> {
        self.compare_fingerprints(catalogue);
        let ids: HashSet<_> = citations.iter().map(|citation| &citation.id).collect();
        let mut index = Index::new();
        for entry in &catalogue.entries {
            let unknown = entry.requirements.iter().filter(|id| !ids.contains(id));
            let mut messages: Vec<_> = unknown.map(|id| format!("no requirement is called `{id}`")).collect();
            for target in &entry.targets {
                match (self.locate(target), target.positions.clone()) {
                    (Err(message), _) => messages.push(message),
                    (Ok(section), None) => index.entry((section, None)).or_default().push(entry),
                    (Ok(section), Some(positions)) => {
                        positions.for_each(|position| index.entry((section, Some(position))).or_default().push(entry));
                    }
                }
            }
            let place = format!("{}:{}", catalogue.file, entry.line);
            self.problems.extend(messages.into_iter().map(|message| Problem { place: place.clone(), message }));
        }
        index
    }

    fn compare_fingerprints(&mut self, catalogue: &Catalogue) {
        let actual = self.rfc.fingerprint();
        let mut targets = catalogue.entries.iter().flat_map(|entry| &entry.targets);
        let message = match &catalogue.fingerprint {
            Some(written) if *written != actual => format!(
                "it was written against a text of RFC {} with other sentences; \
                 check its positions, then write `fingerprint {actual}`",
                self.number
            ),
            None if targets.any(|target| target.positions.is_some()) => {
                format!("it does not say which text its positions are in; make `fingerprint {actual}` its second line")
            }
            _ => return,
        };
        self.problems.push(Problem { place: catalogue.file.clone(), message });
    }

    /// The full name of a target's section, if all of the target exists.
    fn locate(&self, target: &Target) -> Result<&'a str, String> {
        let section = self.rfc.find(&target.section).ok_or_else(|| self.lacks(&target.section))?;
        let count = section.sentences.len();
        if target.positions.as_ref().is_some_and(|positions| *positions.end() > count) {
            return Err(format!("there is no sentence {target}: that section of RFC {} has {count}", self.number));
        }
        Ok(&section.name)
    }

    fn lacks(&self, section: &str) -> String {
        format!("RFC {} has no section `{section}`", self.number)
    }

    fn index_citations(&mut self) -> HashMap<&'a str, Vec<&'a str>> {
        let mut index: HashMap<_, Vec<_>> = HashMap::new();
        for &Citation { id, section, place, .. } in self.requirements.iter().filter(|one| !one.section.is_empty()) {
            if let Some(found) = self.rfc.find(section) {
                index.entry(found.name.as_str()).or_default().push(id.as_str());
            } else {
                let message = format!("{}, which `{id}` cites", self.lacks(section));
                self.problems.push(Problem { place: place.clone(), message });
            }
        }
        index
    }

    /// The sentences of a level, one by one or section by section.
    fn units(&self, level: Level) -> Vec<Vec<&Traced<'a>>> {
        let sentences: Vec<_> = self.sentences.iter().filter(|traced| traced.sentence.level == level).collect();
        let by_section = self.grain() == Grain::Section;
        sentences.chunk_by(|a, b| by_section && a.section.name == b.section.name).map(<[_]>::to_vec).collect()
    }

    pub fn coverage(&self, level: Level) -> Coverage {
        let mut coverage = Coverage::default();
        self.units(level).iter().for_each(|unit| coverage.count(unit));
        coverage
    }

    /// The positions, or the sections, of the musts that nothing accounts for.
    pub fn holes(&self) -> Vec<String> {
        let name = |traced: &Traced| match self.grain() {
            Grain::Sentence => traced.position(),
            Grain::Section => traced.section.name.clone(),
        };
        let units = self.units(Level::Must);
        units
            .iter()
            .filter_map(|unit| unit.iter().find(|traced| traced.is_missing()))
            .map(|traced| name(traced))
            .collect()
    }

    pub fn ambiguities(&self) -> impl Iterator<Item = &'a Entry> {
        let entries = self.catalogue.into_iter().flat_map(|catalogue| &catalogue.entries);
        entries.filter(|entry| entry.reason == Some(Reason::Ambiguous))
    }

    /// The sentences that a requirement's entries name.
    pub fn sentences_of(&self, id: &str) -> impl Iterator<Item = &Traced<'a>> {
        let names = move |entry: &&Entry| entry.requirements.iter().any(|named| named == id);
        self.sentences.iter().filter(move |traced| traced.entries.iter().any(names))
    }
}
