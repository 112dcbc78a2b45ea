//! What was waived, and what limited the judging: a line for each.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use strum::VariantArray;
use wirejudge_model::{GapCause, Reason, Summary};

use super::{counted, grouped, times};
use crate::run::{self, Run};

const LINES_SHOWN: usize = 20;

pub fn bounded(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > LINES_SHOWN {
        let hidden = lines.drain(LINES_SHOWN..).len();
        lines.push(format!("and {hidden} more, listed by --report FILE.json"));
    }
    lines
}

pub fn waived(summary: &Summary) -> Vec<String> {
    let mut lines = Vec::new();
    for standing in summary.requirements.iter().filter(|standing| standing.waived > 0) {
        let reasons = Vec::from_iter(standing.offenders.iter().filter_map(run::waiver).collect::<BTreeSet<_>>());
        let colon = if reasons.is_empty() { "" } else { ": " };
        lines.push(format!("{}, {}{colon}{}", standing.requirement.id, times(standing.waived), reasons.join("; ")));
    }
    lines
}

/// Each reason after its count, the most frequent first.
pub fn inconclusive(summary: &Summary) -> Vec<(String, String)> {
    let mut counts: Vec<_> =
        Reason::VARIANTS.iter().map(|&reason| (run::inconclusive_for(summary, reason), reason)).collect();
    counts.retain(|&(count, _)| count > 0);
    counts.sort_by_key(|&(count, _)| Reverse(count));
    let line = |(count, reason): (u64, Reason)| {
        let hint = if reason == Reason::NotSubject { "; if we do, say so with --subject ADDRESS" } else { "" };
        (grouped(count), format!("{}{hint}", reason.explanation()))
    };
    counts.into_iter().map(line).collect()
}

pub fn health(run: &Run) -> Vec<String> {
    let summary = run.summary;
    let observations = summary
        .health
        .iter()
        .map(|seen| format!("{}, {}: {}", seen.name.replace('_', " "), times(seen.count), seen.explanation));
    let undecoded = summary.undecoded.iter().map(|(&link_type, &packets)| {
        format!(
            "{} not judged: the link type {} is not supported",
            counted(packets, "packet"),
            (run.link_type_name)(link_type)
        )
    });
    let evictions = summary.tables.iter().filter(|table| table.evictions > 0).map(|table| {
        format!(
            "table {} was full: {}, with room for {}",
            table.name,
            counted(table.evictions, "eviction"),
            grouped(table.capacity)
        )
    });
    [observations.collect(), gaps(run), undecoded.collect(), evictions.collect(), run.problems.to_vec()]
        .into_iter()
        .flat_map(bounded)
        .collect()
}

fn gaps(run: &Run) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, tally) in run::tallies(run.summary, run.ports) {
        for cause in GapCause::VARIANTS {
            let (lost, gaps) = run::lost_and_gaps(&tally, *cause);
            let extent = match (lost, gaps) {
                (0, 0) => continue,
                (0, _) => counted(gaps, "gap"),
                _ => format!("{} lost in {}", counted(lost, "packet"), counted(gaps, "gap")),
            };
            lines.push(format!("{extent} on {name}: {}", place(*cause)));
        }
    }
    lines
}

fn place(cause: GapCause) -> &'static str {
    match cause {
        GapCause::RingFull => "the ring from the kernel was full",
        GapCause::NoBuffer => "the AF_XDP socket had no buffer to fit",
        GapCause::Driver => "the driver or the card dropped them",
        GapCause::Recorded => "the program that wrote the file reported drops",
        GapCause::LinkDown => "the interface was down or gone",
        GapCause::Stall => "packets waited too long to be read",
    }
}
