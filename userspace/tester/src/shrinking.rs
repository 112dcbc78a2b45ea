//! Makes generated tests that fail smaller, by trying smaller versions on the device.

use std::collections::VecDeque;
use std::time::Instant;

use anyhow::{Result, bail};
use wirejudge_contract::Sources;
use wirejudge_contract::stimulus::Draft;
use wirejudge_model::campaign::{TestResult, TestVerdict};

use crate::{Candidate, Examiner, News, Schedule};

/// A test that fails, as small as it has become so far.
pub struct Culprit {
    pub draft: Draft,
    /// What it must still fail: none if it crashes the lab's command.
    requirement: Option<String>,
    /// Its smaller versions that have not been tried, once they are worked out.
    untried: Option<VecDeque<Draft>>,
}

impl Culprit {
    pub fn new(draft: Draft, result: &TestResult) -> Self {
        Self { draft, requirement: blamed(result).next().map(str::to_owned), untried: None }
    }

    /// Whether every smaller version was tried, and none failed.
    pub fn is_minimal(&self) -> bool {
        self.untried.as_ref().is_some_and(VecDeque::is_empty)
    }

    fn is_repeated_by(&self, result: &TestResult) -> bool {
        let is_same = match &self.requirement {
            Some(requirement) => blamed(result).any(|other| other == requirement),
            None => result.findings.is_empty(),
        };
        result.verdict == TestVerdict::Fail && is_same
    }
}

fn blamed(result: &TestResult) -> impl Iterator<Item = &str> {
    result.findings.iter().filter(|finding| finding.waiver.is_none()).map(|finding| finding.requirement.id.as_str())
}

impl Examiner<'_> {
    /// Each round tries as many smaller versions as there are jobs. None begins after the deadline.
    pub fn shrink(
        &self,
        candidate: &Candidate,
        sources: &Sources,
        culprits: &mut [Culprit],
        schedule: &Schedule,
        deadline: Instant,
    ) -> Result<()> {
        let Some(generation) = &candidate.generation else { return Ok(()) };
        while Instant::now() < deadline && !(self.should_stop)() {
            let mut active: Vec<_> =
                culprits.iter_mut().filter(|culprit| !culprit.is_minimal()).take(schedule.jobs).collect();
            if active.is_empty() {
                break;
            }
            let changed: Vec<_> =
                active.iter().filter(|culprit| culprit.untried.is_none()).map(|culprit| &culprit.draft).collect();
            let mut smaller = generation.generator.smaller(&changed).into_iter();
            let (share, mut round) = (schedule.jobs / active.len(), Vec::new());
            for (number, culprit) in active.iter_mut().enumerate() {
                let untried = culprit.untried.get_or_insert_with(|| smaller.next().unwrap_or_default().into());
                round.extend(untried.iter().take(share).map(|draft| (number, draft.clone())));
            }
            let results = self.try_all(candidate, sources, round.iter().map(|(_, draft)| draft), schedule)?;
            for ((number, draft), result) in round.into_iter().zip(results) {
                let culprit = &mut *active[number];
                match (result, culprit.untried.is_some()) {
                    (Some(result), true) if culprit.is_repeated_by(&result) => {
                        (culprit.draft, culprit.untried) = (draft, None);
                    }
                    (Some(_), true) if !(self.should_stop)() => {
                        drop(culprit.untried.as_mut().and_then(VecDeque::pop_front));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// A result for each draft, unless the run is interrupted.
    fn try_all<'d>(
        &self,
        candidate: &Candidate,
        sources: &Sources,
        drafts: impl Iterator<Item = &'d Draft>,
        schedule: &Schedule,
    ) -> Result<Vec<Option<TestResult>>> {
        let words: Vec<_> = drafts.enumerate().map(|(number, draft)| (draft, format!("shrinking-{number}"))).collect();
        let words: Vec<_> = words.iter().map(|(draft, word)| (*draft, word.as_str())).collect();
        let (mut results, mut stopped) = (vec![None; words.len()], None);
        self.run(&[candidate.with_drafts(sources, &words)?], schedule, |news| match news {
            News::Ended(_, examination) => {
                let place = words.iter().position(|(draft, word)| draft.target.test_id(word) == examination.result.id);
                results[place.expect("only these are run")] = Some(examination.result);
            }
            News::Stopped(why) => stopped = Some(why),
            News::Problem(_) => {}
        });
        if let Some(why) = stopped {
            bail!(why);
        }
        Ok(results)
    }
}
