//! Commands in the lab, stacks behind a TAP, and a tester that is starved or killed.

use std::time::Duration;
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};

use super::{USUAL, assert_verdicts, folder, test, text};
use crate::support::{Result, eventually};

fn is_running(marker: &str) -> Result<bool> {
    let command_lines = fs::read_dir("/proc")?.filter_map(|entry| fs::read(entry.ok()?.path().join("cmdline")).ok());
    Ok(command_lines.into_iter().any(|line| line == format!("sleep\0{marker}\0").as_bytes()))
}

#[test]
fn a_daemon_vanishes_with_a_tester_that_is_killed() -> Result {
    needs_lab!();
    let (folder, marker) = (folder()?, format!("60.{}", std::process::id()));
    let command = format!("test mine.reborn --lab host --lab-exec 'setsid sleep {marker} &' {USUAL}");
    let mut tester = folder.command(&command).spawn()?;
    eventually("the daemon runs", || is_running(&marker))?;
    tester.kill()?;
    tester.wait()?;
    eventually("the daemon is gone", || Ok(!is_running(&marker)?))
}

#[test]
fn the_command_runs_again_after_a_reset_and_its_crash_fails_the_test() -> Result {
    needs_lab!();
    let folder = folder()?;
    folder.run("test --lab host --lab-exec 'echo no such option; exit 3'")?.refuses(&["status 3", "no such option"]);
    let report =
        test(&folder, "mine.reborn --lab host --lab-exec 'ip -brief link show dut0; sleep 2.5; kill -SEGV $$'")?;
    assert_verdicts(&report, &["fail"]);
    let crashed = &report.list("tests")[0];
    assert!(text(crashed, "reason").contains("killed by signal 11"), "{crashed}");
    assert_eq!(String::from_utf8(folder.read(text(crashed, "log"))?)?.matches("02:00:00:00:00:02").count(), 2);
    Ok(())
}

#[test]
fn a_starved_tester_gives_no_verdict_not_even_on_a_deaf_device() -> Result {
    needs_lab!();
    let folder = folder()?;
    let deaf = "--lab-exec 'sysctl net.ipv6.icmp.echo_ignore_all=1'";
    let mut tester = folder.command(&format!("test mine.slow --lab host {deaf} {USUAL}")).spawn()?;
    while tester.try_wait()?.is_none() {
        for (signal, time) in [(Signal::STOP, 250), (Signal::CONT, 400)] {
            kill_process(Pid::from_child(&tester), signal)?;
            thread::sleep(Duration::from_millis(time));
        }
    }
    let report = folder.report_of(tester.wait_with_output()?.into())?;
    assert_verdicts(&report, &["inconclusive"]);
    assert!(report.verdict() == "inconclusive" && text(&report.list("tests")[0], "reason").contains("processor"));
    Ok(())
}

#[test]
fn a_link_that_goes_down_unasked_fails_nobody() -> Result {
    needs_lab!();
    let flap = "--lab-exec '{ sleep 0.3; ip link set dut0 down; sleep 2; ip link set dut0 up; } &'";
    let report = test(&folder()?, &format!("mine.patient --lab host {flap}"))?;
    assert_verdicts(&report, &["inconclusive"]);
    assert_eq!(text(&report.list("tests")[0], "reason"), "the link went down");
    Ok(())
}

#[test]
fn a_stack_behind_a_tap_is_tested_and_the_kernel_does_not_answer_for_it() -> Result {
    needs_lab!();
    let folder = folder()?;
    folder.write("stack.py", include_str!("stack.py"))?;
    let tests = "mine.echo nd.resolution.multicast nd.default-router.taken socket.loop.off";
    let report = test(&folder, &format!("{tests} --lab host --lab-tap 'python3 stack.py'"))?;
    assert_verdicts(&report, &["pass", "pass", "skipped", "pass"]);
    folder.run("test --lab host --lab-tap 'python3 stack.py mute'")?.refuses(&["ended with status 0", "was asked"]);
    Ok(())
}
