//! `wirejudge stress` on the running kernel's forwarding path, with faults put in by nftables.
//!
//! These hold on a busy machine: a starved tester may give a lower bound, but never a wrong figure.

mod conformance;
mod measurements;
mod profile;
mod running;

use std::sync::{Mutex, MutexGuard};

use serde_json::Value;

use crate::support::{Folder, Report, Result};

/// A sender takes a whole core.
fn alone() -> MutexGuard<'static, ()> {
    static SENDING: Mutex<()> = Mutex::new(());
    wirejudge_model::lock(&SENDING)
}

/// The options for a lab's router with these rules on its forwarding path.
fn lab(rules: &str) -> String {
    let table = format!("table inet t {{ chain c {{ type filter hook forward priority 0; {rules}; }}; }}");
    format!("--lab router --lab-exec \"nft '{table}'\"")
}

fn policed(rate: u64) -> String {
    lab(&format!("limit rate over {rate}/second drop"))
}

fn arguments(given: &str) -> String {
    format!("stress {given} --listen 127.0.0.1:0 --report report.json")
}

fn stress(folder: &Folder, given: &str) -> Result<Report> {
    let _alone = alone();
    folder.report_of(folder.run(&arguments(given))?)
}

fn result(report: &Report) -> &Value {
    &report.list("stress")[0]
}

fn trials(report: &Report) -> &[Value] {
    result(report)["trials"].as_array().unwrap()
}

/// A count, over all trials.
fn total(report: &Report, count: &str) -> u64 {
    trials(report).iter().map(|trial| trial[count].as_u64().unwrap()).sum()
}

fn is_the_devices(report: &Report) -> bool {
    result(report)["limited_by"] == "device"
}
