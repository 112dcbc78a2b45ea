//! Takes the workers through one trial: rest, send, drain, count.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use crossbeam::utils::CachePadded;
use wirejudge_model::Time;
use wirejudge_model::stress::{Latency, Progress, Purpose, SideStream, Trial};
use wirejudge_port::live::{self, LinkState, LiveError};

use super::{Order, Rig};
use crate::account::Tally;
use crate::gallery::Setting;
use crate::traffic::{Stamp, Traffic};
use crate::{Bench, Load, Outcome, Shape, Stopped};

const TICK: Duration = Duration::from_millis(5);
/// Time for the workers to get ready.
const LEAD: Duration = Duration::from_millis(3);
/// When every frame is back, duplicates get this long.
const STRAGGLING: Duration = Duration::from_millis(20);
/// The drain ends by then even if frames keep coming.
const LONGEST_DRAIN: Duration = Duration::from_secs(30);
/// The engine holds a verdict for 20 ms, in case its excuse follows.
const HELD: Duration = Duration::from_millis(25);
const LONGEST_JUDGING: Duration = Duration::from_mins(5);
/// How long frames must flow before a reset, and after it, at the most.
const STEADY: Duration = Duration::from_secs(1);

/// What a trial needs from the rest of the run.
pub struct Hooks<'a> {
    /// Why the run must end, once it must.
    pub stop: Box<dyn Fn() -> Option<String> + 'a>,
    /// The time up to which the contracts have judged what the gallery showed.
    pub judged_until: Box<dyn Fn() -> Time + 'a>,
    /// How many verdicts have failed so far.
    pub violations: Box<dyn Fn() -> u64 + 'a>,
    pub reset: Box<dyn FnMut() -> Result<()> + 'a>,
    pub progress: Box<dyn Fn(Progress) + 'a>,
}

impl Default for Hooks<'_> {
    fn default() -> Self {
        Self {
            stop: Box::new(|| None),
            judged_until: Box::new(|| Time::END),
            violations: Box::new(|| 0),
            reset: Box::new(|| anyhow::bail!("there is no way to reset the device")),
            progress: Box::new(drop),
        }
    }
}

pub struct Conductor<'a> {
    pub rig: Rig,
    pub hooks: Hooks<'a>,
}

impl Bench for Conductor<'_> {
    fn trial(&mut self, traffic: &Arc<Traffic>, load: &Load) -> Result<Outcome, Stopped> {
        let longest = load.longest();
        if longest.as_nanos() >= u128::from(Stamp::NANOSECONDS / 2)
            || longest.as_secs_f64() * load.rate as f64 >= Stamp::SEQUENCES as f64
        {
            return Err(anyhow!("a trial lasts at most 39 hours and a million million frames; shorten it").into());
        }
        while self.rig.last_frame.elapsed() < load.rest && (self.hooks.stop)().is_none() {
            thread::sleep(TICK);
        }
        (self.hooks.stop)().map_or(Ok(()), |why| Err(Stopped::Early(why)))?;

        let (links, violations) = (self.links()?, (self.hooks.violations)());
        let order = self.start(traffic, load);
        let sending = self.follow(&order);
        order.is_halted.store(true, Relaxed);
        // A soak that is cut short has still shown something.
        let is_kept = matches!(sending, Ok(None)) || sending.is_ok() && load.purpose == Purpose::Soak;
        if is_kept {
            self.await_drain(&order);
        }
        let tally = self.collect(&order);
        let (interruption, tally) = (sending?, tally?);
        if let Some(why) = interruption.clone().filter(|_| !is_kept) {
            return Err(Stopped::Early(why));
        }
        self.await_verdicts()?;
        let mut outcome = self.settle(&order, tally, links, interruption.is_some())?;
        outcome.trial.violations = (self.hooks.violations)().saturating_sub(violations);
        Ok(outcome)
    }
}

impl Conductor<'_> {
    fn links(&self) -> Result<[LinkState; 2], LiveError> {
        Ok([self.rig.ports[0].state()?, self.rig.ports[1].state()?])
    }

    fn start(&mut self, traffic: &Arc<Traffic>, load: &Load) -> Arc<Order> {
        self.rig.trials = self.rig.trials.wrapping_add(1);
        let (workers, began) = (self.rig.orders.len(), Time(live::now().0 + LEAD.as_nanos() as u64));
        let order = Arc::new(Order {
            setting: Setting { traffic: traffic.clone(), workers, began },
            load: *load,
            number: self.rig.trials,
            control_rate: (load.purpose != Purpose::Learning).then_some(self.rig.control_rate),
            is_halted: AtomicBool::new(false),
            is_drained: AtomicBool::new(false),
            is_abandoned: AtomicBool::new(false),
            counters: (0..workers).map(|_| CachePadded::default()).collect(),
        });
        for worker in &self.rig.orders {
            // A worker that has gone is found out when the tallies are collected.
            let _ = worker.send(order.clone());
        }
        order
    }

    /// Waits while frames are sent. Gives the reason if the run was stopped meanwhile.
    fn follow(&mut self, order: &Order) -> Result<Option<String>> {
        let (Load { purpose, rate, length, shape, .. }, start) = (order.load, Instant::now());
        let steady = STEADY.min(length / 2);
        let (mut reset_at, mut flow) = (None::<Instant>, Flow::new());
        while !order.is_sent() && !self.rig.threads.iter().any(thread::JoinHandle::is_finished) {
            thread::sleep(TICK);
            if let Some(why) = (self.hooks.stop)() {
                return Ok(Some(why));
            }
            let (sent, received) = order.totals();
            let (seconds, elapsed_seconds) = (length.as_secs_f64(), start.elapsed().as_secs_f64());
            (self.hooks.progress)(Progress { purpose, offered_pps: rate, seconds, elapsed_seconds, sent, received });
            flow.see(received);
            match reset_at {
                None if shape == Shape::Reset && start.elapsed() >= steady => {
                    (self.hooks.reset)()?;
                    (reset_at, flow) = (Some(Instant::now()), Flow::new());
                }
                Some(reset_at) if reset_at.elapsed() >= length && flow.has_lasted(steady) => break,
                _ => {}
            }
        }
        Ok(None)
    }

    /// Waits until every frame is back, or none has come for the drain time.
    fn await_drain(&mut self, order: &Order) {
        let (start, mut flow) = (Instant::now(), Flow::new());
        while start.elapsed() < self.rig.drain + LONGEST_DRAIN {
            thread::sleep(TICK);
            let (is_sent, (sent, received)) = (order.is_sent(), order.totals());
            flow.see(received);
            let quiet = if received >= sent { STRAGGLING.min(self.rig.drain) } else { self.rig.drain };
            if is_sent && flow.last.elapsed() >= quiet {
                break;
            }
        }
        self.rig.last_frame = flow.last;
    }

    fn await_verdicts(&self) -> Result<()> {
        let (start, until) = (Instant::now(), Time(live::now().0 + HELD.as_nanos() as u64));
        while (self.hooks.judged_until)() < until {
            ensure!(start.elapsed() < LONGEST_JUDGING, "the contracts have stopped judging");
            thread::sleep(TICK);
        }
        Ok(())
    }

    fn collect(&self, order: &Order) -> Result<Tally> {
        order.is_drained.store(true, Release);
        let mut total = Tally::new(order.setting.traffic.streams.len(), order.load.longest());
        let mut failure = None;
        for _ in &self.rig.orders {
            let tally = self.rig.tallies.recv_timeout(STEADY).or_else(|_| {
                order.is_abandoned.store(true, Relaxed);
                self.rig.tallies.recv_timeout(LONGEST_DRAIN)
            });
            match tally {
                Ok(Ok(tally)) => total.add(&tally),
                Ok(Err(error)) => failure = Some(error.into()),
                Err(_) => {
                    failure = Some(anyhow!("a sender broke down; this is a bug in wirejudge, so please report it"));
                }
            }
        }
        failure.map_or(Ok(total), Err)
    }

    fn settle(&self, order: &Order, mut tally: Tally, before: [LinkState; 2], is_cut: bool) -> Result<Outcome> {
        let (traffic, load, after) = (&order.setting.traffic, order.load, self.links()?);
        let went_down = |side: usize| !before[side].running || before[side].changes != after[side].changes;
        tally.dropped += (0..2).map(|side| after[side].missed.saturating_sub(before[side].missed)).sum::<u64>();

        let stream_of = |pattern: &u16| traffic.patterns[usize::from(*pattern)].stream;
        let beside: Vec<_> = traffic.beside.iter().map(stream_of).collect();
        let mut counts = tally.counts((0..traffic.streams.len()).filter(|stream| !beside.contains(stream)));
        // In zero-copy mode a frame completes as if sent while the link is down, so none of the missing surely was.
        if (0..2).any(|side| went_down(side) && self.rig.ports[side].zero_copy) {
            let unsent = std::mem::take(&mut counts.lost_in_device);
            (counts.sent, counts.never_sent) = (counts.sent - unsent, counts.never_sent + unsent);
        }
        let side_stream = |&stream: &usize| {
            let (name, counts) = (traffic.streams[stream].clone(), tally.streams[stream]);
            let (forwarded, errors) = (counts.received, tally.errors[stream]);
            SideStream { name, sent: counts.sent, forwarded, errors, corrupted: counts.corrupted }
        };
        let is_planned = !is_cut && matches!(load.shape, Shape::Steady | Shape::Easing);
        let has_timeline = matches!(load.purpose, Purpose::Soak | Purpose::Overload | Purpose::Reset);
        let trial = Trial {
            purpose: load.purpose,
            seconds: if is_planned { load.longest() } else { tally.finished }.as_secs_f64(),
            offered_pps: load.rate,
            counts,
            judged: tally.judged,
            violations: 0,
            link_down: (0..2).any(went_down),
            stalled_seconds: tally.stalled.as_secs_f64(),
            latency: Latency::of(&tally.latency),
            latency_with_stalls: Latency::of(&(tally.latency.clone() + &tally.missed_waits)),
            side_streams: order.control_rate.map_or_else(Vec::new, |_| beside.iter().map(side_stream).collect()),
            timeline: if has_timeline { tally.timeline.moments() } else { Vec::new() },
        };
        Ok(Outcome { trial, tally })
    }
}

/// Whether frames keep coming back.
struct Flow {
    received: u64,
    since: Instant,
    last: Instant,
}

impl Flow {
    /// A longer pause interrupts the flow.
    const PAUSE: Duration = Duration::from_millis(200);

    fn new() -> Self {
        Self { received: 0, since: Instant::now(), last: Instant::now() }
    }

    fn see(&mut self, received: u64) {
        if std::mem::replace(&mut self.received, received) != received {
            if self.last.elapsed() > Self::PAUSE {
                self.since = Instant::now();
            }
            self.last = Instant::now();
        }
    }

    fn has_lasted(&self, length: Duration) -> bool {
        self.last - self.since >= length && self.last.elapsed() < Self::PAUSE
    }
}
