//! What a walk has found, as a machine and in words.

use itertools::Itertools;

use super::inquiry::Explanation;
use super::journal::{Cause, Outcome};
use super::{Move, Walker};
use crate::error::listed;
use crate::fsm::{Input, Machine, State, Transition};

#[derive(Clone, Debug)]
pub struct Chart {
    pub machine: Machine,
    /// For each of its transitions, how often it was taken.
    pub taken: Vec<u32>,
    pub moves: Vec<Move>,
    /// The stimuli that each state is still owed.
    pub untried: Vec<(State, Input)>,
    /// What shows the abstraction to be too coarse.
    pub coarseness: Option<String>,
    /// The other stimuli that had several outcomes in one state.
    pub choices: Vec<String>,
}

impl Chart {
    /// What was left untried, if anything was.
    pub fn shortfall(&self) -> Option<String> {
        let Machine { states, inputs, .. } = &self.machine;
        let owed = self.untried.chunk_by(|one, other| one.0 == other.0).map(|owed| match *owed {
            [(state, input)] => format!("`{}` in [{}]", inputs[usize::from(input)], states[state]),
            _ => format!("{} stimuli in [{}]", owed.len(), states[owed[0].0]),
        });
        (!self.untried.is_empty()).then(|| listed(owed, "; "))
    }
}

impl Walker {
    pub fn chart(&self) -> Chart {
        let journal = &self.journal;
        let (mut transitions, mut taken) = (Vec::new(), Vec::new());
        for (&cause, outcomes) in &journal.outcomes {
            let Cause::Stimulus(from, input) = cause else { continue };
            transitions.extend(outcomes.keys().map(|&Outcome { output, to }| Transition { from, input, output, to }));
            taken.extend(outcomes.values());
        }
        let (states, outputs) = (journal.states.keys().cloned().collect(), journal.outputs.iter().cloned().collect());
        let owed = |state| self.untried(state).map(move |input| (state, input));
        Chart {
            machine: Machine { states, inputs: journal.stimuli.clone(), outputs, start: 0, transitions },
            taken,
            moves: journal.steps[1..].iter().map(|step| step.cause.into()).collect(),
            untried: (0..journal.states.len()).flat_map(owed).collect(),
            coarseness: self.coarseness(),
            choices: journal.forks().filter_map(|fork| self.choice(fork)).collect(),
        }
    }

    /// The move that has no sighting yet, in words.
    pub fn current_move(&self) -> Option<String> {
        self.pending.map(|cause| self.cause(cause))
    }

    fn coarseness(&self) -> Option<String> {
        let steps = &self.journal.steps;
        let by_history = self.explanations.iter().find_map(|(&fork, &explanation)| {
            let Explanation::History { witnesses, length } = explanation else { return None };
            let [one, other] = witnesses.map(|witness| {
                let history =
                    steps[witness - length..witness].iter().map(|step| self.cause(step.cause)).join(", then ");
                format!("{} after {history}", self.outcome(fork, steps[witness].outcome))
            });
            Some(format!("{} always gave {one}, but {other}", self.cause(fork)))
        });
        let wavering = self.journal.wavering.map(|(state, input)| self.cause(Cause::Stimulus(state, input)));
        wavering.map(|stimulus| format!("{stimulus} was enabled on only some visits")).or(by_history)
    }

    fn choice(&self, fork: Cause) -> Option<String> {
        let doubt = match self.explanations.get(&fork) {
            Some(Explanation::History { .. }) => return None,
            Some(Explanation::Choice) => "",
            Some(Explanation::Unknown) | None => "; the abstraction may hide why",
        };
        let outcomes = self.journal.outcomes[&fork].keys().map(|&outcome| self.outcome(fork, outcome));
        Some(format!("{} gave {}{doubt}", self.cause(fork), listed(outcomes, " or ")))
    }

    fn cause(&self, cause: Cause) -> String {
        let Cause::Stimulus(state, input) = cause else { return "a reset".into() };
        format!("`{}` in {}", self.journal.stimuli[usize::from(input)], self.state(state))
    }

    /// What tells one outcome of a fork from the others.
    fn outcome(&self, fork: Cause, Outcome { output, to }: Outcome) -> String {
        let others = || self.journal.outcomes[&fork].keys();
        let name = Some(&*self.journal.outputs[output]).filter(|name| !name.is_empty()).unwrap_or("nothing");
        let output = others().any(|other| other.output != output).then(|| name.to_owned());
        let state = others().any(|other| other.to != to).then(|| self.state(to));
        output.into_iter().chain(state).join(" and ")
    }

    fn state(&self, state: State) -> String {
        format!("[{}]", self.journal.states.get_index(state).expect("the state has been seen").0)
    }
}
