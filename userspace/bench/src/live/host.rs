//! What watching costs the host's own traffic.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::time::{ClockId, clock_gettime};
use serde_json::Value;
use wirejudge_bench::Mix;
use wirejudge_port::live::Transmitter;

use super::watcher::Watcher::{self, Tap, Tcpdump};
use super::watcher::Watching;
use super::{FAR, Link, NEAR, begin};
use crate::process;
use crate::setting::Setting;
use crate::table::{self, figure};

/// The links take turns, with so many frames each.
const BURST: usize = 5_000;
const SERVER: &str = "192.0.2.1";

/// A link, and whoever watches it.
struct Station {
    watching: Option<Watching>,
    transmitter: Transmitter,
    link: Link,
    /// For each burst, the sender's nanoseconds a frame. On veth they include the receiving.
    costs: Vec<f64>,
    gigabits: Vec<f64>,
}

pub fn compare(setting: &Setting) {
    let columns = "Watcher | Kernel, ns a frame | Added, ns | iperf3, Gbit/s | Of the unwatched";
    if begin("The cost to the host's traffic", columns)
        && let Err(error) = measure(setting)
    {
        table::row("All", Err(error));
    }
}

fn measure(setting: &Setting) -> Result<()> {
    let mut watchers = vec![None, Some(Tap), Some(Tcpdump)];
    watchers.retain(|watcher| watcher.is_none_or(|watcher| watcher.takes_part(setting)));
    let mut stations = watchers.iter().map(|&watcher| Station::new(setting, watcher)).collect::<Result<Vec<_>>>()?;

    let mix = Mix { packets: setting.mix.packets.div_ceil(10), ..setting.mix };
    for burst in mix.traffic().map(|(_, frame)| frame).collect::<Vec<_>>().chunks(BURST) {
        stations.iter_mut().try_for_each(|station| station.send(burst))?;
    }
    for _ in (0..setting.runs).filter(|_| process::is_installed("iperf3")) {
        stations.iter_mut().try_for_each(Station::transfer)?;
    }

    let (bare_costs, bare_gigabits) = (stations[0].costs.clone(), stations[0].best_gigabits());
    for (watcher, station) in watchers.iter().zip(stations) {
        let added = median(station.costs.iter().zip(&bare_costs).map(|(cost, bare)| cost - bare).collect());
        let gigabits = station.best_gigabits();
        let share = gigabits.zip(bare_gigabits).map(|(gigabits, bare)| gigabits / bare);
        let cells = vec![figure(median(station.costs), 0), figure(added, 0), figure(gigabits, 1), figure(share, 2)];
        // A frame that finds no room is cheap.
        let seen = station.watching.map(Watching::stop).transpose()?;
        ensure!(seen.is_none_or(|seen| seen >= mix.packets), "a watcher fell behind");
        table::row(watcher.map_or("None".into(), |watcher| watcher.to_string()), Ok(cells));
    }
    Ok(())
}

impl Station {
    fn new(setting: &Setting, watcher: Option<Watcher>) -> Result<Self> {
        let link = Link::new()?;
        link.near.ip(&format!("address add {SERVER}/24 dev {NEAR}"))?;
        link.far.ip(&format!("address add 192.0.2.2/24 dev {FAR}"))?;
        let watching = watcher.map(|watcher| watcher.start(setting, &link, &[])).transpose()?;
        Ok(Self { watching, transmitter: link.transmitter()?, link, costs: Vec::new(), gigabits: Vec::new() })
    }

    fn send(&mut self, burst: &[Vec<u8>]) -> Result<()> {
        let cpu_time = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime));
        let before = cpu_time()?;
        let sent = self.transmitter.send(burst)?;
        self.costs.push(cpu_time()?.saturating_sub(before).as_nanos() as f64 / sent as f64);
        Ok(())
    }

    fn transfer(&mut self) -> Result<()> {
        let mut server = self.link.near.command("iperf3");
        let mut server = server.args(["--server", "--one-off", "--forceflush"]).stdout(Stdio::piped()).spawn()?;
        let mut said = BufReader::new(server.stdout.take().context("iperf3 has no output")?).lines();
        said.by_ref().map_while(Result::ok).find(|line| line.contains("listening")).context("iperf3 did not start")?;
        let report = self.link.far.run(&format!("iperf3 --client {SERVER} --time 2 --json"));
        server.kill().and_then(|()| server.wait())?;
        let report: Value = serde_json::from_str(&report?)?;
        let bits = report["end"]["sum_received"]["bits_per_second"].as_f64().context("iperf3 gave no rate")?;
        self.gigabits.push(bits / 1e9);
        // The watcher's backlog must not slow the next link.
        thread::sleep(Duration::from_millis(100));
        Ok(())
    }

    fn best_gigabits(&self) -> Option<f64> {
        self.gigabits.iter().copied().reduce(f64::max)
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
