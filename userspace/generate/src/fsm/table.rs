//! The reachable part of a deterministic machine, indexed for the methods.

use std::collections::VecDeque;

use itertools::Itertools;

use super::{Exploration, Input, Machine, State, Transition, Word};
use crate::error::{at_most, listed};
use crate::{Error, Result};

const MAX_STATES: usize = 1000;
const MAX_CELLS: usize = 100_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Step {
    pub output: usize,
    pub to: State,
}

/// States are numbered anew, without those that cannot be reached.
pub struct Table<'a> {
    machine: &'a Machine,
    /// Each state's number in the machine.
    originals: Vec<State>,
    pub start: State,
    /// By state and input.
    steps: Vec<Vec<Option<Step>>>,
    /// What is unusual about the machine, whatever the method.
    pub warnings: Vec<String>,
}

impl<'a> Table<'a> {
    pub fn new(machine: &'a Machine) -> Result<Self> {
        let reach = machine.explore(Exploration::Exhaustive);
        let (states, inputs) = (reach.reached.len(), machine.inputs.len());
        at_most(states, MAX_STATES, "reachable states")?;
        at_most(states * inputs, MAX_CELLS, "reachable states times inputs")?;
        let renumber = |state| reach.reached.binary_search(&state).ok();
        let mut steps = vec![vec![None; inputs]; states];
        let mut forks = Vec::new();
        for &Transition { from, input, output, to } in &machine.transitions {
            if let Some((row, to)) = renumber(from).zip(renumber(to)) {
                let step = Step { output, to };
                if *steps[row][usize::from(input)].get_or_insert(step) != step {
                    forks.push((from, usize::from(input)));
                }
            }
        }
        if !forks.is_empty() {
            let name = |(from, input): (State, usize)| format!("{} on {}", machine.states[from], machine.inputs[input]);
            let forks = listed(forks.into_iter().unique().map(name), ", ");
            return Err(Error::Unsuitable(format!(
                "the machine is nondeterministic: it has several transitions from {forks}"
            )));
        }
        let start = renumber(machine.start).expect("the start is reached");
        let names = |states: &[State]| listed(states.iter().map(|&state| &machine.states[state]), ", ");
        let (unreached, no_return) = (names(&reach.unreached), names(&reach.no_return));
        let mut table = Self { machine, originals: reach.reached, start, steps, warnings: Vec::new() };
        let faults = [
            ("these states are unreachable, and are left out", unreached),
            ("the machine is not strongly connected, and only a reset leads from these states to the start", no_return),
            ("the machine is partial, and no test sends an input where it has no transition", table.holes()),
        ];
        let found = faults.into_iter().filter(|(_, states)| !states.is_empty());
        table.warnings = found.map(|(fault, states)| format!("{fault}: {states}")).collect();
        Ok(table)
    }

    fn holes(&self) -> String {
        let lacks = self.steps.iter().enumerate().filter(|(_, row)| row.contains(&None)).map(|(state, row)| {
            let inputs = row.iter().positions(Option::is_none).map(|input| self.input_name(input as Input));
            format!("{} lacks {}", self.name(state), listed(inputs, ", "))
        });
        listed(lacks, "; ")
    }

    pub fn states(&self) -> std::ops::Range<State> {
        0..self.steps.len()
    }

    pub fn inputs(&self) -> std::ops::Range<Input> {
        0..self.machine.inputs.len() as Input
    }

    pub fn name(&self, state: State) -> &str {
        &self.machine.states[self.originals[state]]
    }

    pub fn names(&self, states: impl IntoIterator<Item = State>) -> String {
        listed(states.into_iter().map(|state| self.name(state)), ", ")
    }

    pub fn input_name(&self, input: Input) -> &str {
        &self.machine.inputs[usize::from(input)]
    }

    pub fn step(&self, state: State, input: Input) -> Option<Step> {
        *self.steps[state].get(usize::from(input))?
    }

    /// The inputs that the state has transitions for, with their targets.
    pub fn exits(&self, state: State) -> impl Iterator<Item = (Input, State)> {
        self.inputs().filter_map(move |input| Some((input, self.step(state, input)?.to)))
    }

    /// Stops at the first input that has no transition.
    pub fn run(&self, state: State, word: &[Input]) -> impl Iterator<Item = Step> {
        word.iter().scan(state, |state, &input| self.step(*state, input).inspect(|step| *state = step.to))
    }

    /// A shortest word from the start to each state. Every prefix of one is itself among them.
    pub fn preambles(&self) -> Vec<Word> {
        let mut words = vec![Word::new(); self.steps.len()];
        let mut queue = VecDeque::from([self.start]);
        while let Some(state) = queue.pop_front() {
            for (input, to) in self.exits(state) {
                if to != self.start && words[to].is_empty() {
                    words[to] = [&words[state][..], &[input]].concat();
                    queue.push_back(to);
                }
            }
        }
        words
    }

    /// A shortest word from each state to the start, where there is one.
    pub fn postambles(&self) -> Vec<Option<Word>> {
        let entries = self.states().flat_map(|from| self.exits(from).map(move |(input, to)| (to, (from, input))));
        let entries = entries.into_group_map();
        let mut words = vec![None; self.steps.len()];
        words[self.start] = Some(Word::new());
        let mut queue = VecDeque::from([(self.start, Word::new())]);
        while let Some((state, rest)) = queue.pop_front() {
            for &(from, input) in entries.get(&state).into_iter().flatten() {
                if words[from].is_none() {
                    queue.push_back((from, words[from].insert([&[input], &rest[..]].concat()).clone()));
                }
            }
        }
        words
    }
}
