//! Starts, meters and stops a program that watches a link.

use std::fs::{self, File};
use std::process::{Child, ChildStdout, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::{Link, NEAR};
use crate::setting::{self, Setting};

const LOG: &str = "log";
const PATIENCE: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Watcher {
    #[strum(to_string = "`wirejudge watch`")]
    Tap,
    #[strum(to_string = "`wirejudge watch --mirror`")]
    Mirror,
    #[strum(to_string = "Suricata, AF_PACKET")]
    SuricataPacket,
    #[strum(to_string = "Suricata, AF_XDP")]
    SuricataXdp,
    #[strum(to_string = "tcpdump")]
    Tcpdump,
}

pub struct Watching {
    watcher: Watcher,
    child: Child,
    folder: TempDir,
    /// How long it took to say that it is ready.
    pub start_up: Duration,
}

impl Watcher {
    pub fn is_ours(self) -> bool {
        matches!(self, Self::Tap | Self::Mirror)
    }

    pub fn takes_part(self, setting: &Setting) -> bool {
        self.is_ours() || setting.has_peer(if self == Self::Tcpdump { "tcpdump" } else { "suricata" })
    }

    /// Returns once it is ready.
    pub fn start(self, setting: &Setting, link: &Link, options: &[&str]) -> Result<Watching> {
        let folder = tempfile::tempdir()?;
        let wirejudge = |mode| {
            let arguments = format!("watch -i {NEAR} {mode} --listen 127.0.0.1:0 --report report.json");
            (setting.binary.as_os_str(), arguments, "metrics at")
        };
        let suricata = |mode| {
            let arguments = format!("{} --{mode}={NEAR}", setting::configure_suricata(folder.path())?);
            anyhow::Ok(("suricata".as_ref(), arguments, "Engine started"))
        };
        let (program, arguments, greeting) = match self {
            Self::Tap => wirejudge(""),
            Self::Mirror => wirejudge("--mirror"),
            Self::SuricataPacket => suricata("af-packet")?,
            Self::SuricataXdp => suricata("af-xdp")?,
            // It has as much room as a ring of ours, and cuts long frames where we do.
            Self::Tcpdump => ("tcpdump".as_ref(), format!("-i {NEAR} -B 32768 -s 2048 -w /dev/null"), "listening on"),
        };
        let mut command = link.near.command(program);
        command.args(arguments.split_whitespace()).args(options).current_dir(&folder).stdin(Stdio::null());
        // Suricata's libxdp would otherwise pin a program, which outlives the namespace.
        command.env("LIBXDP_SKIP_DISPATCHER", "1");
        let log = File::create(folder.path().join(LOG))?;
        command.stdout(if self.is_ours() { Stdio::piped() } else { log.try_clone()?.into() }).stderr(log);

        let start = Instant::now();
        let child = command.spawn().with_context(|| format!("cannot start {}", program.display()))?;
        let mut watching = Watching { watcher: self, child, folder, start_up: Duration::ZERO };
        while !watching.log()?.contains(greeting) {
            let is_starting = watching.child.try_wait()?.is_none() && start.elapsed() < PATIENCE;
            ensure!(is_starting, "{self} did not start:\n{}", watching.log()?);
            thread::sleep(Duration::from_millis(5));
        }
        watching.start_up = start.elapsed();
        Ok(watching)
    }
}

impl Watching {
    /// wirejudge's standard output.
    pub fn output(&mut self) -> Option<ChildStdout> {
        self.child.stdout.take()
    }

    /// Seconds in user space and in the kernel so far. The kernel divides them by sampling.
    pub fn user_and_system_seconds(&self) -> Result<[f64; 2]> {
        const USER_TIME: usize = 11;
        let status = fs::read_to_string(format!("/proc/{}/stat", self.child.id()))?;
        let mut ticks = status.rsplit(')').next().unwrap_or_default().split_whitespace().skip(USER_TIME);
        let mut seconds = || {
            let ticks: f64 = ticks.next().context("the kernel gives no CPU times")?.parse()?;
            anyhow::Ok(ticks / rustix::param::clock_ticks_per_second() as f64)
        };
        Ok([seconds()?, seconds()?])
    }

    /// The exact time that its present threads have run.
    pub fn cpu_time(&self) -> Result<Duration> {
        let of_thread = |thread: std::io::Result<fs::DirEntry>| {
            let counts = fs::read_to_string(thread?.path().join("schedstat"))?;
            Ok(Duration::from_nanos(counts.split(' ').next().unwrap_or_default().parse()?))
        };
        fs::read_dir(format!("/proc/{}/task", self.child.id()))?.map(of_thread).sum()
    }

    /// Gives the number of frames that it took in.
    pub fn stop(mut self) -> Result<u64> {
        kill_process(Pid::from_child(&self.child), Signal::INT)?;
        drop(self.output());
        self.child.wait()?;
        let log = self.log()?;
        setting::ensure_suricata_had_rules(&log)?;
        let count = |label| log.rsplit_once(label)?.1.split([',', ' ']).next()?.parse::<u64>().ok();
        let seen = match self.watcher {
            Watcher::Tap | Watcher::Mirror => {
                let report: Value = serde_json::from_slice(&fs::read(self.folder.path().join("report.json"))?)?;
                report["packets"]["seen"].as_u64()
            }
            // Only in this mode do its packets include those that it dropped.
            Watcher::SuricataPacket => count(" packets: ").zip(count(" drops: ")).map(|(all, dropped)| all - dropped),
            Watcher::SuricataXdp => count(" packets: "),
            Watcher::Tcpdump => setting::number_before("packet", &log),
        };
        seen.with_context(|| format!("{} did not say how many frames it saw:\n{log}", self.watcher))
    }

    fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(self.folder.path().join(LOG))?)
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
