//! The methods. All but the tour differ only in the words that identify a state.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::separation::Separation;
use super::table::Table;
use super::unique::{self, Absence};
use super::{Input, Machine, State, Word, tour};
use crate::error::at_most;
use crate::{Error, Result};

const MAX_LENGTH: usize = 50_000_000;
const MAX_EXTRA_STATES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Method {
    /// The shortest tour of all transitions.
    T,
    /// One distinguishing sequence identifies every state.
    D,
    /// A characterising set identifies every state.
    W,
    /// As W, but a transition's target gets only the words that it needs.
    Wp,
    /// Each state has a unique input/output sequence.
    Uio,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// How many more states than the machine a faulty device may have. Not for the tour.
    pub extra_states: usize,
    /// How many inputs a reset is worth. Only for the tour.
    pub reset_cost: u32,
}

#[derive(Debug)]
pub struct Suite {
    /// Each is to be run from reset.
    pub sequences: Vec<Word>,
    pub warnings: Vec<String>,
}

impl Machine {
    pub fn suite(&self, method: Method, options: Options) -> Result<Suite> {
        at_most(options.extra_states, MAX_EXTRA_STATES, "extra states")?;
        let table = Table::new(self)?;
        if table.exits(table.start).next().is_none() {
            return Err(Error::Unsuitable(format!("the start state {} has no transition", table.name(table.start))));
        }
        let mut warnings = table.warnings.clone();
        let separation = Separation::new(&table);
        warnings.extend(separation.iter().filter_map(Separation::warning));
        let sequences = if method == Method::T {
            if options.extra_states > 0 {
                warnings.push("a tour does not check states, so extra states make no difference to it".into());
            }
            tour::shortest(&table, options.reset_cost)?
        } else {
            let identifiers = Identifiers::new(&separation?, method, &mut warnings)?;
            checking_sequences(&table, &identifiers, options.extra_states)?
        };
        Ok(Suite { sequences, warnings })
    }
}

pub(super) fn admit_length(inputs: usize) -> Result<()> {
    at_most(inputs, MAX_LENGTH, "inputs in the suite")
}

struct Identifiers {
    /// Together they tell any two states apart.
    all: Vec<Word>,
    /// For each state, those that tell it from the others. Without these, every state gets all.
    own: Option<Vec<Vec<Word>>>,
}

impl Identifiers {
    fn new(separation: &Separation, method: Method, warnings: &mut Vec<String>) -> Result<Self> {
        if method == Method::D {
            return Ok(Self { all: vec![unique::distinguishing(separation)?], own: None });
        }
        let probes = separation.characterise();
        if method == Method::W {
            return Ok(Self { all: probes.into_iter().map(|probe| probe.word).collect(), own: None });
        }
        let budget = unique::BUDGET / separation.distinct().count();
        let (mut own, mut without, mut unknown) = (Vec::<Vec<Word>>::new(), Vec::new(), Vec::new());
        for (state, &leader) in separation.leaders.iter().enumerate() {
            if leader != state {
                own.push(own[leader].clone());
                continue;
            }
            let uio = (method == Method::Uio).then(|| unique::uio(separation, state, budget));
            match uio {
                Some(Err(Absence::Proved)) => without.push(state),
                Some(Err(Absence::GaveUp)) => unknown.push(state),
                _ => {}
            }
            own.push(if let Some(Ok(word)) = uio { vec![word] } else { separation.identifier(state, &probes) });
        }
        for (states, fault) in [(without, "have no UIO sequence"), (unknown, "showed no UIO sequence within the limit")]
        {
            if !states.is_empty() {
                let names = separation.table.names(states);
                warnings.push(format!("these states {fault}, so several sequences identify each: {names}"));
            }
        }
        Ok(Self { all: own.iter().flatten().collect::<BTreeSet<_>>().into_iter().cloned().collect(), own: Some(own) })
    }
}

/// From each state, every walk of up to `extra_states + 1` inputs, and then what identifies the state reached.
fn checking_sequences(table: &Table, identifiers: &Identifiers, extra_states: usize) -> Result<Vec<Word>> {
    let mut length = 0;
    let mut count = |walk: &[Input], tail: &[Input]| {
        length += walk.len() + tail.len();
        admit_length(length)
    };
    Walker { table, identifiers, extra_states, emit: &mut count }.all()?;
    let mut words = Vec::new();
    let mut keep = |walk: &[Input], tail: &[Input]| {
        words.push([walk, tail].concat());
        Ok(())
    };
    Walker { table, identifiers, extra_states, emit: &mut keep }.all()?;
    // A sequence that another begins with tests nothing more.
    words.sort_unstable();
    let longest = |shorter: Word, next: Word| if next.starts_with(&shorter) { Ok(next) } else { Err((shorter, next)) };
    Ok(words.into_iter().coalesce(longest).collect())
}

struct Walker<'a, Emit> {
    table: &'a Table<'a>,
    identifiers: &'a Identifiers,
    extra_states: usize,
    emit: Emit,
}

impl<Emit: FnMut(&[Input], &[Input]) -> Result<()>> Walker<'_, Emit> {
    fn all(&mut self) -> Result<()> {
        let mut preambles = self.table.preambles().into_iter().enumerate();
        preambles.try_for_each(|(state, mut preamble)| self.walk(&mut preamble, state, 0))
    }

    fn walk(&mut self, walk: &mut Word, state: State, depth: usize) -> Result<()> {
        let last = depth > self.extra_states;
        // Only once all words have been tried in every state does a state's own subset prove which state it is.
        let tails = self.identifiers.own.as_ref().filter(|_| last).map_or(&self.identifiers.all, |own| &own[state]);
        if tails.is_empty() {
            (self.emit)(walk, &[])?;
        }
        for tail in tails {
            (self.emit)(walk, &tail[..self.table.run(state, tail).count()])?;
        }
        if !last {
            for (input, to) in self.table.exits(state) {
                walk.push(input);
                self.walk(walk, to, depth + 1)?;
                walk.pop();
            }
        }
        Ok(())
    }
}
