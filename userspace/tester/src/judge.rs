//! The contracts, judging one test as it runs.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use wirejudge_contract::{Choice, Program, Sources, compile};
use wirejudge_engine::{Docket, Engine, Ledger, Rulebook, Settings};
use wirejudge_model::{Batch, Event, Finding, Profile, Summary, Time, lock};

use crate::Arrival;

/// Compiles the contracts once for each set of parameters that tests ask for.
pub struct Library {
    sources: Sources,
    choice: Choice,
    settings: Settings,
    /// Has nodes in each set in which any test has some, so that no rule is left out.
    everyone: Profile,
    programs: Mutex<BTreeMap<BTreeMap<String, String>, Arc<Program>>>,
}

impl Library {
    pub fn new<'p>(
        sources: Sources,
        choice: Choice,
        settings: Settings,
        profiles: impl Iterator<Item = &'p Profile>,
    ) -> Self {
        let mut everyone = Profile::default();
        for profile in profiles {
            everyone.subjects.clone_from(&profile.subjects);
            everyone.policy.extend(profile.policy.clone());
        }
        Self { sources, choice, settings, everyone, programs: Mutex::default() }
    }

    pub fn rulebook(&self, profile: &Profile) -> Result<Arc<Rulebook>> {
        Ok(Rulebook::new(self.program(&profile.parameters)?, profile.clone(), self.settings.clone())?)
    }

    fn program(&self, parameters: &BTreeMap<String, String>) -> Result<Arc<Program>> {
        let mut programs = lock(&self.programs);
        if let Some(program) = programs.get(parameters) {
            return Ok(program.clone());
        }
        let profile = Profile { parameters: parameters.clone(), ..self.everyone.clone() };
        let program = Arc::new(compile(&self.sources, &profile, &self.choice)?);
        // Lowering a routine when its first packet comes would keep the tester from answering.
        for routine in (0..program.routines()).filter(|routine| !program.shapes.contains(routine)) {
            program.routine(routine);
        }
        Ok(programs.entry(parameters.clone()).or_insert(program).clone())
    }
}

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
