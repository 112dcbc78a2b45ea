//! What a worker does when it has nothing to do.

use std::collections::HashMap;
use std::os::fd::RawFd;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use crossbeam::channel::{Receiver, Select};
use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token, Waker};

use crate::{Pace, lock};

/// A worker counts as busy for this long after its last record.
const LINGER: Duration = Duration::from_millis(1);
/// Lets frames gather on a busy link. Being woken for each would cost more than judging it.
const NAP: Duration = Duration::from_micros(200);
/// Each nap leaves the caches cold, so a worker that has read `HEAVY` records since the last naps for longer, until
/// about `GATHERED` wait. The kernel has room for many times that.
const LONGEST_NAP: Duration = Duration::from_millis(1);
const HEAVY: usize = 16;
const GATHERED: u32 = 768;
/// Time passes for the engine only when the sources are read, so this bounds how late a missed deadline is seen.
const IDLE: Duration = Duration::from_millis(4);
/// The wait while no worker has had a record for [`ALERT`], and none has a deadline near. Waking is all that a silent
/// link costs. A mirror takes a wait of 50 ms for a stall.
const DOZE: Duration = Duration::from_millis(16);
const ALERT: Duration = Duration::from_millis(100);
const BELL: Token = Token(usize::MAX);

/// Keeps all workers of a live run awake while any has something to do, since each needs the others' watermarks.
#[derive(Default)]
pub struct Vigil {
    until: Mutex<Option<Instant>>,
    bells: Mutex<Vec<Waker>>,
}

impl Vigil {
    /// Says whether it is kept at `now`. A worker that `needs` it wakes those who doze.
    fn is_kept(&self, now: Instant, needs: bool) -> bool {
        let mut until = lock(&self.until);
        let was_kept = until.is_some_and(|until| now < until);
        if needs {
            *until = Some(now + ALERT);
            drop(until);
            if !was_kept {
                // Should this fail, the worker wakes by itself.
                lock(&self.bells).iter().for_each(|bell| _ = bell.wake());
            }
        }
        was_kept || needs
    }
}

pub struct Pause<'a> {
    pace: Pace,
    vigil: &'a Vigil,
    poll: Poll,
    events: Events,
    descriptors: HashMap<usize, RawFd>,
    worked: bool,
    busy_until: Instant,
    last_wait: Instant,
    /// The records read since then.
    read: usize,
}

impl<'a> Pause<'a> {
    pub fn new(pace: Pace, vigil: &'a Vigil) -> io::Result<Self> {
        let (poll, events) = (Poll::new()?, Events::with_capacity(64));
        lock(&vigil.bells).push(Waker::new(poll.registry(), BELL)?);
        let (descriptors, now) = (HashMap::new(), Instant::now());
        Ok(Self { pace, vigil, poll, events, descriptors, worked: false, busy_until: now, last_wait: now, read: 0 })
    }

    pub fn note_read(&mut self, records: usize) {
        self.read += records;
        self.note_work(records > 0);
    }

    pub fn note_work(&mut self, worked: bool) {
        self.worked |= worked;
    }

    /// Follows a source's descriptor. The kernel forgets the old one when it is closed.
    pub fn wake_for(&mut self, source: usize, descriptor: Option<RawFd>) {
        let Some(descriptor) = descriptor else {
            self.descriptors.remove(&source);
            return;
        };
        if self.descriptors.insert(source, descriptor) != Some(descriptor) {
            // Should this fail, the source is still read after each wait.
            let _ = self.poll.registry().register(&mut SourceFd(&descriptor), Token(source), Interest::READABLE);
        }
    }

    /// No deadline passes for as long as `quiet`.
    pub fn wait<T>(&mut self, inbox: &Receiver<T>, quiet: Duration) {
        let (now, worked) = (Instant::now(), mem::take(&mut self.worked));
        if worked {
            self.busy_until = now + LINGER;
        }
        let is_alert = self.pace == Pace::Live && self.vigil.is_kept(now, worked || quiet < 2 * DOZE);
        let nap = nap_after(mem::take(&mut self.read), now - mem::replace(&mut self.last_wait, now));
        // However a wait ends, the worker looks at everything again.
        match (self.pace, now < self.busy_until) {
            (Pace::Live, true) => thread::sleep(nap),
            (Pace::Live, false) => _ = self.poll.poll(&mut self.events, Some(if is_alert { IDLE } else { DOZE })),
            // Another worker is about to finish a piece, sooner than a sleeper would wake.
            (Pace::Files, true) => thread::yield_now(),
            (Pace::Files, false) => {
                let mut select = Select::new();
                select.recv(inbox);
                _ = select.ready_timeout(IDLE);
            }
        }
    }
}

fn nap_after(records: usize, elapsed: Duration) -> Duration {
    if records < HEAVY { NAP } else { (elapsed * GATHERED).div_f64(records as f64).clamp(NAP, LONGEST_NAP) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_workers_need_wakes_the_others_once_and_keeps_them_awake() -> io::Result<()> {
        let (vigil, start) = (Vigil::default(), Instant::now());
        let mut other = Pause::new(Pace::Live, &vigil)?;
        let mut is_rung =
            || other.poll.poll(&mut other.events, Some(Duration::ZERO)).map(|()| !other.events.is_empty());
        assert!(!vigil.is_kept(start, false) && !is_rung()?);
        assert!(vigil.is_kept(start, true) && is_rung()?);
        assert!(vigil.is_kept(start, true) && vigil.is_kept(start + ALERT / 2, false) && !is_rung()?);
        assert!(!vigil.is_kept(start + ALERT, false));
        Ok(())
    }

    #[test]
    fn only_a_middling_rate_lengthens_the_nap() {
        let naps = [5, 100, 1536, 10_000].map(|records| nap_after(records, Duration::from_millis(1)));
        assert_eq!(naps, [NAP, LONGEST_NAP, Duration::from_micros(500), NAP]);
    }
}
