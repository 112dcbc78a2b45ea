//! The contracts' machines as Mealy machines, for the state-machine methods.

use wirejudge_generate::fsm::{self, Input, Transition};

use crate::machine::{Machine, members};

impl Machine {
    /// The states that may be left unseen at any time.
    pub fn restless_states(&self) -> impl Iterator<Item = &str> {
        let restless = self.hidden.iter().enumerate().filter(|&(state, targets)| targets & !(1 << state) != 0);
        restless.map(|(state, _)| self.states[state].as_str())
    }

    /// The transitions as they are written, from the first state.
    ///
    /// Each event is an input. An `output` event, which the tester provokes, gives its own name, and the others give
    /// nothing. The input `time out` waits for a timed transition, and `become` with a state takes a hidden one.
    pub fn as_written(&self) -> fsm::Machine {
        let mut mealy = fsm::Machine { states: self.states.clone(), ..fsm::Machine::default() };
        for event in &self.events {
            let output = if event.is_output { event.name.as_str() } else { "" };
            for (from, &targets) in event.next.iter().enumerate() {
                add(&mut mealy, from, &event.name, output, targets);
            }
        }
        for timeout in &self.timed {
            add(&mut mealy, timeout.from, "time out", "", timeout.to);
        }
        for (from, &targets) in self.hidden.iter().enumerate() {
            for to in members(targets).filter(|&to| to != from) {
                add(&mut mealy, from, &format!("become {}", self.states[to]), "", 1 << to);
            }
        }
        mealy
    }

    /// The same, with each input in every state. Where none is written the state stays, and an output does not come.
    pub fn completed(&self) -> fsm::Machine {
        let mut mealy = self.as_written();
        for (input, name) in (0..).zip(mealy.inputs.clone()) {
            let is_output = self.events.iter().any(|event| event.is_output && event.name == name);
            let output = if is_output { format!("no {name}") } else { String::new() };
            for state in 0..self.states.len() {
                if !mealy.transitions.iter().any(|written| (written.from, written.input) == (state, input)) {
                    add(&mut mealy, state, &name, &output, 1 << state);
                }
            }
        }
        mealy
    }
}

fn add(mealy: &mut fsm::Machine, from: usize, input: &str, output: &str, targets: u64) {
    for to in members(targets) {
        let (input, output) = (number(&mut mealy.inputs, input) as Input, number(&mut mealy.outputs, output));
        mealy.transitions.push(Transition { from, input, output, to });
    }
}

fn number(names: &mut Vec<String>, name: &str) -> usize {
    names.iter().position(|other| other == name).unwrap_or_else(|| {
        names.push(name.to_owned());
        names.len() - 1
    })
}
