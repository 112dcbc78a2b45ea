//! The contracts' machines as Mealy machines, for the state-machine methods.

use foldhash::HashSet;
use indexmap::IndexSet;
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
        self.drawn().finish(&self.states)
    }

    /// The same, with each input in every state. Where none is written the state stays, and an output does not come.
    pub fn completed(&self) -> fsm::Machine {
        let mut drawing = self.drawn();
        let written: HashSet<_> = drawing.transitions.iter().map(|written| (written.from, written.input)).collect();
        let outputs: HashSet<_> = self.events.iter().filter(|event| event.is_output).map(|event| &event.name).collect();
        for (input, name) in (0..).zip(drawing.inputs.clone()) {
            let output = if outputs.contains(&name) { format!("no {name}") } else { String::new() };
            for state in (0..self.states.len()).filter(|&state| !written.contains(&(state, input))) {
                drawing.add(state, &name, &output, 1 << state);
            }
        }
        drawing.finish(&self.states)
    }

    fn drawn(&self) -> Drawing {
        let mut drawing = Drawing::default();
        for event in &self.events {
            let output = if event.is_output { event.name.as_str() } else { "" };
            for (from, &targets) in event.next.iter().enumerate() {
                drawing.add(from, &event.name, output, targets);
            }
        }
        for timeout in &self.timed {
            drawing.add(timeout.from, "time out", "", timeout.to);
        }
        for (from, &targets) in self.hidden.iter().enumerate() {
            for to in members(targets).filter(|&to| to != from) {
                drawing.add(from, &format!("become {}", self.states[to]), "", 1 << to);
            }
        }
        drawing
    }
}

/// A Mealy machine while its inputs and outputs are still being numbered.
#[derive(Default)]
struct Drawing {
    inputs: IndexSet<String>,
    outputs: IndexSet<String>,
    transitions: Vec<Transition>,
}

impl Drawing {
    fn add(&mut self, from: usize, input: &str, output: &str, targets: u64) {
        if targets != 0 {
            let input = self.inputs.insert_full(input.to_owned()).0 as Input;
            let output = self.outputs.insert_full(output.to_owned()).0;
            self.transitions.extend(members(targets).map(|to| Transition { from, input, output, to }));
        }
    }

    fn finish(self, states: &[String]) -> fsm::Machine {
        let (inputs, outputs) = (Vec::from_iter(self.inputs), Vec::from_iter(self.outputs));
        fsm::Machine { states: states.to_vec(), inputs, outputs, start: 0, transitions: self.transitions }
    }
}
