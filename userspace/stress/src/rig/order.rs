//! One trial, as the workers and their conductor share it.

use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;

use crossbeam::utils::CachePadded;
use wirejudge_port::live;

use crate::Load;
use crate::gallery::Setting;

pub struct Order {
    pub setting: Setting,
    pub load: Load,
    pub number: u8,
    /// Of each side stream, if they are sent.
    pub control_rate: Option<u64>,
    /// Send no more.
    pub is_halted: AtomicBool,
    /// Read what is waiting, and hand in the tally.
    pub is_drained: AtomicBool,
    /// Hand it in now.
    pub is_abandoned: AtomicBool,
    /// For each worker.
    pub counters: Vec<CachePadded<Counters>>,
}

#[derive(Default)]
pub struct Counters {
    pub sent: AtomicU64,
    pub received: AtomicU64,
    /// The worker counts what comes.
    is_ready: AtomicBool,
    /// The worker has sent all.
    pub is_done: AtomicBool,
}

impl Order {
    /// Waits for the trial's time, and for the other workers: one that has not taken the order yet throws away what
    /// comes back on its queues, and the router would be blamed for that.
    pub fn await_start(&self, worker: usize) {
        self.counters[worker].is_ready.store(true, Relaxed);
        while !self.counters.iter().all(|own| own.is_ready.load(Relaxed)) && !self.is_halted.load(Relaxed) {
            thread::yield_now();
        }
        while live::now() < self.setting.began {
            std::hint::spin_loop();
        }
    }

    pub fn is_sent(&self) -> bool {
        self.counters.iter().all(|counters| counters.is_done.load(Acquire))
    }

    /// How many frames have been sent, and how many are back.
    pub fn totals(&self) -> (u64, u64) {
        let counters = || self.counters.iter();
        (counters().map(|own| own.sent.load(Relaxed)).sum(), counters().map(|own| own.received.load(Relaxed)).sum())
    }
}
