//! Active tests for a person: a line for each as it ends, and afterwards the story of each that went wrong.

use anstyle::Style;
use wirejudge_model::campaign::{Actor, Campaign, Change, Happening, Objection, TestResult, TestVerdict, Walk};
use wirejudge_model::{Finding, Level, Verdict};

use super::failure::source;
use super::{BOLD, DIM, GREEN, INDENT, RED, YELLOW, counted};
use crate::{Run, escape};

/// How many lines of a message sequence are shown around each frame that matters.
const CONTEXT: usize = 6;
/// The JSON report has them all.
const MOST_CHOICES: usize = 10;

/// As in "pass  nd.resolution.multicast  0.1 s".
pub fn test_line(result: &TestResult, fail_on: Level, with_device: bool) -> String {
    let (style, word) = label(result, fail_on);
    let device = if with_device { format!(" on {}", escape(&result.device)) } else { String::new() };
    format!("{style}{word:12}{style:#}  {}{device}  {DIM}{}{DIM:#}", escape(&result.id), escape(&remark(result)))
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

pub fn report(run: &Run, campaign: &Campaign) -> String {
    let is_news = |result| campaign.changes.is_none() || campaign.change_of(result).is_some();
    let mut paragraphs: Vec<String> = campaign.objections.iter().map(objection).collect();
    let stories = campaign.tests.iter().filter(|result| result.is_surprise() && is_news(result));
    paragraphs.extend(stories.map(|result| account(result, run.fail_on)));
    paragraphs.extend(campaign.changes.as_deref().map(changes));
    paragraphs.push(verdict(run, campaign));
    paragraphs.join("\n")
}

/// What a test expected and what it saw, in the order that it happened.
pub fn account(result: &TestResult, fail_on: Level) -> String {
    let (style, word) = label(result, fail_on);
    let (id, device) = (escape(&result.id), escape(&result.device));
    let mut lines =
        vec![format!("{style}{word}{style:#}  {BOLD}{id}{BOLD:#}   on {device}"), escape(&result.sentence).into()];
    let row = |label: &str, text: &str| format!("{DIM}{label:8}{DIM:#}  {}", escape(text));
    for finding in &result.findings {
        let requirement = &finding.requirement;
        lines.push(row("broke", &format!("{}   {}", requirement.id, source(requirement))));
        lines.push(row("", &requirement.sentence));
        lines.push(row(if finding.awaited { "expected" } else { "seen" }, &finding.detail));
    }
    lines.extend(result.reason.iter().filter(|_| result.findings.is_empty()).map(|reason| row("because", reason)));
    if let Some(walk) = &result.walk {
        lines.push(row("walked", &extent(walk)));
        lines.extend(observations(walk).map(|(label, text)| row(label, &text)));
    }
    lines.extend(sequence(&result.sequence, &result.findings));
    if result.runs.len() > 1 {
        let runs: Vec<_> = result.runs.iter().map(|(verdict, count)| format!("{count} {verdict}")).collect();
        lines.push(row("runs", &runs.join(", ")));
    }
    let files = [("capture", &result.capture), ("log", &result.log), ("drawing", &result.drawing)];
    lines.extend(files.iter().filter_map(|(label, path)| Some(row(label, &path.as_ref()?.display().to_string()))));
    lines.push(row("repeat", &result.command));
    if let Some(shrunk) = &result.shrunk {
        let (packets, unfinished) = (shrunk.packets, if shrunk.minimal { "" } else { "; a smaller test may fail too" });
        lines.push(row("shrunk", &format!("to {packets} packet{}{unfinished}", if packets == 1 { "" } else { "s" })));
        lines.push(row("", &shrunk.command));
    }
    lines.join(&format!("\n{INDENT}")) + "\n"
}

fn label(result: &TestResult, fail_on: Level) -> (Style, &'static str) {
    match result.verdict {
        TestVerdict::Pass => (GREEN, "pass"),
        TestVerdict::Skipped => (DIM, "skipped"),
        TestVerdict::Inconclusive => (YELLOW, "INCONCLUSIVE"),
        TestVerdict::Fail if result.fails_run(fail_on) => (RED, "FAIL"),
        TestVerdict::Fail => (YELLOW, "fail"),
    }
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

fn sequence(happenings: &[Happening], findings: &[Finding]) -> Vec<String> {
    let line = |line: Option<(&Happening, bool)>| {
        let Some((happening, is_cited)) = line else { return format!("{DIM}{:>12}{DIM:#}", "…") };
        let (mark, style) = if is_cited { ("*", BOLD) } else { (" ", Style::new()) };
        let number = happening.frame.map(|number| number.to_string()).unwrap_or_default();
        let arrow = match happening.actor {
            Actor::Tester => "tester -->",
            Actor::Device => "<-- device",
            Actor::Agent => "     agent",
            Actor::Equipment => "        do",
            Actor::Scenario => "          ",
        };
        let (time, text) = (happening.time.as_secs_f64(), escape(&happening.text));
        format!("{style}{mark}{number:>4} {time:7.3}  {arrow}  {text}{style:#}")
    };
    excerpt(happenings, findings).into_iter().map(line).collect()
}

fn objection(objection: &Objection) -> String {
    let [id, device, sentence] = [&objection.id, &objection.device, &objection.sentence].map(|text| escape(text));
    format!("{RED}FAIL{RED:#}  {BOLD}{id}{BOLD:#}   in what {device} claims\n{INDENT}{sentence}\n")
}

fn changes(changes: &[Change]) -> String {
    let line = |change: &Change| {
        let before = change.before.map_or("new".into(), |verdict| format!("was {verdict}"));
        format!("{INDENT}{} on {}: {}, {before}\n", escape(&change.id), escape(&change.device), change.now)
    };
    let heading = format!("{BOLD}{} since the baseline{BOLD:#}\n", counted(changes.len() as u64, "change"));
    std::iter::once(heading).chain(changes.iter().map(line)).collect()
}

fn verdict(run: &Run, campaign: &Campaign) -> String {
    let (style, word) = match run.verdict() {
        Verdict::Pass => (GREEN, "PASS"),
        Verdict::Fail => (RED, "FAIL"),
        Verdict::Inconclusive => (YELLOW, "INCONCLUSIVE"),
    };
    format!("{style}{word}{style:#}  {}\n", outline(run, campaign))
}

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
    parts.extend(campaign.stopped.iter().map(|why| format!("stopped early: {}", escape(why))));
    let (tests, seconds) = (counted(campaign.tests.len() as u64, "test"), campaign.duration.as_secs_f64());
    format!("{tests} in {seconds:.1} s: {}", parts.join(", "))
}
