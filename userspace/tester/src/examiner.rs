//! Runs one test on one device.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use wirejudge_contract::scenario::{Scenario, Stage};
use wirejudge_model::campaign::{TestResult, TestVerdict};
use wirejudge_model::{Level, Ports, Summary};

use crate::agent::{Method, Remote};
use crate::candidate::Candidate;
use crate::equipment::Pool;
use crate::judge::Judge;
use crate::library::Library;
use crate::stand::{Stand, Target};
use crate::transcript::{Disturbance, Terms, Transcript};
use crate::trial::Trial;
use crate::{GENERATED, News, Wiring, guard, story, verdict};

/// How often a test is tried while the tester loses frames or the processor.
const ATTEMPTS: u32 = 3;
/// How long a device may take to come up.
pub const BOOT_TIME: Duration = Duration::from_mins(2);
const DEAF: &str = "the device does not answer for its addresses, so it may have heard nothing of the test";

pub struct Examiner<'a> {
    pub library: Library,
    pub pool: Pool,
    pub ports: Arc<Ports>,
    pub fail_on: Level,
    pub method: Method,
    /// Send although the link may be in use.
    pub force: bool,
    /// A folder for the captures and logs of all tests. Without one, those that do not pass get a temporary one.
    pub captures: Option<PathBuf>,
    pub temporary: OnceLock<Option<PathBuf>>,
    pub should_stop: &'a (dyn Fn() -> bool + Sync),
}

pub struct Examination {
    pub result: TestResult,
    /// The contracts' verdicts, if they can be trusted.
    pub summary: Option<Summary>,
    pub disturbance: Option<Disturbance>,
}

impl Examiner<'_> {
    /// The result of a test that is not run.
    pub fn skipped(candidate: &Candidate, scenario: &Scenario, reason: Option<String>) -> Examination {
        let result = TestResult {
            id: scenario.id.clone(),
            sentence: scenario.sentence.clone(),
            device: candidate.device().name.clone(),
            purposes: scenario.purposes.iter().map(ToString::to_string).collect(),
            tags: scenario.tags.clone(),
            expected: scenario.profile.expected_failures.get(&scenario.id).cloned(),
            reason,
            ..TestResult::default()
        };
        Examination { result, summary: None, disturbance: None }
    }

    /// Why a test cannot be run on a device.
    pub fn obstacle(&self, candidate: &Candidate, scenario: &Scenario) -> Option<String> {
        let mut operations = scenario.needs.operations.iter();
        let missing = operations.find(|(kind, operation)| !candidate.target.offers(&self.pool, kind, operation));
        let missing = missing.map(|(kind, operation)| format!("no equipment can do `{kind}.{operation}`"));
        let needs = &scenario.needs;
        let unreachable = match self.method {
            _ if !needs.agent => None,
            Method::Remote => Some("the remote method does not reach the device's sockets"),
            _ if !candidate.target.has_agent() => Some("the device has no agent"),
            Method::Distributed if needs.looks || !needs.operations.is_empty() => {
                Some("its steps cannot follow a timetable")
            }
            _ => None,
        };
        scenario.obstacle.clone().or(missing).or(unreachable.map(str::to_owned))
    }

    /// Also tells what became of a real device, if it did not simply recover.
    pub(crate) fn examine(&self, candidate: &Candidate, scenario: &Scenario, seed: u64) -> (Examination, Option<News>) {
        let mut retries = 1..ATTEMPTS;
        loop {
            let mut examination = Self::skipped(candidate, scenario, None);
            if let Err(error) = self.attempt(candidate, scenario, seed, &mut examination) {
                (examination.result.verdict, examination.result.reason) =
                    (TestVerdict::Inconclusive, Some(format!("{error:#}")));
            }
            // What one attempt has taught the device could fail the next.
            let mishap = match &candidate.target {
                Target::Real(device) => self.recover(device, &mut examination),
                Target::Lab(..) => None,
            };
            let may_go_better = mishap.is_none() && matches!(examination.disturbance, Some(Disturbance::Passing(_)));
            if !may_go_better || retries.next().is_none() || (self.should_stop)() {
                return (examination, mishap);
            }
        }
    }

    /// Sets a device up, and waits until one that is no kernel of ours answers.
    pub fn stand<'s>(&'s self, target: &'s Target) -> Result<(Stand<'s>, Wiring)> {
        let (stand, mut wiring) = Stand::set_up(target, &self.pool)?;
        if matches!(target, Target::Lab(plan, _) if plan.tap) {
            let start = Instant::now();
            while let Err(silence) = guard::check_wiring(stand.device, &mut wiring, Duration::from_secs(1)) {
                stand.health()?;
                if start.elapsed() > BOOT_TIME || (self.should_stop)() {
                    return Err(silence);
                }
            }
        }
        Ok((stand, wiring))
    }

    fn attempt(
        &self,
        candidate: &Candidate,
        scenario: &Scenario,
        seed: u64,
        examination: &mut Examination,
    ) -> Result<()> {
        let judge = Judge::new(self.library.rulebook(&scenario.profile)?);
        let (stand, mut wiring) = self.stand(&candidate.target)?;
        candidate.load.iter().try_for_each(|background| wiring.start_load(background))?;
        let agent = scenario.needs.agent.then(|| Remote::start(self.method, stand.device, stand.node())).transpose()?;
        let wary = !self.force && matches!(candidate.target, Target::Real(_));
        let terms =
            Terms { scenario, ports: &candidate.ports, fail_on: self.fail_on, wary, should_stop: self.should_stop };
        let result = &mut examination.result;
        let (performance, mut transcript) = thread::scope(|threads| {
            let mut trial = Trial::new(terms, &stand, &mut wiring, judge, threads);
            let perform = |stage: &mut dyn Stage| candidate.suite.perform(scenario, seed, stage);
            let performance = match agent {
                Some(agent) if self.method == Method::Distributed => trial.distribute(&agent, perform),
                Some(agent) => {
                    trial.coordinate_with(agent);
                    perform(&mut trial)
                }
                None => perform(&mut trial),
            };
            result.duration = trial.now();
            (performance, trial.transcript)
        });
        if let Err(shortfall) = wiring.finish_load() {
            transcript.disturb(Disturbance::Passing(shortfall.to_string()));
        }
        if may_pass_unheard(&terms, &transcript)
            && guard::check_wiring(stand.device, &mut wiring, guard::PATIENCE).is_err()
        {
            transcript.disturb(Disturbance::Spoiling(DEAF.into()));
        }
        let (crash, log) = (stand.health().err().map(|crash| crash.to_string()), stand.log());
        stand.take_down(wiring);

        let summary = transcript.judge.finish();
        verdict::decide(result, &terms, &performance, &transcript, &summary, crash);
        if result.verdict != TestVerdict::Pass {
            result.sequence = story::sequence(&transcript, &result.findings, &mut candidate.suite.describer(), &terms);
        }
        examination.summary = transcript.disturbance.is_none().then_some(summary);
        examination.disturbance.clone_from(&transcript.disturbance);
        result.walk = performance.walk;
        if (result.is_surprise() || self.captures.is_some())
            && let Err(error) = self.keep(result, &transcript, &log, candidate.ports[0], seed)
        {
            result.reason = Some(format!("{} ({error:#})", result.reason.as_deref().unwrap_or("passed")));
        }
        Ok(())
    }
}

/// A deaf device keeps every prohibition. Written tests have steps that show it to be listening, and generated ones do not.
fn may_pass_unheard(terms: &Terms, transcript: &Transcript) -> bool {
    terms.scenario.tags.iter().any(|tag| tag == GENERATED)
        && transcript.disturbance.is_none()
        && !transcript.judge.failures.iter().any(|failure| terms.counts(failure))
}
