//! What a run tells, and how it is repeated and compared.

use super::{assert_verdicts, folder, test, text};
use crate::support::Result;

const DEAF: &str = "--lab host --lab-exec 'sysctl net.ipv6.icmp.echo_ignore_all=1'";

#[test]
fn a_failure_comes_with_its_story_its_capture_and_the_command_that_repeats_it() -> Result {
    needs_lab!();
    let folder = folder()?;
    let report = test(&folder, &format!("quick {DEAF} --seed 77 --report tests.xml"))?;
    assert_verdicts(&report, &["fail"]);
    let failure = &report.list("tests")[0];
    assert_eq!(failure["findings"][0]["requirement"], "icmpv6.echo.answered");
    for phrase in
        ["RFC 4443 §4.2", "expected  an echo reply with id 7", "tester -->  2001:db8::1 > 2001:db8::2  echo request"]
    {
        assert!(report.ran.stdout.contains(phrase), "{}", report.ran.stdout);
    }
    assert_eq!((report.verdict(), &report.json["test_run"]["setup"]["seed"]), ("fail", &"77".into()));
    assert!(
        String::from_utf8(folder.read("tests.xml")?)?.contains(r#"<testcase name="mine.echo" classname="lab-host""#)
    );
    assert!(String::from_utf8(folder.read(text(failure, "log"))?)?.contains("echo_ignore_all = 1"));

    let replay = folder.check(&format!("{} --subject 2001:db8::2", text(failure, "capture")))?;
    assert_eq!(replay.counts("icmpv6.echo.answered"), [0, 1, 0]);
    let again = text(failure, "command").strip_prefix("wirejudge ").unwrap();
    assert!(again.ends_with("--seed 77"));
    folder.run(&format!("{again} --captures captures"))?.exits(1);
    Ok(())
}

#[test]
fn a_false_preamble_and_an_unreached_purpose_are_inconclusive() -> Result {
    needs_lab!();
    let report = test(&folder()?, "mine.doubtful mine.echo --lab host --repeat 2")?;
    assert_verdicts(&report, &["pass", "inconclusive", "inconclusive"]);
    assert_eq!((report.verdict(), &report.list("tests")[0]["runs"]["pass"]), ("inconclusive", &2.into()));
    assert!(text(&report.list("tests")[1], "reason").starts_with("in the preamble, mine.scenario:"));
    assert!(text(&report.list("tests")[2], "reason").ends_with("was not reached"));
    Ok(())
}

#[test]
fn an_expected_failure_fails_the_run_only_against_a_baseline_that_passed() -> Result {
    needs_lab!();
    let folder = folder()?;
    folder.write("known.toml", "[expected_failures]\n\"mine.echo\" = \"it is deaf\"")?;
    let expected = test(&folder, &format!("mine.echo {DEAF} --profile known.toml"))?;
    assert_eq!((expected.verdict(), text(&expected.list("tests")[0], "expected")), ("pass", "it is deaf"));
    assert!(text(&expected.json["test_run"]["setup"], "profile_text").contains("it is deaf"));

    test(&folder, "mine.echo mine.doubtful.aimless --lab host --report before.json")?;
    let later =
        test(&folder, &format!("mine.echo {DEAF} --profile known.toml --baseline before.json --report later.xml"))?;
    assert!(later.verdict() == "fail" && later.ran.stdout.contains("mine.echo on lab-host: fail, was pass"));
    assert!(String::from_utf8(folder.read("later.xml")?)?.contains("<failure"));
    let same = test(&folder, "mine.echo mine.doubtful.aimless --lab host --baseline before.json")?;
    assert!(same.ran.stdout.starts_with("0 changes") && !same.ran.stderr.contains("mine."), "{:?}", same.ran);
    Ok(())
}

#[test]
fn claims_select_the_tests_and_their_review_can_fail_the_device() -> Result {
    needs_lab!();
    let folder = folder()?;
    let port = r#"port = { interface = "any", mac = "00:00:5e:00:53:01", ipv6 = "2001:db8:9::1/64" }"#;
    folder.write("few.toml", format!("[device]\nclaims = [8200, 4291, 4443]\n{port}"))?;
    let report = test(&folder, "mine.echo nd.resolution.multicast --lab host --profile few.toml")?;
    assert_verdicts(&report, &["skipped", "pass"]);
    assert_eq!(report.verdict(), "fail");
    assert_eq!(report.json["test_run"]["review"][0]["id"], "core.claims.neighbor-discovery");

    let known = "[expected_failures]\n'core.claims.neighbor-discovery' = 'a'\n'core.claims.autoconfiguration' = 'b'\n\
                 'mine.doubtful' = 'c'";
    folder.write("few.toml", format!("[device]\nclaims = [8200, 4291, 4443]\n{port}\n{known}"))?;
    let report = test(&folder, "mine.echo mine.doubtful.unprepared --lab host --profile few.toml")?;
    assert_verdicts(&report, &["pass", "inconclusive"]);
    assert_eq!((report.verdict(), text(&report.list("tests")[1], "expected")), ("pass", "c"));
    Ok(())
}

#[test]
fn what_cannot_work_is_refused_before_anything_is_sent() -> Result {
    let folder = folder()?;
    folder.run("test")?.refuses(&["--lab host", "--starter-profile"]);
    folder.run("test --lab host nd.nothing")?.refuses(&["nd.nothing", "--list"]);
    folder.run("test --lab host --baseline mine.scenario")?.refuses(&["as a baseline"]);
    folder.run("test --lab host --loop-back")?.refuses(&["--lab router"]);
    folder.write("wrong.scenario", "protocol x test y \"Y.\" purpose icmpv6.echo.answerd body {}")?;
    for command in ["test --list --rules", "rules lint"] {
        folder.run(&format!("{command} wrong.scenario"))?.refuses(&["wrong.scenario:1", "`icmpv6.echo.answered`"]);
    }
    folder.write("starter.toml", folder.run("test --starter-profile")?.exits(0).stdout)?;
    let listed = folder.run("test --list --profile starter.toml --rules mine.scenario mine.doubtful")?.exits(0).stdout;
    assert_eq!(listed, "mine.doubtful.aimless\nmine.doubtful.unprepared\n");
    Ok(())
}

#[test]
fn the_manuals_scenarios_pass() -> Result {
    needs_lab!();
    let folder = folder()?;
    let blocks: Vec<_> = include_str!("../../docs/scenarios.md").split("```\n").skip(1).step_by(2).collect();
    let first = blocks[0]
        .replace("protocol nd", "protocol manual use nd")
        .replace("purpose solicitation", "purpose nd.solicitation");
    folder.write("manual.scenario", first + blocks[1])?;
    assert_verdicts(&test(&folder, "manual --lab host --rules manual.scenario")?, &["pass"; 3]);
    Ok(())
}
