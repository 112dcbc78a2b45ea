//! The numbers and sentences that every format for people has in common. They have no colour, and are not escaped.

pub mod campaign;
pub mod notes;

use wirejudge_model::stress::{Change, SizeResult, Stress, Unit};
use wirejudge_model::{Requirement, Shift, Verdict};

use crate::coverage::{Share, cases_reached};
use crate::run::{self, Run};

/// What was seen, exercised and failed, in a sentence.
pub fn outline(run: &Run) -> String {
    let summary = run.summary;
    let standings = || summary.requirements.iter();
    let mut packets = vec![counted(summary.seen(), "packet"), format!("{} lost", grouped(summary.lost()))];
    if run::undecoded(summary) > 0 {
        packets.push(format!("{} undecoded", grouped(run::undecoded(summary))));
    }

    let exercised = standings().filter(|standing| run::is_exercised(standing)).count();
    let failed = standings().filter(|standing| run.is_failed_by(standing)).count();
    let tolerated = standings().filter(|standing| standing.fail > 0).count() - failed;
    let outcome = match (failed, tolerated) {
        (0, 0) if exercised == 0 => "so nothing could be judged".to_owned(),
        (0, 0) if standings().any(|standing| standing.waived > 0) => "every failure waived".to_owned(),
        (0, 0) => "none failed".to_owned(),
        (_, 0) => format!("{failed} failed"),
        _ => format!("{failed} failed at level {}, {tolerated} below it", run.fail_on),
    };
    let outcome = outcome + &summary.stress.as_ref().map(remarks).unwrap_or_default();
    let loaded = counted(summary.requirements.len() as u64, "requirement");
    let cases = match Share::of(standings().flat_map(cases_reached)) {
        Share { total: 0, .. } => String::new(),
        Share { covered, total } => format!(" and {covered} of {}", counted(total, "case")),
    };
    format!("{}; {exercised} of {loaded}{cases} exercised, {outcome}", packets.join(", "))
}

/// What the load test adds to the verdict's line.
fn remarks(stress: &Stress) -> String {
    let any = |test: fn(&SizeResult) -> bool| stress.results.iter().any(test);
    let remarks = [
        (any(|result| result.corrupted() > 0), "; frames were corrupted"),
        (
            any(|result| result.baseline.as_ref().is_some_and(|earlier| earlier.change == Change::Regressed)),
            "; worse than the baseline",
        ),
        (stress.stopped.is_some(), "; stopped early"),
        (any(|result| result.verdict() == Verdict::Inconclusive), "; a measurement is inconclusive"),
    ];
    remarks.into_iter().filter(|&(holds, _)| holds).map(|(_, remark)| remark).collect()
}

/// As in "1 packet" and "1,200 packets".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

pub fn grouped(count: u64) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}

pub fn times(count: u64) -> String {
    if count == 1 { "once".to_owned() } else { counted(count, "time") }
}

/// A figure with its unit, as in "20,000 frames/s" and "4.2 µs".
pub fn quantity(value: f64, unit: Unit) -> String {
    match unit {
        Unit::FramesPerSecond => format!("{} frames/s", grouped(value.round() as u64)),
        Unit::Frames => counted(value.round() as u64, "frame"),
        Unit::Seconds if value < 1e-3 => format!("{:.1} µs", value * 1e6),
        Unit::Seconds if value < 1.0 => format!("{:.1} ms", value * 1e3),
        Unit::Seconds => format!("{value:.2} s"),
        Unit::Ratio if value > 0.0 && value < 1e-5 => "under 0.001%".to_owned(),
        Unit::Ratio => format!("{:.3}%", value * 100.0),
    }
}

pub fn size_name(result: &SizeResult) -> String {
    if result.imix { "IMIX".to_owned() } else { format!("{} bytes", result.size) }
}

/// As in "MUST · RFC 4861 §7.2.4".
pub fn source(requirement: &Requirement) -> String {
    let (level, origin) = (requirement.level.to_string().to_uppercase(), requirement.origin());
    if origin.is_empty() { level } else { format!("{level} · {origin}") }
}

/// As in "newly failing".
pub fn shift_name(shift: Shift) -> String {
    <&str>::from(shift).replace('_', " ")
}
