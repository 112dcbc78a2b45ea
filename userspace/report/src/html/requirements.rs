//! Every requirement under its RFC and section, with what the traffic covered.

use std::collections::BTreeMap;

use maud::{Markup, html};
use wirejudge_model::{Standing, Verdict};

use super::{badge, failures, number, table};
use crate::coverage::{Share, by_protocol, cases_reached};
use crate::run::{self, Run};
use crate::words::{counted, grouped};

pub fn section(run: &Run) -> Markup {
    let mut standards = BTreeMap::<_, Vec<&Standing>>::new();
    for standing in &run.summary.requirements {
        let own = standing.requirement.rfc.is_none().then(|| run::protocol(&standing.requirement.id));
        standards.entry((own, standing.requirement.rfc)).or_default().push(standing);
    }
    let (mut met, mut idle) = (Vec::new(), Vec::new());
    for ((own, rfc), mut standings) in standards {
        standings.sort_by_cached_key(|standing| section_order(&standing.requirement.section));
        let name = rfc.map_or_else(|| own.unwrap_or_default().to_owned(), |rfc| format!("RFC {rfc}"));
        if standings.iter().any(|standing| run::has_applied(standing)) { &mut met } else { &mut idle }
            .push(standard(run, &name, &standings));
    }
    html! {
        @for standard in met { (standard) }
        @if !idle.is_empty() {
            details #idle {
                summary { (counted(idle.len() as u64, "standard")) " that the traffic did not touch" }
                @for standard in idle { (standard) }
            }
        }
        (conditions(run))
    }
}

/// Puts 4.10 after 4.9, and appendices last.
fn section_order(section: &str) -> Vec<(u32, String)> {
    section.split('.').map(|part| (part.parse().unwrap_or(u32::MAX), part.to_owned())).collect()
}

fn standard(run: &Run, name: &str, standings: &[&Standing]) -> Markup {
    let mut protocols: Vec<_> = standings.iter().map(|standing| run::protocol(&standing.requirement.id)).collect();
    protocols.sort_unstable();
    protocols.dedup();
    let failed = standings.iter().filter(|standing| standing.fail > 0).count();
    let tone =
        if standings.iter().any(|standing| run.is_failed_by(standing)) { Verdict::Fail } else { Verdict::Inconclusive };
    let headings = ["Section", "Requirement", "Level", "#Cases", "#Pass", "#Fail", "#Inconclusive", "#Waived"];
    html! {
        details id={ "standard-" (name.replace(' ', "-")) } {
            summary.standard {
                b { (name) }
                span.faint { (protocols.join(", ")) }
                span { @if failed > 0 { (badge(tone, &format!("{failed} failed"))) } }
                (share(Share::of(standings.iter().map(|standing| run::is_exercised(standing))), "exercised"))
            }
            (table(&headings, &html! { @for standing in standings { (row(standing)) } }))
        }
    }
}

fn row(standing: &Standing) -> Markup {
    let (requirement, cases) = (&standing.requirement, Share::of(cases_reached(standing)));
    let missing: Vec<_> = standing.cases.iter().filter(|(_, count)| *count == 0).map(|(name, _)| &**name).collect();
    html! {
        tr.faint[!run::has_applied(standing)] {
            td { (requirement.section) }
            td {
                @if standing.fail > 0 { (failures::link(standing)) } @else { code { (requirement.id) } }
                div { (requirement.sentence) }
                @if run::has_applied(standing) && !missing.is_empty() { div.faint { "Not reached: " (missing.join(", ")) } }
            }
            td { (requirement.level) }
            td.number { @if cases.total > 0 { (cases.covered) " of " (cases.total) } }
            @for count in [standing.pass, standing.fail, run::inconclusive(standing), standing.waived] { (number(count)) }
        }
    }
}

/// What `--coverage` measured.
fn conditions(run: &Run) -> Markup {
    let Some(coverage) = &run.summary.coverage else { return html! {} };
    html! {
        h3 { "Coverage by protocol" }
        (table(&["Protocol", "Requirements", "Cases", "MC/DC conditions"], &html! {
            @for (name, shares) in by_protocol(run.summary, coverage) {
                tr { td { (name) } @for part in [shares.requirements, shares.cases, shares.conditions] { td { (share(part, "")) } } }
            }
        }))
    }
}

fn share(Share { covered, total }: Share, what: &str) -> Markup {
    html! {
        span.share {
            span.bar { span style={ "width:" (100 * covered / total.max(1)) "%" } {} }
            (grouped(covered)) " of " (grouped(total)) " " (what)
        }
    }
}
