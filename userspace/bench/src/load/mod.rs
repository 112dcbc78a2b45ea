//! The rows of `wirejudge stress`: how fast it sends beside its peers, and how fast it builds and counts frames.

mod bare;
mod link;
mod memory;

use std::sync::Arc;

use anyhow::Result;
use strum::VariantArray;
use wirejudge_contract::Sources;
use wirejudge_model::Profile;
use wirejudge_stress::traffic::{End, Kit, Traffic};
use wirejudge_stress::{Plan, Size};

use crate::table::{self, NONE, figure};
use link::{Link, Sender};

const FLOWS: u64 = 1_000_000;

/// Prints the best of `runs` for each row.
pub fn compare(runs: u32) -> Result<()> {
    let ends = Link::ends()?;
    let plan = Plan { sizes: vec![Size::Bytes(64)], flows: Some(FLOWS), ..Plan::default() };
    let kit = Kit { sources: &Sources::built_in(), profile: &Profile::default(), ends: &ends, plan: &plan };
    let traffic = Arc::new(kit.traffic()?.remove(0));

    table::heading("Load tests", "64-byte frames, one core | Mpps | Of the bare loop");
    let in_memory = |name, rate: &dyn Fn() -> f64| {
        let best = (0..runs).map(|_| rate()).fold(0.0, f64::max);
        table::row(name, Ok(vec![figure(best / 1e6, 1), NONE.into()]));
    };
    in_memory("Built in memory: a million flows, with stamps and checksums", &|| memory::building(&traffic));
    in_memory("Accounted for in memory: compared, ordered and timed", &|| memory::accounting(&traffic));

    if !wirejudge_lab::privileged() {
        println!("\nSending is skipped: it takes root.");
        return Ok(());
    }
    let rates = over_veth(&ends, &plan, &traffic, runs)?;
    for (sender, rate) in Sender::VARIANTS.iter().zip(&rates) {
        let share = rate.zip(rates[0]).map(|(rate, bare)| rate / bare);
        table::row(format!("Sent by {sender}"), Ok(vec![figure(rate.map(|rate| rate / 1e6), 3), figure(share, 2)]));
    }
    Ok(())
}

fn over_veth(ends: &[End; 2], plan: &Plan, traffic: &Arc<Traffic>, runs: u32) -> Result<Vec<Option<f64>>> {
    let link = Link::new(ends, plan, traffic)?;
    let mut best = vec![None::<f64>; Sender::VARIANTS.len()];
    // Taking turns spreads the machine's changes of mood over all of them.
    for _ in 0..runs {
        for (&sender, best) in Sender::VARIANTS.iter().zip(&mut best) {
            *best = link.rate(sender)?.map(|rate| rate.max(best.unwrap_or(0.0)));
        }
    }
    Ok(best)
}
