//! How long after a missed deadline its failure can be read from `--events`.

use std::io::{BufRead, BufReader, Write};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use etherparse::PacketBuilder;
use serde_json::Value;

use super::watcher::Watcher::{self, Mirror, Tap};
use super::{Link, begin};
use crate::setting::Setting;
use crate::table::{self, Cells, figure, milliseconds, target};

/// As the contract has them.
const WITHIN: Duration = Duration::from_millis(200);
const PORT: u16 = 7777;
/// Calls come in volleys, so that the link is silent when their deadlines pass: no frame then wakes the watcher.
const VOLLEYS: usize = 12;
const CALLS: u8 = 50;

pub fn compare(setting: &Setting) {
    if begin("A missed deadline", "Watcher | Median, ms | 99th percentile, ms | Longest, ms | Target | Met") {
        for watcher in [Tap, Mirror] {
            table::row(watcher, delays(watcher, setting).map(cells));
        }
    }
}

fn cells(mut delays: Vec<Duration>) -> Cells {
    delays.sort();
    let percentile = |percent: usize| milliseconds(delays[(delays.len() * percent).div_ceil(100) - 1]);
    let mut cells = [50, 99, 100].map(|percent| figure(percentile(percent), 1)).to_vec();
    cells.push(target("99% under 10 ms", Some(percentile(99) < 10.0)));
    cells
}

fn delays(watcher: Watcher, setting: &Setting) -> Result<Vec<Duration>> {
    let mut contract = tempfile::Builder::new().suffix(".contract").tempfile()?;
    contract.write_all(include_bytes!("deadline.contract"))?;
    let rules = contract.path().to_str().context("the temporary folder's name is not UTF-8")?;
    let link = Link::new()?;
    let mut transmitter = link.transmitter()?;
    let mut watching =
        watcher.start(setting, &link, &["--rules", rules, "--subject", "198.19.0.0/24", "--events", "-"])?;
    let events = BufReader::new(watching.output().context("it has no output")?);
    let reader = thread::spawn(|| events.lines().map_while(Result::ok).map(|line| (Instant::now(), line)).collect());

    let (mut random, mut sent) = (fastrand::Rng::with_seed(setting.mix.seed), Vec::new());
    for volley in 0..VOLLEYS {
        for callee in 1..=CALLS {
            let frame = call(callee, volley as u16)?;
            sent.push(Instant::now());
            transmitter.send([frame])?;
            thread::sleep(Duration::from_micros(random.u64(1000..4000)));
        }
        thread::sleep(WITHIN + WITHIN / 4);
    }
    watching.stop()?;

    let (events, mut delays): (Vec<(Instant, String)>, _) = (reader.join().expect("reading cannot panic"), Vec::new());
    for (read, line) in events {
        let event: Value = serde_json::from_str(&line)?;
        if event["requirement"] == "deadline.answered" && event["verdict"] == "fail" {
            let stimulus = event["frames"][0].as_u64().and_then(|number| sent.get(number as usize - 1));
            delays.push(read - (*stimulus.context("a failure names no call")? + WITHIN));
        }
    }
    ensure!(delays.len() == sent.len(), "it reported {} of {} missed deadlines", delays.len(), sent.len());
    Ok(delays)
}

fn call(callee: u8, number: u16) -> Result<Vec<u8>> {
    let ethernet = PacketBuilder::ethernet2([2, 0, 0, 0, 0, 1], [2, 0, 0, 0, 1, callee]);
    let mut frame = Vec::new();
    ethernet.ipv4([198, 18, 0, 1], [198, 19, 0, callee], 64).udp(49_152 + number, PORT).write(&mut frame, &[0; 18])?;
    Ok(frame)
}
