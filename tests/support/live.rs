//! A silent veth pair between two namespaces, and `wirejudge watch` running on it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr, Command};
use std::time::Duration;

use anyhow::{Context, ensure};
use rustix::process::{Pid, Signal, kill_process};
use wirejudge_lab::{Namespace, Veth};
use wirejudge_port::live::Transmitter;

use super::{BINARY, Folder, Ran, Report, Result, eventually};

/// The options that choose each capture mode.
pub const MODES: [&str; 2] = ["", "--mirror"];

/// The binary runs in `near`, where `near0` leads to `far0`.
pub struct Rig {
    pub folder: Folder,
    pub near: Namespace,
    pub far: Namespace,
}

impl Rig {
    pub fn new() -> Result<Self> {
        Self::shaped(Veth::default())
    }

    pub fn shaped(shape: Veth) -> Result<Self> {
        let rig = Self { folder: Folder::new()?, near: Namespace::silent()?, far: Namespace::silent()? };
        rig.near.veth("near0", &rig.far, "far0", shape)?;
        Ok(rig)
    }

    pub fn transmitter(&self, interface: &str, queue: u32) -> Result<Transmitter> {
        Ok(self.far.enter(|| Transmitter::open_queue(interface, queue))?)
    }

    /// Sends frames to `near0`.
    pub fn send(&self, frames: impl IntoIterator<Item = Vec<u8>>) -> Result<u64> {
        Ok(self.transmitter("far0", 0)?.send(frames)? as u64)
    }

    pub fn command(&self, arguments: &str) -> Command {
        self.folder.prepare(self.near.command(BINARY), arguments)
    }

    pub fn run(&self, arguments: &str) -> Result<Ran> {
        Ok(self.command(arguments).output()?.into())
    }

    /// Starts `watch` with metrics and a report, and waits until it is ready.
    pub fn watch(&self, arguments: &str) -> Result<Watcher<'_>> {
        self.await_start(self.command(&format!("watch {arguments} --listen 127.0.0.1:0 --report report.json")))
    }

    pub fn await_start(&self, mut command: Command) -> Result<Watcher<'_>> {
        let mut child = command.spawn()?;
        let stderr = BufReader::new(child.stderr.take().context("no pipe")?);
        let mut watcher = Watcher { rig: self, child, stderr, said: String::new() };
        while !watcher.said.contains("metrics at http") {
            ensure!(watcher.stderr.read_line(&mut watcher.said)? > 0, "it did not start: {}", watcher.said);
        }
        Ok(watcher)
    }
}

pub struct Watcher<'a> {
    rig: &'a Rig,
    pub child: Child,
    stderr: BufReader<ChildStderr>,
    /// Its start-up lines.
    pub said: String,
}

impl Watcher<'_> {
    pub fn address(&self) -> Result<&str> {
        self.said.rsplit("http://").next().and_then(|url| url.split('/').next()).context("no address")
    }

    /// The whole HTTP response.
    pub fn get(&self, path: &str) -> Result<String> {
        get(&self.rig.near, self.address()?, path)
    }

    /// The sum of a metric's series that have all these label values.
    pub fn metric(&self, name: &str, values: &[&str]) -> Result<u64> {
        let page = self.get("/metrics")?;
        let series =
            page.lines().filter_map(|line| line.strip_prefix("wirejudge_")?.strip_prefix(name)?.rsplit_once(' '));
        let chosen = series.filter(|(labels, _)| values.iter().all(|value| labels.contains(&format!("\"{value}\""))));
        chosen.map(|(_, count)| Ok(count.parse::<u64>()?)).sum()
    }

    /// Waits until a metric reaches `least`, and gives its value.
    #[track_caller]
    pub fn awaits(&self, name: &str, values: &[&str], least: u64) -> Result<u64> {
        eventually(&format!("{name} {values:?} reaches {least}"), || Ok(self.metric(name, values)? >= least))?;
        self.metric(name, values)
    }

    /// Sends SIGHUP, and waits until the reload is done or refused.
    pub fn reload(&self) -> Result {
        let before = self.metric("reloads_total", &[])?;
        signal(&self.child, Signal::HUP)?;
        self.awaits("reloads_total", &[], before + 1).map(drop)
    }

    /// The resident bytes that are no file and no ring.
    pub fn own_memory(&self) -> Result<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).context("no RssAnon")?;
        Ok(line.trim_end_matches("kB").trim().parse::<u64>()? << 10)
    }

    /// Sends SIGINT, and reads the report.
    pub fn stop(self) -> Result<Report> {
        signal(&self.child, Signal::INT)?;
        self.finish()
    }

    /// Waits for the end, and reads the report.
    pub fn finish(mut self) -> Result<Report> {
        let (mut stdout, mut stderr) = (String::new(), self.said.clone());
        self.child.stdout.take().map(|mut pipe| pipe.read_to_string(&mut stdout)).transpose()?;
        self.stderr.read_to_string(&mut stderr)?;
        self.rig.folder.report_of(Ran { status: self.child.wait()?.code(), stdout, stderr })
    }
}

impl Drop for Watcher<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// The whole HTTP response of a server in a namespace.
pub fn get(namespace: &Namespace, address: &str, path: &str) -> Result<String> {
    let mut stream = namespace.enter(|| TcpStream::connect(address))?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())?;
    let mut response = String::new();
    stream.read_to_string(&mut response)?;
    Ok(response)
}

pub fn signal(child: &Child, signal: Signal) -> Result {
    Ok(kill_process(Pid::from_child(child), signal)?)
}

/// How long a test keeps up its traffic: these seconds, unless `WIREJUDGE_SOAK_SECONDS` gives others.
pub fn soak_time(usual: u64) -> Result<Duration> {
    Ok(Duration::from_secs(std::env::var("WIREJUDGE_SOAK_SECONDS").map_or(Ok(usual), |seconds| seconds.parse())?))
}
