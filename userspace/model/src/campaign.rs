//! The results of active tests.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use crate::{Finding, Level, Verdict};

/// One run of `wirejudge test`.
#[derive(Clone, Debug, Default)]
pub struct Campaign {
    /// By device, and then in the order of the scenarios.
    pub tests: Vec<TestResult>,
    /// What the static review holds against the devices' claims.
    pub objections: Vec<Objection>,
    /// What it ran with: the profile, the rules, the method and so on.
    pub setup: BTreeMap<String, String>,
    /// The tests whose verdict is not the baseline's, if there is a baseline.
    pub changes: Option<Vec<Change>>,
    /// Why some tests were not run.
    pub stopped: Option<String>,
    /// The cases of the user's contracts for which no test is written, and none could be generated.
    pub unreached: Vec<Unreached>,
    pub duration: Duration,
}

impl Campaign {
    pub fn verdict(&self, fail_on: Level) -> Verdict {
        let regressed = self.changes.iter().flatten().any(Change::is_regression);
        if regressed || !self.objections.is_empty() || self.tests.iter().any(|test| test.fails_run(fail_on)) {
            Verdict::Fail
        } else if self.stopped.is_some()
            || self.tests.iter().any(|test| test.verdict == TestVerdict::Inconclusive && test.expected.is_none())
            || self.count(TestVerdict::Skipped) == self.tests.len()
        {
            Verdict::Inconclusive
        } else {
            Verdict::Pass
        }
    }

    /// How a test's verdict differs from the baseline's, if it does.
    pub fn change_of(&self, test: &TestResult) -> Option<&Change> {
        self.changes.iter().flatten().find(|change| change.id == test.id && change.device == test.device)
    }

    pub fn count(&self, verdict: TestVerdict) -> usize {
        self.tests.iter().filter(|test| test.verdict == verdict).count()
    }
}

/// The worst sorts last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum TestVerdict {
    #[default]
    Skipped,
    Pass,
    Inconclusive,
    Fail,
}

#[derive(Clone, Debug, Default)]
pub struct TestResult {
    pub id: String,
    pub sentence: String,
    pub device: String,
    /// The requirements that it must reach, each perhaps with ` case name`.
    pub purposes: Vec<String>,
    pub tags: Vec<String>,
    pub verdict: TestVerdict,
    /// Why it did not pass.
    pub reason: Option<String>,
    /// For a failure, the strongest level that failed.
    pub level: Option<Level>,
    /// Why the profile expects it to fail.
    pub expected: Option<String>,
    /// The failures behind its verdict. Their frames count from the start of its capture.
    pub findings: Vec<Finding>,
    /// All that happened, unless it passed.
    pub sequence: Vec<Happening>,
    pub walk: Option<Walk>,
    pub capture: Option<PathBuf>,
    /// Where the drawing of its walk is kept.
    pub drawing: Option<PathBuf>,
    /// What the lab's command printed.
    pub log: Option<PathBuf>,
    /// The command that runs it again.
    pub command: String,
    /// For a generated test that failed, a smaller one that does too.
    pub shrunk: Option<Shrunk>,
    pub duration: Duration,
    /// How often it had each verdict. The other fields are of its worst run.
    pub runs: BTreeMap<TestVerdict, u32>,
}

impl TestResult {
    /// Whether its story is worth telling.
    pub fn is_surprise(&self) -> bool {
        match self.verdict {
            TestVerdict::Skipped => false,
            TestVerdict::Pass => self.walk.as_ref().is_some_and(|walk| walk.too_coarse.is_some()),
            TestVerdict::Inconclusive => true,
            TestVerdict::Fail => self.expected.is_none(),
        }
    }

    pub fn fails_run(&self, fail_on: Level) -> bool {
        self.verdict == TestVerdict::Fail && self.expected.is_none() && self.level.is_none_or(|level| level <= fail_on)
    }
}

#[derive(Clone, Debug)]
pub struct Shrunk {
    /// The file that it is saved in, and the command that runs it.
    pub scenario: PathBuf,
    pub command: String,
    pub packets: usize,
    /// Whether there was time to try all that are smaller still.
    pub minimal: bool,
}

#[derive(Clone, Debug)]
pub struct Unreached {
    pub device: String,
    pub purpose: String,
    pub reason: String,
}

/// The automaton that a walk has found.
#[derive(Clone, Debug, Default)]
pub struct Walk {
    /// It began in the first.
    pub states: Vec<String>,
    pub transitions: Vec<Passage>,
    pub steps: usize,
    /// How many stimuli its states are still owed.
    pub untried: usize,
    /// The move in which it was broken off.
    pub stopped_in: Option<String>,
    /// What shows its abstraction to be too coarse.
    pub too_coarse: Option<String>,
    /// The other stimuli that had several outcomes in one state.
    pub choices: Vec<String>,
    /// In DOT.
    pub drawing: String,
}

#[derive(Clone, Debug)]
pub struct Passage {
    pub from: usize,
    pub stimulus: String,
    /// The messages that it awaited.
    pub output: String,
    pub to: usize,
    pub taken: u32,
}

/// One line of a message sequence.
#[derive(Clone, Debug, PartialEq)]
pub struct Happening {
    /// Since the start of the test.
    pub time: Duration,
    pub actor: Actor,
    /// Its number in the capture, if it is a frame.
    pub frame: Option<u64>,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Actor {
    Tester,
    Device,
    Agent,
    Equipment,
    /// A phase of the test, or a move of its walk, begins.
    Scenario,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Objection {
    pub id: String,
    pub device: String,
    pub sentence: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub id: String,
    pub device: String,
    /// `None` if the baseline lacks the test.
    pub before: Option<TestVerdict>,
    pub now: TestVerdict,
}

impl Change {
    pub fn is_regression(&self) -> bool {
        self.before == Some(TestVerdict::Pass) && self.now == TestVerdict::Fail
    }
}
