//! `watch` with the whole library, for as long as `WIREJUDGE_SOAK_SECONDS` says, through flaps, reloads and overload.

use std::iter::repeat_n;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use wirejudge_bench::{Mix, Traffic};
use wirejudge_port::live::Transmitter;

use crate::support::knock::remark;
use crate::support::live::{Rig, Watcher, signal, soak_time};
use crate::support::{Result, eventually};

/// Each round has a reload.
const ROUND: Duration = Duration::from_secs(20);
const FEWEST_ROUNDS: u32 = 3;
/// Of six rounds, the first two have a flap and a burst. The others outlast the doubt that follows a gap.
const CYCLE: u32 = 6;
const ROUGH_ROUNDS: u32 = 2;
/// About 10,000 frames a second.
const STEP: Duration = Duration::from_millis(10);
const STEP_FRAMES: usize = 100;
/// Of full-size frames, more than either mode can hold.
const BURST_FRAMES: usize = 110_000;
/// What the allocator keeps for later comes and goes.
const MEMORY_SLACK: u64 = 16 << 20;

#[test]
fn the_default_mode_counts_every_frame_in_flat_memory() -> Result {
    needs_lab!();
    soak("")
}

#[test]
fn a_mirror_counts_every_frame_in_flat_memory() -> Result {
    needs_lab!();
    soak("--mirror")
}

fn soak(mode: &str) -> Result {
    let (length, rig) = (soak_time(2)?, Rig::new()?);
    let traffic = Mix { packets: u64::MAX, flows: 200, seed: 1 }.traffic();
    let mut sender = Sender { transmitter: rig.transmitter("far0", 0)?, traffic, sent: 0 };
    let watcher = rig.watch(&format!("-i near0 {mode}"))?;
    let rounds = FEWEST_ROUNDS.max(length.div_duration_f64(ROUND) as u32);
    let (start, mut memory, mut rough) = (Instant::now(), Vec::new(), 0);
    for round in 0..rounds {
        if round % CYCLE < ROUGH_ROUNDS {
            sender.flap(&rig)?;
            sender.overload(&watcher)?;
            rough += 1;
        }
        signal(&watcher.child, Signal::HUP)?;
        eventually("it has reloaded", || {
            sender.step()?;
            Ok(watcher.metric("reloads_total", &["success"])? > round.into())
        })?;
        while start.elapsed() < length * (round + 1) / rounds {
            sender.step()?;
        }
        memory.push(watcher.own_memory()?);
    }

    let counted =
        || Ok::<_, anyhow::Error>(watcher.metric("packets_total", &[])? + watcher.metric("packets_lost_total", &[])?);
    eventually("all is counted", || Ok(counted()? >= sender.sent))?;
    assert!(watcher.metric("gaps_total", &["link_down"])? >= rough);
    let report = watcher.stop()?;
    let ([seen, lost], sent) = (report.packets(), sender.sent);
    let megabytes: Vec<_> = memory.iter().map(|bytes| bytes / 1_000_000).collect();
    println!("watch {mode}: {sent} sent, {seen} seen, {lost} lost; {rough} flaps and bursts, {rounds} reloads");
    println!("watch {mode}: MB after each round: {megabytes:?}");
    assert!(seen + lost == sent && lost > 0);
    report.assert_nothing_fails();
    if rounds >= 3 * CYCLE {
        // The first third is for the tables to fill.
        let third = memory.len() / 3;
        let [middle, end] = [&memory[third..2 * third], &memory[2 * third..]].map(median);
        assert!(end < middle + MEMORY_SLACK, "{middle} bytes grew to {end}");
    } else {
        wirejudge_lab::say_skipped(&format!("memory is judged only in a soak of {:?} or more", ROUND * 3 * CYCLE));
    }
    Ok(())
}

struct Sender {
    transmitter: Transmitter,
    traffic: Traffic,
    /// The frames that the link took.
    sent: u64,
}

impl Sender {
    fn step(&mut self) -> Result {
        let frames = self.traffic.by_ref().take(STEP_FRAMES).map(|(_, frame)| frame);
        self.sent += self.transmitter.send(frames)? as u64;
        thread::sleep(STEP);
        Ok(())
    }

    /// The flows go on meanwhile, unseen.
    fn flap(&mut self, rig: &Rig) -> Result {
        for state in ["down", "up"] {
            rig.near.run(&format!("ip link set near0 {state}"))?;
            (0..5).try_for_each(|_| self.step())?;
        }
        Ok(())
    }

    /// No sender on veth outruns the watcher, so it is stopped for the burst.
    fn overload(&mut self, watcher: &Watcher) -> Result {
        let mut long = remark(1);
        long.resize(1500, 0);
        signal(&watcher.child, Signal::STOP)?;
        self.sent += self.transmitter.send(repeat_n(&long, BURST_FRAMES))? as u64;
        self.step()?;
        signal(&watcher.child, Signal::CONT)
    }
}

fn median(values: &[u64]) -> u64 {
    let mut sorted = values.to_vec();
    sorted.sort_unstable();
    sorted[sorted.len() / 2]
}
