//! `check`: verdicts from files and pipes.

use std::fs::File;
use std::io::Write;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};
use strum::VariantArray;
use wirejudge_bench::{Mix, Workload, write_pcap};

use crate::support::knock::{BOB, ONLY, answer, bad_remark, question, remark};
use crate::support::live::signal;
use crate::support::{BINARY, Folder, Result, eventually};

#[test]
fn the_exit_status_follows_the_verdict() -> Result {
    let folder = Folder::new()?;
    for (frames, options, verdict) in [
        (vec![remark(1)], "", "pass"),
        (vec![remark(1), bad_remark(1)], "", "fail"),
        (vec![remark(1), bad_remark(1)], "--skip knock.version", "pass"),
        (vec![remark(60_000)], "", "pass"),
        (vec![remark(60_000)], "--fail-on should", "fail"),
        (vec![], "", "inconclusive"),
    ] {
        folder.capture("a.pcapng", (0..).zip(frames))?;
        assert_eq!(folder.check(&format!("a.pcapng {ONLY} {options}"))?.verdict(), verdict, "{options}");
    }
    Ok(())
}

#[test]
fn a_failure_names_its_requirement_node_and_frame() -> Result {
    let folder = Folder::new()?;
    folder.capture("a.pcapng", [(0, remark(1)), (1, bad_remark(7))])?;
    let report = folder.check(&format!("a.pcapng {ONLY} --report junit.xml"))?;
    let [finding] = report.list("findings") else { panic!("{report:#?}") };
    assert_eq!(finding["frames"], json!([2]));
    assert_eq!(finding["node"], json!({"mac": "02:00:00:00:00:07", "ip": "2001:db8::7"}));
    assert!(report.ran.stdout.starts_with("FAIL  knock.version"), "{}", report.ran.stdout);
    assert_eq!(report.ran.stderr, "");
    assert!(String::from_utf8(folder.read("junit.xml")?)?.contains("<failure"));
    Ok(())
}

#[test]
fn only_a_subject_fails_for_silence() -> Result {
    let folder = Folder::new()?;
    folder.capture("a.pcapng", [(0, question(1)), (5000, remark(1))])?;
    folder.write("bob.toml", format!("subjects = [\"{BOB}\"]"))?;
    for (options, counts) in [
        ("", [0, 0, 1]),
        ("--subject 2001:db8::2", [0, 1, 0]),
        ("--subject 2001:db8::/64", [0, 1, 0]),
        ("--profile bob.toml", [0, 1, 0]),
    ] {
        assert_eq!(folder.check(&format!("a.pcapng {ONLY} {options}"))?.counts("knock.answered"), counts, "{options}");
    }
    Ok(())
}

#[test]
fn compressed_and_piped_captures_give_the_same_report() -> Result {
    let folder = Folder::new()?;
    folder
        .capture("a.pcapng", (0..3000).map(|time| (time, if time % 100 == 0 { bad_remark(1) } else { remark(1) })))?;
    folder.tool("gzip", "--keep a.pcapng")?;
    let plain = folder.check(&format!("a.pcapng {ONLY}"))?;
    assert_eq!(plain.counts("knock.version"), [2970, 30, 0]);
    assert_eq!(folder.check(&format!("a.pcapng.gz {ONLY}"))?.json, plain.json);
    for name in ["a.pcapng", "a.pcapng.gz"] {
        let mut child =
            folder.command(&format!("check - {ONLY} --report report.json")).stdin(Stdio::piped()).spawn()?;
        child.stdin.take().unwrap().write_all(&folder.read(name)?)?;
        assert_eq!(folder.report_of(child.wait_with_output()?.into())?.json, plain.json);
    }
    Ok(())
}

#[test]
fn a_truncated_file_is_judged_up_to_the_damage() -> Result {
    let folder = Folder::new()?;
    folder.capture("whole.pcapng", (0..10).map(|time| (time, remark(1))))?;
    let whole = folder.read("whole.pcapng")?;
    folder.write("cut.pcapng", &whole[..whole.len() - 20])?;
    let report = folder.check(&format!("cut.pcapng {ONLY}"))?;
    assert_eq!((report.verdict(), report.packets()), ("pass", [9, 0]));
    assert!(report.has_problem("byte offset") && report.ran.stderr.contains("cut.pcapng: read only up to byte offset"));
    Ok(())
}

#[test]
fn files_are_merged_by_time() -> Result {
    let folder = Folder::new()?;
    folder.capture("questions.pcapng", (0..2000).map(|token| (u64::from(token) * 10, question(token))))?;
    folder.capture("answers.pcapng", (0..2000).map(|token| (u64::from(token) * 10 + 5, answer(token))))?;
    for workers in [1, 3] {
        let report = folder.check(&format!("answers.pcapng questions.pcapng {ONLY} --workers {workers}"))?;
        assert_eq!(report.counts("knock.answered"), [2000, 0, 0]);
    }
    Ok(())
}

#[test]
fn more_files_than_the_soft_limit_can_be_merged() -> Result {
    let folder = Folder::new()?;
    let names: Vec<_> = (0..200).map(|number| format!("{number}.pcapng")).collect();
    (0..).zip(&names).try_for_each(|(time, name)| folder.capture(name, [(time, remark(1))]))?;
    let said = folder.tool("prlimit", &format!("--nofile=50: '{BINARY}' check {ONLY} {}", names.join(" ")))?;
    assert!(said.contains("200 packets"), "{said}");
    Ok(())
}

#[test]
fn the_benchmarks_traffic_conforms_unless_it_is_meant_not_to() -> Result {
    const MIX: Mix = Mix { packets: 5000, flows: 100, seed: 2 };
    let folder = Folder::new()?;
    for &workload in Workload::VARIANTS {
        workload.write(MIX, File::create(folder.path("capture"))?)?;
        folder.write("profile.toml", workload.profile().unwrap_or_default())?;
        let report = folder.check("capture --profile profile.toml")?;
        let total = |verdict: &str, prefix| -> u64 {
            let chosen = |requirement: &&Value| requirement["id"].as_str().unwrap().starts_with(prefix);
            report.list("requirements").iter().filter(chosen).map(|counts| counts[verdict].as_u64().unwrap()).sum()
        };
        assert_eq!(total("fail", ""), if workload == Workload::Violations { MIX.packets } else { 0 }, "{workload}");
        assert_eq!(total("pass", "forwarding.") > MIX.packets, workload == Workload::Forwarding, "{workload}");
    }
    Ok(())
}

#[test]
fn the_number_of_workers_changes_nothing() -> Result {
    let folder = Folder::new()?;
    write_pcap(Mix { packets: 60_000, flows: 500, seed: 3 }.traffic(), File::create(folder.path("mix.pcap"))?)?;
    let knocks =
        |token: u16| [question(token), if token.is_multiple_of(7) { bad_remark(token) } else { answer(token) }];
    folder.capture("knocks.pcapng", (0..).zip((0..3000).flat_map(knocks)))?;
    let check = |workers| {
        folder.check(&format!("mix.pcap knocks.pcapng --rules knock.contract --subject {BOB} --workers {workers}"))
    };
    let alone = check(1)?;
    assert_eq!((alone.packets(), alone.counts("knock.version")), ([66_000, 0], [5571, 429, 0]));
    for workers in [2, 4] {
        let shared = check(workers)?;
        for key in ["packets", "requirements", "findings", "offenders", "health"] {
            assert_eq!(shared.json[key], alone.json[key], "{key} with {workers} workers");
        }
    }
    Ok(())
}

#[test]
fn a_signal_ends_the_reading_of_a_pipe_with_a_report() -> Result {
    let folder = Folder::new()?;
    folder.capture("a.pcapng", [(0, bad_remark(1))])?;
    for which in [Signal::INT, Signal::TERM] {
        folder.write("events", "")?;
        let mut command = folder.command(&format!("check - {ONLY} --events events --report report.json"));
        let mut child = command.stdin(Stdio::piped()).spawn()?;
        let mut pipe = child.stdin.take().unwrap();
        pipe.write_all(&folder.read("a.pcapng")?)?;
        eventually("the failure is logged", || Ok(folder.events("events")?.len() == 1))?;
        signal(&child, which)?;
        let report = folder.report_of(child.wait_with_output()?.into())?;
        assert!(report.verdict() == "fail" && report.has_problem("a signal stopped the run"));
    }
    Ok(())
}

#[test]
fn a_second_signal_ends_a_run_that_waits_for_its_output() -> Result {
    let folder = Folder::new()?;
    folder.capture("a.pcapng", [(0, bad_remark(1))])?;
    folder.tool("mkfifo", "unread")?;
    let mut child = folder.command(&format!("check a.pcapng {ONLY} --events unread --evidence e.pcapng")).spawn()?;
    eventually("the run is under way", || Ok(folder.read("e.pcapng").is_ok_and(|bytes| bytes.len() > 100)))?;
    eventually("it gives up", || signal(&child, Signal::TERM).and_then(|()| Ok(child.try_wait()?.is_some())))?;
    assert_eq!(child.wait()?.code(), None);
    Ok(())
}
