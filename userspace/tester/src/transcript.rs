//! What a trial is given, and what it leaves behind.

use std::time::Duration;

use wirejudge_contract::scenario::{Phase, Scenario};
use wirejudge_model::campaign::{Actor, Happening};
use wirejudge_model::{Finding, Level, Port, Summary, Time};

use crate::judge::Judge;

#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub scenario: &'a Scenario,
    /// For each of the device's ports, the one that reports name.
    pub ports: &'a [Port],
    pub fail_on: Level,
    /// Whether a node that the profile does not name ends the test.
    pub wary: bool,
    pub should_stop: &'a (dyn Fn() -> bool + Sync),
}

impl Terms<'_> {
    pub fn is_purpose(&self, requirement: &str) -> bool {
        self.scenario.purposes.iter().any(|purpose| purpose.requirement.id == requirement)
    }

    /// Whether a failure fails the test.
    pub fn counts(&self, failure: &Finding) -> bool {
        let requirement = &failure.requirement;
        self.is_purpose(&requirement.id) || requirement.level <= self.fail_on && failure.waiver.is_none()
    }
}

/// What kept the tester from doing its part. The gravest sorts last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Disturbance {
    /// Another try may go better.
    Passing(String),
    /// This test cannot be judged.
    Spoiling(String),
    /// Nothing more may be sent.
    Final(String),
}

impl Disturbance {
    pub fn cause(&self) -> &str {
        let (Self::Passing(cause) | Self::Spoiling(cause) | Self::Final(cause)) = self;
        cause
    }
}

pub struct Transcript {
    pub start: Time,
    pub judge: Judge,
    /// The counts when the body began, if it did.
    pub before_body: Option<Summary>,
    /// How many of the failures came before the body.
    pub early_failures: usize,
    pub disturbance: Option<Disturbance>,
    /// What happened besides frames.
    pub notes: Vec<Happening>,
}

impl Transcript {
    pub fn new(start: Time, judge: Judge) -> Self {
        Self { start, judge, before_body: None, early_failures: 0, disturbance: None, notes: Vec::new() }
    }

    pub fn since_start(&self, time: Time) -> Duration {
        Duration::from_nanos(time.0.saturating_sub(self.start.0))
    }

    /// Only the gravest is kept, so that a test which is spoilt is not tried again.
    pub fn disturb(&mut self, disturbance: Disturbance) {
        self.disturbance = self.disturbance.take().max(Some(disturbance));
    }

    pub fn note(&mut self, time: Duration, actor: Actor, text: String) {
        self.notes.push(Happening { time, actor, frame: None, text });
    }

    pub fn enter(&mut self, phase: Phase, time: Duration) {
        if phase == Phase::Body {
            self.before_body = Some(self.judge.summary());
        }
        if phase == Phase::Body || self.before_body.is_none() {
            self.early_failures = self.judge.failures.len();
        }
        self.note(time, Actor::Scenario, phase.to_string());
    }
}
