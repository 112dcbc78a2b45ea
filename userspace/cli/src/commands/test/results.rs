//! Shows each test as it ends, and gathers all into one summary.

use std::collections::BTreeMap;
use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};
use wirejudge_model::Summary;
use wirejudge_model::campaign::{Campaign, TestResult};
use wirejudge_monitor::{Outputs, add_earlier};
use wirejudge_report::test_line;
use wirejudge_tester::{Candidate, Examination, News};

use super::Arguments;
use super::baseline::Baseline;
use crate::console;

pub struct Results<'a> {
    arguments: &'a Arguments,
    candidates: &'a [Candidate],
    /// Of the first round.
    seed: u64,
    outputs: &'a Outputs,
    baseline: Option<Baseline>,
    campaign: Campaign,
    /// The worst run of each test so far, by candidate and scenario.
    tests: BTreeMap<(usize, usize), TestResult>,
    summary: Summary,
    problems: Vec<String>,
    start: Instant,
    /// It shows only on a terminal.
    bar: ProgressBar,
}

impl<'a> Results<'a> {
    pub fn new(
        arguments: &'a Arguments,
        candidates: &'a [Candidate],
        seed: u64,
        campaign: Campaign,
        baseline: Option<Baseline>,
        outputs: &'a Outputs,
    ) -> Self {
        let runs = candidates.iter().map(|candidate| candidate.scenarios.len() as u64 * arguments.repeat).sum();
        let style =
            ProgressStyle::with_template("{wide_bar} {pos} of {len}, {elapsed}").expect("the template is valid");
        Self {
            arguments,
            candidates,
            seed,
            outputs,
            baseline,
            campaign,
            tests: BTreeMap::new(),
            summary: Summary::default(),
            problems: Vec::new(),
            start: Instant::now(),
            bar: ProgressBar::new(runs).with_style(style),
        }
    }

    pub fn take(&mut self, news: News) {
        match news {
            News::Ended((candidate, scenario, seed), examination) => {
                self.add((candidate, scenario), seed, *examination);
            }
            News::Problem(problem) => self.problems.push(problem),
            News::Stopped(why) => {
                self.problems.push(why.clone());
                self.campaign.stopped = Some(why);
            }
        }
    }

    pub fn of_candidate(&mut self, candidate: usize) -> impl Iterator<Item = &mut TestResult> {
        self.tests.range_mut((candidate, 0)..(candidate + 1, 0)).map(|(_, result)| result)
    }

    pub fn has_stopped(&self) -> bool {
        self.campaign.stopped.is_some()
    }

    /// Also returns what went wrong around the tests.
    pub fn finish(self, interrupted: bool) -> (Summary, Vec<String>) {
        self.bar.finish_and_clear();
        let tests: Vec<_> = self.tests.into_values().collect();
        let changes = self.baseline.map(|baseline| tests.iter().filter_map(|test| baseline.change(test)).collect());
        let stopped = self.campaign.stopped.or(interrupted.then(|| "the run was interrupted".into()));
        let campaign = Campaign { tests, changes, stopped, duration: self.start.elapsed(), ..self.campaign };
        (Summary { campaign: Some(campaign), seed: self.seed, ..self.summary }, self.problems)
    }

    fn add(&mut self, test: (usize, usize), seed: u64, Examination { mut result, summary, .. }: Examination) {
        // Every round has the generated tests of the first.
        let generation = self.candidates[test.0].generation.as_ref();
        let seed = if generation.is_some_and(|made| made.drafts.contains_key(&result.id)) { self.seed } else { seed };
        result.command = self.arguments.command(&result.id, seed);
        if self.baseline.as_ref().is_none_or(|baseline| baseline.change(&result).is_some()) {
            self.bar.suspend(|| {
                console::say(&test_line(&result, self.arguments.options.fail_on, self.candidates.len() > 1));
            });
        }
        self.bar.inc(1);
        if let Some(summary) = summary {
            let offenders = summary.requirements.iter().flat_map(|standing| &standing.offenders);
            offenders.flat_map(|offender| &offender.findings).for_each(|finding| self.outputs.publish(finding));
            let earlier = std::mem::replace(&mut self.summary, summary);
            add_earlier(&mut self.summary, earlier);
        }
        let earlier = self.tests.remove(&test);
        let mut runs = earlier.as_ref().map(|earlier| earlier.runs.clone()).unwrap_or_default();
        *runs.entry(result.verdict).or_default() += 1;
        let gravity = |result: &TestResult| (result.fails_run(self.arguments.options.fail_on), result.verdict);
        let worst = earlier.filter(|earlier| gravity(earlier) >= gravity(&result)).unwrap_or(result);
        self.tests.insert(test, TestResult { runs, ..worst });
    }
}
