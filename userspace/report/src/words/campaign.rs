//! What is told of active tests.

use wirejudge_model::Finding;
use wirejudge_model::campaign::{Campaign, Happening, TestResult, TestVerdict, Walk};

use super::counted;
use crate::Run;

/// How many lines of a message sequence are shown around each frame that matters.
const CONTEXT: usize = 6;
/// The JSON report has them all.
const MOST_CHOICES: usize = 10;

/// How the tests went, in a sentence.
pub fn outline(run: &Run, campaign: &Campaign) -> String {
    let failures = || campaign.tests.iter().filter(|result| result.verdict == TestVerdict::Fail);
    let failed = failures().filter(|result| result.fails_run(run.fail_on)).count();
    let expected = failures().filter(|result| result.expected.is_some()).count();
    let counts = [
        (failed, "failed".to_owned()),
        (expected, "failed as expected".into()),
        (failures().count() - failed - expected, format!("failed below level {}", run.fail_on)),
        (campaign.count(TestVerdict::Inconclusive), "inconclusive".into()),
        (campaign.count(TestVerdict::Skipped), "skipped".into()),
    ];
    let mut parts = vec![format!("{} passed", campaign.count(TestVerdict::Pass))];
    parts.extend(counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")));
    parts.extend(campaign.stopped.iter().map(|why| format!("stopped early: {why}")));
    let (tests, seconds) = (counted(campaign.tests.len() as u64, "test"), campaign.duration.as_secs_f64());
    format!("{tests} in {seconds:.1} s: {}", parts.join(", "))
}

/// Why a test did not simply pass, or else how long it took.
pub fn remark(result: &TestResult) -> String {
    match (result.verdict, &result.expected, &result.reason) {
        (TestVerdict::Pass, Some(_), _) => "it was expected to fail".to_owned(),
        (TestVerdict::Fail, Some(why), _) => format!("as expected: {why}"),
        (_, _, Some(reason)) => reason.clone(),
        _ => {
            let walk = result.walk.as_ref().map(|walk| format!(", {}", extent(walk))).unwrap_or_default();
            format!("{:.1} s{walk}", result.duration.as_secs_f64())
        }
    }
}

/// As in "3 states and 12 transitions in 15 steps".
pub fn extent(walk: &Walk) -> String {
    let counts = [(walk.states.len(), "state"), (walk.transitions.len(), "transition"), (walk.steps, "step")];
    let [states, transitions, steps] = counts.map(|(count, noun)| counted(count as u64, noun));
    format!("{states} and {transitions} in {steps}")
}

/// What there is to say of a walk besides, each under a label.
pub fn observations(walk: &Walk) -> impl Iterator<Item = (&'static str, String)> {
    let coarse = walk.too_coarse.iter().map(|why| ("coarse", format!("the abstraction is too coarse: {why}")));
    let choices = walk.choices.iter().take(MOST_CHOICES).map(|choice| ("choice", choice.clone()));
    walk.stopped_in.iter().map(|stimulus| ("during", stimulus.clone())).chain(coarse).chain(choices)
}

/// What is near the ends of a sequence or near a frame that a finding cites, and whether it is that frame. `None`
/// stands for a stretch that is left out.
pub fn excerpt<'a>(happenings: &'a [Happening], findings: &[Finding]) -> Vec<Option<(&'a Happening, bool)>> {
    let is_cited = |happening: &Happening| {
        findings.iter().flat_map(|finding| &finding.frames).any(|frame| Some(frame.number) == happening.frame)
    };
    let cited = happenings.iter().enumerate().filter(|(_, happening)| is_cited(happening)).map(|(index, _)| index);
    let anchors: Vec<usize> = cited.chain([CONTEXT, happenings.len().saturating_sub(CONTEXT)]).collect();
    let is_shown = |index: usize| anchors.iter().any(|anchor| anchor.abs_diff(index) <= CONTEXT);
    let kept = happenings.iter().enumerate().filter(|&(index, _)| is_shown(index) || is_shown(index - 1));
    kept.map(|(index, happening)| is_shown(index).then(|| (happening, is_cited(happening)))).collect()
}
