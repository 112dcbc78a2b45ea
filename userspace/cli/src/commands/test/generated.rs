//! The generated tests of a run: which there are, and what is kept of one that fails.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use wirejudge_contract::stimulus::{Draft, Target};
use wirejudge_contract::{Sources, names};
use wirejudge_model::campaign::{Shrunk, TestResult, TestVerdict, Unreached};
use wirejudge_tester::{Candidate, Culprit, Examiner, GENERATED, Schedule};

use super::Arguments;
use super::results::Results;
use crate::console;

/// In the id of a test that is saved.
const SHRUNK: &str = "shrunk";
/// How many smaller versions a real device gets in a round, one after another.
const ROUND: usize = 4;

impl Arguments {
    /// Adds the tests that the patterns ask for, and tells which of the user's cases no test reaches.
    pub(super) fn generate(&self, candidate: &mut Candidate, sources: &Sources, seed: u64) -> Result<Vec<Unreached>> {
        let is_wanted = |target: &Target| {
            let (id, options) = (target.test_id(GENERATED), &self.options);
            let is_judged =
                |patterns: &[String]| patterns.iter().any(|pattern| names(pattern, &target.purpose.requirement.id));
            (self.patterns.is_empty()
                || self.patterns.iter().any(|pattern| names(pattern, &id) || names(pattern, GENERATED)))
                && (options.only.is_empty() || is_judged(&options.only))
                && !is_judged(&options.skip)
                && candidate.scenarios.iter().all(|written| written.id != id)
        };
        let targets: Vec<Target> = candidate.usual_targets().into_iter().filter(is_wanted).collect();
        if self.written_only || targets.is_empty() {
            return Ok(Vec::new());
        }
        let generation = candidate.generate(sources, &targets, (!self.list).then_some(seed))?;
        let mut unreached = Vec::new();
        for (target, hindrance) in &generation.unreached {
            if !target.built_in && !candidate.has_written_test(target) {
                let (device, purpose) = (candidate.device().name.clone(), target.purpose.to_string());
                console::warn(&format!("no test of {device} reaches {purpose}: {hindrance}"));
                unreached.push(Unreached { device, purpose, reason: hindrance.to_string() });
            }
        }
        candidate.adopt(sources, generation)?;
        Ok(unreached)
    }

    /// Shrinks the generated tests that failed, and saves each beside its capture.
    pub(super) fn shrink(
        &self,
        mut examiner: Examiner<'_>,
        candidates: &[Candidate],
        sources: &Sources,
        schedule: &Schedule,
        results: &mut Results<'_>,
    ) -> Result<()> {
        let deadline = Instant::now() + self.shrink_for.min(Duration::from_hours(24));
        let (seed, jobs) = (schedule.seeds[0], if self.lab.is_some() { schedule.jobs } else { ROUND });
        let may_send = !results.has_stopped();
        for (number, candidate) in candidates.iter().enumerate() {
            let culprit = |result: &TestResult| {
                let draft = candidate.generation.as_ref()?.drafts.get(&result.id)?;
                (result.verdict == TestVerdict::Fail && result.expected.is_none())
                    .then(|| Culprit::new(draft.clone(), result))
            };
            let failed = results.of_candidate(number).filter_map(|result| Some((culprit(result)?, result)));
            let (mut culprits, failed): (Vec<_>, Vec<_>) = failed.unzip();
            let mut shrinking = Ok(());
            if may_send && !culprits.is_empty() && !self.shrink_for.is_zero() {
                console::say(&format!("shrinking {} of the generated tests", culprits.len()));
                // The captures of the attempts are of no use.
                let scratch = tempfile::tempdir()?;
                examiner.captures = Some(scratch.path().to_owned());
                shrinking =
                    examiner.shrink(candidate, sources, &mut culprits, &Schedule { jobs, seeds: vec![seed] }, deadline);
            }
            for (culprit, result) in culprits.iter().zip(failed) {
                result.shrunk = self.save(culprit, result, seed)?;
            }
            shrinking.context("shrinking ended early")?;
        }
        Ok(())
    }

    fn save(&self, culprit: &Culprit, result: &TestResult, seed: u64) -> Result<Option<Shrunk>> {
        let Some(path) = result.capture.as_ref().map(|capture| capture.with_extension("scenario")) else {
            return Ok(None);
        };
        let text: String = Draft::files([(&culprit.draft, SHRUNK)]).into_values().collect();
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        let command = self.command(&culprit.draft.target.test_id(SHRUNK), seed);
        let command = format!("{command} --rules {}", console::quoted(&path.to_string_lossy()));
        Ok(Some(Shrunk { scenario: path, command, packets: culprit.draft.packets(), minimal: culprit.is_minimal() }))
    }
}
