//! A thread that owns some queues: it sends, receives and counts in one loop, and answers for the tester's nodes.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread;
use std::time::Duration;

use crossbeam::channel::{Receiver, RecvTimeoutError, Sender};
use wirejudge_port::live::{self, DuplexQueue, LiveError};

use super::feed::{Feeder, Queues};
use super::{Answer, Order};
use crate::Shape;
use crate::account::{Account, Seen, Tally};
use crate::gallery::{Curator, Exhibit, Gallery};

/// Between trials, and once the link has been quiet for `WATCHFUL`, the queues are looked at this often.
const NAP: Duration = Duration::from_micros(500);
const WATCHFUL: u64 = 5_000_000;
/// No turn of the loop takes this long unless the thread was kept from running.
const STALL: u64 = 500_000;
/// How many buffers are read from a queue before the pace is looked at again.
const READ_AT_ONCE: usize = 256;
/// The highest priority that is not real-time, which would starve the kernel's own threads.
const NICE: i32 = -20;

pub struct Worker {
    pub index: usize,
    pub queues: Queues,
    pub gallery: Gallery,
    pub answer: Answer,
}

impl Worker {
    /// Ends when there can be no more orders.
    pub fn run(mut self, orders: &Receiver<Arc<Order>>, tallies: &Sender<Result<Tally, LiveError>>) {
        // Without the privilege, stalls are more frequent, and the results show them.
        let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), NICE);
        loop {
            match orders.recv_timeout(NAP) {
                Ok(order) => {
                    let tally = self.trial(&order);
                    order.counters[self.index].is_done.store(true, Release);
                    let _ = tallies.send(tally);
                }
                // A port that has failed is reported by the next trial.
                Err(RecvTimeoutError::Timeout) => while self.receive(|| 0, |_, _, _| true).unwrap_or(false) {},
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn trial(&mut self, order: &Order) -> Result<Tally, LiveError> {
        let (setting, counters) = (&order.setting, &order.counters[self.index]);
        let mut account = Account::new(setting.traffic.clone(), order.number, setting.workers, order.load.longest());
        let mut curator = Curator::new(self.gallery.clone(), setting.clone());
        let mut feeder = Feeder::new(order, self.index);
        let dropped_before = self.dropped();
        order.await_start(self.index);
        let clock = || live::now().0 - setting.began.0;
        let longest = order.load.longest().as_nanos() as u64;
        // A router that is being reset is not yet the one that the profile describes: it lacks its routes.
        let is_judged = order.load.shape != Shape::Reset;

        let (mut is_sending, mut last_turn, mut last_work) = (true, 0, 0);
        loop {
            let (now, is_last_turn) = (clock(), order.is_drained.load(Acquire));
            if is_sending {
                if now - last_turn > STALL {
                    account.tally.stalled += Duration::from_nanos(now - last_turn);
                }
                feeder.feed(now, &mut self.queues, &mut account.tally)?;
                counters.sent.store(feeder.sent, Relaxed);
                (last_turn, last_work) = (now, now);
                if feeder.is_over() || now > longest || order.is_halted.load(Relaxed) {
                    (is_sending, account.tally.finished) = (false, Duration::from_nanos(clock()));
                    counters.is_done.store(true, Release);
                }
            }
            let has_received = self.receive(clock, |side, frame, came| {
                let seen = account.receive(side, frame, came);
                if let (Seen::Expected(stamp) | Seen::Unusual(stamp), true) = (seen, is_judged) {
                    let exhibit = Exhibit { stamp, side, came, length: frame.len() };
                    curator.offer(exhibit, frame, matches!(seen, Seen::Unusual(_)));
                }
                seen == Seen::Foreign
            })?;
            curator.tend(now);
            counters.received.store(account.received, Relaxed);
            if has_received {
                last_work = now;
            }
            // What waited in the sockets while this thread did not run is no loss. A flood must not keep us here.
            if is_last_turn && (!has_received || order.is_abandoned.load(Relaxed)) {
                break;
            } else if now - last_work > WATCHFUL {
                thread::sleep(NAP);
            }
        }
        curator.hand_in();
        Ok(Tally { judged: curator.shown, dropped: self.dropped() - dropped_before, ..account.tally })
    }

    /// Shows `is_foreign` each waiting frame with its side and time, answers the foreign ones, and says if any came.
    #[inline]
    fn receive(
        &mut self,
        clock: impl Fn() -> u64,
        mut is_foreign: impl FnMut(usize, &[u8], u64) -> bool,
    ) -> Result<bool, LiveError> {
        let mut any = false;
        for (side, queues) in self.queues.iter_mut().enumerate() {
            for queue in queues {
                let waiting = queue.waiting();
                if waiting == 0 {
                    continue;
                }
                // The time is read after the count, so that no frame seems to have come earlier than it did.
                let (came, mut answers) = (clock(), Vec::new());
                queue.receive(waiting.min(READ_AT_ONCE), |frame| {
                    if is_foreign(side, frame, came) {
                        answers.extend((self.answer)(side, frame));
                    }
                });
                answers.iter().try_for_each(|answer| queue.queue(answer, |_| {}))?;
                queue.flush()?;
                any = true;
            }
        }
        Ok(any)
    }

    fn dropped(&self) -> u64 {
        self.queues.iter().flatten().map(DuplexQueue::dropped).sum()
    }
}
