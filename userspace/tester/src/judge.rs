//! The contracts, judging one test as it runs.

use std::sync::Arc;

use wirejudge_engine::{Docket, Engine, Ledger, Rulebook, Settlement};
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
        let settlement = self.engine.judge(&self.docket);
        self.settle(settlement);
    }

    fn settle(&mut self, settlement: Settlement) {
        let keep = &mut |finding: &Finding| self.failures.extend(finding.reason.is_none().then(|| finding.clone()));
        self.ledger.settle(0, settlement, keep);
    }

    pub fn summary(&mut self) -> Summary {
        self.ledger.update(0, self.engine.tally());
        self.ledger.summary()
    }

    /// What is still open is inconclusive.
    pub fn finish(&mut self) -> Summary {
        let settlement = self.engine.finish();
        self.settle(settlement);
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

#[cfg(test)]
mod tests {
    use wirejudge_contract::{Choice, Sources, compile};
    use wirejudge_engine::Settings;
    use wirejudge_model::{Frame, Port, Profile, Record};

    use super::*;

    #[test]
    fn a_failure_in_the_last_moment_is_among_the_failures() {
        let mut sources = Sources::prelude();
        let contract = r#"protocol once
            state heard per link forget after 1s { seen: bool }
            on frame f { heard.seen = true }
            must alone "There is only one frame." on frame f ensure not known(heard.seen)"#;
        sources.add_text("once.contract", contract);
        let program = compile(&sources, &Profile::default(), &Choice::default()).unwrap();
        let mut judge = Judge::new(Rulebook::new(program, Profile::default(), Settings::default()).unwrap());
        for number in 1..=2 {
            let record = Record { time: Time(number), port: Port::default(), event: Event::Frame(Frame::ethernet(60)) };
            judge.submit(Arrival { record, data: vec![0x80 + number as u8; 60] });
        }
        judge.advance(Time(2));
        assert!(judge.failures.is_empty(), "it is held in case its cause follows");
        judge.finish();
        assert_eq!(judge.failures.len(), 1);
    }
}
