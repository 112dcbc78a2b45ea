use std::io::Write;
use std::process::{Command, Stdio};

use wirejudge_report::{OutputCounters, metrics};

use crate::sample::Sample;

fn page(sample: &Sample) -> String {
    let outputs = OutputCounters { findings_dropped: 4, write_errors: [("events", 2)].into() };
    metrics(&sample.summary, &sample.ports, &outputs)
}

#[test]
fn series_hold_the_counts_and_start_at_zero() {
    let page = page(&Sample::troubled());
    for series in [
        r#"packets_total{interface="eth1"} 1200"#,
        r#"packets_total{interface="idle0"} 0"#,
        r#"packets_lost_total{interface="eth1",reason="ring_full"} 40"#,
        r#"packets_lost_total{interface="idle0",reason="driver"} 0"#,
        r#"gaps_total{interface="eth1",reason="link_down"} 1"#,
        r#"last_packet_timestamp_seconds{interface="eth1"} 1798884000"#,
        r#"verdicts_total{requirement="udp.idle",level="may",verdict="fail"} 0"#,
        r#"verdicts_total{requirement="nd.excused",level="must",verdict="waived"} 2"#,
        r#"verdicts_total{requirement="nd.solicitation.answered",level="must",verdict="inconclusive"} 13"#,
        r#"inconclusive_total{reason="not_subject"} 12"#,
        r#"reaction_seconds_bucket{requirement="nd.solicitation.answered",le="0.00001"} 0"#,
        r#"reaction_seconds_bucket{requirement="nd.solicitation.answered",le="0.0001"} 2"#,
        r#"reaction_seconds_bucket{requirement="nd.solicitation.answered",le="30"} 3"#,
        r#"reaction_seconds_bucket{requirement="nd.solicitation.answered",le="+Inf"} 3"#,
        r#"table_evictions_total{table="nd.owners"} 6"#,
        r#"output_errors_total{output="events"} 2"#,
        "findings_dropped_total 4",
        "obligations_open 0",
    ] {
        assert!(page.contains(&format!("\nwirejudge_{series}\n")), "{series} is not in\n{page}");
    }
}

#[test]
fn a_requirement_without_verdicts_has_only_its_failure_series() {
    let page = page(&Sample::troubled());
    let series = |id| page.matches(&format!("wirejudge_verdicts_total{{requirement=\"{id}\"")).count();
    assert_eq!([series("udp.idle"), series("nd.excused")], [1, 4]);
}

#[test]
fn a_histogram_is_there_before_the_first_reaction() {
    let mut sample = Sample::clean();
    sample.summary.requirements[0].reactions = hdrhistogram::Histogram::new(2).ok();
    assert!(page(&sample).contains("wirejudge_reaction_seconds_bucket{requirement=\"udp.length\",le=\"30\"} 0\n"));
}

#[test]
fn every_metric_is_documented() {
    let page = page(&Sample::troubled()) + &wirejudge_report::probe_metrics(&wirejudge_report::Probe::default(), 0.0);
    for line in page.lines().filter(|line| line.starts_with("# TYPE")) {
        let name = line.split(' ').nth(2).unwrap();
        assert!(include_str!("../../../../docs/metrics.md").contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn promtool_finds_no_fault() {
    if !wirejudge_lab::installed_or_skip("promtool") {
        return;
    }
    for sample in [Sample::clean(), Sample::troubled(), Sample::hostile()] {
        let mut promtool = Command::new("promtool").args(["check", "metrics"]).stdin(Stdio::piped()).spawn().unwrap();
        promtool.stdin.take().unwrap().write_all(page(&sample).as_bytes()).unwrap();
        assert!(promtool.wait().unwrap().success());
    }
}
