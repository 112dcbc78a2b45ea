//! The binary on other projects' captures, held to their model-labelled lists.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Folder, Report, Result};

/// The rows of a list, each split at its tabs, without comments.
fn rows(list: &Path) -> Result<Vec<Vec<String>>> {
    let text = fs::read_to_string(list)?;
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let rows: Vec<Vec<String>> = lines.map(|line| line.split('\t').map(String::from).collect()).collect();
    assert!(rows.len() > 1, "{} lists nothing", list.display());
    Ok(rows)
}

fn check(folder: &Folder, capture: &Path, options: &str) -> Result<Report> {
    folder.check(&format!("{} {options}", shlex::try_quote(&capture.to_string_lossy())?))
}

/// The numbers in a text such as `RFC 792; RFC 1122 3.2.2`.
fn cited(text: &str) -> Vec<u64> {
    text.split("RFC ").filter_map(|part| part.split([' ', ';', ',']).next()?.parse().ok()).collect()
}

/// The captures of the manifest, each with its row.
fn manifest(shared: &Path) -> Result<Vec<(PathBuf, Vec<String>)>> {
    let rows = rows(&shared.join("captures/MANIFEST.tsv"))?.into_iter().skip(1);
    Ok(rows.map(|row| (shared.join("captures").join(&row[0]), row)).collect())
}

#[test]
fn clean_and_offloaded_captures_fail_no_must() -> Result {
    let (captures, folder) = (needs_shared!().join("captures"), Folder::new()?);
    for row in [rows(&captures.join("CLEAN.txt"))?, rows(&captures.join("OFFLOAD.txt"))?].concat() {
        let report = check(&folder, &captures.join(&row[0]), "")?;
        assert_ne!(report.verdict(), "fail", "{}\n{}", row[0], report.ran.stdout);
    }
    Ok(())
}

/// The capture of this row was read to its end, or its link type was declined by name.
fn assert_read(report: &Report, row: &[String]) -> Result {
    let (name, packets, declined) = (&row[0], row[7].parse::<u64>()?, row[9].starts_with("[DECLINE]"));
    assert_eq!(report.packets()[0], packets, "{name}");
    assert!(report.list("problems").is_empty(), "{name}: {}", report.ran.stderr);
    assert_eq!(report.json["packets"]["undecoded"], if declined { packets } else { 0 }, "{name}");
    if declined {
        let link_type = &report.list("undecoded")[0];
        let called = link_type["name"].as_str().unwrap();
        assert!(row[6].ends_with(&format!("({})", link_type["link_type"])), "{name}: {link_type}");
        assert!(called.starts_with(char::is_uppercase) && report.ran.stdout.contains(called), "{name}: {called}");
        assert_eq!(report.verdict(), "inconclusive", "{name}");
    }
    Ok(())
}

#[test]
fn every_known_fault_is_a_failure_of_its_rfc_at_its_frame() -> Result {
    let (captures, folder) = (needs_shared!().join("captures"), Folder::new()?);
    let mut missed = Vec::new();
    for faults in rows(&captures.join("TRUTH.tsv"))?[1..].chunk_by(|a, b| a[0] == b[0]) {
        let report = check(&folder, &captures.join(&faults[0][0]), "--events events.jsonl")?;
        let events = folder.events("events.jsonl")?;
        // Two faults in one frame are two findings.
        let mut claimed = HashSet::new();
        for fault in faults {
            let (frame, rfcs) = (fault[1].parse()?, cited(&fault[2]));
            let mut findings = events.iter().enumerate();
            if !findings.any(|(index, event)| report.blames(event, &rfcs, frame) && claimed.insert(index)) {
                missed.push(fault[..4].join("  "));
            }
        }
    }
    assert!(missed.is_empty(), "not found:\n{}", missed.join("\n"));
    Ok(())
}

#[test]
fn every_case_has_its_expected_result() -> Result {
    let (cases, folder) = (needs_shared!().join("cases"), Folder::new()?);
    for row in &rows(&cases.join("EXPECTED.tsv"))?[1..] {
        let report = check(&folder, &cases.join(&row[0]), if row[1] == "-" { "" } else { &row[1] })?;
        match &*row[2] {
            "none" => report.assert_nothing_fails(),
            rfcs => report.assert_fails(&rfcs.split(" or ").flat_map(str::parse).collect::<Vec<_>>(), row[3].parse()?),
        }
    }
    Ok(())
}

#[test]
fn every_capture_is_read_to_the_same_counts_with_one_two_and_four_workers() -> Result {
    let folder = Folder::new()?;
    for (number, (capture, row)) in manifest(&needs_shared!())?.into_iter().enumerate() {
        // Measuring it takes several times as long.
        let coverage = if number % 10 == 0 { "--coverage" } else { "" };
        let counts = |workers: usize| -> Result<[Value; 4]> {
            let mut report = check(&folder, &capture, &format!("{coverage} --workers {workers}"))?;
            assert_read(&report, &row)?;
            Ok(["packets", "requirements", "offenders", "coverage"].map(|key| report.json[key].take()))
        };
        let alone = counts(1)?;
        for workers in [2, 4] {
            assert!(counts(workers)? == alone, "{} with {workers} workers", row[0]);
        }
    }
    Ok(())
}
