//! What a verdict says, and how many are kept.

use wirejudge_engine::{Engine, Evidence, Ledger};
use wirejudge_model::{Level, Verdict};

use crate::support::{ALICE, BOB, Story, Toy, ip, reply, request, standing};

fn wrong_version(from: u32, number: u32) -> Toy {
    Toy { from, version: 2, ..reply(number) }
}

#[test]
fn a_missing_reaction_names_the_stimulus_and_the_node() {
    let summary = Story::about_bob().send(0, reply(9)).send(100, request(1)).until(2000).judge();
    let finding = &standing(&summary, "toy.answered").offenders[0].findings[0];
    assert_eq!(finding.node.to_string(), "198.18.0.2 (02:00:00:00:00:02)");
    assert_eq!(finding.detail, "a toy within 1 s; none came, and no packet was lost");
    assert_eq!((finding.frames[0].number, finding.frames[0].addresses), (2, Some((ip(ALICE), ip(BOB)))));
    assert_eq!(finding.frames[0].summary, "toy, src port 7, dst port 7, number 1");
}

#[test]
fn a_failure_against_state_lists_the_earlier_frame_with_its_headers() {
    let mut story = Story::default().send(0, request(5)).send(1, Toy { from: 7, ..request(1) }).send(2, request(4));
    story.settings.evidence = Evidence::Headers;
    let summary = story.judge();
    let finding = &standing(&summary, "toy.rising").offenders[0].findings[0];
    assert_eq!(finding.detail, "number is 4, not more than 5");
    let frames: Vec<_> =
        finding.frames.iter().map(|frame| (frame.number, frame.exhibit.clone().unwrap().bytes)).collect();
    assert_eq!(frames, [(1, request(5).bytes()[..42].to_vec()), (3, request(4).bytes()[..42].to_vec())]);
}

#[test]
fn reaction_times_are_recorded() {
    let summary = Story::default().send(0, request(1)).send(250, reply(1)).judge();
    let reactions = standing(&summary, "toy.answered").reactions.clone().unwrap();
    assert!(reactions.len() == 1 && reactions.equivalent(reactions.max(), 250_000_000));
}

#[test]
fn a_noisy_node_is_counted_exactly_limited_in_findings_and_hides_nobody() {
    let story = (1..=5000).fold(Story::default(), |story, number| story.send(0, wrong_version(7, number)));
    let story = story.send(1, wrong_version(8, 1));
    let (rulebook, mut docket) = (story.rulebook(), story.docket());
    let (mut engine, mut ledger) = (Engine::new(rulebook.clone(), 0), Ledger::new(rulebook.clone()));
    docket.prepare(&rulebook);
    let mut published = 0;
    ledger.settle(0, engine.judge(&docket), &mut |_| published += 1);
    ledger.update(0, engine.tally());
    let summary = ledger.summary();
    let version = standing(&summary, "toy.version");
    let offenders: Vec<_> =
        version.offenders.iter().map(|offender| (offender.node.ip, offender.count, offender.findings.len())).collect();
    assert_eq!(offenders, [(Some(ip(7)), 5000, 10), (Some(ip(8)), 1, 1)]);
    assert_eq!((version.fail, published), (5001, 101));
}

#[test]
fn a_waiver_holds_for_its_node_until_it_expires() {
    let profile = "[[waiver]]\nrequirement = 'toy'\nnodes = ['198.18.0.7']\nreason = 'old firmware'\nexpires = 2023-11-14T22:13:21Z";
    let waived = Story::with_profile(profile).send(0, wrong_version(7, 1)).send(1, request(1));
    assert_eq!(waived.judge().verdict(Level::Must), Verdict::Pass);
    let summary = waived.send(2, wrong_version(8, 1)).send(1000, wrong_version(7, 2)).judge();
    let version = standing(&summary, "toy.version");
    assert_eq!((version.pass, version.waived, version.fail), (1, 1, 2));
    assert_eq!(version.offenders[0].findings[0].waiver.as_deref(), Some("old firmware"));
}

#[test]
fn strangers_neither_fail_the_link_nor_crowd_out_its_own_nodes() {
    let scanned = (1000..2000)
        .fold(Story::with_profile("local = ['198.18.0.0/24']"), |story, node| story.send(0, wrong_version(node, 1)));
    let summary = scanned.send(1, wrong_version(7, 1)).judge();
    let version = standing(&summary, "toy.version");
    assert_eq!((version.waived, version.fail), (1000, 1));
    assert_eq!(version.offenders.last().unwrap().node.ip, Some(ip(7)));
}

#[test]
fn findings_are_published_in_one_order_whatever_the_workers() {
    let mut story = Story::with_profile("subjects = ['198.18.0.0/24']");
    for step in 0..200 {
        let toy = if step % 3 == 0 { Toy { to: 10 + step, ..request(step) } } else { wrong_version(10 + step, step) };
        story = story.send(i64::from(step / 7) * 490, toy);
    }
    let [one, others @ ..] = [1, 2, 5].map(|workers| {
        story.settings.workers = workers;
        let (rulebook, mut docket) = (story.rulebook(), story.docket());
        docket.prepare(&rulebook);
        let (mut ledger, mut published) = (Ledger::new(rulebook.clone()), Vec::new());
        for worker in 0..workers {
            let mut engine = Engine::new(rulebook.clone(), worker);
            for settlement in [engine.judge(&docket), engine.finish()] {
                ledger.settle(worker, settlement, &mut |finding| published.push(finding.frames[0].number));
            }
        }
        published
    });
    assert!(one.len() > 180 && !one.is_sorted());
    assert_eq!(others, [one.clone(), one]);
}
