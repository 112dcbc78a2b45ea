//! Throughput and loss over time, and how fast nodes reacted.

use std::cmp::Reverse;

use maud::{Markup, html};
use wirejudge_model::stress::{Latency, Unit};
use wirejudge_model::{Stretch, Summary, Timeline};

use super::plot::{Axis, Line, Plot, percentiles};
use super::{number, table};
use crate::words::quantity;

const REACTIONS_PLOTTED: usize = 6;

pub fn section(summary: &Summary) -> Option<Markup> {
    let timed = summary
        .requirements
        .iter()
        .filter_map(|one| Some((&one.requirement.id, Latency::of(one.reactions.as_ref()?)?)));
    let mut reactions: Vec<_> = timed.collect();
    reactions.sort_by_key(|(_, latency)| Reverse(latency.count));
    // In a load test the contracts may see only a sample, whose rate would mislead.
    let timeline =
        summary.timeline.as_ref().filter(|timeline| timeline.stretches.len() > 1 && summary.stress.is_none());
    let busiest = reactions.iter().take(REACTIONS_PLOTTED).map(|&(id, latency)| (id.clone(), latency));
    (timeline.is_some() || !reactions.is_empty()).then(|| {
        html! {
            div.plots {
                @if let Some(timeline) = timeline {
                    (over_time(timeline, "Packets a second", "", "seen", |stretch| stretch.packets))
                    (over_time(timeline, "Throughput", "b/s", "seen", |stretch| stretch.bytes * 8))
                    (over_time(timeline, "Packets lost a second", "", "lost by the capture", |stretch| stretch.lost))
                }
                (percentiles("Reaction times", busiest))
            }
            @if !reactions.is_empty() {
                (table(&["Reaction to", "#Count", "#Least", "#Median", "#99%", "#Most"], &html! {
                    @for (id, Latency { count, min, p50, p99, max, .. }) in &reactions {
                        tr {
                            td { code { (id) } }
                            (number(*count))
                            @for &seconds in [min, p50, p99, max] { td.number { (quantity(seconds, Unit::Seconds)) } }
                        }
                    }
                }))
            @if reactions.iter().any(|(_, latency)| latency.min == 0.0) {
                p.faint { "A time of zero means that the capture gave the stimulus and the reaction the same stamp." }
            }
            }
        }
    })
}

fn over_time<'a>(
    timeline: &Timeline,
    title: &'a str,
    unit: &'static str,
    name: &str,
    count: fn(&Stretch) -> u64,
) -> Plot<'a> {
    let step = timeline.step as f64 / 1e9;
    let units = [(86_400.0, "d"), (3600.0, "h"), (60.0, "min")];
    let long = units.into_iter().find(|(seconds, _)| step * timeline.stretches.len() as f64 > 3.0 * seconds);
    let (seconds, time_unit) = long.unwrap_or((1.0, "s"));
    let point = |(stretch, index): (&Stretch, u32)| (f64::from(index) * step / seconds, count(stretch) as f64 / step);
    Plot {
        title,
        x_title: format!("after {}", timeline.start.timestamp().strftime("%Y-%m-%d %H:%M:%S")),
        x: Axis::Linear(time_unit),
        y: Axis::Linear(unit),
        lines: vec![Line { name: name.to_owned(), points: timeline.stretches.iter().zip(0..).map(point).collect() }],
    }
}
