//! The parser and checker of contracts and scenarios, with all that `rules lint` does after them.
//!
//! An input is one file. It is given the prelude, and the messages of the built-in protocols that it names.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use wirejudge_contract::{Choice, Sources, compile, review};
use wirejudge_engine::{Compile, run_examples};
use wirejudge_model::Profile;

use crate::project;

pub(crate) static PRELUDE: LazyLock<Sources> = LazyLock::new(Sources::prelude);

/// By protocol. Checking the whole library for each input would leave time for few.
static MESSAGES: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let files = project::texts("rules/*/messages.contract");
    files.map(|text| (protocols(&text)[0].to_owned(), text)).collect()
});

pub fn run(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let mut sources = with_messages_for(text);
    if text.contains("\ntest ") {
        sources.add_text("input.scenario", text);
        return drop(wirejudge_tester::rehearse(&sources));
    }
    sources.add_text("input.contract", text);
    let profile = Profile::parse("subjects = ['::/0']").unwrap();
    let choice = Choice { coverage: text.len().is_multiple_of(4), ..Choice::default() };
    let Ok(program) = compile(&sources, &profile, &choice) else { return };
    for routine in 0..program.routines() {
        program.routine(routine);
    }
    if let Ok(review) = review(&sources) {
        for warning in &review.warnings {
            warning.render(&sources);
        }
        run_examples(&sources, &review.examples, Compile::Never);
    }
}

/// A file's own, and those that it uses.
fn protocols(text: &str) -> Vec<&str> {
    text.lines().filter_map(|line| line.strip_prefix("protocol ").or_else(|| line.strip_prefix("use "))).collect()
}

fn with_messages_for(text: &str) -> Sources {
    let (mut sources, mut left, mut wanted) = (PRELUDE.clone(), MESSAGES.iter().collect::<Vec<_>>(), protocols(text));
    while let Some(name) = wanted.pop() {
        for (_, messages) in left.extract_if(.., |(protocol, _)| *protocol == name) {
            sources.add_text(format!("{name}.contract"), messages);
            wanted.extend(protocols(messages));
        }
    }
    sources
}

/// Small files whole, and each paragraph of the library under the first lines of its file.
pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let small = ["tests/*/*.contract", "tests/*/*.scenario", "userspace/*/tests/*/*.contract"].map(project::files);
    let mut seeds = [small.concat(), project::code_blocks(|code| code.contains("protocol "))].concat();
    for text in project::texts("rules/*/*.contract").chain(project::texts("rules/*/*.scenario")) {
        let (head, body) = text.split_once("\n\n").unwrap_or_default();
        let is_test =
            |paragraph: &&str| ["must ", "should ", "may ", "test "].iter().any(|word| paragraph.starts_with(word));
        let (tests, declarations): (Vec<_>, Vec<_>) = body.split("\n\n").partition(is_test);
        let declarations = declarations.join("\n");
        seeds.extend(tests.iter().step_by(4).map(|test| format!("{head}\n{declarations}\n{test}\n").into_bytes()));
    }
    seeds
}
