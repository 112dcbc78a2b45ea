//! What every report is made from.

use wirejudge_model::{GapCause, Level, Offender, PortTally, Ports, Reason, Standing, Summary, Verdict};

#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub summary: &'a Summary,
    pub ports: &'a Ports,
    /// Failures at this level or a stronger one fail the run.
    pub fail_on: Level,
    /// What went wrong around the judging: damaged input with its offset, outputs that could not be written.
    pub problems: &'a [String],
    /// The name of a `LINKTYPE_` number.
    pub link_type_name: fn(u16) -> String,
}

impl<'a> Run<'a> {
    pub fn verdict(&self) -> Verdict {
        self.summary.verdict(self.fail_on)
    }

    /// The requirements that failed, the strongest level first.
    pub(crate) fn failed(&self) -> Vec<&'a Standing> {
        let mut failed: Vec<_> = self.summary.requirements.iter().filter(|standing| standing.fail > 0).collect();
        failed.sort_by_key(|standing| standing.requirement.level);
        failed
    }

    pub(crate) fn is_failed_by(&self, standing: &Standing) -> bool {
        standing.fail > 0 && standing.requirement.level <= self.fail_on
    }
}

/// Every port's name and counts, also of those that have had no event.
pub fn tallies(summary: &Summary, ports: &Ports) -> Vec<(String, PortTally)> {
    let tally = |id: u16| summary.ports.get(usize::from(id)).cloned().unwrap_or_default();
    ports.list().into_iter().map(|(name, port)| (name, tally(port.id))).collect()
}

pub fn lost_and_gaps(tally: &PortTally, cause: GapCause) -> (u64, u64) {
    [&tally.lost, &tally.gaps].map(|counts| counts.get(&cause).copied().unwrap_or(0)).into()
}

pub fn undecoded(summary: &Summary) -> u64 {
    summary.undecoded.values().sum()
}

pub fn inconclusive(standing: &Standing) -> u64 {
    standing.inconclusive.values().sum()
}

/// Inconclusive verdicts of one reason, over all requirements.
pub fn inconclusive_for(summary: &Summary, reason: Reason) -> u64 {
    summary.requirements.iter().filter_map(|standing| standing.inconclusive.get(&reason)).sum()
}

/// Whether the requirement was ever decided.
pub fn is_exercised(standing: &Standing) -> bool {
    standing.pass > 0 || standing.fail > 0 || standing.waived > 0
}

/// Whether the requirement ever got a verdict, be it inconclusive.
pub fn has_applied(standing: &Standing) -> bool {
    is_exercised(standing) || inconclusive(standing) > 0
}

/// The first part of a requirement's id.
pub fn protocol(id: &str) -> &str {
    id.split_once('.').map_or(id, |(protocol, _)| protocol)
}

pub fn waiver(offender: &Offender) -> Option<&str> {
    offender.findings.first()?.waiver.as_deref()
}
