//! One worker's counts so far.

use std::collections::BTreeMap;
use std::net::IpAddr;

use hdrhistogram::Histogram;
use strum::EnumCount;
use wirejudge_contract::Program;
use wirejudge_model::{Mac, Port, PortTally, Reason, Record, TableFill};

use crate::SECOND;
use crate::health::Health;

#[derive(Clone, Default)]
pub struct Tally {
    pub(crate) requirements: Vec<Counts>,
    /// How often each of the contracts' traits was noted.
    pub(crate) traits: Vec<u64>,
    /// The counters of coverage, if it is measured.
    pub(crate) probes: Vec<u64>,
    pub(crate) health: Health,
    pub(crate) tables: Vec<TableFill>,
    pub(crate) obligations_open: u64,
    /// The MAC addresses that subjects were seen to send from.
    pub(crate) subject_macs: BTreeMap<IpAddr, Mac>,
    /// Only the first worker keeps these two.
    pub(crate) ports: Vec<PortTally>,
    pub(crate) undecoded: BTreeMap<u16, u64>,
}

/// Passes are not counted: they are the times that a requirement applied and had no other verdict.
#[derive(Clone, Default)]
pub(crate) struct Counts {
    pub applied: u64,
    /// Handed to the ledger, which has the last word on them.
    pub failed: u64,
    pub inconclusive: [u64; Reason::COUNT],
    pub cases: Vec<u64>,
    pub reactions: Option<Histogram<u64>>,
}

impl Counts {
    /// Most requirements never see a reaction, and a histogram is large.
    #[inline]
    pub fn reactions(&mut self) -> &mut Histogram<u64> {
        let bounded = || Histogram::new_with_bounds(1, 3600 * SECOND, 2).expect("the bounds are valid");
        self.reactions.get_or_insert_with(bounded)
    }
}

impl Tally {
    pub(crate) fn new(program: &Program) -> Self {
        let counts = program
            .requirements
            .iter()
            .map(|provision| Counts { cases: vec![0; provision.cases.len()], ..Counts::default() });
        let probes = vec![0; program.probes.as_ref().map_or(0, |probes| probes.counters())];
        Self { requirements: counts.collect(), probes, traits: vec![0; program.traits.len()], ..Self::default() }
    }

    pub(crate) fn port(&mut self, port: Port) -> &mut PortTally {
        let id = usize::from(port.id);
        self.ports.resize(self.ports.len().max(id + 1), PortTally::default());
        &mut self.ports[id]
    }

    /// Frames belong to no shard.
    pub(crate) fn count_frames(&mut self, records: &[Record]) {
        let is_frame = |record: &Record| record.frame().is_some();
        for run in records.chunk_by(|a, b| a.port.id == b.port.id && is_frame(b)) {
            if let Some(last) = run.last().filter(|last| is_frame(last)) {
                let port = self.port(last.port);
                port.seen += (run.len() - usize::from(!is_frame(&run[0]))) as u64;
                port.last_packet = Some(last.time);
            }
        }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        for (total, more) in self.requirements.iter_mut().zip(&other.requirements) {
            total.applied += more.applied;
            total.failed += more.failed;
            add(&mut total.inconclusive, &more.inconclusive);
            add(&mut total.cases, &more.cases);
            if let Some(more) = &more.reactions {
                total.reactions().add(more).expect("the histograms have the same bounds");
            }
        }
        add(&mut self.traits, &other.traits);
        add(&mut self.probes, &other.probes);
        self.health.add(&other.health);
        for (total, more) in self.tables.iter_mut().zip(&other.tables) {
            total.entries += more.entries;
            total.evictions += more.evictions;
        }
        self.obligations_open += other.obligations_open;
        self.subject_macs.extend(&other.subject_macs);
    }
}

pub(crate) fn add(totals: &mut [u64], more: &[u64]) {
    totals.iter_mut().zip(more).for_each(|(total, more)| *total += more);
}
