//! The DOT reader, and the methods on the machines that it gives.

use wirejudge_generate::fsm::{Exploration, Machine, Method, Options};

use crate::{assert_windows_changes_nothing, project};

/// Suites grow fast with the machine.
const MOST_TRANSITIONS: usize = 40;

pub fn run(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    assert_windows_changes_nothing(text, Machine::from_dot);
    let Some(machine) = Machine::from_dot(text).ok().filter(|it| it.transitions.len() <= MOST_TRANSITIONS) else {
        return;
    };
    let reach = machine.explore(Exploration::Exhaustive);
    assert_eq!(reach.reached.len() + reach.unreached.len(), machine.states.len());
    for method in [Method::T, Method::D, Method::W, Method::Wp, Method::Uio] {
        if let Ok(suite) = machine.suite(method, Options::default()) {
            let transitions = machine.coverage(&suite.sequences).unwrap().transitions;
            assert_eq!(transitions.covered, transitions.total, "{method:?} leaves a transition out");
        }
    }
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    project::code_blocks(|code| Machine::from_dot(code).is_ok())
}
