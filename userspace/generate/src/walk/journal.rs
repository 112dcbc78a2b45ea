//! All that a walk has seen.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::Sighting;
use crate::fsm::{Input, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// From whichever state.
    Reset,
    Stimulus(State, Input),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Outcome {
    pub output: usize,
    pub to: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub cause: Cause,
    pub outcome: Outcome,
}

#[derive(Default)]
pub struct Journal {
    pub stimuli: Vec<String>,
    /// For each state, the stimuli that have been enabled in it.
    pub states: IndexMap<String, Vec<bool>>,
    pub outputs: IndexSet<String>,
    /// The first is a reset, which stands for the start.
    pub steps: Vec<Step>,
    /// How often each cause has had each outcome.
    pub outcomes: IndexMap<Cause, IndexMap<Outcome, u32>>,
    /// A stimulus that was enabled on one visit to a state, and not on another.
    pub wavering: Option<(State, Input)>,
    enabled_now: Vec<bool>,
}

impl Journal {
    pub fn new(stimuli: Vec<String>, start: Sighting) -> Self {
        let mut journal = Self { stimuli, ..Self::default() };
        journal.add(Cause::Reset, start);
        journal
    }

    pub fn add(&mut self, cause: Cause, Sighting { output, state, enabled }: Sighting) {
        let entry = self.states.entry(state);
        let to = entry.index();
        for (input, (ever, &now)) in (0..).zip(entry.or_insert_with(|| enabled.clone()).iter_mut().zip(&enabled)) {
            if *ever != now {
                self.wavering.get_or_insert((to, input));
                *ever = true;
            }
        }
        self.enabled_now = enabled;
        let outcome = Outcome { output: self.outputs.insert_full(output).0, to };
        *self.outcomes.entry(cause).or_default().entry(outcome).or_default() += 1;
        self.steps.push(Step { cause, outcome });
    }

    pub fn here(&self) -> State {
        self.steps[self.steps.len() - 1].outcome.to
    }

    /// The latest first, as those have the most left to try.
    pub fn states(&self) -> impl ExactSizeIterator<Item = State> + use<> {
        (0..self.states.len()).rev()
    }

    pub fn is_enabled(&self, input: Input) -> bool {
        self.enabled_now[usize::from(input)]
    }

    pub fn enabled_in(&self, state: State) -> impl Iterator<Item = Input> {
        self.states[state].iter().positions(|&enabled| enabled).map(|input| input as Input)
    }

    pub fn moves_in(&self, state: State) -> impl Iterator<Item = Cause> {
        self.enabled_in(state).map(move |input| Cause::Stimulus(state, input)).chain([Cause::Reset])
    }

    pub fn tries(&self, cause: Cause) -> u32 {
        self.outcomes.get(&cause).map_or(0, |outcomes| outcomes.values().sum())
    }

    /// The stimuli that have had several outcomes in one state.
    pub fn forks(&self) -> impl Iterator<Item = Cause> {
        let forks = self.outcomes.iter().filter(|&(&cause, outcomes)| cause != Cause::Reset && outcomes.len() > 1);
        forks.map(|(&cause, _)| cause)
    }
}
