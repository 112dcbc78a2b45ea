//! The real equipment: two AF_XDP ports, and the workers that own their queues.

mod conduct;
mod feed;
mod order;
mod worker;

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use crossbeam::channel::{self, Receiver, Sender};
use wirejudge_port::live::{Duplex, LiveError};

use crate::Plan;
use crate::account::Tally;
use crate::gallery::Gallery;
use crate::traffic::{End, Stamp};
pub use conduct::{Conductor, Hooks};
use feed::Queues;
use order::Order;
use worker::Worker;

/// Gives the frame that answers one that came at a side, such as an advertisement for a solicitation.
pub type Answer = Arc<dyn Fn(usize, &[u8]) -> Option<Vec<u8>> + Send + Sync>;

pub struct Rig {
    ports: [Duplex; 2],
    orders: Vec<Sender<Arc<Order>>>,
    tallies: Receiver<Result<Tally, LiveError>>,
    threads: Vec<JoinHandle<()>>,
    drain: Duration,
    control_rate: u64,
    trials: u8,
    last_frame: Instant,
}

impl Rig {
    /// Takes the two interfaces from the calling thread's namespace. Without `force`, refuses one that the host uses.
    pub fn open(ends: &[End; 2], plan: &Plan, force: bool, gallery: &Gallery, answer: &Answer) -> Result<Self> {
        let (left, left_queues) = Duplex::open(&ends[0].router.interface, 2, force)?;
        let (right, right_queues) = Duplex::open(&ends[1].router.interface, 2, force)?;
        let most = left_queues.len().min(right_queues.len()).min(Stamp::WORKERS);
        // One core is left to the contracts.
        let cores = thread::available_parallelism().map_or(1, |cores| cores.get() - 1).max(1);
        let workers = plan.workers.unwrap_or(most.min(cores));
        ensure!(workers <= most, "each worker needs a queue on both interfaces; use --workers {most} or fewer");

        let mut shares: Vec<Queues> = (0..workers).map(|_| Queues::default()).collect();
        for (side, queues) in [left_queues, right_queues].into_iter().enumerate() {
            queues.into_iter().enumerate().for_each(|(number, queue)| shares[number % workers][side].push(queue));
        }
        let (hand_in, tallies) = channel::unbounded();
        let (mut orders, mut threads) = (Vec::new(), Vec::new());
        for (index, queues) in shares.into_iter().enumerate() {
            let worker = Worker { index, queues, gallery: gallery.clone(), answer: answer.clone() };
            let ((sender, inbox), hand_in) = (channel::unbounded(), hand_in.clone());
            let thread = thread::Builder::new().name(format!("sender {index}"));
            threads.push(thread.spawn(move || worker.run(&inbox, &hand_in)).context("cannot start a thread")?);
            orders.push(sender);
        }
        Ok(Self {
            ports: [left, right],
            orders,
            tallies,
            threads,
            drain: plan.drain(),
            control_rate: plan.control_rate,
            trials: 0,
            last_frame: Instant::now(),
        })
    }

    /// The speed of the slower link in bits a second, if the drivers know it.
    pub fn speed(&self) -> Option<u64> {
        self.ports[0].speed.min(self.ports[1].speed)
    }

    /// What of the tester bears on the results.
    pub fn description(&self) -> String {
        format!("{} sending; {}; {}", self.orders.len(), self.ports[0].description, self.ports[1].description)
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.orders.clear();
        for thread in self.threads.drain(..) {
            // A worker that broke down has been reported.
            let _ = thread.join();
        }
    }
}
