//! The results of a load test, a paragraph for each frame size.

use std::fmt::Write;

use wirejudge_model::stress::{Limit, Measurement, Purpose, SizeResult, Stress, Trial, Unit};

use super::{BOLD, DIM, INDENT, YELLOW, colour};
use crate::escape;
use crate::words::{counted, grouped, quantity, size_name};

pub fn sections(stress: &Stress) -> Vec<String> {
    let mut sections: Vec<_> = stress.results.iter().map(|result| size_result(stress.measurement, result)).collect();
    if !stress.departures.is_empty() {
        let lines = stress.departures.iter().map(|departure| format!("{INDENT}{}\n", escape(departure)));
        sections.push(format!("{BOLD}Departures from RFC 2544 and RFC 5180{BOLD:#}\n{}", lines.collect::<String>()));
    }
    sections.extend(stress.stopped.iter().map(|why| format!("{YELLOW}Stopped early:{YELLOW:#} {}\n", escape(why))));
    sections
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

pub fn size_result(measurement: Measurement, result: &SizeResult) -> String {
    let (what, unit) = measurement.figure();
    let (style, size) = (colour(result.verdict()), size_name(result));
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
