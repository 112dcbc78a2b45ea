//! The contracts, judging one test as it runs.

use std::sync::Arc;

use wirejudge_engine::{Docket, Engine, Ledger, Rulebook};
use wirejudge_model::{Batch, Event, Finding, Summary, Time};

use crate::Arrival;

pub struct Judge {
    rulebook: Arc<Rulebook>,
    pub engine: Engine,
    ledger: Ledger,
    docket: Docket,
    /// Events that something still to come may precede.
    pub waiting: Vec<Arrival>,
    /// All that was judged, in its order.
    pub record: Vec<Arrival>,
    pub failures: Vec<Finding>,
    pub watermark: Time,
}

impl Judge {
    pub fn new(rulebook: Arc<Rulebook>) -> Self {
        Self {
            engine: Engine::new(rulebook.clone(), 0),
            ledger: Ledger::new(rulebook.clone()),
            rulebook,
            docket: Docket::default(),
            waiting: Vec::new(),
            record: Vec::new(),
            failures: Vec::new(),
            watermark: Time::default(),
        }
    }

    pub fn submit(&mut self, mut event: Arrival) {
        event.record.time = event.record.time.max(self.watermark);
        self.waiting.push(event);
    }

    /// Judges all up to a time before which nothing more will be submitted.
    pub fn advance(&mut self, watermark: Time) {
        self.watermark = self.watermark.max(watermark);
        self.waiting.sort_by_key(|event| event.record.time);
        let ripe = self.waiting.partition_point(|event| event.record.time <= self.watermark);
        fill(&mut self.docket.batch, &self.waiting[..ripe], self.watermark);
        self.record.extend(self.waiting.drain(..ripe));
        self.docket.prepare(&self.rulebook);
        let keep = &mut |finding: &Finding| self.failures.extend(finding.reason.is_none().then(|| finding.clone()));
        self.ledger.settle(0, self.engine.judge(&self.docket), keep);
    }

    pub fn summary(&mut self) -> Summary {
        self.ledger.update(0, self.engine.tally());
        self.ledger.summary()
    }

    /// What is still open is inconclusive.
    pub fn finish(&mut self) -> Summary {
        self.ledger.settle(0, self.engine.finish(), &mut |_| {});
        self.summary()
    }
}

pub fn fill(batch: &mut Batch, events: &[Arrival], watermark: Time) {
    batch.clear();
    batch.watermark = watermark;
    for Arrival { record, data } in events {
        match record.event {
            Event::Frame(frame) => batch.push_frame(record.time, record.port, frame, data),
            _ => batch.records.push(*record),
        }
    }
}
