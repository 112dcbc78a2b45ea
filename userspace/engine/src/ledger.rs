//! Where the workers' results meet.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use strum::{EnumCount, VariantArray};
use wirejudge_contract::program::Basis;
use wirejudge_model::{Finding, Link, Node, Observation, Offender, Reason, Standing, Summary, Time};

use crate::SECOND;
use crate::clerk::{Charge, DOUBTS, Entry, OFFENDERS, Settlement};
use crate::rulebook::Rulebook;
use crate::tally::Tally;

/// How many findings of one offender a report shows.
pub const SAMPLE: usize = 10;
/// After a sign of loss, a group of ports counts as having gaps for this long.
const DISTRUST: u64 = 60 * SECOND;
/// How many of the latest failures that rest on other packets can be taken back when a file reports drops.
const REVOCABLE: usize = 1 << 16;

pub struct Ledger {
    rulebook: Arc<Rulebook>,
    tallies: Vec<Tally>,
    /// For each worker, the settlements of dockets that some other worker has not finished yet.
    waiting: Vec<VecDeque<Settlement>>,
    records: Vec<Record>,
    /// For each group of ports, the time of its last sign of loss.
    signs_of_loss: HashMap<u16, u64>,
    revocable: VecDeque<(Charge, bool)>,
}

/// What became of the failures of one requirement.
#[derive(Clone, Default)]
struct Record {
    /// Those that stand, then those that are waived.
    failures: [Failures; 2],
    withdrawn: [u64; Reason::COUNT],
    doubts: Vec<Finding>,
}

#[derive(Clone, Default)]
struct Failures {
    count: u64,
    offenders: HashMap<(Link, Node), Offender>,
}

impl Ledger {
    pub fn new(rulebook: Arc<Rulebook>) -> Self {
        let workers = 0..rulebook.settings.workers;
        let tallies = workers.map(|worker| crate::Engine::new(rulebook.clone(), worker).tally()).collect();
        Self::with_tallies(rulebook, tallies)
    }

    pub(crate) fn with_tallies(rulebook: Arc<Rulebook>, tallies: Vec<Tally>) -> Self {
        Self {
            waiting: tallies.iter().map(|_| VecDeque::new()).collect(),
            tallies,
            records: vec![Record::default(); rulebook.program.requirements.len()],
            signs_of_loss: HashMap::default(),
            revocable: VecDeque::new(),
            rulebook,
        }
    }

    /// Takes over from the ledger of the rulebook before ours.
    pub fn inherit(&mut self, earlier: Self) {
        self.signs_of_loss = earlier.signs_of_loss;
    }

    pub fn update(&mut self, worker: usize, tally: Tally) {
        self.tallies[worker] = tally;
    }

    /// Takes a worker's next settlement. Once every worker has settled a docket, its findings are final and `publish`ed.
    pub fn settle(&mut self, worker: usize, settlement: Settlement, publish: &mut dyn FnMut(&Finding)) {
        self.waiting[worker].push_back(settlement);
        if self.waiting.iter().any(VecDeque::is_empty) {
            return;
        }
        let mut settlements = self.waiting.iter_mut().filter_map(VecDeque::pop_front);
        let mut entries = settlements.next().unwrap_or_default().0;
        settlements.for_each(|settlement| entries.extend(settlement.0));
        entries.sort_by_key(|(position, entry)| (*position, entry.rank()));
        for (_, entry) in entries {
            match entry {
                Entry::Failure { charge, waived, finding } => self.failure(charge, waived, finding, publish),
                Entry::Doubt(charge, finding) => self.records[charge.requirement].doubt(*finding, publish),
                Entry::SignOfLoss { group, time } => drop(self.signs_of_loss.insert(group, time)),
                Entry::EarlierGap { group, since } => self.revoke(group, since),
            }
        }
    }

    fn failure(
        &mut self,
        charge: Charge,
        waived: bool,
        finding: Option<Box<Finding>>,
        publish: &mut dyn FnMut(&Finding),
    ) {
        let record = &mut self.records[charge.requirement];
        if charge.basis != Basis::Packet {
            if self.signs_of_loss.get(&charge.link.group).is_some_and(|&sign| charge.time < sign + DISTRUST) {
                record.withdrawn[Reason::SignsOfLoss as usize] += 1;
                if let Some(finding) = finding {
                    record.doubt(Finding { reason: Some(Reason::SignsOfLoss), waiver: None, ..*finding }, publish);
                }
                return;
            }
            if self.revocable.len() == REVOCABLE {
                self.revocable.pop_front();
            }
            self.revocable.push_back((charge, waived));
        }
        let Failures { count, offenders } = &mut record.failures[usize::from(waived)];
        *count += 1;
        let Charge { link, node, .. } = charge;
        if let Some(finding) = &finding {
            publish(finding);
            if offenders.len() < OFFENDERS {
                offenders.entry((link, node)).or_insert(Offender { node, link, count: 0, findings: Vec::new() });
            }
        }
        if let Some(offender) = offenders.get_mut(&(link, node)) {
            offender.count += 1;
            offender.findings.extend(finding.filter(|_| offender.findings.len() < SAMPLE).map(|finding| *finding));
        }
    }

    /// Capture files tell of drops only afterwards, often at their very end.
    fn revoke(&mut self, group: u16, since: Time) {
        let recent = self.revocable.iter().rev().take_while(|(charge, _)| charge.stamp >= since).count();
        for (charge, waived) in self.revocable.split_off(self.revocable.len() - recent) {
            if charge.link.group != group {
                self.revocable.push_back((charge, waived));
                continue;
            }
            let record = &mut self.records[charge.requirement];
            record.withdrawn[Reason::Gap as usize] += 1;
            let Failures { count, offenders } = &mut record.failures[usize::from(waived)];
            *count -= 1;
            if let Some(offender) = offenders.get_mut(&(charge.link, charge.node)) {
                offender.count = offender.count.saturating_sub(1);
                offender.findings.retain(|finding| finding.time < since);
                if offender.findings.is_empty() {
                    offenders.remove(&(charge.link, charge.node));
                }
            }
        }
    }

    pub fn summary(&self) -> Summary {
        self.sum_up(true)
    }

    /// The summary without its offenders, which can be many.
    pub fn counts(&self) -> Summary {
        self.sum_up(false)
    }

    fn sum_up(&self, with_offenders: bool) -> Summary {
        let program = &self.rulebook.program;
        let mut total = self.tallies[0].clone();
        self.tallies[1..].iter().for_each(|tally| total.add(tally));

        let standings = program.requirements.iter().zip(total.requirements).zip(&self.records).map(
            |((provision, counts), record)| {
                let mut offenders: Vec<Offender> = record
                    .failures
                    .iter()
                    .filter(|_| with_offenders)
                    .flat_map(|failures| failures.offenders.values())
                    .cloned()
                    .collect();
                offenders.sort_by_key(|offender| {
                    (offender.findings[0].time, offender.findings[0].frames[0].number, offender.node)
                });
                for offender in &mut offenders {
                    offender.node.mac =
                        offender.node.mac.or_else(|| total.subject_macs.get(&offender.node.ip?).copied());
                    offender.findings.iter_mut().for_each(|finding| finding.node = offender.node);
                }
                let inconclusive = Reason::VARIANTS
                    .iter()
                    .map(|&reason| (reason, counts.inconclusive[reason as usize] + record.withdrawn[reason as usize]));
                Standing {
                    requirement: provision.requirement.clone(),
                    pass: counts.applied - counts.failed - counts.inconclusive.iter().sum::<u64>(),
                    fail: record.failures[0].count,
                    waived: record.failures[1].count,
                    inconclusive: inconclusive.filter(|&(_, count)| count > 0).collect(),
                    cases: provision.cases.iter().cloned().zip(counts.cases).collect(),
                    reactions: counts.reactions,
                    offenders,
                    doubts: record.doubts.clone(),
                }
            },
        );
        let traits = program.traits.iter().zip(total.traits).map(|(noted, count)| Observation {
            name: noted.name.clone(),
            count,
            explanation: noted.explanation.clone(),
        });
        let probes = program.shadow.as_ref().and_then(|shadow| shadow.probes.as_ref());
        Summary {
            requirements: standings.collect(),
            health: total.health.observations().chain(traits).filter(|observation| observation.count > 0).collect(),
            ports: total.ports,
            undecoded: total.undecoded,
            tables: total.tables,
            obligations_open: total.obligations_open,
            seed: self.rulebook.settings.seed,
            coverage: probes.map(|probes| probes.coverage(program.requirements.len(), &total.probes)),
            ..Summary::default()
        }
    }
}

impl Record {
    fn doubt(&mut self, finding: Finding, publish: &mut dyn FnMut(&Finding)) {
        if (self.doubts.iter().filter(|other| other.reason == finding.reason).count() as u64) < DOUBTS {
            publish(&finding);
            self.doubts.push(finding);
        }
    }
}
