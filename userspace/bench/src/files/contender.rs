//! Runs one program over a capture, and checks that it did the job.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use wirejudge_bench::Workload;

use crate::process::{self, Run};
use crate::setting::{self, Capture, Setting, command};

pub const REPORT: &str = "report.json";

#[derive(Clone, Copy)]
pub enum Contender {
    Wirejudge { workers: u8 },
    Suricata,
    Tcpdump,
}

impl Contender {
    pub fn name(self) -> String {
        match self {
            Self::Wirejudge { workers } => format!("`wirejudge check --workers {workers}`"),
            Self::Suricata => "Suricata, decoder and stream rules".into(),
            Self::Tcpdump => "tcpdump, only counting".into(),
        }
    }

    pub fn takes_part(self, setting: &Setting) -> bool {
        match self {
            Self::Wirejudge { .. } => true,
            Self::Suricata => setting.has_peer("suricata"),
            Self::Tcpdump => setting.has_peer("tcpdump"),
        }
    }

    pub fn run(self, setting: &Setting, capture: &Capture) -> Result<Run> {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path();
        let (mut command, status) = match self {
            Self::Wirejudge { workers } => {
                let mut command = setting.wirejudge(&format!("check --workers {workers} --report {REPORT}"));
                if let Some(profile) = capture.workload.profile() {
                    fs::write(folder.join("profile.toml"), profile)?;
                    command.args(["--profile", "profile.toml"]);
                }
                (command, status_for(capture))
            }
            Self::Suricata => {
                // Its usual table makes long chains of millions of flows.
                let is_crowded = matches!(capture.workload, Workload::ManyFlows | Workload::Nd);
                let room = if is_crowded { "--set flow.hash-size=2097152" } else { "" };
                (command("suricata", &format!("{} {room} -r", setting::configure_suricata(folder)?)), 0)
            }
            Self::Tcpdump => (command("tcpdump", "--count -r"), 0),
        };
        command.arg(&capture.path);
        setting::cache(&capture.path)?;
        let (run, output) = process::time(command, Stdio::null(), folder, status)?;
        if let Self::Wirejudge { .. } = self {
            audit(folder, capture)?;
        } else {
            setting::ensure_suricata_had_rules(&output)?;
            let read = setting::number_before("packet", &output);
            ensure!(read == Some(capture.packets), "{} did not read every packet:\n{output}", self.name());
        }
        Ok(run)
    }
}

/// What `wirejudge check` must exit with.
pub fn status_for(capture: &Capture) -> i32 {
    (capture.workload == Workload::Violations).into()
}

/// Makes sure that the report in `folder` is that of a job well done.
pub fn audit(folder: &Path, capture: &Capture) -> Result<()> {
    audit_report(&serde_json::from_slice(&fs::read(folder.join(REPORT))?)?, capture.workload, capture.packets)
}

fn audit_report(report: &Value, workload: Workload, packets: u64) -> Result<()> {
    ensure!(report["packets"]["seen"] == packets, "it read {} of {packets} packets", report["packets"]["seen"]);
    let requirements = report["requirements"].as_array().context("its report lists no requirements")?;
    if workload == Workload::Violations {
        let failures: u64 = requirements.iter().filter_map(|requirement| requirement["fail"].as_u64()).sum();
        // Now and then a wrong checksum happens to be what offload would leave.
        ensure!(failures >= packets - packets / 10_000, "it found {failures} failures in {packets} faulty packets");
    } else if let Some(failed) = requirements.iter().find(|requirement| requirement["fail"] != 0) {
        bail!("conforming traffic failed {}", failed["id"]);
    }
    // A flow that was forgotten costs neither time nor memory.
    let mut tables = report["tables"].as_array().into_iter().flatten().filter(|_| workload == Workload::ManyFlows);
    if let Some(full) = tables.find(|table| table["evictions"] != 0) {
        bail!("the table {} did not hold every flow", full["name"]);
    }
    Ok(())
}

#[test]
fn only_a_job_well_done_counts() {
    let audit = |workload, seen, fail, evictions| {
        let requirements = serde_json::json!([{"id": "a.b", "fail": fail}]);
        let tables = serde_json::json!([{"name": "a.flows", "evictions": evictions}]);
        let report = serde_json::json!({"packets": {"seen": seen}, "requirements": requirements, "tables": tables});
        audit_report(&report, workload, 9).map_err(|error| error.to_string())
    };
    assert_eq!((audit(Workload::Mix, 9, 0, 1), audit(Workload::Violations, 9, 9, 0)), (Ok(()), Ok(())));
    assert!(audit(Workload::Mix, 8, 0, 0).unwrap_err().contains("8 of 9"));
    assert!(audit(Workload::Mix, 9, 1, 0).unwrap_err().contains("a.b"));
    assert!(audit(Workload::Violations, 9, 8, 0).unwrap_err().contains("8 failures"));
    assert!(audit(Workload::ManyFlows, 9, 0, 1).unwrap_err().contains("a.flows"));
}
