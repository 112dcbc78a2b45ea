//! What `--coverage` counts. All of it is one row of counters, so that the workers' rows can simply be added.

mod decision;
mod formula;
mod machine;

use wirejudge_model::Coverage;

use crate::machine::Machine;
use crate::selection::Selection;
pub(crate) use decision::Decisions;
use decision::Probe;
pub(crate) use formula::{UNKNOWN, conditions};
use machine::Chart;

/// The decisions and machines of a program that was compiled to measure coverage.
pub struct Probes {
    decisions: Vec<Placed<Probe>>,
    machines: Vec<Placed<Chart>>,
    /// For each decision, the number of its requirement in the program, if that was chosen.
    owners: Vec<Option<usize>>,
    counters: usize,
}

/// The first of something's counters, and the thing itself.
type Placed<T> = (usize, T);

impl Probes {
    pub(crate) fn new(decisions: Decisions, machines: &[Machine], selection: &Selection) -> Self {
        let mut counters = 0;
        let mut take = |more: usize| {
            counters += more;
            counters - more
        };
        let owners = decisions.probes.iter().map(|probe| selection.number(probe.requirement)).collect();
        let decisions = decisions.probes.into_iter().map(|probe| (take(probe.counters()), probe)).collect();
        let machines = machines.iter().map(Chart::new).map(|chart| (take(chart.counters()), chart)).collect();
        Self { decisions, machines, owners, counters }
    }

    pub fn counters(&self) -> usize {
        self.counters
    }

    /// Whether a decision asks if a packet calls for a reaction, as one from a tester can too.
    pub fn is_on_stimulus(&self, decision: usize) -> bool {
        self.decisions[decision].1.on_stimulus
    }

    /// Counts one evaluation of a decision, given the arguments of its [`Call::Probe`](crate::program::Call::Probe).
    pub fn count_decision(&self, decision: usize, values: &[u64], counters: &mut [u64]) {
        let (first, probe) = &self.decisions[decision];
        probe.count(values, &mut counters[*first..]);
    }

    /// Counts an event that certainly happened, given the machine's words from before it.
    pub fn count_step(&self, machine: usize, words: &[u64], now: u64, event: usize, counters: &mut [u64]) {
        let (first, chart) = &self.machines[machine];
        chart.count(words, now, event, &mut counters[*first..]);
    }

    pub fn coverage(&self, requirements: usize, counters: &[u64]) -> Coverage {
        let mut decisions = vec![Vec::new(); requirements];
        for ((first, probe), owner) in self.decisions.iter().zip(&self.owners) {
            if let Some(requirement) = *owner {
                decisions[requirement].extend(probe.coverage(&counters[*first..]));
            }
        }
        let machines = self.machines.iter().map(|(first, chart)| chart.coverage(&counters[*first..])).collect();
        Coverage { machines, decisions }
    }
}
