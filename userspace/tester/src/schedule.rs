//! Runs the tests of all devices: many labs at once, and on each real device one test after another.

use std::sync::Mutex;
use std::sync::mpsc::{self, Sender};
use std::thread;

use anyhow::{Result, anyhow};
use wirejudge_contract::scenario::Scenario;

use crate::agent::Remote;
use crate::candidate::Candidate;
use crate::examiner::{Examination, Examiner};
use crate::guard::{self, Reservation};
use crate::stand::Target;

/// Ahead of other work, so that a busy machine delays few tests.
const NICENESS: i32 = -10;
const SLOW: &str = "slow";

pub struct Schedule {
    /// How many labs run at once.
    pub jobs: usize,
    /// Each test is run once with each.
    pub seeds: Vec<u64>,
}

/// What the caller hears of, on its own thread.
pub enum News {
    /// The numbers of the candidate and of its scenario, and the seed.
    Ended((usize, usize, u64), Box<Examination>),
    /// A device died, and was brought back.
    Problem(String),
    /// The rest of a device's tests are not run.
    Stopped(String),
}

type Job<'a> = ((usize, usize, u64), &'a Scenario);

impl Schedule {
    fn jobs_of<'a>(&self, number: usize, candidate: &'a Candidate) -> impl Iterator<Item = Job<'a>> {
        // Labs run at once, so the long waits overlap with all else if they begin first.
        let is_in_lab = matches!(candidate.target, Target::Lab(..));
        let scenarios = move || {
            let mut scenarios: Vec<_> = candidate.scenarios.iter().enumerate().collect();
            scenarios.sort_by_key(|(_, scenario)| is_in_lab && !scenario.tags.iter().any(|tag| tag == SLOW));
            scenarios.into_iter()
        };
        self.seeds
            .iter()
            .flat_map(move |&seed| scenarios().map(move |(index, scenario)| ((number, index, seed), scenario)))
    }
}

impl Examiner<'_> {
    /// Checks every device's wiring, before any gets a test. Real ones stay reserved.
    pub fn admit(&self, candidates: &[Candidate]) -> Result<Vec<Reservation>> {
        let admit = |candidate: &Candidate| match &candidate.target {
            Target::Real(device) => {
                if !self.force {
                    guard::refuse_namesakes(device)?;
                }
                let reservation = guard::admit(device, self.force)?;
                let is_run = |scenario: &&Scenario| self.obstacle(candidate, scenario).is_none();
                if candidate.scenarios.iter().filter(is_run).any(|scenario| scenario.needs.agent) {
                    Remote::start(self.method, device, None)?;
                }
                Ok(Some(reservation))
            }
            // The lab's wiring is right, and what its command does to the answers is for the tests to find.
            lab @ Target::Lab(..) => self.stand(lab).map(|_| None),
        };
        let reservations: Vec<_> = thread::scope(|threads| {
            let admissions: Vec<_> =
                candidates.iter().map(|candidate| threads.spawn(move || admit(candidate))).collect();
            admissions
                .into_iter()
                .map(|admission| admission.join().map_err(|_| anyhow!("a guard broke down"))?)
                .collect::<Result<_>>()
        })?;
        Ok(reservations.into_iter().flatten().collect())
    }

    pub fn run(&self, candidates: &[Candidate], schedule: &Schedule, mut listen: impl FnMut(News)) {
        let queue = |(number, candidate)| Mutex::new(schedule.jobs_of(number, candidate));
        let queues: Vec<_> = candidates.iter().enumerate().map(queue).collect();
        thread::scope(|threads| {
            let (sender, news) = mpsc::channel();
            for (candidate, queue) in candidates.iter().zip(&queues) {
                let total = candidate.scenarios.len() * schedule.seeds.len();
                let workers = if let Target::Lab(..) = candidate.target { schedule.jobs.min(total) } else { 1 };
                for sender in std::iter::repeat_n(sender.clone(), workers) {
                    let next = || queue.lock().ok()?.next().filter(|_| !(self.should_stop)());
                    threads.spawn(move || self.work(candidate, std::iter::from_fn(next), &sender));
                }
            }
            drop(sender);
            news.into_iter().for_each(&mut listen);
        });
    }

    fn work<'j>(&self, candidate: &Candidate, jobs: impl Iterator<Item = Job<'j>>, news: &Sender<News>) {
        // On Linux this is the thread's own priority. Without the privilege it stays as it is.
        let _ = rustix::process::setpriority_process(None, NICENESS);
        let tell = |item| news.send(item).expect("the caller listens until all have ended");
        let mut stopped = None;
        for (key @ (_, _, seed), scenario) in jobs {
            let (examination, mishap) = match self.obstacle(candidate, scenario).or(stopped.clone()) {
                Some(obstacle) => (Self::skipped(candidate, scenario, Some(obstacle)), None),
                None => self.examine(candidate, scenario, seed),
            };
            if let Some(News::Stopped(why)) = &mishap {
                stopped = Some(why.clone());
            }
            mishap.map(tell);
            tell(News::Ended(key, examination.into()));
        }
    }
}
