//! The nodes that failed, the worst first.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use maud::{Markup, html};
use wirejudge_model::Standing;

use super::{failures, number, table};
use crate::run::{self, Run};
use crate::words::counted;

const NODES_SHOWN: usize = 25;
const REQUIREMENTS_SHOWN: usize = 6;

pub fn section(run: &Run) -> Option<Markup> {
    let mut nodes = BTreeMap::<_, (u64, Vec<&Standing>)>::new();
    for standing in run.failed() {
        for offender in standing.offenders.iter().filter(|offender| run::waiver(offender).is_none()) {
            let (count, broken) = nodes.entry((offender.node, offender.link)).or_default();
            *count += offender.count;
            broken.push(standing);
        }
    }
    let mut nodes = Vec::from_iter(nodes);
    nodes.sort_by_key(|&(_, (count, _))| Reverse(count));
    nodes.truncate(NODES_SHOWN);
    let failures: u64 = run.summary.requirements.iter().map(|standing| standing.fail).sum();
    let rest = failures.saturating_sub(nodes.iter().map(|(_, (count, _))| count).sum());
    (!nodes.is_empty()).then(|| {
        html! {
            (table(&["Node", "Link", "#Failures", "Requirements"], &html! {
                @for ((node, link), (count, broken)) in &nodes {
                    tr {
                        td { code { (node) } }
                        td { (run.ports.link_name(*link)) }
                        (number(*count))
                        td {
                            @for standing in broken.iter().take(REQUIREMENTS_SHOWN) { (failures::link(standing)) " " }
                            @if broken.len() > REQUIREMENTS_SHOWN { "and " (broken.len() - REQUIREMENTS_SHOWN) " more" }
                        }
                    }
                }
            }))
            @if rest > 0 { p.faint { "And " (counted(rest, "more failure")) " by other nodes." } }
        }
    })
}
