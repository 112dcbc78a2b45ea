//! While a run lasts, and when it is cut short.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;
use std::thread;
use std::time::Duration;

use anyhow::Context;
use rustix::process::Signal;

use super::{alone, arguments, is_the_devices, lab, policed, stress, total, trials};
use crate::support::live::signal;
use crate::support::{Folder, Report, Result, eventually};

/// A run in the background, with the address of its metrics.
struct Running(Option<Child>, String);

impl Running {
    fn start(folder: &Folder, given: &str) -> Result<Self> {
        let mut running = Self(Some(folder.command(&arguments(given)).spawn()?), String::new());
        let mut greeting = String::new();
        BufReader::new(running.child().stderr.as_mut().context("no pipe")?).read_line(&mut greeting)?;
        let address = greeting.split_once("http://").and_then(|(_, url)| url.split('/').next());
        running.1 = address.with_context(|| format!("it did not start: {greeting}"))?.to_owned();
        Ok(running)
    }

    fn child(&mut self) -> &mut Child {
        self.0.as_mut().expect("it has not been waited for")
    }

    fn awaits(&self, series: &str, least: f64) -> Result {
        eventually(series, || {
            let (mut stream, mut page) = (TcpStream::connect(&self.1)?, String::new());
            stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n")?;
            stream.read_to_string(&mut page)?;
            let value = page.lines().find_map(|line| line.strip_prefix(series)?.trim().parse::<f64>().ok());
            Ok(value >= Some(least))
        })
    }

    fn interrupt(mut self, folder: &Folder) -> Result<Report> {
        signal(self.child(), Signal::INT)?;
        folder.report_of(self.0.take().context("no child")?.wait_with_output()?.into())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

#[test]
fn an_interrupted_search_keeps_its_finished_trials() -> Result {
    needs_lab!();
    let (folder, _alone) = (Folder::new()?, alone());
    let running =
        Running::start(&folder, &format!("throughput --trial 700ms --report report.xml {}", policed(10_000)))?;
    running.awaits(r#"wirejudge_stress_trials_total{size="64"}"#, 2.0)?;
    let report = running.interrupt(&folder)?;
    assert!(report.verdict() == "inconclusive" && total(&report, "lost_in_device") > 0, "{:#?}", report.ran);
    assert_eq!(report.json["stress_run"]["stopped"], "it was interrupted");
    assert!(String::from_utf8(folder.read("report.xml")?)?.contains(r#"<testcase name="throughput.64""#));
    Ok(())
}

#[test]
fn a_stalled_sender_shows_and_blames_nobody() -> Result {
    needs_lab!();
    let (folder, _alone) = (Folder::new()?, alone());
    let mut running = Running::start(&folder, "soak --lab router --size 64 --rate 10k --trial 30s")?;
    let received = r#"wirejudge_stress_frames_total{size="64",fate="received"}"#;
    running.awaits(received, 500.0)?;
    signal(running.child(), Signal::STOP)?;
    thread::sleep(Duration::from_millis(400));
    signal(running.child(), Signal::CONT)?;
    running.awaits(received, 4000.0)?;

    let report = running.interrupt(&folder)?;
    let trial = trials(&report).last().unwrap();
    assert!(
        trial["latency_with_stalls"]["max"].as_f64() > Some(0.35) && trial["stalled_seconds"].as_f64() > Some(0.35)
    );
    assert!(total(&report, "never_sent") > 3500 && total(&report, "lost_in_device") == 0 && !is_the_devices(&report));
    assert!(report.verdict() == "inconclusive" && report.ran.stdout.contains("before its end"), "{:#?}", report.ran);
    Ok(())
}

#[test]
fn a_run_ends_at_its_time_limit() -> Result {
    needs_lab!();
    let report = stress(&Folder::new()?, "throughput --lab router --max-rate 1k --time-limit 500ms")?;
    assert!(report.verdict() == "inconclusive" && report.ran.stdout.contains("--time-limit"), "{:#?}", report.ran);
    Ok(())
}

#[test]
fn a_router_that_forwards_nothing_is_inconclusive() -> Result {
    needs_lab!();
    // It mostly waits, so it need not be alone.
    let (folder, given) = (Folder::new()?, format!("throughput --size 64 --trial 1s --drain 10ms {}", lab("drop")));
    let report = folder.report_of(folder.run(&arguments(&given))?)?;
    assert!(report.verdict() == "inconclusive" && report.ran.stdout.contains("learning"), "{:#?}", report.ran);
    Ok(())
}
