//! Starts the workers, and keeps the archive that they share.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};
use std::thread;

use wirejudge_engine::{Ledger, Rulebook};
use wirejudge_model::{Summary, Time, Timeline};
use wirejudge_port::Source;

use crate::archive::Archive;
use crate::hub::Hub;
use crate::pause::Vigil;
use crate::worker::{Crew, Worker};
use crate::{Controls, Outputs, Pace, lock, window};

/// One run. Clones show the same run, from any thread.
#[derive(Clone)]
pub struct Monitor {
    rulebook: Arc<Rulebook>,
    workers: usize,
    pub(crate) archive: Arc<Mutex<Archive>>,
}

/// How a run ended.
#[derive(Debug, Default)]
pub struct Ending {
    /// What the sources could not read, such as damage and its offset.
    pub unread: Vec<String>,
    /// Set if a worker broke down, which ends the run early.
    pub breakdown: Option<String>,
}

impl Monitor {
    /// `workers` is the number in the rulebook's settings.
    pub fn new(rulebook: Arc<Rulebook>, workers: usize) -> Self {
        let archive = Archive::new(Ledger::new(rulebook.clone()), workers);
        Self { archive: Arc::new(Mutex::new(archive)), rulebook, workers }
    }

    /// Also keeps the traffic over time, for plots.
    pub fn with_timeline(self) -> Self {
        lock(&self.archive).timeline = Some(Timeline::default());
        self
    }

    /// Everything judged so far. During a run the counts trail by a tenth of a second.
    pub fn summary(&self) -> Summary {
        lock(&self.archive).summary()
    }

    /// The summary without offenders and timeline. It holds the workers up less, and so may be asked for often.
    pub fn counts(&self) -> Summary {
        lock(&self.archive).counts()
    }

    /// The time up to which every live source has been judged. Zero at first.
    pub fn judged_until(&self) -> Time {
        lock(&self.archive).judged_until()
    }

    /// Judges the sources until they end, or until `should_stop` says so and what they hold is judged.
    ///
    /// Once `started` is called, every frame that comes on a live source is judged or counted as lost.
    pub fn run(
        &self,
        sources: Vec<Box<dyn Source>>,
        outputs: &Outputs,
        started: impl FnOnce(),
        should_stop: impl Fn() -> bool + Sync,
    ) -> Ending {
        self.run_steered(sources, outputs, |_| started(), should_stop)
    }

    /// The same, but `steer` may go on until the run is over, and change its contracts and sources.
    pub fn run_steered(
        &self,
        sources: Vec<Box<dyn Source>>,
        outputs: &Outputs,
        steer: impl FnOnce(Controls),
        should_stop: impl Fn() -> bool + Sync,
    ) -> Ending {
        let end = window::End::default();
        let sources = if outputs.pace() == Pace::Live { window::align(sources, &end) } else { sources };
        let (hub, inboxes) = Hub::new(sources, self.rulebook.clone(), self.workers);
        let (rulebook, archive, vigil) = (&self.rulebook, &*self.archive, &Vigil::default());
        let crew = Crew { hub: &hub, rulebook, archive, outputs, vigil, size: self.workers, should_stop: &should_stop };
        let work = |index, inbox| {
            let shift = AssertUnwindSafe(|| Worker::new(crew, index, inbox).map(Worker::run));
            match panic::catch_unwind(shift) {
                Ok(Ok(())) => {}
                Ok(Err(error)) => hub.abandon(format!("a worker could not start: {error}; use fewer --workers")),
                Err(_) => hub.abandon("a worker broke down; this is a bug in wirejudge, so please report it".into()),
            }
        };
        thread::scope(|scope| {
            for (index, inbox) in inboxes.into_iter().enumerate() {
                let thread = thread::Builder::new().name(format!("worker {index}"));
                if let Err(error) = thread.spawn_scoped(scope, move || work(index, inbox)) {
                    return hub.abandon(format!("cannot start a thread: {error}; use fewer --workers"));
                }
            }
            steer(Controls { monitor: self, hub: &hub, end });
        });
        hub.into_ending()
    }
}
