//! Active tests: the story of each that went wrong, and the verdict of each.

use std::collections::BTreeMap;

use maud::{Markup, html};
use wirejudge_model::campaign::{Actor, Campaign, Change, Happening, TestResult, TestVerdict, Walk};
use wirejudge_model::{Level, Verdict};

use super::sequence::{Sequence, Step};
use super::{badge, settings, table};
use crate::run;
use crate::words::campaign::{excerpt, extent, observations, remark};
use crate::words::{counted, source};

/// The stories that are told in full, the worst first. The tables still list every test.
const STORIES: usize = 100;

pub fn section(campaign: &Campaign, fail_on: Level) -> Markup {
    let mut wrong: Vec<_> = campaign.tests.iter().filter(|test| test.verdict >= TestVerdict::Inconclusive).collect();
    wrong.sort_by_key(|test| (!test.fails_run(fail_on), test.expected.is_some()));
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for test in &campaign.tests {
        groups.entry((&test.device, run::protocol(&test.id))).or_default().push(test);
    }
    html! {
        @for objection in &campaign.objections {
            p { (badge(Verdict::Fail, "fail")) " " code { (objection.id) } " in what " (objection.device) " claims: " (objection.sentence) }
        }
        @for test in wrong.iter().take(STORIES) { (story(test, fail_on)) }
        @if wrong.len() > STORIES { p.faint { "The stories of " (wrong.len() - STORIES) " more are in the JSON report." } }
        @for ((device, protocol), tests) in &groups { (group(device, protocol, tests, fail_on)) }
        @for test in &campaign.tests { @if let Some(walk) = &test.walk { (chart(test, walk)) } }
        (settings(&campaign.setup))
    }
}

pub fn changes(changes: &[Change]) -> Markup {
    let tone = |change: &Change| match change.now {
        TestVerdict::Pass => Verdict::Pass,
        TestVerdict::Fail => Verdict::Fail,
        TestVerdict::Skipped | TestVerdict::Inconclusive => Verdict::Inconclusive,
    };
    html! {
        p { (counted(changes.len() as u64, "change")) " since the baseline." }
        @if !changes.is_empty() {
            (table(&["Test", "Device", "Before", "Now"], &html! {
                @for change in changes {
                    tr {
                        td { code { (change.id) } }
                        td { (change.device) }
                        td { @if let Some(before) = change.before { (before) } @else { "new" } }
                        td { (badge(tone(change), &change.now.to_string())) }
                    }
                }
            }))
        }
    }
}

fn verdict(test: &TestResult, fail_on: Level) -> Markup {
    match test.verdict {
        TestVerdict::Skipped => html! { span.faint { "skipped" } },
        TestVerdict::Pass => badge(Verdict::Pass, "pass"),
        _ if test.fails_run(fail_on) => badge(Verdict::Fail, "fail"),
        verdict => badge(Verdict::Inconclusive, &verdict.to_string()),
    }
}

fn group(device: &str, protocol: &str, tests: &[&TestResult], fail_on: Level) -> Markup {
    let count = |verdict| tests.iter().filter(|test| test.verdict == verdict).count();
    let others =
        [TestVerdict::Fail, TestVerdict::Inconclusive, TestVerdict::Skipped].map(|verdict| (count(verdict), verdict));
    html! {
        details {
            summary {
                b { (protocol) } " on " (device) ": " (count(TestVerdict::Pass)) " of " (tests.len()) " pass"
                @for (count, verdict) in others { @if count > 0 { ", " (count) " " (verdict) } }
            }
            (table(&["Verdict", "Test", ""], &html! {
                @for test in tests {
                    tr { td { (verdict(test, fail_on)) } td { code { (test.id) } div { (test.sentence) } } td.faint { (remark(test)) } }
                }
            }))
        }
    }
}

/// What a walk has found, with a row for each two states that stimuli lead between.
fn chart(test: &TestResult, walk: &Walk) -> Markup {
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for passage in &walk.transitions {
        rows.entry((passage.from, passage.to)).or_default().push(passage);
    }
    html! {
        details open[walk.too_coarse.is_some()] {
            summary { "The walk of " code { (test.id) } " on " (test.device) ": " (extent(walk)) }
            @for (label, text) in observations(walk) { p { span.faint { (label) } " " (text) } }
            (table(&["From", "Stimuli", "To"], &html! {
                @for (&(from, to), passages) in &rows {
                    tr {
                        td { (walk.states[from]) }
                        td { @for passage in passages { div { code { (passage.stimulus) } " " span.faint { (passage.output) } } } }
                        td.faint[from == to] { (walk.states[to]) }
                    }
                }
            }))
        }
    }
}

fn story(test: &TestResult, fail_on: Level) -> Markup {
    let files = [("Capture", &test.capture), ("Log", &test.log), ("Drawing", &test.drawing)];
    html! {
        article {
            h3 { (verdict(test, fail_on)) " " code { (test.id) } span.faint { " on " (test.device) } }
            p { (test.sentence) }
            @if test.findings.is_empty() || test.expected.is_some() { p { b { (remark(test)) } } }
            @for finding in &test.findings {
                p { "Broke " code { (finding.requirement.id) } " " span.faint { (source(&finding.requirement)) } br; (finding.requirement.sentence) }
            }
            details open[test.expected.is_none()] { summary { "What happened" } (sequence(test)) }
            p { "Repeat: " code { (test.command) } }
            @if let Some(shrunk) = &test.shrunk { p { "Shrunk: " code { (shrunk.command) } } }
            @for (what, path) in files { @if let Some(path) = path { p { (what) ": " code { (path.display()) } } } }
        }
    }
}

fn sequence(result: &TestResult) -> Sequence {
    let (tester, device) = (|| "tester".to_owned(), || format!("device {}", result.device));
    let step = |line: Option<(&Happening, bool)>| {
        let Some((Happening { time, actor, frame, text }, is_cited)) = line else {
            return Step { margin: String::new(), ends: None, text: "…".into(), wrong: false };
        };
        let (ends, text) = match actor {
            Actor::Tester => (Some([tester(), device()]), text.clone()),
            Actor::Device => (Some([device(), tester()]), text.clone()),
            Actor::Agent | Actor::Equipment => (None, format!("{actor}: {text}")),
            Actor::Scenario => (None, text.clone()),
        };
        let frame = frame.map(|number| format!("frame {number} · ")).unwrap_or_default();
        Step { margin: format!("{frame}{:.3} s", time.as_secs_f64()), ends, text, wrong: is_cited }
    };
    let steps = excerpt(&result.sequence, &result.findings).into_iter().map(step);
    let steps = steps.chain(result.findings.iter().map(Step::from)).collect();
    Sequence { first: Some(tester()), accused: (result.verdict == TestVerdict::Fail).then(device), steps }
}
