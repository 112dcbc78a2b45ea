//! Conforming traffic, damaged as captures damage it: nothing may fail, and real violations must still be found.

use std::sync::Arc;

use fastrand::Rng;
use strum::VariantArray;
use wirejudge_bench::Flood;
use wirejudge_contract::{Choice, Sources, Traffic, compile};
use wirejudge_engine::{Compile, Rulebook, Settings, judge_batch};
use wirejudge_model::{Batch, Frame, Port, Profile, Reason, Summary};

use crate::harm::{Capture, Harm};
use crate::support::{standing, verdicts};

const EVERYONE: &str = "subjects = ['::/0', '0.0.0.0/0']";

fn rulebook(profile: &str, workers: usize) -> Arc<Rulebook> {
    let profile = Profile::parse(profile).unwrap();
    let program = compile(&Sources::built_in(), &profile, &Choice::default()).unwrap();
    Rulebook::new(program, profile, Settings { workers, compile: Compile::AtStart, ..Settings::default() }).unwrap()
}

fn failures(summary: &Summary) -> Vec<String> {
    let offenders = summary
        .requirements
        .iter()
        .filter_map(|standing| Some((standing.fail, &standing.offenders.first()?.findings[0])));
    let frames =
        |finding: &wirejudge_model::Finding| finding.frames.iter().map(|frame| frame.number).collect::<Vec<_>>();
    offenders
        .map(|(count, first)| format!("{} x{count} at {:?}: {}", first.requirement.id, frames(first), first.detail))
        .collect()
}

/// Each harm alone, then many at once.
fn combinations(harms: &[Harm]) -> Vec<Vec<Harm>> {
    let mut rng = Rng::with_seed(1);
    let several = (0..30).map(|_| harms.iter().copied().filter(|_| rng.u8(..3) == 0).collect());
    harms.iter().map(|&harm| vec![harm]).chain(several).chain([harms.to_vec()]).collect()
}

fn assert_nothing_fails(profile: &str, harms: &[Harm]) {
    let rulebook = rulebook(profile, 1);
    for (seed, harms) in (0..).zip(combinations(harms)) {
        let summary = judge_batch(&rulebook, Capture::harmed(seed, &harms).batch());
        assert_eq!(failures(&summary), [""; 0], "seed {seed}, {harms:?}");
        assert!(summary.requirements.iter().any(|standing| standing.pass > 1000));
    }
}

#[test]
fn no_harm_gives_a_false_alarm() {
    assert_nothing_fails("", Harm::VARIANTS);
}

#[test]
fn nor_against_subjects_as_long_as_all_their_traffic_is_there() {
    let harms: Vec<Harm> =
        Harm::VARIANTS.iter().copied().filter(|harm| !matches!(harm, Harm::Loss | Harm::OneDirection)).collect();
    assert_nothing_fails(EVERYONE, &harms);
}

#[test]
fn real_violations_are_found_among_the_harm_and_blamed_once() {
    let rulebook = rulebook("", 1);
    for (seed, harms) in (100..).zip(combinations(Harm::VARIANTS)) {
        let mut capture = Capture::harmed(seed, &harms);
        let violations = capture.violate();
        let summary = judge_batch(&rulebook, capture.batch());
        let findings = summary
            .requirements
            .iter()
            .flat_map(|standing| &standing.offenders)
            .flat_map(|offender| &offender.findings);
        let mut blamed: Vec<u64> = findings.map(|finding| finding.frames.last().unwrap().number).collect();
        blamed.sort_unstable();
        assert!(!violations.is_empty());
        assert_eq!(blamed, violations, "seed {seed}, {harms:?}: {:#?}", failures(&summary));
    }
}

#[test]
fn capture_health_names_the_harm() {
    let rulebook = rulebook("", 1);
    let health = |harms: &[Harm]| -> Vec<String> {
        judge_batch(&rulebook, Capture::harmed(1, harms).batch()).health.into_iter().map(|seen| seen.name).collect()
    };
    let clean = health(&[]);
    for (harm, name) in [
        (Harm::ChecksumOffload, "checksum_offload"),
        (Harm::Coalescing, "coalescing"),
        (Harm::SnapLength, "snap_length"),
        (Harm::Duplicates, "duplicate"),
        (Harm::Loss, "unseen_data"),
        (Harm::OneDirection, "one_way"),
        (Harm::TagOnOneDirection, "other_link"),
        (Harm::MidStream, "mid_stream"),
        (Harm::Reordering, "reordering"),
        (Harm::ClockSteps, "clock_step"),
    ] {
        assert!(health(&[harm]).iter().any(|seen| seen == name) && !clean.iter().any(|seen| seen == name), "{name}");
    }
}

#[test]
fn the_number_of_workers_changes_no_count() {
    assert_workers_agree(EVERYONE);
}

#[test]
fn nor_with_no_subjects_when_they_skip_each_others_frames() {
    assert_workers_agree("");
}

fn assert_workers_agree(profile: &str) {
    let rulebooks = [1, 2, 4, 7].map(|workers| rulebook(profile, workers));
    let mut failed = 0;
    for (seed, harms) in (200..).zip(combinations(Harm::VARIANTS)).step_by(4) {
        let mut capture = Capture::harmed(seed, &harms);
        capture.violate();
        let [one, others @ ..] = rulebooks.each_ref().map(|rulebook| {
            let summary = judge_batch(rulebook, capture.batch());
            failed += failures(&summary).len();
            let counts = summary.requirements.iter().map(|standing| (verdicts(standing), standing.cases.clone()));
            (counts.collect::<Vec<_>>(), failures(&summary), summary.health, summary.tables)
        });
        assert!(others.iter().all(|other| *other == one), "seed {seed}, {harms:?}");
    }
    assert!(failed > 0);
}

/// One careless rule would have every worker judge every packet.
#[test]
fn workers_share_out_tcp_and_udp() {
    for profile in ["", EVERYONE] {
        let program = compile(&Sources::built_in(), &Profile::parse(profile).unwrap(), &Choice::default()).unwrap();
        let Traffic { everything, ethertypes, protocols } = program.replicated;
        assert!(!everything && !ethertypes.contains(&0x0800) && !ethertypes.contains(&0x86dd), "{ethertypes:?}");
        assert!(!protocols.contains(&6) && !protocols.contains(&17), "{protocols:?}");
    }
}

#[test]
fn no_packet_causes_a_panic() {
    let examples = wirejudge_contract::review(&Sources::built_in()).unwrap().examples;
    let frames: Vec<&[u8]> =
        examples.iter().flat_map(wirejudge_contract::Example::frames).map(|(_, frame)| frame).collect();
    let summary = judge_batch(&rulebook(EVERYONE, 2), Capture::mangled(1, &frames, 200_000).batch());
    assert_eq!(summary.seen(), 200_000);
    assert!(failures(&summary).len() > summary.requirements.len() / 3);
}

#[test]
fn floods_fill_tables_no_further_than_their_bounds_and_fail_nothing() {
    let rulebook = rulebook("", 1);
    for &flood in Flood::VARIANTS {
        let mut batch = Batch::default();
        for (time, frame) in flood.traffic(300_000) {
            batch.push_frame(time, Port::default(), Frame::ethernet(frame.len()), &frame);
        }
        let summary = judge_batch(&rulebook, batch);
        assert_eq!(failures(&summary), [""; 0], "{flood}");
        assert!(summary.tables.iter().all(|table| table.entries <= table.capacity), "{flood}");
        let refused =
            summary.requirements.iter().any(|standing| standing.inconclusive.contains_key(&Reason::TableFull));
        assert!(refused || summary.tables.iter().any(|table| table.evictions > 0), "{flood} filled nothing");
    }
}

#[test]
fn choosing_requirements_changes_none_of_their_verdicts() {
    let examples = wirejudge_contract::review(&Sources::built_in()).unwrap().examples;
    let frames: Vec<&[u8]> =
        examples.iter().flat_map(wirejudge_contract::Example::frames).map(|(_, frame)| frame).collect();
    let batch = Capture::mangled(2, &frames, 20_000).batch();
    let judge = |only: &[&str]| {
        let choice = Choice { only: only.iter().map(|&id| id.into()).collect(), ..Choice::default() };
        let program = compile(&Sources::built_in(), &Profile::default(), &choice).unwrap();
        judge_batch(&Rulebook::new(program, Profile::default(), Settings::default()).unwrap(), batch.clone())
    };
    let all = judge(&[]);
    for only in ["nd.advertisement", "bfd", "vrrp", "udp.checksum", "tcp", "mld", "igmp", "arp"] {
        for chosen in judge(&[only]).requirements {
            let id = &chosen.requirement.id;
            assert_eq!(chosen.fail, standing(&all, id).fail, "{id}");
        }
    }
}
