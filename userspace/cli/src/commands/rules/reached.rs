//! `rules reached`: the share of the contracts' cases that some runs reached together.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::Value;
use wirejudge_contract::program::Provision;
use wirejudge_model::{Level, TextFile};
use wirejudge_report::escape;

use crate::console;
use crate::status::Status;

const REPORT: TextFile = TextFile { name: "report", ..TextFile::BASELINE };

#[derive(clap::Args)]
pub struct Arguments {
    /// JSON reports of `test`, `check` or `watch`
    #[arg(value_name = "REPORT.json", required = true)]
    reports: Vec<PathBuf>,

    /// Count only the requirements of these RFCs
    #[arg(long, value_name = "NUMBER", value_delimiter = ',')]
    rfc: Vec<u32>,

    /// Count only the requirements whose ids start like this
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    pub only: Vec<String>,

    /// The weakest level that is counted
    #[arg(long, default_value = "must", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["must", "should", "may"]).try_map(|level| level.parse::<Level>()))]
    level: Level,

    /// Fail if a smaller share is reached
    #[arg(long, value_name = "PERCENT", default_value = "0", value_parser = super::percentage)]
    threshold: f64,
}

/// The contracts say what there is to reach, so a report that leaves requirements out gains nothing by it.
pub fn run(provisions: &[Provision], arguments: &Arguments) -> Result<Status> {
    let mut reached = HashSet::new();
    for path in &arguments.reports {
        let report = REPORT.read(path)?;
        reached.extend(reached_in(&report).with_context(|| format!("cannot use {} as a JSON report", path.display()))?);
    }
    let is_counted = |provision: &&Provision| {
        let requirement = &provision.requirement;
        requirement.level <= arguments.level
            && (arguments.rfc.is_empty() || requirement.rfc.is_some_and(|rfc| arguments.rfc.contains(&rfc)))
    };
    let counted: Vec<&Provision> = provisions.iter().filter(is_counted).collect();
    for rfc in &arguments.rfc {
        let is_cited = counted.iter().any(|provision| provision.requirement.rfc == Some(*rfc));
        ensure!(is_cited, "no requirement that is counted cites RFC {rfc}; `wirejudge rules list` shows them all");
    }
    let all: Vec<String> = counted.into_iter().flat_map(cases).collect();
    ensure!(!all.is_empty(), "none of these requirements has the level {}; try `--level may`", arguments.level);

    let missed: Vec<String> = all
        .iter()
        .filter(|case| !reached.contains(*case))
        .map(|case| format!("not reached  {}\n", escape(case)))
        .collect();
    let (covered, total) = (all.len() - missed.len(), all.len());
    // Rounded down, so that a share just under the threshold is not shown as reaching it.
    let percent = (covered * 1000 / total) as f64 / 10.0;
    console::print(&format!("{}{covered} of {total} cases reached: {percent:.1}%\n", missed.concat()))?;
    Ok(if percent < arguments.threshold { Status::Fail } else { Status::Pass })
}

/// A requirement without named cases is one case.
fn cases(provision: &Provision) -> Vec<String> {
    let id = &provision.requirement.id;
    if provision.cases.is_empty() {
        return vec![id.clone()];
    }
    provision.cases.iter().map(|case| named(id, case)).collect()
}

fn named(requirement: &str, case: &str) -> String {
    format!("{requirement} case {case}")
}

/// The requirements that passed or failed in a report, and those of their cases that applied.
fn reached_in(report: &str) -> Result<Vec<String>> {
    let report: Value = serde_json::from_str(report)?;
    let is_some = |count: &Value| count.as_u64().is_some_and(|count| count > 0);
    let mut reached = Vec::new();
    for requirement in report["requirements"].as_array().context("it has no `requirements`")? {
        let id = requirement["id"].as_str().context("a requirement has no id")?;
        if ["pass", "fail", "waived"].iter().any(|verdict| is_some(&requirement[verdict])) {
            let cases = requirement["cases"].as_object().into_iter().flatten();
            reached.extend(cases.filter(|(_, count)| is_some(count)).map(|(case, _)| named(id, case)));
            reached.push(id.to_owned());
        }
    }
    Ok(reached)
}
