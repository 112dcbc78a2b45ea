//! SIGHUP.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crate::support::knock::{BOB, CONTRACT, ONLY, answer, bad_remark, question, remark};
use crate::support::live::{MODES, Rig};
use crate::support::{Result, eventually};

const OTHER_PROTOCOL: &str = r#"protocol other
    message chunk in ip when ip.protocol == 132 { kind: u8 }
    must kind "Its kind is 3." on chunk c ensure c.kind == 3"#;

#[test]
fn a_reload_brings_new_contracts_and_a_bad_one_keeps_the_old() -> Result {
    needs_lab!();
    for mode in MODES {
        let rig = Rig::new()?;
        let config = "interface = 'near0'\nprofile = 'link.toml'\nrules = ['knock.contract']\nonly = ['knock']";
        rig.folder.write("probe.toml", config)?;
        rig.folder.write("link.toml", "")?;
        let watcher = rig.watch(&format!("--config probe.toml {mode}"))?;
        let version =
            || anyhow::Ok(watcher.get("/metrics")?.lines().rfind(|line| line.contains("rules_info")).map(String::from));
        let first = version()?;
        rig.send([bad_remark(1)])?;

        rig.folder.write("knock.contract", CONTRACT.replace("k.version == 1", "k.versoin == 9"))?;
        watcher.reload()?;
        rig.folder.write("knock.contract", CONTRACT)?;
        rig.folder.write("link.toml", "groups = [['near0', 'near1']]")?;
        watcher.reload()?;
        rig.send([bad_remark(2)])?;
        assert_eq!(watcher.awaits("verdicts_total", &["knock.version", "fail"], 2)?, 2);
        assert_eq!(
            [watcher.metric("last_reload_successful", &[])?, watcher.metric("reloads_total", &["failure"])?],
            [0, 2]
        );
        assert_eq!(version()?, first);

        // The kernel's filter has kept the other protocol from us until now.
        rig.folder.write("other.contract", OTHER_PROTOCOL)?;
        rig.folder
            .write("link.toml", "[[waiver]]\nrequirement = 'knock.version'\nreason = 'known'\nexpires = 2099-01-01")?;
        let wider = config.replace(".contract'", ".contract', 'other.contract'").replace("'knock'", "'knock', 'other'");
        rig.folder.write("probe.toml", wider + "\nevents = 'late.jsonl'")?;
        watcher.reload()?;
        let mut other_protocol = remark(1);
        other_protocol[20] = 132;
        rig.send([other_protocol, bad_remark(3)])?;
        assert_eq!(watcher.awaits("verdicts_total", &["knock.version", "waived"], 1)?, 1);
        assert!(watcher.metric("last_reload_successful", &[])? == 1 && version()? != first);

        rig.folder.write("probe.toml", config)?;
        watcher.reload()?;
        let report = watcher.stop()?;
        assert_eq!([report.counts("knock.version"), report.counts("other.kind")], [[0, 2, 0], [1, 0, 0]]);
        assert_eq!((report.packets(), report.list("offenders").len()), ([4, 0], 3));
        for said in
            ["knock.contract:", "versoin", "stay in force", "`groups` change only", "`events` takes effect only"]
        {
            assert!(report.ran.stderr.contains(said), "no {said} in\n{}", report.ran.stderr);
        }
    }
    Ok(())
}

#[test]
fn a_profile_from_a_pipe_is_not_reloaded_as_an_empty_one() -> Result {
    needs_lab!();
    let rig = Rig::new()?;
    let (pipe, mut profile) = std::io::pipe()?;
    writeln!(profile, "[[waiver]]\nrequirement = 'knock'\nreason = 'known'\nexpires = 2099-01-01")?;
    drop(profile);
    let mut command = rig.command(&format!("watch -i near0 {ONLY} --profile /dev/stdin --listen 127.0.0.1:0"));
    command.stdin(pipe);
    let watcher = rig.await_start(command)?;
    watcher.reload()?;
    rig.send([bad_remark(1)])?;
    assert_eq!(watcher.awaits("verdicts_total", &["knock.version", "waived"], 1)?, 1);
    assert_eq!(watcher.metric("reloads_total", &["failure"])?, 1);
    Ok(())
}

#[test]
fn a_hundred_reloads_under_traffic_lose_no_packet_no_obligation_and_no_memory() -> Result {
    /// What the allocator keeps for later comes and goes. A leaked program would take many times this.
    const SLACK_PER_RELOAD: u64 = 256 << 10;
    needs_lab!();
    let rig = Rig::new()?;
    rig.folder.write("knock.contract", CONTRACT.replace("within 1s", "within 1min"))?;
    rig.folder.write("other.contract", OTHER_PROTOCOL)?;
    let watcher = rig.watch(&format!("-i near0 {ONLY},other --rules other.contract --subject {BOB} --workers 2"))?;
    let (mut transmitter, done) = (rig.transmitter("far0", 0)?, AtomicBool::new(false));
    // Each question is answered in the next round, so there are always some open.
    let converse = || {
        let tokens = |round: u64| (0..20).map(move |token| ((round * 20 + token) % 50_000) as u16);
        let mut rounds = 1;
        transmitter.send(tokens(0).map(question))?;
        while !done.load(Ordering::Relaxed) {
            transmitter.send(tokens(rounds).map(question).chain(tokens(rounds - 1).map(answer)))?;
            rounds += 1;
            thread::sleep(Duration::from_millis(4));
        }
        transmitter.send(tokens(rounds - 1).map(answer))?;
        anyhow::Ok(rounds * 20)
    };
    let reload = |number| {
        rig.folder.write("other.contract", format!("{OTHER_PROTOCOL} // {number}"))?;
        watcher.reload()?;
        watcher.own_memory()
    };
    let (questions, memory) = thread::scope(|scope| {
        let conversation = scope.spawn(converse);
        let memory =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| (0..100).map(reload).collect::<Result<Vec<_>>>()));
        done.store(true, Ordering::Relaxed);
        (conversation.join().unwrap(), memory.unwrap())
    });
    let (questions, mut memory) = (questions?, memory?);
    eventually("all is counted", || Ok(watcher.metric("packets_total", &[])? >= 2 * questions))?;
    assert_eq!(watcher.metric("reloads_total", &["success"])?, 100);
    let report = watcher.stop()?;
    assert_eq!((report.packets(), report.counts("knock.answered")), ([2 * questions, 0], [questions, 0, 0]));
    let [early, late] = [10..40, 70..100].map(|span| {
        memory[span.clone()].sort_unstable();
        memory[span.start.midpoint(span.end)]
    });
    eprintln!("{} packets; {early} bytes early on and {late} at the end", 2 * questions);
    assert!(late < early + 60 * SLACK_PER_RELOAD, "{memory:?}");
    Ok(())
}
