//! Each failed requirement, with the packets that show it as a sequence diagram.

use maud::{Markup, html};
use wirejudge_model::{Finding, Offender, Standing, Verdict};

use super::badge;
use super::sequence::{Sequence, Step};
use crate::run::{self, Run};
use crate::words::{counted, source, times};

/// A page stays quick to open with about this many diagrams. Each failed requirement gets at least one.
const DIAGRAMS: usize = 200;
const MOST_FOR_ONE_REQUIREMENT: usize = 5;

pub fn link(standing: &Standing) -> Markup {
    html! { a href={ "#failure-" (standing.requirement.id) } { code { (standing.requirement.id) } } }
}

pub fn section(run: &Run) -> Option<Markup> {
    let failed = run.failed();
    let each = DIAGRAMS.checked_div(failed.len())?.clamp(1, MOST_FOR_ONE_REQUIREMENT);
    Some(html! { @for standing in failed { (failure(run, standing, each)) } })
}

fn failure(run: &Run, standing: &Standing, diagrams: usize) -> Markup {
    let requirement = &standing.requirement;
    let shown: Vec<_> = standing.offenders.iter().filter(|one| run::waiver(one).is_none()).take(diagrams).collect();
    let rest = standing.fail.saturating_sub(shown.iter().map(|offender| offender.count).sum());
    let tone = if run.is_failed_by(standing) { Verdict::Fail } else { Verdict::Inconclusive };
    let address =
        requirement.rfc.map(|rfc| format!("https://www.rfc-editor.org/rfc/rfc{rfc}#section-{}", requirement.section));
    html! {
        article id={ "failure-" (requirement.id) } {
            h3 { (badge(tone, "fail")) " " code { (requirement.id) } " " a.faint href=[address] rel="noreferrer" { (source(requirement)) } }
            p { (requirement.sentence) }
            @for (index, offender) in shown.iter().enumerate() {
                details open[index == 0] id={ "offender-" (requirement.id) "-" (index) } { (evidence(run, offender)) }
            }
            @if rest > 0 { p.faint { "And " (counted(rest, "more failure")) " by other nodes." } }
        }
    }
}

fn evidence(run: &Run, offender: &Offender) -> Markup {
    html! {
        summary { code { (offender.node) } " on " (run.ports.link_name(offender.link)) ", " (times(offender.count)) }
        @if let Some(first) = offender.findings.first() { (sequence(first)) }
    }
}

fn sequence(finding: &Finding) -> Sequence {
    let accused = finding.node.ip.map_or_else(|| finding.node.to_string(), |ip| ip.to_string());
    let frames = finding.frames.iter().enumerate().map(|(index, frame)| Step {
        margin: format!("frame {} · {}", frame.number, frame.time.timestamp().strftime("%H:%M:%S%.3f")),
        ends: frame.addresses.map(|(source, destination)| [source, destination].map(|address| address.to_string())),
        text: frame.summary.clone(),
        wrong: !finding.awaited && index + 1 == finding.frames.len(),
    });
    Sequence { first: None, accused: Some(accused), steps: frames.chain([finding.into()]).collect() }
}
