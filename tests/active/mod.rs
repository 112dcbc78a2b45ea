//! `test` and `agent`, on the lab and on namespaces that stand for real devices.

mod devices;
mod faults;
mod generated;
mod lab;
mod methods;
mod results;
mod stacks;
mod walks;

use serde_json::Value;

use crate::support::{Folder, Report, Result};

const SCENARIOS: &str = include_str!("mine.scenario");

fn folder() -> Result<Folder> {
    let folder = Folder::new()?;
    folder.write("mine.scenario", SCENARIOS)?;
    Ok(folder)
}

const USUAL: &str = "--rules mine.scenario --captures captures --report report.json";

fn test(folder: &Folder, arguments: &str) -> Result<Report> {
    folder.report_of(folder.run(&format!("test {arguments} {USUAL}"))?)
}

fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_default()
}

#[track_caller]
fn assert_verdicts(report: &Report, verdicts: &[&str]) {
    let found: Vec<_> = report.list("tests").iter().map(|test| text(test, "verdict")).collect();
    assert_eq!(found, verdicts, "\n{}\n{}", report.ran.stderr, report.ran.stdout);
}
