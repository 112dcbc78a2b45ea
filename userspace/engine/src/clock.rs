//! The engine's time. It follows the events' own, but never goes back.

use wirejudge_model::Time;

use crate::{JITTER, SECOND};

/// After a silence this long we cannot tell whether the capture's clock was set forward.
const LEAP: u64 = 30 * SECOND;
/// Longer silences count as this long, and time stops at `LAST`, so that no timestamp can make it overflow.
const LONGEST_SILENCE: u64 = 100 * 86_400 * SECOND;
const LAST: u64 = 1 << 62;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Steady,
    Began,
    /// Slightly back: the packets were captured out of order.
    Reordered,
    SteppedBack,
    Leapt(u64),
}

#[derive(Default)]
pub struct Clock {
    now: u64,
    /// What the capture's clock showed at `now`.
    stamp: u64,
    /// Zero until the capture begins.
    leap: u64,
}

impl Clock {
    #[inline]
    pub fn now(&self) -> u64 {
        self.now
    }

    #[inline]
    pub fn follow(&mut self, stamp: Time) -> Move {
        if self.hasten(stamp, u64::MAX) { Move::Steady } else { self.jump(stamp.0) }
    }

    /// Whether a clock that has come to one stamp simply goes on to the next.
    pub fn is_steady(Time(from): Time, Time(to): Time) -> bool {
        to.checked_sub(from).is_some_and(|elapsed| elapsed < LEAP)
    }

    /// Goes on to a stamp in one steady move, unless it would pass `limit`.
    #[inline]
    pub fn hasten(&mut self, Time(stamp): Time, limit: u64) -> bool {
        let elapsed = stamp.wrapping_sub(self.stamp);
        let allowed = elapsed < self.leap && stamp >= self.stamp && self.now + elapsed <= limit;
        if allowed {
            (self.now, self.stamp) = (self.now + elapsed, stamp);
        }
        allowed
    }

    #[cold]
    fn jump(&mut self, stamp: u64) -> Move {
        let (now, kind) = match stamp.checked_sub(self.stamp) {
            _ if self.now == 0 => (stamp.clamp(LONGEST_SILENCE, LAST / 2), Move::Began),
            Some(silence) => (self.now + silence.min(LONGEST_SILENCE), Move::Leapt(silence.min(LONGEST_SILENCE))),
            None if self.stamp - stamp <= JITTER => return Move::Reordered,
            None => (self.now, Move::SteppedBack),
        };
        (self.now, self.stamp, self.leap) = (now.min(LAST.max(self.now)), stamp, LEAP);
        kind
    }

    pub fn is_past(&self, Time(stamp): Time) -> bool {
        stamp <= self.stamp
    }

    pub fn is_beyond(&self, Time(stamp): Time) -> bool {
        stamp < self.stamp
    }

    /// The engine's time for a stamp near the present.
    pub fn time_of(&self, Time(stamp): Time) -> u64 {
        self.now.saturating_add(stamp.saturating_sub(self.stamp)).saturating_sub(self.stamp.saturating_sub(stamp))
    }

    /// What the capture's clock showed at a time near the present.
    pub fn stamp_of(&self, time: u64) -> Time {
        Time(self.stamp.saturating_add(time.saturating_sub(self.now)).saturating_sub(self.now.saturating_sub(time)))
    }
}
