//! The loop of every worker, for files and live links alike: read, share out, judge, pause.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossbeam::channel::Receiver;
use wirejudge_engine::{Docket, Engine, Rulebook, Settlement, Succession};
use wirejudge_model::Batch;

use crate::archive::Archive;
use crate::hub::{Hub, Issue, Numbered};
use crate::pause::{Pause, Vigil};
use crate::seating::take_seat;
use crate::{Outputs, Pace, lock};

const TALLY_INTERVAL: Duration = Duration::from_millis(100);

/// What all workers of a run share.
#[derive(Clone, Copy)]
pub struct Crew<'a> {
    pub hub: &'a Hub,
    /// The one that the run starts with.
    pub rulebook: &'a Arc<Rulebook>,
    pub archive: &'a Mutex<Archive>,
    pub outputs: &'a Outputs,
    pub vigil: &'a Vigil,
    pub size: usize,
    pub should_stop: &'a (dyn Fn() -> bool + Sync),
}

pub struct Worker<'a> {
    crew: Crew<'a>,
    index: usize,
    engine: Engine,
    /// The first source that it reads, and the step to the next.
    sources: (usize, usize),
    wanted: Vec<usize>,
    stopping: bool,
    inbox: Receiver<Numbered>,
    /// Dockets by number. They are prepared in parallel, so they come in any order.
    waiting: BTreeMap<u64, Issue<Arc<Docket>>>,
    judged: u64,
    /// When the ledger last got a tally, and whether counts may have changed since.
    tallied: Instant,
    is_tally_stale: bool,
    pause: Pause<'a>,
}

impl<'a> Worker<'a> {
    pub fn new(crew: Crew<'a>, index: usize, inbox: Receiver<Numbered>) -> io::Result<Self> {
        let pace = crew.outputs.pace();
        let sources = match pace {
            // Whoever has time reads the next piece of a file, and shares it out while it is in that core's cache.
            Pace::Files => {
                take_seat(index, crew.size);
                (0, 1)
            }
            Pace::Live => (index, crew.size),
        };
        Ok(Self {
            crew,
            index,
            engine: Engine::new(crew.rulebook.clone(), index),
            sources,
            wanted: Vec::new(),
            stopping: false,
            inbox,
            waiting: BTreeMap::new(),
            judged: 0,
            tallied: Instant::now(),
            is_tally_stale: true,
            pause: Pause::new(pace, crew.vigil)?,
        })
    }

    pub fn run(mut self) {
        let hub = self.crew.hub;
        while !hub.is_abandoned() {
            self.heed_stop();
            let more = self.read();
            self.judge_waiting();
            while self.prepare_next() {
                self.judge_waiting();
            }
            if !more {
                if hub.is_over_after(self.judged) {
                    break;
                }
                self.pause.wait(&self.inbox, self.engine.quiet());
            }
        }
        let last = self.engine.finish();
        self.settle(last, None);
        self.publish_tally();
    }

    fn heed_stop(&mut self) {
        if !self.stopping && (self.crew.should_stop)() {
            self.stopping = true;
            self.crew.hub.stop(self.sources);
        }
    }

    /// Reads a batch from each source that has room, and says whether any has more.
    fn read(&mut self) -> bool {
        let mut more = false;
        self.crew.hub.list_wanted(self.sources, &mut self.wanted);
        for &source in &self.wanted {
            let Some(reading) = self.crew.hub.read(source) else { continue };
            more |= reading.more;
            self.pause.wake_for(source, reading.descriptor);
            self.pause.note_read(reading.records);
        }
        more
    }

    /// Prepares the stream's next batch for all workers, if there is one.
    fn prepare_next(&mut self) -> bool {
        let Some((number, Issue { mut docket, succession }, rulebook)) = self.crew.hub.issue() else { return false };
        docket.prepare(&rulebook);
        let issue = Issue { docket: Arc::new(docket), succession };
        self.crew.hub.share(self.index, number, &issue);
        self.waiting.insert(number, issue);
        true
    }

    fn judge_waiting(&mut self) {
        self.waiting.extend(self.inbox.try_iter());
        while let Some(Issue { docket, succession }) = self.waiting.remove(&self.judged) {
            if let Some(succession) = succession {
                self.succeed(&succession);
            }
            // A deadline that passes unforeseen is counted with the next tick, which a silent link has every second.
            self.is_tally_stale |= !docket.batch.records.is_empty() || self.engine.quiet() < TALLY_INTERVAL;
            let settlement = self.engine.judge(&docket);
            self.settle(settlement, Some(&docket.batch));
            self.judged += 1;
            if self.index == 0 {
                self.crew.outputs.record(&docket.batch);
            }
            self.pause.note_work(!docket.batch.records.is_empty());
            self.crew.hub.release(docket);
        }
        if self.is_tally_stale && self.tallied.elapsed() >= TALLY_INTERVAL {
            self.publish_tally();
        }
    }

    #[cold]
    fn succeed(&mut self, succession: &Succession) {
        let ((settlement, last), first) = (self.engine.succeed(succession, self.index), self.engine.tally());
        let mut archive = lock(self.crew.archive);
        let ledger = archive.ledger_of(self.index);
        ledger.settle(self.index, settlement, &mut |finding| self.crew.outputs.publish(finding));
        ledger.update(self.index, last);
        archive.move_on(self.index, first);
    }

    fn settle(&self, settlement: Settlement, batch: Option<&Batch>) {
        let mut archive = lock(self.crew.archive);
        archive.ledger_of(self.index).settle(self.index, settlement, &mut |finding| self.crew.outputs.publish(finding));
        if let Some(batch) = batch {
            archive.note(self.index, batch);
        }
    }

    fn publish_tally(&mut self) {
        let tally = self.engine.tally();
        lock(self.crew.archive).ledger_of(self.index).update(self.index, tally);
        (self.tallied, self.is_tally_stale) = (Instant::now(), false);
    }
}
