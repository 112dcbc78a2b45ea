//! `rules`: list, show, lint, mutate and example.

use serde_json::{Value, json};

use crate::support::{Folder, Result, knock};

#[test]
fn the_list_has_what_a_report_has() -> Result {
    let folder = Folder::new()?;
    folder.capture("empty.pcapng", [])?;
    let listed: Vec<Value> = serde_json::from_str(&folder.run("rules list --json --rules knock.contract")?.stdout)?;
    let report = folder.check("empty.pcapng --rules knock.contract")?;
    let brief =
        |one: &Value| json!({"id": one["id"], "rfc": one["rfc"], "section": one["section"], "level": one["level"]});
    assert_eq!(listed, report.list("requirements").iter().map(brief).collect::<Vec<_>>());
    assert!(listed.contains(&json!({"id": "knock.token", "rfc": null, "section": "", "level": "should"})));
    Ok(())
}

#[test]
fn a_pattern_narrows_the_list() -> Result {
    let listed = Folder::new()?.run("rules --rules knock.contract list knock")?.exits(0).stdout;
    let ids: Vec<_> = listed.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(ids, ["knock.version", "knock.token", "knock.answered"]);
    Ok(())
}

#[test]
fn show_gives_the_source_or_a_suggestion() -> Result {
    let folder = Folder::new()?;
    let shown = folder.run("rules show knock.version --rules knock.contract")?.exits(0).stdout;
    for phrase in ["MUST", "A knock has version 1.", "knock.contract:", "ensure k.version == 1"] {
        assert!(shown.contains(phrase), "{shown}");
    }
    folder.run("rules show knock.versoin --rules knock.contract")?.refuses(&["did you mean `knock.version`"]);
    Ok(())
}

#[test]
fn lint_runs_the_users_examples_and_points_at_a_wrong_one() -> Result {
    let folder = Folder::new()?;
    let clean = folder.run("rules lint knock.contract")?.exits(0);
    assert_eq!((&*clean.stdout, &*clean.stderr), ("requirements: 3, examples: 6, failed: 0, warnings: 0\n", ""));

    folder.write("wrong.contract", knock::CONTRACT.replace("knock(version: 2)", "knock(version: 0x01)"))?;
    let stderr = folder.run("rules lint wrong.contract")?.exits(1).stderr;
    assert!(stderr.contains("wrong.contract:") && stderr.contains("knock(version: 0x01)"), "{stderr}");

    folder.write("unused.contract", format!("{}const spare = 1\n", knock::CONTRACT))?;
    assert!(folder.run("rules lint --rules unused.contract")?.exits(0).stderr.contains("`spare` is never used"));

    folder.write("broken.contract", knock::CONTRACT.replace("k.version", "k.verison"))?;
    folder.run("rules lint broken.contract")?.refuses(&["broken.contract:", "`version`"]);
    Ok(())
}

#[test]
fn an_exported_example_gives_its_outcome_under_the_command_shown() -> Result {
    let folder = Folder::new()?;
    for (option, counts) in [("", [1, 0, 0]), ("--failing", [0, 1, 0])] {
        let export = format!("rules example knock.answered --write 'an example' --rules knock.contract {option}");
        let said = folder.run(&export)?.exits(0).stdout;
        let arguments = said.strip_prefix("judge it with: wirejudge check ").unwrap();
        assert_eq!(folder.check(arguments)?.counts("knock.answered"), counts);
    }
    Ok(())
}

#[test]
fn mutate_lists_survivors_and_holds_the_share_to_a_threshold() -> Result {
    let folder = Folder::new()?;
    let text = folder.run("rules mutate --rules knock.contract")?.exits(1).stdout;
    assert!(text.contains("knock.contract:23: knock.token: `k.token < 60000` → `k.token < 59999`\n"), "{text}");

    let narrow = folder.run("rules mutate knock.token --rules knock.contract --threshold 75 --json")?.exits(0).stdout;
    let counts = json!({"mutants": 4, "killed": 3, "percent": 75.0, "equivalent": 0});
    let survivor = json!({"file": "knock.contract", "line": 23, "protocol": "knock", "in": "knock.token",
        "fault": "bound", "from": "k.token < 60000", "to": "k.token < 59999"});
    let narrow: Value = serde_json::from_str(&narrow)?;
    assert_eq!((&narrow["protocols"], &narrow["survivors"]), (&json!({"knock": counts}), &json!([survivor])));

    folder.run("rules mutate knock.token --rules knock.contract --threshold 75.1")?.exits(1);
    folder.run("rules mutate udp --rules knock.contract")?.exits(3);
    folder.run("rules mutate knok --rules knock.contract")?.refuses(&["did you mean `knock`"]);
    folder.run("rules mutate --threshold 101")?.refuses(&["from 0 to 100"]);
    Ok(())
}

#[test]
fn the_cases_that_reports_reached_are_added_up() -> Result {
    let folder = Folder::new()?;
    folder.write("door.contract", include_str!("support/door.contract"))?;
    let report =
        |id: &str, verdict: &str, cases: Value| json!({"requirements": [{"id": id, verdict: 1, "cases": cases}]});
    folder.write("a.json", report("door.echoed", "waived", json!({"idle": 1})).to_string())?;
    folder.write("b.json", format!("\u{feff}{}", report("door.polite", "pass", Value::Null)))?;
    folder.write("c.json", report("door.fresh", "inconclusive", Value::Null).to_string())?;
    let reached = |more: &str| folder.run(&format!("rules reached --rules . --only door --level may {more}"));
    let listed = reached("a.json b.json c.json --threshold 50")?.exits(0).stdout;
    assert!(listed.starts_with("not reached  door.fresh\nnot reached  door.echoed case "), "{listed}");
    assert!(listed.ends_with("\n2 of 4 cases reached: 50.0%\n") && !listed.contains("idle"), "{listed}");
    reached("a.json --threshold 50")?.exits(1);
    reached("door.contract")?.refuses(&["door.contract", "JSON report"]);
    reached("a.json --rfc 8200")?.refuses(&["RFC 8200"]);
    Ok(())
}
