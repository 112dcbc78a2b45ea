//! The sections between the failures and the verdict. One with nothing to say is left out.

use wirejudge_model::{Difference, Summary};

use super::{BOLD, INDENT, coverage};
use crate::words::notes::{self, bounded, health, waived};
use crate::words::shift_name;
use crate::{Run, escape};

pub fn sections(run: &Run) -> impl Iterator<Item = String> {
    [
        ("Waived", bounded(waived(run.summary))),
        ("Inconclusive", inconclusive(run.summary)),
        ("Capture health", health(run)),
        ("Since the baseline", bounded(differences(run.summary))),
        ("Coverage", coverage::overview(run.summary)),
        ("Still to cover", coverage::missing(run.summary)),
    ]
    .into_iter()
    .filter(|(_, lines)| !lines.is_empty())
    .map(|(title, lines)| {
        lines.iter().fold(format!("{BOLD}{title}{BOLD:#}\n"), |text, line| text + INDENT + &escape(line) + "\n")
    })
}

fn inconclusive(summary: &Summary) -> Vec<String> {
    let reasons = notes::inconclusive(summary);
    let width = reasons.first().map_or(0, |(largest, _)| largest.len());
    reasons.iter().map(|(count, reason)| format!("{count:>width$}  {reason}")).collect()
}

fn differences(summary: &Summary) -> Vec<String> {
    let line = |Difference { shift, id, before, now }: &Difference| {
        format!("{}: {id} had {before}, and has {now}", shift_name(*shift))
    };
    match &summary.differences {
        Some(found) if found.requirements.is_empty() => vec![format!("no requirement differs from {}", found.baseline)],
        found => found.iter().flat_map(|found| &found.requirements).map(line).collect(),
    }
}
