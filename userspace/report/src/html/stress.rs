//! A load test: its figures, plots of throughput, loss and latency, and its trials.

use maud::{Markup, html};
use wirejudge_model::Verdict;
use wirejudge_model::stress::{Change, Limit, Purpose, SizeResult, Stress, Trial, Unit};

use super::plot::{Axis, Line, Plot, percentiles};
use super::{badge, number, settings, table};
use crate::words::{counted, quantity, size_name};

const TRIALS_SHOWN: usize = 200;

pub fn section(stress: &Stress) -> Markup {
    let (what, unit) = stress.measurement.figure();
    let latencies = stress.results.iter().filter_map(|result| Some((size_name(result), result.latency?)));
    html! {
        @if let Some(why) = &stress.stopped { p { (badge(Verdict::Inconclusive, "stopped early")) " " (why) } }
        (table(&["Frames", "Verdict", &format!("#{what}"), "Limited by", "#Lost in device", "#Corrupted", "Baseline"], &html! {
            @for result in &stress.results { (row(result, unit)) }
        }))
        div.plots { (throughput(stress)) (loss(stress)) (percentiles("Latency", latencies)) (loss_over_time(stress)) }
        @if !stress.departures.is_empty() {
            h3 { "Departures from RFC 2544 and RFC 5180" }
            ul { @for departure in &stress.departures { li { (departure) } } }
        }
        @for result in &stress.results { (trials(result)) }
        (settings(&stress.setup))
    }
}

/// The result in a sentence.
pub fn outline(stress: &Stress) -> String {
    let count = |verdict| stress.results.iter().filter(|result| result.verdict() == verdict).count();
    let [pass, fail, inconclusive] = [Verdict::Pass, Verdict::Fail, Verdict::Inconclusive].map(count);
    let sizes = counted(stress.results.len() as u64, "frame size");
    format!(
        "{} at {sizes}: {pass} measured, {fail} regressed or corrupted, {inconclusive} inconclusive",
        stress.measurement
    )
}

fn row(result: &SizeResult, unit: Unit) -> Markup {
    let is_bound = result.limited_by == Limit::Tester && unit.more_is_better();
    let tone = |change| match change {
        Change::Regressed => Verdict::Fail,
        Change::Inconclusive => Verdict::Inconclusive,
        Change::Unchanged | Change::Improved => Verdict::Pass,
    };
    html! {
        tr {
            td { (size_name(result)) }
            td { (badge(result.verdict(), result.verdict().into())) @if let Some(why) = &result.inconclusive { " " (why) } }
            td.number {
                @if let Some(figure) = result.figure { @if is_bound { "at least " } b { (quantity(figure, unit)) } } @else { "not measured" }
            }
            td { (<&str>::from(result.limited_by)) }
            (number(result.counts().lost_in_device))
            (number(result.corrupted()))
            td { @if let Some(earlier) = &result.baseline {
                (badge(tone(earlier.change), &earlier.change.to_string())) " was " (quantity(earlier.figure, unit))
            } }
        }
    }
}

fn throughput(stress: &Stress) -> Plot<'static> {
    let line = |name: &str, rate: &dyn Fn(&SizeResult) -> Option<u64>| {
        let points =
            stress.results.iter().zip(0..).filter_map(|(result, at)| Some((f64::from(at), rate(result)? as f64)));
        Line { name: name.to_owned(), points: points.filter(|&(_, rate)| rate > 0.0).collect() }
    };
    let is_rate = stress.measurement.figure().1 == Unit::FramesPerSecond;
    let lines = vec![
        line("no loss", &|result| Some(result.throughput_pps)),
        line("at most 0.5% loss", &|result| result.partial_drop_pps),
        line("no loss and no violation", &|result| result.conforming_pps),
        line("baseline", &|result| result.baseline.as_ref().filter(|_| is_rate).map(|earlier| earlier.figure as u64)),
    ];
    let x = Axis::Named(stress.results.iter().map(SizeResult::name).collect());
    Plot { title: "Throughput, in frames a second", x_title: "frame size".into(), x, y: Axis::Linear(""), lines }
}

fn loss(stress: &Stress) -> Plot<'static> {
    let line = |result: &SizeResult| {
        let steady = |trial: &&Trial| matches!(trial.purpose, Purpose::Search | Purpose::Curve) && !trial.link_down;
        let mut points: Vec<_> =
            result.trials.iter().filter(steady).map(|trial| (trial.sent_pps(), 100.0 * trial.counts.loss())).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        Line { name: size_name(result), points }
    };
    let (title, lines) = ("Loss in the device", stress.results.iter().map(line).collect());
    Plot { title, x_title: "frames sent a second".into(), x: Axis::Linear(""), y: Axis::Linear("%"), lines }
}

fn loss_over_time(stress: &Stress) -> Plot<'static> {
    let line = |result: &SizeResult| {
        let moments = result
            .trials
            .iter()
            .rfind(|trial| !trial.timeline.is_empty())
            .into_iter()
            .flat_map(|trial| &trial.timeline);
        let points = moments.map(|moment| {
            (moment.seconds, 100.0 * moment.sent.saturating_sub(moment.received) as f64 / moment.sent.max(1) as f64)
        });
        Line { name: size_name(result), points: points.collect() }
    };
    let (title, lines) = ("Frames that did not come back", stress.results.iter().map(line).collect());
    Plot { title, x_title: "time in the last trial".into(), x: Axis::Linear("s"), y: Axis::Linear("%"), lines }
}

fn trials(result: &SizeResult) -> Markup {
    let headings = [
        "Purpose",
        "#Time",
        "#Offered a second",
        "#Sent",
        "#Never sent",
        "#Lost in tester",
        "#Lost in device",
        "#Duplicated",
        "#Reordered",
        "#Violations",
    ];
    let hidden = result.trials.len().saturating_sub(TRIALS_SHOWN);
    html! {
        details id={ "trials-" (result.name()) } {
            summary { (counted(result.trials.len() as u64, "trial")) " with " (size_name(result)) }
            @if hidden > 0 { p.faint { "The first " (hidden) " are only in the JSON report." } }
            (table(&headings, &html! {
                @for Trial { purpose, seconds, offered_pps, counts, violations, .. } in &result.trials[hidden..] {
                    tr {
                        td { (<&str>::from(*purpose)) }
                        td.number { (quantity(*seconds, Unit::Seconds)) }
                        @for count in [*offered_pps, counts.sent, counts.never_sent, counts.lost_in_tester] { (number(count)) }
                        @for count in [counts.lost_in_device, counts.duplicated, counts.reordered, *violations] { (number(count)) }
                    }
                }
            }))
        }
    }
}
