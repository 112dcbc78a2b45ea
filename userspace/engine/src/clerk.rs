//! Takes down one worker's verdicts. All are counted; only a bounded few are put into words.

use foldhash::HashMap;
use wirejudge_contract::program::Basis;
use wirejudge_model::{Finding, Link, Node, Reason, Sighting, Time};

use crate::SECOND;
use crate::rulebook::Rulebook;
use crate::tally::Tally;

/// How many offenders of one requirement are told apart, and as many again whose failures are waived.
pub const OFFENDERS: usize = 256;
/// How many inconclusive verdicts are described, for each requirement and reason.
pub const DOUBTS: u64 = 3;
/// An offender gets this many findings at once, and then one a second.
const BURST: u64 = 100;

/// What a worker found in one docket, in the order of the events.
#[derive(Default)]
pub struct Settlement(pub(crate) Vec<(Position, Entry)>);

/// Goes up before and after each record, the same in every worker.
pub(crate) type Position = u64;

pub(crate) enum Entry {
    Failure {
        charge: Charge,
        waived: bool,
        finding: Option<Box<Finding>>,
    },
    Doubt(Charge, Box<Finding>),
    /// Traffic on this group of ports showed that the capture misses packets.
    SignOfLoss {
        group: u16,
        time: u64,
    },
    /// We learn only now that the group had a gap from this time on.
    EarlierGap {
        group: u16,
        since: Time,
    },
}

impl Entry {
    /// Orders what several workers find between the same two records.
    pub fn rank(&self) -> (u64, Option<u64>) {
        let first_frame = |finding: &Finding| finding.frames.first().map(|frame| frame.number);
        match self {
            Self::Failure { charge, finding, .. } => (charge.time, finding.as_deref().and_then(first_frame)),
            Self::Doubt(charge, finding) => (charge.time, first_frame(finding)),
            Self::SignOfLoss { .. } | Self::EarlierGap { .. } => (0, None),
        }
    }
}

/// Who is said to have failed what.
#[derive(Clone, Copy)]
pub(crate) struct Charge {
    pub requirement: usize,
    pub case: Option<usize>,
    pub basis: Basis,
    pub link: Link,
    pub node: Node,
    pub time: u64,
    pub stamp: Time,
}

/// A verdict in words.
pub(crate) struct Account {
    pub frames: Vec<Sighting>,
    pub detail: String,
    pub awaited: bool,
}

pub(crate) struct Clerk {
    pub tally: Tally,
    pub position: Position,
    outbox: Settlement,
    /// For each requirement, and again for its waived failures: when each offender's allowance will be full again.
    /// Offenders past the limit share one.
    allowances: Vec<HashMap<Option<(Link, Node)>, u64>>,
    /// For each group of ports, the second in which a sign of loss was last sent.
    signs: HashMap<u16, u64>,
}

impl Clerk {
    pub fn new(rulebook: &Rulebook) -> Self {
        Self {
            tally: Tally::new(&rulebook.program),
            position: 0,
            outbox: Settlement::default(),
            allowances: vec![HashMap::default(); 2 * rulebook.program.requirements.len()],
            signs: HashMap::default(),
        }
    }

    pub fn take(&mut self) -> Settlement {
        std::mem::take(&mut self.outbox)
    }

    pub fn send(&mut self, entry: Entry) {
        self.outbox.0.push((self.position, entry));
    }

    #[inline]
    pub fn doubt(&mut self, requirement: usize, reason: Reason) -> u64 {
        let count = &mut self.tally.requirements[requirement].inconclusive[reason as usize];
        *count += 1;
        *count
    }

    /// Records a failure, or an inconclusive verdict if there is an excuse.
    pub fn charge(
        &mut self,
        rulebook: &Rulebook,
        charge: Charge,
        excuse: Option<Reason>,
        account: impl FnOnce() -> Account,
    ) {
        let finding = |waiver: Option<&str>| {
            let Account { frames, detail, awaited } = account();
            let provision = &rulebook.program.requirements[charge.requirement];
            Box::new(Finding {
                requirement: provision.requirement.clone(),
                case: charge.case.map(|case| provision.cases[case].clone()),
                reason: excuse,
                waiver: waiver.map(str::to_owned),
                time: charge.stamp,
                link: charge.link,
                node: charge.node,
                frames,
                detail,
                awaited,
            })
        };
        if let Some(reason) = excuse {
            if self.doubt(charge.requirement, reason) <= DOUBTS {
                self.send(Entry::Doubt(charge, finding(None)));
            }
            return;
        }
        self.tally.requirements[charge.requirement].failed += 1;
        let waiver = rulebook.waiver(charge.requirement, charge.node, charge.stamp);
        let finding = self.may_describe(&charge, waiver.is_some()).then(|| finding(waiver));
        self.send(Entry::Failure { charge, waived: waiver.is_some(), finding });
    }

    fn may_describe(&mut self, charge: &Charge, waived: bool) -> bool {
        let allowances = &mut self.allowances[2 * charge.requirement + usize::from(waived)];
        let offender = Some((charge.link, charge.node))
            .filter(|offender| allowances.len() < OFFENDERS || allowances.contains_key(&Some(*offender)));
        let full_at = allowances.entry(offender).or_default();
        let allowed = *full_at < charge.time + BURST * SECOND - SECOND + 1;
        if allowed {
            *full_at = (*full_at).max(charge.time) + SECOND;
        }
        allowed
    }

    pub fn sign_of_loss(&mut self, group: u16, time: u64) {
        if self.signs.insert(group, time / SECOND) != Some(time / SECOND) {
            self.send(Entry::SignOfLoss { group, time: time / SECOND * SECOND });
        }
    }
}
