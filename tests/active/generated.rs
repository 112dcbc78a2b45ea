//! Tests that are generated from a user's contract, and what becomes of one that fails.

use super::{assert_verdicts, text};
use crate::support::{Folder, Report, Result};

fn folder() -> Result<Folder> {
    let folder = Folder::new()?;
    folder.write("tally.contract", include_str!("tally.contract"))?;
    folder.write("tally.py", include_str!("tally.py"))?;
    Ok(folder)
}

fn test(folder: &Folder, arguments: &str) -> Result<Report> {
    let usual = "--lab host --rules tally.contract --captures captures --report report.json --seed 1";
    folder.report_of(folder.run(&format!("test {arguments} {usual}"))?)
}

#[test]
fn a_sound_daemon_passes_tests_that_nobody_wrote() -> Result {
    needs_lab!();
    let report = test(&folder()?, "tally --lab-exec 'python3 tally.py'")?;
    let purposes: Vec<_> = report.list("tests").iter().map(|test| test["purposes"][0].as_str().unwrap()).collect();
    let expected = ["added case large", "added case small", "old-ignored", "read-back", "version"];
    assert_eq!(purposes, expected.map(|purpose| format!("tally.{purpose}")));
    assert_verdicts(&report, &["pass"; 5]);
    assert!(report.counts("tally.added")[0] > 100, "each test has many values");
    let unreached = &report.json["test_run"]["unreached"][0];
    assert!(unreached["purpose"] == "tally.greeted" && text(unreached, "reason").contains("allows"), "{unreached}");
    Ok(())
}

#[test]
fn a_failure_is_shrunk_to_a_scenario_that_runs_by_itself() -> Result {
    needs_lab!();
    let folder = folder()?;
    let report = test(&folder, "tally.generated.added.case-small --jobs 8 --lab-exec 'python3 tally.py narrow'")?;
    assert_verdicts(&report, &["fail"]);
    let shrunk = &report.list("tests")[0]["shrunk"];
    let scenario = String::from_utf8(folder.read(text(shrunk, "scenario"))?)?;
    assert!(shrunk["packets"] == 1 && scenario.matches("send ").count() == 1, "{scenario}");
    let fields = scenario.split(['(', ',', ')']).map(str::trim);
    let terms = fields.filter_map(|field| field.strip_prefix("a: ").or(field.strip_prefix("b: "))?.parse::<u32>().ok());
    assert!(shrunk["minimal"] != true || terms.sum::<u32>() == 256, "{scenario}");
    assert!(shrunk["minimal"] != true || !scenario.contains("token") && !scenario.contains("notes"), "{scenario}");

    let again = text(shrunk, "command").strip_prefix("wirejudge ").unwrap();
    let ran = folder.run(&format!("{again} --captures again"))?.exits(1);
    assert!(ran.stdout.contains("tally.shrunk.added.case-small"), "{ran:#?}");
    folder.run(&format!("{} --captures again", again.replace(" narrow", "")))?.exits(0);
    Ok(())
}
