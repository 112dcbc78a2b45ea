//! The HTML report: one file with no script, which loads nothing. The live view is the same page, kept fresh.

mod campaign;
mod failures;
mod offenders;
mod plot;
mod requirements;
mod sequence;
mod stress;
mod traffic;

use std::collections::BTreeMap;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use wirejudge_model::{Difference, Differences, Shift, Standing, Verdict};

use crate::escape;
use crate::run::{self, Run};
use crate::words::{self, grouped, notes, outline, shift_name};

const STYLE: &str = include_str!("style.css");
pub const LIVE_SCRIPT: &str = include_str!("live.js");

/// The failed requirements that are named beside the verdict.
const FAILURES_NAMED: usize = 12;

pub fn report(run: &Run) -> String {
    page(run, false)
}

pub fn live_view(run: &Run) -> String {
    page(run, true)
}

fn page(run: &Run, live: bool) -> String {
    let summary = run.summary;
    let changes = summary.campaign.as_ref().and_then(|tests| tests.changes.as_deref());
    let sections = [
        ("tests", "Tests", summary.campaign.as_ref().map(|tests| campaign::section(tests, run.fail_on))),
        ("load", "Load test", summary.stress.as_ref().map(stress::section)),
        ("requirements", "Requirements", Some(requirements::section(run))),
        ("offenders", "Offenders", offenders::section(run)),
        ("health", "Capture health", Some(health(run))),
        ("failures", "Failures", failures::section(run)),
        ("traffic", "Traffic", traffic::section(summary)),
        ("baseline", "Baseline", summary.differences.as_ref().map(differences).or(changes.map(campaign::changes))),
    ];
    let sections: Vec<_> = sections.into_iter().filter_map(|(id, title, body)| Some((id, title, body?))).collect();
    let main = html! {
        (header(run, live))
        nav { @for (id, title, _) in &sections { a href={ "#" (id) } { (title) } } }
        @for (id, title, body) in &sections { section id=(id) { h2 { (title) } (body) } }
        footer { "wirejudge " (env!("CARGO_PKG_VERSION")) ", seed " (summary.seed) ". Times are UTC." }
    };
    let allowed = if live { "; script-src 'self'; connect-src 'self'" } else { "" };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy"
                    content={ "default-src 'none'; style-src 'unsafe-inline'; img-src data:" (allowed) };
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (run.verdict().to_string().to_uppercase()) " · wirejudge" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                // The template has made markup harmless. This does the same for control characters.
                main { (PreEscaped(escape(&main.into_string()))) }
                @if live { script src="live.js" {} }
            }
        }
    };
    page.into_string()
}

fn header(run: &Run, live: bool) -> Markup {
    let (summary, failed) = (run.summary, run.failed());
    let total = |count: fn(&Standing) -> u64| summary.requirements.iter().map(count).sum();
    let tiles = [
        ("packets", summary.seen()),
        ("lost", summary.lost()),
        ("checks passed", total(|standing| standing.pass)),
        ("failed", total(|standing| standing.fail)),
        ("inconclusive", total(run::inconclusive)),
        ("waived", total(|standing| standing.waived)),
    ];
    let ports: Vec<_> =
        run.ports.list().into_iter().map(|(name, _)| name).filter(|name| !run.ports.is_gone(name)).collect();
    html! {
        header class=(run.verdict()) {
            p.subject {
                @if live { span #live { "live" } " " }
                "wirejudge"
                @if !ports.is_empty() { " on " (ports[..ports.len().min(8)].join(", ")) }
                @if ports.len() > 8 { " and " (ports.len() - 8) " more" }
            }
            h1 { (run.verdict().to_string().to_uppercase()) }
            @if let Some(tests) = &summary.campaign { p { b { (words::campaign::outline(run, tests)) } } }
            @if let Some(load) = &summary.stress { p { b { (stress::outline(load)) } } }
            p { (outline(run)) }
            @if !failed.is_empty() {
                p.named {
                    @for standing in failed.iter().take(FAILURES_NAMED) { (failures::link(standing)) " " }
                    @if failed.len() > FAILURES_NAMED { a href="#failures" { "and " (failed.len() - FAILURES_NAMED) " more" } }
                }
            }
        }
        div.tiles { @for (what, count) in tiles { div { b { (grouped(count)) } (what) } } }
    }
}

fn health(run: &Run) -> Markup {
    let reasons = notes::inconclusive(run.summary).into_iter().map(|(count, reason)| format!("{count} × {reason}"));
    let lists = [
        ("What limited the judging", notes::health(run)),
        ("Why verdicts were inconclusive", reasons.collect()),
        ("Waived", notes::waived(run.summary)),
    ];
    html! {
        @if lists[0].1.is_empty() { p { "Nothing was lost, and nothing in the capture limited the judging." } }
        @for (title, lines) in lists.iter().filter(|(_, lines)| !lines.is_empty()) {
            h3 { (title) }
            ul { @for line in lines { li { (line) } } }
        }
    }
}

fn differences(Differences { baseline, requirements }: &Differences) -> Markup {
    let tone = |shift| match shift {
        Shift::NewlyFailing => Verdict::Fail,
        Shift::Slower | Shift::NoLongerExercised => Verdict::Inconclusive,
        Shift::Fixed | Shift::NewlyExercised => Verdict::Pass,
    };
    html! {
        p { @if requirements.is_empty() { "No requirement differs from " } @else { "Compared with " } code { (baseline) } "." }
        @if !requirements.is_empty() {
            (table(&["Change", "Requirement", "Before", "Now"], &html! {
                @for Difference { shift, id, before, now } in requirements {
                    tr { td { (badge(tone(*shift), &shift_name(*shift))) } td { code { (id) } } td { (before) } td { (now) } }
                }
            }))
        }
    }
}

fn settings(setup: &BTreeMap<String, String>) -> Markup {
    html! {
        details {
            summary { "The set-up" }
            (table(&["Setting", "Value"], &html! {
                @for (name, value) in setup { tr { td { (name) } td { @for line in value.lines() { div { (line) } } } } }
            }))
        }
    }
}

/// A heading that starts with `#` is over a column of numbers.
fn table(headings: &[&str], rows: &Markup) -> Markup {
    html! {
        div.scroll { table {
            thead { tr { @for heading in headings { th.number[heading.starts_with('#')] { (heading.trim_start_matches('#')) } } } }
            tbody { (rows) }
        } }
    }
}

fn number(count: u64) -> Markup {
    html! { td.number.zero[count == 0] { (grouped(count)) } }
}

fn badge(tone: Verdict, text: &str) -> Markup {
    html! { span class={ "badge " (tone) } { (text) } }
}
