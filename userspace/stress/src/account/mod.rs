//! Works out what became of each frame, from the frames that come back.

mod tally;
mod timeline;
mod window;

use std::sync::Arc;
use std::time::Duration;

use wirejudge_wire::{Checksum, flag, outermost};

pub use tally::Tally;
pub use timeline::Timeline;
use window::{Order, Window};

use crate::traffic::{Pattern, Stamp, Traffic, turn};

/// One worker's books for one trial.
pub struct Account {
    pub tally: Tally,
    /// Frames of the measured streams that have come back.
    pub received: u64,
    traffic: Arc<Traffic>,
    trial: u8,
    workers: usize,
    /// Where the stamps of the patterns lie.
    places: Vec<usize>,
    /// For each stream and sending worker.
    windows: Vec<Window>,
    scratch: Vec<u8>,
}

/// What a frame turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Seen {
    /// The first copy of a test frame, exactly as a plain router passes it on.
    Expected(Stamp),
    /// The first copy of a test frame with some other change, or an error that quotes one.
    Unusual(Stamp),
    /// A test frame that was counted, and of which there is no more to say.
    Counted,
    Foreign,
}

impl Account {
    pub fn new(traffic: Arc<Traffic>, trial: u8, workers: usize, length: Duration) -> Self {
        let mut places: Vec<_> = traffic.patterns.iter().filter_map(|pattern| pattern.expected.stamp_at()).collect();
        places.sort_unstable();
        places.dedup();
        let (tally, windows) =
            (Tally::new(traffic.streams.len(), length), vec![Window::default(); traffic.streams.len() * workers]);
        Self { tally, received: 0, traffic, trial, workers, places, windows, scratch: Vec::new() }
    }

    /// Takes a frame that came at this side of the router, `now` nanoseconds into the trial.
    #[inline]
    pub fn receive(&mut self, side: usize, frame: &[u8], now: u64) -> Seen {
        for &at in &self.places {
            if let Some((stamp, pattern)) = read(&self.traffic, self.workers, frame, at)
                && stamp.trial == self.trial
                && pattern.side != side
                && pattern.expected.is(frame, turn(stamp, self.workers), stamp, &mut self.scratch)
            {
                return if self.count(stamp, now) { Seen::Expected(stamp) } else { Seen::Counted };
            }
        }
        self.examine(side, frame, now)
    }

    /// Says whether this is the frame's first copy.
    #[inline]
    fn count(&mut self, stamp: Stamp, now: u64) -> bool {
        let &Pattern { stream, measured, .. } = &self.traffic.patterns[usize::from(stamp.template)];
        let counts = &mut self.tally.streams[stream];
        match self.windows[stream * self.workers + usize::from(stamp.worker)].see(stamp.sequence) {
            Order::Fresh => {}
            Order::Late => counts.reordered += 1,
            Order::Duplicate => {
                counts.duplicated += 1;
                return false;
            }
        }
        counts.received += 1;
        if measured {
            self.received += 1;
            self.tally.latency.saturating_record(now.saturating_sub(stamp.due));
            self.tally.timeline.at(stamp.due).received += 1;
        }
        true
    }

    #[cold]
    fn examine(&mut self, side: usize, frame: &[u8], now: u64) -> Seen {
        let traffic = self.traffic.clone();
        let quotes = outermost(frame).has(flag::QUOTES);
        // Away from its usual place, a stamp's check alone would too often hold by chance.
        let is_current = |(stamp, _): &(Stamp, &Pattern)| stamp.trial == self.trial && stamp.due <= now;
        let mut anywhere = (0..frame.len()).filter_map(|at| Some((at, read(&traffic, self.workers, frame, at)?)));
        let Some((at, (stamp, pattern))) = anywhere.find(|(_, found)| is_current(found)) else {
            return self.examine_unstamped(side, frame);
        };
        if quotes {
            self.tally.errors[pattern.stream] += 1;
            return Seen::Unusual(stamp);
        }
        // What a switch floods from one of our ports to the other has not been through the router.
        if pattern.side == side || frame.get(6..12) != pattern.expected.blank().get(6..12) {
            return Seen::Foreign;
        }
        let sent = pattern.sent.frame(turn(stamp, self.workers), stamp);
        let stamps = [pattern.sent.stamp_at().unwrap_or_default(), at];
        self.tally.streams[pattern.stream].corrupted +=
            u64::from(is_corrupted(&sent, frame, stamps, traffic.middlebox));
        if self.count(stamp, now) { Seen::Unusual(stamp) } else { Seen::Counted }
    }

    /// A test frame whose stamp is damaged has come back all the same, though we cannot tell which it is.
    fn examine_unstamped(&mut self, side: usize, frame: &[u8]) -> Seen {
        let mut leaving = self.traffic.patterns.iter().filter(|pattern| pattern.side != side);
        let Some(pattern) = leaving.find(|pattern| pattern.expected.resembles(frame)) else { return Seen::Foreign };
        let is_straggler = pattern.expected.stamp_at().and_then(|at| Stamp::read(&frame[at..])).is_some();
        if !is_straggler {
            let counts = &mut self.tally.streams[pattern.stream];
            (counts.received, counts.corrupted) = (counts.received + 1, counts.corrupted + 1);
            self.received += u64::from(pattern.measured);
        }
        Seen::Counted
    }
}

#[inline]
fn read<'t>(traffic: &'t Traffic, workers: usize, frame: &[u8], at: usize) -> Option<(Stamp, &'t Pattern)> {
    let stamp = Stamp::read(frame.get(at..)?).filter(|stamp| usize::from(stamp.worker) < workers)?;
    Some((stamp, traffic.patterns.get(usize::from(stamp.template))?))
}

/// Whether a frame lacks something that is no router's to change. The rest of its headers is left to the contracts.
fn is_corrupted(sent: &[u8], came: &[u8], stamps: [usize; 2], middlebox: bool) -> bool {
    let (before, after) = (outermost(sent), outermost(came));
    // Fragments may be cut anew, which the contracts follow.
    if before.has(flag::FRAGMENT) || after.has(flag::FRAGMENT) {
        return false;
    }
    let differ =
        |[ours, theirs]: [usize; 2]| sent.get(ours..before.ip_end as usize) != came.get(theirs..after.ip_end as usize);
    if middlebox {
        return differ(stamps) || after.checksum == Checksum::Wrong as u8 && before.checksum != after.checksum;
    }
    (before.src, before.dst, before.protocol) != (after.src, after.dst, after.protocol)
        || differ([before.payload as usize, after.payload as usize])
}
