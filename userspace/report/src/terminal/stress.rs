//! The results of a load test, a paragraph for each frame size.

use std::fmt::Write;

use wirejudge_model::Verdict;
use wirejudge_model::stress::{Change, Limit, Measurement, Purpose, SizeResult, Stress, Trial, Unit};

use super::{BOLD, DIM, GREEN, INDENT, RED, YELLOW, counted, grouped};
use crate::escape;

pub fn sections(stress: &Stress) -> Vec<String> {
    let mut sections: Vec<_> = stress.results.iter().map(|result| size_result(stress.measurement, result)).collect();
    if !stress.departures.is_empty() {
        let lines = stress.departures.iter().map(|departure| format!("{INDENT}{}\n", escape(departure)));
        sections.push(format!("{BOLD}Departures from RFC 2544 and RFC 5180{BOLD:#}\n{}", lines.collect::<String>()));
    }
    sections.extend(stress.stopped.iter().map(|why| format!("{YELLOW}Stopped early:{YELLOW:#} {}\n", escape(why))));
    sections
}

/// What the load test adds to the verdict's line.
pub fn remarks(stress: &Stress) -> String {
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

/// A finished trial in one line.
pub fn trial_line(trial: &Trial) -> String {
    let counts = &trial.counts;
    let mut line = format!(
        "{:>20} for {}: {} sent, {} lost ({})",
        rate(trial.offered_pps),
        quantity(trial.seconds, Unit::Seconds),
        grouped(counts.sent),
        grouped(counts.lost_in_device),
        quantity(counts.loss(), Unit::Ratio),
    );
    let others = [
        (counts.never_sent, "never sent"),
        (counts.lost_in_tester, "lost in the tester"),
        (trial.corrupted(), "corrupted"),
        (trial.violations, "failed verdicts"),
    ];
    for (count, what) in others.into_iter().filter(|&(count, _)| count > 0) {
        let _ = write!(line, ", {} {what}", grouped(count));
    }
    line + if trial.link_down { ", a link went down" } else { "" }
}

pub fn size_name(result: &SizeResult) -> String {
    if result.imix { "IMIX".to_owned() } else { format!("{} bytes", result.size) }
}

pub fn size_result(measurement: Measurement, result: &SizeResult) -> String {
    let (what, unit) = measurement.figure();
    let style = match result.verdict() {
        Verdict::Pass => GREEN,
        Verdict::Fail => RED,
        Verdict::Inconclusive => YELLOW,
    };
    let size = size_name(result);
    let headline = match (result.figure, result.limited_by) {
        (None, _) => "not measured".to_owned(),
        (Some(figure), Limit::Device) => quantity(figure, unit),
        (Some(figure), Limit::Tester) if unit.more_is_better() => {
            format!("at least {}; the tester is the limit", quantity(figure, unit))
        }
        (Some(figure), Limit::Tester) => format!("{}; the tester is the limit of the load", quantity(figure, unit)),
    };
    let mut text = format!("{style}{size}{style:#}  {what} {BOLD}{headline}{BOLD:#}\n");
    for (label, detail) in [figures(measurement, result), frames(result)].concat() {
        let _ = writeln!(text, "{INDENT}{DIM}{label:<12}{DIM:#}{}", escape(&detail));
    }
    text
}

fn figures(measurement: Measurement, result: &SizeResult) -> Vec<(&'static str, String)> {
    let (_, unit) = measurement.figure();
    let mut rows = Vec::new();
    if result.corrupted() > 0 {
        rows.push(("failed", format!("{} came back corrupted", counted(result.corrupted(), "frame"))));
    }
    rows.extend(result.inconclusive.clone().map(|why| ("doubt", why)));
    rows.extend(result.baseline.as_ref().map(|earlier| {
        let (figure, tolerance) = (quantity(earlier.figure, unit), earlier.tolerance * 100.0);
        ("baseline", format!("{}: it was {figure}, and the tolerance is {tolerance:.1}%", earlier.change))
    }));
    if measurement != Measurement::Throughput && result.offered_pps > 0 {
        rows.push(("load", rate(result.offered_pps)));
    }
    if result.throughput_pps > 0 {
        let share = 100.0 * result.throughput_pps as f64 / result.line_rate_pps as f64;
        let line_rate = rate(result.line_rate_pps);
        rows.push(("no loss", format!("{}, {share:.2}% of the line's {line_rate}", rate(result.throughput_pps))));
    }
    rows.extend(result.partial_drop_pps.map(|pps| ("0.5% loss", rate(pps))));
    rows.extend(result.conforming_pps.map(|pps| ("conforming", format!("{}, with no loss or violation", rate(pps)))));
    if result.repeats.len() > 1 {
        let ends = [f64::min, f64::max].map(|pick| result.repeats.iter().copied().reduce(pick).unwrap_or_default());
        let [least, most] = ends.map(|value| quantity(value, unit));
        rows.push(("repeats", format!("{}, from {least} to {most}", result.repeats.len())));
    }
    rows.extend(result.latency.map(|latency| {
        let shown = [("min", latency.min), ("median", latency.p50), ("mean", latency.mean), ("99%", latency.p99)];
        let each = shown
            .iter()
            .chain(&[("max", latency.max)])
            .map(|&(name, value)| format!("{name} {}", quantity(value, Unit::Seconds)))
            .collect::<Vec<_>>();
        ("latency", each.join(", "))
    }));
    let curve = result.trials.iter().filter(|trial| trial.purpose == Purpose::Curve);
    rows.extend(curve.map(|trial| ("curve", trial_line(trial))));
    rows
}

fn frames(result: &SizeResult) -> Vec<(&'static str, String)> {
    let counts = result.counts();
    let shown = counts.named().into_iter().filter(|&(name, count)| count > 0 || name == "lost_in_device");
    let fates: Vec<_> = shown.map(|(name, count)| format!("{} {}", grouped(count), name.replace('_', " "))).collect();
    let judged: u64 = result.trials.iter().map(|trial| trial.judged).sum();
    let sample = if judged >= counts.received {
        "every frame that came back".to_owned()
    } else {
        format!("a sample of {} frames, {:.1}%", grouped(judged), 100.0 * judged as f64 / counts.received as f64)
    };
    let trials = counted(result.trials.len() as u64, "trial");
    let mut rows = vec![("frames", format!("in {trials}, {}", fates.join(", "))), ("judged", sample)];
    let sides = result.trials.last().into_iter().flat_map(|trial| &trial.side_streams);
    rows.extend(sides.map(|side| {
        let [sent, forwarded, errors] = [side.sent, side.forwarded, side.errors].map(grouped);
        ("last trial", format!("{}: {sent} sent, {forwarded} forwarded, {errors} answered with an error", side.name))
    }));
    rows
}

fn rate(pps: u64) -> String {
    quantity(pps as f64, Unit::FramesPerSecond)
}
