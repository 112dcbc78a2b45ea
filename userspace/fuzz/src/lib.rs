//! Fuzz targets for all that reads input, and their seeds. `docs/fuzzing.md` says how to run them.
//!
//! A target takes any bytes, and panics if the product does or if it breaks a promise. None opens a socket or runs a command.

pub mod agent;
pub mod compiler;
pub mod contracts;
pub mod dot;
pub mod fragments;
pub mod frames;
mod library;
pub mod pict;
mod project;
pub mod settings;
mod traffic;

use std::collections::BTreeSet;

pub struct Target {
    pub name: &'static str,
    pub run: fn(&[u8]),
    /// Makes seeds of the project's packets, contracts and models.
    gather: fn() -> Vec<Vec<u8>>,
    /// The pages of the manual whose code spans make the dictionary.
    pages: &'static [&'static str],
}

pub const TARGETS: [Target; 8] = [
    Target { name: "frames", run: frames::run, gather: frames::seeds, pages: &[] },
    Target { name: "fragments", run: fragments::run, gather: fragments::seeds, pages: &[] },
    Target { name: "contracts", run: contracts::run, gather: contracts::seeds, pages: &["language", "scenarios"] },
    Target { name: "compiler", run: compiler::run, gather: compiler::seeds, pages: &[] },
    Target { name: "dot", run: dot::run, gather: dot::seeds, pages: &["generating"] },
    Target { name: "pict", run: pict::run, gather: pict::seeds, pages: &["generating"] },
    Target { name: "agent", run: agent::run, gather: agent::seeds, pages: &["agent"] },
    Target { name: "settings", run: settings::run, gather: settings::seeds, pages: &["profiles", "testing", "ipsec"] },
];

impl Target {
    pub fn seeds(&self) -> Vec<Vec<u8>> {
        [(self.gather)(), self.kept()].concat()
    }

    /// The inputs that are checked in: what the target once found, and forms that the other seeds lack.
    fn kept(&self) -> Vec<Vec<u8>> {
        project::files(&format!("userspace/fuzz/seeds/{}/*", self.name))
    }

    /// In libFuzzer's format.
    pub fn dictionary(&self) -> String {
        let spans = self.pages.iter().flat_map(|page| project::code_spans(page));
        let is_plain = |word: &&str| word.len() < 40 && word.is_ascii() && !word.contains(['"', '\\']);
        let words =
            |span: String| span.split_whitespace().filter(is_plain).map(|word| format!("\"{word}\"\n")).collect();
        // libFuzzer refuses an empty file.
        spans.flat_map::<Vec<_>, _>(words).chain(["\"0\"\n".into()]).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// Whether a text reads the same as Windows saves it.
fn assert_windows_changes_nothing<T: PartialEq + std::fmt::Debug>(text: &str, read: impl Fn(&str) -> T) {
    if !text.contains(['\r', '\u{feff}']) {
        assert_eq!(read(text), read(&format!("\u{feff}{}", text.replace('\n', "\r\n"))));
    }
}

#[cfg(test)]
mod tests {
    use super::TARGETS;

    #[test]
    fn each_target_takes_its_seeds_and_what_it_once_found() {
        for target in TARGETS {
            let seeds = (target.gather)();
            assert!(!seeds.is_empty(), "{} has no seed", target.name);
            assert_eq!(target.dictionary().lines().count() == 1, target.pages.is_empty());
            for input in seeds.iter().step_by(seeds.len().div_ceil(5)).chain(&target.kept()) {
                (target.run)(input);
            }
        }
    }
}
