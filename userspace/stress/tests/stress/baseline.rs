use std::time::Duration;

use serde_json::json;
use wirejudge_model::Verdict;
use wirejudge_model::stress::{Change, Measurement};
use wirejudge_stress::{Baseline, Plan, Size};

use crate::simulation::{Simulation, standard};
use crate::{plan, traffic};

fn recorded(simulation: Simulation, plan: &Plan) -> Baseline {
    let run = simulation.run(plan, None);
    let report = format!("{:#}", json!({"stress": run.results, "stress_run": run})).replace('\n', "\r\n");
    Baseline::parse(&report, None).unwrap()
}

fn change(before: Simulation, after: Simulation, measurement: Measurement) -> (Change, Verdict) {
    let plan = Plan { measurement, ..standard() };
    let run = after.run(&plan, Some(&recorded(before, &plan)));
    (run.results[0].baseline.as_ref().unwrap().change, run.verdict())
}

#[test]
fn only_a_change_beyond_the_tolerance_counts() {
    for measurement in [Measurement::Throughput, Measurement::Loss] {
        let to = |capacity| change(Simulation::of(1e5), Simulation::of(capacity), measurement);
        assert_eq!(to(0.97e5), (Change::Unchanged, Verdict::Pass));
        assert_eq!(to(0.9e5), (Change::Regressed, Verdict::Fail));
        assert_eq!(to(1.1e5), (Change::Improved, Verdict::Pass));
    }
    assert_eq!(change(Simulation::of(1e5), Simulation::of(0.5e5), Measurement::Latency).0, Change::Regressed);
}

#[test]
fn a_starved_tester_is_no_regression() {
    let router = Simulation::of(1e5);
    for starved in [Simulation { stalled: 0.4, ..router.clone() }, Simulation { tester_reads: 5e4, ..router.clone() }] {
        let found = change(router.clone(), starved, Measurement::Throughput);
        assert_eq!(found, (Change::Inconclusive, Verdict::Inconclusive));
    }
}

#[test]
fn a_starved_tester_can_still_prove_a_regression() {
    let worse = Simulation { stalled: 0.4, ..Simulation::of(0.9e5) };
    assert_eq!(change(Simulation::of(1e5), worse, Measurement::Throughput).0, Change::Regressed);
}

#[test]
fn a_bad_spell_is_measured_again() {
    let spell = Simulation { noisy: (2..25).collect(), ..Simulation::of(1e5) };
    assert_eq!(change(Simulation::of(1e5), spell, Measurement::Throughput).0, Change::Unchanged);
}

#[test]
fn unlike_runs_are_not_compared() {
    let baseline = recorded(Simulation::of(1e5), &standard());
    let other = Simulation::of(1e5).run(&Plan { trial: Some(Duration::from_secs(90)), ..standard() }, None);
    assert!(baseline.admit(&other, &[]).unwrap_err().to_string().contains("`trial` was 60s and is now 90s"));
    let (same, larger) = (Simulation::of(1e5).run(&standard(), None), traffic(&plan(&["ipv4"], Size::Bytes(128)), ""));
    assert!(baseline.admit(&same, &[larger.unwrap()]).unwrap_err().to_string().contains("for the size 128"));
}
