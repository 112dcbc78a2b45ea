//! The parser and checker of contracts and scenarios, with all that `rules lint` does after them.
//!
//! An input is one or more files, with form feeds between them. Of the library it gets only the prelude.

use std::sync::LazyLock;

use wirejudge_contract::{Choice, Sources, compile, review};
use wirejudge_engine::{Compile, run_examples};
use wirejudge_model::Profile;

use crate::library::{Library, NEXT_FILE};
use crate::project;

const LONGEST_SEED: usize = 8 << 10;

pub(crate) static PRELUDE: LazyLock<Sources> = LazyLock::new(Sources::prelude);

pub fn run(input: &[u8]) {
    is_sound(input);
}

fn is_sound(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let is_scenario = |text: &str| text.contains("\ntest ") || text.contains("\natom ");
    let mut sources = PRELUDE.clone();
    for file in text.split(NEXT_FILE) {
        sources.add_text(if is_scenario(file) { "input.scenario" } else { "input.contract" }, file);
    }
    if is_scenario(text) {
        return wirejudge_tester::rehearse(&sources).is_ok();
    }
    let profile = Profile::parse("subjects = ['::/0']").unwrap();
    let choice = Choice { coverage: text.len().is_multiple_of(4), ..Choice::default() };
    let Ok(program) = compile(&sources, &profile, &choice) else { return false };
    for routine in 0..program.routines() {
        program.routine(routine);
    }
    let Ok(review) = review(&sources) else { return false };
    for warning in &review.warnings {
        warning.render(&sources);
    }
    run_examples(&sources, &review.examples, Compile::Never);
    true
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let library = |pattern| project::texts(pattern).filter(|text| !text.contains("\nprotocol core\n"));
    let contracts: Vec<_> = library("rules/**/*.contract").collect();
    let all: Vec<_> = contracts.iter().cloned().chain(library("rules/**/*.scenario")).collect();
    let rules = Library::new(&contracts).pieces(&["must", "should", "may", "on"]);
    let pieces = rules.into_iter().chain(Library::new(&all).pieces(&["test"])).map(String::into_bytes);
    let small = pieces.filter(|piece| piece.len() <= LONGEST_SEED).step_by(3);
    small.chain(project::files("tests/support/*.contract")).collect()
}

#[cfg(test)]
mod tests {
    /// A seed that is refused shows the fuzzer nothing of what comes after the checker.
    #[test]
    fn most_seeds_are_sound() {
        let seeds = super::seeds();
        let sound: Vec<bool> = seeds.iter().step_by(seeds.len() / 30).map(|seed| super::is_sound(seed)).collect();
        assert!(sound.iter().filter(|&&sound| sound).count() > sound.len() * 3 / 4, "{sound:?}");
    }
}
