//! Which states can be told apart, and by which words.

use std::cmp::Reverse;
use std::collections::VecDeque;

use indexmap::IndexSet;
use itertools::Itertools;

use super::table::{Step, Table};
use super::{Input, State, Word};
use crate::error::listed;
use crate::{Error, Result};

/// For each pair of states, the length and first input of a shortest word on which they differ.
type Differences = Vec<Vec<Option<(u32, Input)>>>;

pub struct Separation<'a> {
    pub table: &'a Table<'a>,
    differences: Differences,
    /// For each state, the first that behaves alike.
    pub leaders: Vec<State>,
}

impl<'a> Separation<'a> {
    /// Refuses a machine with states that differ only in the inputs they take, since no test may probe that.
    pub fn new(table: &'a Table<'a>) -> Result<Self> {
        let in_output = differences(table, |a, b| a.zip(b).is_some_and(|(a, b)| a.output != b.output));
        let is_partial = table.states().any(|state| table.exits(state).count() < table.inputs().len());
        let in_any_way = is_partial.then(|| differences(table, |a, b| a.map(|a| a.output) != b.map(|b| b.output)));
        let at_all = in_any_way.as_ref().unwrap_or(&in_output);
        let vague =
            table.states().tuple_combinations().filter(|&(a, b)| in_output[a][b].is_none() && at_all[a][b].is_some());
        let vague = listed(vague.map(|(a, b)| format!("{} and {}", table.name(a), table.name(b))), "; ");
        if !vague.is_empty() {
            return Err(Error::Unsuitable(format!(
                "the machine is partial, and no sequence that both states take tells these apart: {vague}. \
                 Add the missing transitions, or use method t"
            )));
        }
        let leaders = at_all.iter().filter_map(|row| row.iter().position(Option::is_none)).collect();
        Ok(Self { table, differences: in_output, leaders })
    }

    /// One state of each behaviour.
    pub fn distinct(&self) -> impl Iterator<Item = State> + Clone {
        self.table.states().filter(|&state| self.leaders[state] == state)
    }

    pub fn warning(&self) -> Option<String> {
        let classes = self.distinct().map(|leader| self.leaders.iter().positions(|&it| it == leader).collect_vec());
        let alike = listed(classes.filter(|class| class.len() > 1).map(|class| self.table.names(class)), "; ");
        let count = self.distinct().count();
        (!alike.is_empty()).then(|| {
            format!(
                "the machine is not minimal, so extra states count from {count}; these states are equivalent: {alike}"
            )
        })
    }

    fn shortest(&self, (mut a, mut b): (State, State)) -> Word {
        let mut word = Word::new();
        while let Some((length, input)) = self.differences[a][b] {
            word.push(input);
            if length == 1 {
                break;
            }
            [a, b] = [a, b].map(|state| self.table.step(state, input).expect("both take the word").to);
        }
        word
    }

    /// A characterising set: any two distinct states differ on one of its words.
    pub fn characterise(&self) -> Vec<Probe> {
        // A long word tends to separate many other pairs on its way, so those that need one go first.
        let mut pending: Vec<(State, State)> = self.distinct().tuple_combinations().collect();
        let mut probes = Vec::new();
        while let Some(&pair) = pending.iter().max_by_key(|&&(a, b)| self.differences[a][b]) {
            let probe = Probe::new(self.table, self.shortest(pair));
            pending.retain(|&(a, b)| !probe.separates(a, b));
            probes.push(probe);
        }
        probes
    }

    /// Few of the words of a characterising set that still tell this state from every other.
    pub fn identifier(&self, state: State, probes: &[Probe]) -> Vec<Word> {
        let mut others = self.distinct().filter(|&other| other != self.leaders[state]).collect_vec();
        let power = |probe: &&Probe| Reverse(others.iter().filter(|&&other| probe.separates(state, other)).count());
        let useful = probes.iter().sorted_by_cached_key(power).filter(|probe| {
            let before = others.len();
            others.retain(|&other| !probe.separates(state, other));
            others.len() < before
        });
        useful.map(|probe| probe.word.clone()).collect()
    }
}

/// A word, and how each state answers it.
pub struct Probe {
    pub word: Word,
    answers: IndexSet<Vec<u32>>,
    /// Whether every state takes the whole word.
    whole: bool,
    by_state: Vec<usize>,
}

impl Probe {
    fn new(table: &Table, word: Word) -> Self {
        let mut answers = IndexSet::<Vec<_>>::new();
        let answer = |state| answers.insert_full(table.run(state, &word).map(|step| step.output as u32).collect()).0;
        let by_state = table.states().map(answer).collect();
        let whole = answers.iter().all(|answer| answer.len() == word.len());
        Self { word, answers: if whole { IndexSet::new() } else { answers }, whole, by_state }
    }

    /// Only the part of the word that both states take counts.
    fn separates(&self, a: State, b: State) -> bool {
        let (a, b) = (self.by_state[a], self.by_state[b]);
        a != b && (self.whole || self.answers[a].iter().zip(&self.answers[b]).any(|(a, b)| a != b))
    }
}

/// Searches backwards from the pairs that differ on one input.
fn differences(table: &Table, differ: impl Fn(Option<Step>, Option<Step>) -> bool) -> Differences {
    let count = table.states().len();
    let mut found = vec![vec![None; count]; count];
    let mut unseparated = count * (count - 1) / 2;
    for (a, b) in table.states().tuple_combinations() {
        if let Some(input) = table.inputs().find(|&input| differ(table.step(a, input), table.step(b, input))) {
            (found[a][b], found[b][a]) = (Some((1, input)), Some((1, input)));
            unseparated -= 1;
        }
    }
    // Most pairs differ at once, and the search for the others ends with the last of them.
    if unseparated == 0 {
        return found;
    }
    let mut queue: VecDeque<_> =
        table.states().tuple_combinations().filter(|&(a, b)| found[a][b].is_some()).map(|(a, b)| (a, b, 1)).collect();
    let mut sources = vec![vec![Vec::new(); table.inputs().len()]; count];
    for state in table.states() {
        table.exits(state).for_each(|(input, to)| sources[to][usize::from(input)].push(state));
    }
    while let Some((a, b, length)) = queue.pop_front().filter(|_| unseparated > 0) {
        for (input, (into_a, into_b)) in table.inputs().zip(sources[a].iter().zip(&sources[b])) {
            for (&a, &b) in into_a.iter().cartesian_product(into_b) {
                if found[a][b].is_none() {
                    (found[a][b], found[b][a]) = (Some((length + 1, input)), Some((length + 1, input)));
                    queue.push_back((a, b, length + 1));
                    unseparated -= 1;
                }
            }
        }
    }
    found
}
