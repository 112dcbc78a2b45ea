//! Where workers meet: they bring their sources' batches, and take away the one stream that all must judge.

use std::mem;
use std::os::fd::RawFd;
use std::sync::{Arc, Mutex, OnceLock};

use crossbeam::channel::{self, Receiver, Sender};
use wirejudge_engine::{Docket, Rulebook, Succession};
use wirejudge_model::Time;
use wirejudge_port::{Progress, Source};

use crate::merge::Merger;
use crate::{Ending, lock};

/// Enough that a worker which is held up for a moment does not hold up the others.
const DOCKETS_PER_WORKER: usize = 8;

/// A prepared batch, and its place in the stream.
pub type Numbered = (u64, Issue<Arc<Docket>>);

/// A batch of the stream. If it is the first under a new rulebook, the succession comes with it.
#[derive(Clone)]
pub struct Issue<D> {
    pub docket: D,
    pub succession: Option<Arc<Succession>>,
}

/// `None` once the source has ended.
type Slot = Arc<Mutex<Option<Box<dyn Source>>>>;

pub struct Hub {
    stream: Mutex<Stream>,
    /// Each has room for all the dockets there are, so workers never wait for each other to send.
    inboxes: Vec<Sender<Numbered>>,
    breakdown: OnceLock<String>,
}

struct Stream {
    merger: Merger,
    sources: Vec<Slot>,
    /// What the next batch is judged by.
    rulebook: Arc<Rulebook>,
    /// The next rulebook, and the time from which it rules.
    announced: Option<(Succession, Time)>,
    /// How many batches have left the merger.
    issued: u64,
    /// A stack, so that the docket still in the cache is the next to be used.
    dockets: Vec<Docket>,
    unread: Vec<(usize, String)>,
}

/// What came of reading a source.
pub struct Reading {
    /// Whether to read again without a pause.
    pub more: bool,
    pub records: usize,
    pub descriptor: Option<RawFd>,
}

impl Hub {
    /// The hub, and an inbox for each worker.
    pub fn new(
        sources: Vec<Box<dyn Source>>,
        rulebook: Arc<Rulebook>,
        workers: usize,
    ) -> (Self, Vec<Receiver<Numbered>>) {
        let dockets: Vec<_> = (0..workers * DOCKETS_PER_WORKER).map(|_| Docket::default()).collect();
        let (inboxes, receivers) = (0..workers).map(|_| channel::bounded(dockets.len())).unzip();
        let merger = Merger::new(sources.len());
        let sources = sources.into_iter().map(|source| Arc::new(Mutex::new(Some(source)))).collect();
        let stream = Stream { merger, sources, rulebook, announced: None, issued: 0, dockets, unread: Vec::new() };
        (Self { stream: Mutex::new(stream), inboxes, breakdown: OnceLock::new() }, receivers)
    }

    /// Adds live sources, unless the run is over. The stream stands still while `start` gives them their first instant.
    pub fn add(&self, start: impl FnOnce() -> Vec<Box<dyn Source>>) {
        let stream = &mut *lock(&self.stream);
        if stream.merger.is_finished() {
            return;
        }
        for source in start() {
            let index = stream.merger.add();
            stream.sources.resize_with(stream.merger.sources(), Slot::default);
            stream.sources[index] = Arc::new(Mutex::new(Some(source)));
        }
    }

    pub fn rulebook(&self) -> Arc<Rulebook> {
        lock(&self.stream).rulebook.clone()
    }

    /// What was captured before `from` is still judged by the old rulebook, for which the kernel filtered it.
    pub fn announce(&self, succession: Succession, from: Time) {
        lock(&self.stream).announced = Some((succession, from));
    }

    /// Lists, of every `step`th source from `first` on, those for which the merger has room.
    pub fn list_wanted(&self, (first, step): (usize, usize), wanted: &mut Vec<usize>) {
        let merger = &lock(&self.stream).merger;
        wanted.clear();
        wanted.extend((first..merger.sources()).step_by(step).filter(|&source| merger.wants(source)));
    }

    /// Moves a batch from a source into the merger, unless another worker is doing so or has just done it.
    pub fn read(&self, index: usize) -> Option<Reading> {
        let slot = lock(&self.stream).sources[index].clone();
        let mut slot = slot.try_lock().ok()?;
        let source = slot.as_mut()?;
        let mut batch = {
            let merger = &mut lock(&self.stream).merger;
            merger.wants(index).then(|| merger.spare())?
        };
        let progress = source.read(&mut batch);
        let more = progress != Progress::Drained;
        let reading = Reading { more, records: batch.records.len(), descriptor: source.descriptor() };

        let mut stream = lock(&self.stream);
        stream.merger.push(index, batch);
        if let Progress::Ended(messages) = progress {
            stream.merger.end(index);
            stream.unread.extend(messages.into_iter().map(|message| (index, message)));
            drop(stream);
            *slot = None;
        }
        Some(reading)
    }

    /// Stops every `step`th source from `first` on.
    pub fn stop(&self, (first, step): (usize, usize)) {
        let slots = lock(&self.stream).sources.clone();
        for slot in slots.iter().skip(first).step_by(step) {
            if let Some(source) = &mut *lock(slot) {
                source.stop();
            }
        }
    }

    /// The next batch of the stream, its number and its rulebook, for the caller to prepare and [`share`](Self::share).
    pub fn issue(&self) -> Option<(u64, Issue<Docket>, Arc<Rulebook>)> {
        let stream = &mut *lock(&self.stream);
        let (docket, begins) = (stream.dockets.last_mut()?, stream.merger.watermark());
        docket.batch = stream.merger.pop()?;
        let succession = stream.announced.take_if(|(_, from)| *from <= begins).map(|(next, _)| Arc::new(next));
        if let Some(succession) = &succession {
            stream.rulebook = succession.rulebook().clone();
        }
        let number = stream.issued;
        stream.issued += 1;
        stream.dockets.pop().map(|docket| (number, Issue { docket, succession }, stream.rulebook.clone()))
    }

    /// Gives a docket to every worker but the one that has it.
    pub fn share(&self, from: usize, number: u64, issue: &Issue<Arc<Docket>>) {
        for (_, inbox) in self.inboxes.iter().enumerate().filter(|&(worker, _)| worker != from) {
            // Only a worker that broke down has no inbox, and that ends the run.
            let _ = inbox.send((number, issue.clone()));
        }
    }

    /// Says that a worker is done with a docket. The last to say so frees it for another batch.
    pub fn release(&self, docket: Arc<Docket>) {
        if let Some(mut docket) = Arc::into_inner(docket) {
            let mut stream = lock(&self.stream);
            stream.merger.recycle(mem::take(&mut docket.batch));
            stream.dockets.push(docket);
        }
    }

    /// Whether nothing is left for a worker that has judged this many dockets.
    pub fn is_over_after(&self, judged: u64) -> bool {
        let stream = lock(&self.stream);
        stream.issued == judged && stream.merger.is_finished()
    }

    pub fn is_over(&self) -> bool {
        self.is_abandoned() || lock(&self.stream).merger.is_finished()
    }

    /// Ends the run at once: a missing worker would leave the others waiting for ever.
    pub fn abandon(&self, cause: String) {
        self.breakdown.get_or_init(|| cause);
    }

    pub fn is_abandoned(&self) -> bool {
        self.breakdown.get().is_some()
    }

    pub fn into_ending(self) -> Ending {
        let mut unread = mem::take(&mut lock(&self.stream).unread);
        // Each queue of an interface may tell of the same trouble.
        unread.sort();
        unread.dedup_by(|a, b| a.1 == b.1);
        let unread = unread.into_iter().map(|(_, message)| message).collect();
        Ending { unread, breakdown: self.breakdown.into_inner() }
    }
}
