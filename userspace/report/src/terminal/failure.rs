//! One failed requirement: what it asks, who broke it, and the frames that show it.

use wirejudge_model::{Offender, Sighting, Standing};

use super::{BOLD, DIM, INDENT, RED, YELLOW};
use crate::escape;
use crate::run::{self, Run};
use crate::words::{counted, source, times};

const OFFENDERS_SHOWN: usize = 5;

pub fn failure(run: &Run, standing: &Standing) -> String {
    let requirement = &standing.requirement;
    let offenders: Vec<_> = standing.offenders.iter().filter(|offender| run::waiver(offender).is_none()).collect();
    let (shown, hidden) = offenders.split_at(offenders.len().min(OFFENDERS_SHOWN));
    let rows: Vec<_> = shown.iter().flat_map(|offender| rows(run, offender)).collect();
    let width = rows.iter().map(|(label, _)| label.len()).fold("expected".len(), usize::max);

    let style = if run.is_failed_by(standing) { RED } else { YELLOW };
    let mut lines = vec![
        format!("{style}FAIL{style:#}  {BOLD}{}{BOLD:#}   {}", escape(&requirement.id), escape(&source(requirement))),
        escape(&requirement.sentence).into_owned(),
    ];
    lines.extend(rows.iter().map(|(label, text)| format!("{DIM}{label:width$}{DIM:#}  {}", escape(text))));
    lines.extend(remainder(standing.fail, shown, hidden));
    lines.join(&format!("\n{INDENT}")) + "\n"
}

/// Labels and their text, for an offender and its first finding.
fn rows(run: &Run, offender: &Offender) -> Vec<(String, String)> {
    let who = format!("{} on {}, {}", offender.node, run.ports.link_name(offender.link), times(offender.count));
    let mut rows = vec![("node".to_owned(), who)];
    if let Some(finding) = offender.findings.first() {
        rows.extend(finding.frames.iter().map(|frame| (format!("frame {}", frame.number), sighting(frame))));
        rows.push((if finding.awaited { "expected" } else { "seen" }.to_owned(), finding.detail.clone()));
    }
    rows
}

fn sighting(frame: &Sighting) -> String {
    let time = frame.time.timestamp().strftime("%H:%M:%S%.3f");
    let addresses = frame.addresses.map(|(source, destination)| format!("{source} > {destination}  "));
    format!("{time}  {}{}", addresses.unwrap_or_default(), frame.summary).trim_end().to_owned()
}

/// The failures that are not shown. Their nodes can be counted only if the engine had room to list them all.
fn remainder(failures: u64, shown: &[&Offender], hidden: &[&Offender]) -> Option<String> {
    let total = |offenders: &[&Offender]| offenders.iter().map(|offender| offender.count).sum::<u64>();
    let rest = failures.checked_sub(total(shown)).filter(|&rest| rest > 0)?;
    let nodes =
        if rest == total(hidden) { counted(hidden.len() as u64, "other node") } else { "other nodes".to_owned() };
    Some(format!("and {}, by {nodes}", counted(rest, "more failure")))
}
