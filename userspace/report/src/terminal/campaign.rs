//! Active tests for a person: a line for each as it ends, and afterwards the story of each that went wrong.

use anstyle::Style;
use wirejudge_model::campaign::{Actor, Campaign, Change, Happening, Objection, TestResult, TestVerdict};
use wirejudge_model::{Finding, Level};

use super::{BOLD, DIM, GREEN, INDENT, RED, YELLOW, last_line};
use crate::words::campaign::{excerpt, extent, observations, outline, remark};
use crate::words::{counted, source};
use crate::{Run, escape};

/// As in "pass  nd.resolution.multicast  0.1 s".
pub fn test_line(result: &TestResult, fail_on: Level, with_device: bool) -> String {
    let (style, word) = label(result, fail_on);
    let device = if with_device { format!(" on {}", escape(&result.device)) } else { String::new() };
    format!("{style}{word:12}{style:#}  {}{device}  {DIM}{}{DIM:#}", escape(&result.id), escape(&remark(result)))
}

pub fn report(run: &Run, campaign: &Campaign) -> String {
    let is_news = |result| campaign.changes.is_none() || campaign.change_of(result).is_some();
    let mut paragraphs: Vec<String> = campaign.objections.iter().map(objection).collect();
    let stories = campaign.tests.iter().filter(|result| result.is_surprise() && is_news(result));
    paragraphs.extend(stories.map(|result| account(result, run.fail_on)));
    paragraphs.extend(campaign.changes.as_deref().map(changes));
    paragraphs.push(last_line(run, &outline(run, campaign)));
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
        let unfinished = if shrunk.minimal { "" } else { "; a smaller test may fail too" };
        lines.push(row("shrunk", &format!("to {}{unfinished}", counted(shrunk.packets as u64, "packet"))));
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
