//! A failure needs proof: what may be the capture's fault is inconclusive, with the reason.

use etherparse::{IpNumber, PacketBuilder};
use wirejudge_engine::{Engine, Ledger};
use wirejudge_model::{Frame, GapCause, Port, Reason};

use crate::support::{ALICE, BOB, Story, Toy, at, decided, doubted, ip, reply, request, standing};

const ANSWERED: &str = "toy.answered";
const RISING: &str = "toy.rising";

fn asked() -> Story {
    Story::about_bob().send(0, request(1))
}

#[test]
fn a_reaction_counts_up_to_its_deadline_and_no_later() {
    assert_eq!(asked().send(1000, reply(1)).verdicts(ANSWERED), decided(1, 0));
    assert_eq!(asked().send(1001, reply(1)).verdicts(ANSWERED), decided(0, 1));
    assert_eq!(asked().send(5, reply(2)).until(2000).verdicts(ANSWERED), decided(0, 1));
}

#[test]
fn a_silent_link_fails_when_the_watermark_passes_the_deadline() {
    let story = asked();
    let rulebook = story.rulebook();
    let (mut engine, mut ledger) = (Engine::new(rulebook.clone(), 0), Ledger::new(rulebook.clone()));
    let mut docket = story.docket();
    let mut published = Vec::new();
    for watermark in [999, 1000, 1001] {
        docket.batch.watermark = at(watermark);
        docket.prepare(&rulebook);
        ledger.settle(0, engine.judge(&docket), &mut |finding| published.push((watermark, finding.time)));
        ledger.update(0, engine.tally());
        assert_eq!(ledger.summary().obligations_open, u64::from(watermark <= 1000));
        docket.batch.clear();
    }
    assert_eq!(published, [(1001, at(1000))]);
}

#[test]
fn only_a_subject_fails_by_silence() {
    assert_eq!(Story::default().send(0, request(1)).until(2000).verdicts(ANSWERED), doubted(Reason::NotSubject));
}

#[test]
fn the_end_of_the_input_is_no_proof() {
    assert_eq!(asked().until(900).verdicts(ANSWERED), doubted(Reason::EndOfInput));
}

#[test]
fn a_gap_excuses_only_the_windows_it_touches() {
    assert_eq!(asked().gap(500, 510, GapCause::RingFull).until(2000).verdicts(ANSWERED), doubted(Reason::Gap));
    assert_eq!(asked().gap(1500, 1510, GapCause::RingFull).until(2000).verdicts(ANSWERED), decided(0, 1));
    let after = Story::about_bob().gap(-20, -10, GapCause::RingFull).send(0, request(1)).until(2000);
    assert_eq!(after.verdicts(ANSWERED), decided(0, 1));
}

#[test]
fn drops_that_a_file_reports_at_its_end_take_failures_back() {
    let summary = asked().send(2000, Toy { version: 2, ..reply(9) }).gap(0, 2000, GapCause::Recorded).judge();
    assert_eq!(crate::support::verdicts(standing(&summary, ANSWERED)), doubted(Reason::Gap));
    assert!(standing(&summary, ANSWERED).offenders.is_empty());
    assert_eq!(standing(&summary, "toy.version").fail, 1);
}

#[test]
fn signs_of_loss_count_as_gaps_for_a_minute() {
    let lossy = || Story::about_bob().send(0, Toy { reply: 9, from: 7, to: 8, ..request(1) });
    assert_eq!(lossy().send(20_000, request(1)).until(22_000).verdicts(ANSWERED), doubted(Reason::SignsOfLoss));
    assert_eq!(lossy().send(61_000, request(1)).until(63_000).verdicts(ANSWERED), decided(0, 1));
}

#[test]
fn a_reaction_captured_just_before_its_stimulus_acquits() {
    let swapped = |apart| Story::about_bob().send(0, reply(1)).send(apart, request(1)).until(2000);
    assert_eq!(swapped(1).verdicts(ANSWERED), doubted(Reason::Reordering));
    assert_eq!(swapped(500).verdicts(ANSWERED), decided(0, 1));
}

#[test]
fn a_tag_on_one_direction_acquits_but_another_vlans_exchange_does_not() {
    let tagged = |toy| Toy { vlan: Some(100), ..toy };
    assert_eq!(asked().send(1, tagged(reply(1))).until(2000).verdicts(ANSWERED), doubted(Reason::OtherLink));
    assert_eq!(
        asked().send(1, tagged(request(1))).send(2, tagged(reply(1))).until(2000).verdicts(ANSWERED),
        decided(1, 1)
    );
}

#[test]
fn a_reaction_that_was_cut_short_may_have_been_the_one() {
    for missing in [2, 8, 20] {
        assert_eq!(asked().cut(1, reply(1), missing).until(2000).verdicts(ANSWERED), doubted(Reason::SnapLength));
    }
}

#[test]
fn clock_steps_excuse_deadlines_and_forget_state() {
    assert_eq!(asked().send(3_600_000, reply(1)).verdicts(ANSWERED), doubted(Reason::ClockStep));
    assert_eq!(asked().until(3_600_000).verdicts(ANSWERED), decided(0, 1));
    assert_eq!(asked().send(-5000, reply(7)).until(0).verdicts(ANSWERED), doubted(Reason::ClockStep));
    assert_eq!(Story::default().send(0, request(5)).send(-5000, request(4)).verdicts(RISING), decided(0, 0));
}

#[test]
fn a_second_capture_is_judged_by_itself_but_not_against_state() {
    let twice = asked().send(1, reply(1)).send(2, request(1)).until(2000);
    assert_eq!(twice.verdicts(ANSWERED), decided(1, 0));
    assert_eq!(twice.verdicts(RISING), decided(0, 0));
    assert_eq!(twice.verdicts("toy.version"), decided(3, 0));
    assert_eq!(asked().send(100, request(1)).verdicts(RISING), decided(0, 1));
}

#[test]
fn state_is_unknown_after_a_gap_and_after_its_lifetime() {
    let five = || Story::default().send(0, request(5));
    assert_eq!(five().send(9000, request(4)).verdicts(RISING), decided(0, 1));
    assert_eq!(five().send(11_000, request(4)).verdicts(RISING), decided(0, 0));
    assert_eq!(five().gap(1, 2, GapCause::RingFull).send(100, request(4)).verdicts(RISING), decided(0, 0));
}

#[test]
fn a_flood_fills_its_table_but_evicts_no_subject() {
    let mut story = Story::about_bob().send(0, reply(5));
    for node in 100..5100 {
        story = story.send(1, Toy { from: node, ..reply(1) });
    }
    let summary = story.send(100, reply(4)).judge();
    let table = summary.tables.iter().find(|table| table.name == "toy.counters").unwrap();
    assert_eq!((table.entries, table.evictions), (64, 5001 - 64));
    assert_eq!(standing(&summary, RISING).fail, 1);
}

#[test]
fn obligations_past_the_quota_are_inconclusive() {
    let story = (1..=1030).fold(Story::about_bob(), |story, number| story.send(0, request(number)));
    assert_eq!(story.until(2000).verdicts(ANSWERED), (0, 1024, [(Reason::TableFull, 6)].into()));
}

#[test]
fn a_cause_that_another_port_shows_a_moment_late_acquits() {
    let verdicts = |late, id| {
        let cause = Toy { port: Port { id, group: 0 }, ..request(1) };
        Story::about_bob().send(0, Toy { reply: 5, ..reply(1) }).send(late, cause).verdicts("toy.invited")
    };
    assert_eq!(verdicts(2, 1), doubted(Reason::Reordering));
    assert_eq!(verdicts(21, 1), decided(0, 1));
    assert_eq!(verdicts(2, 0), decided(0, 1));
}

#[test]
fn a_reaction_that_may_come_anywhere_needs_every_port_to_be_without_gaps() {
    let entering = Toy { reply: 6, vlan: Some(1), port: Port { id: 1, group: 1 }, ..request(1) };
    let story = || Story::about_bob().send(0, entering);
    let leaving = Toy { vlan: None, port: Port::default(), ..entering };
    assert_eq!(story().send(1, leaving).until(2000).verdicts("toy.passed-on"), decided(1, 0));
    assert_eq!(story().until(2000).verdicts("toy.passed-on"), decided(0, 1));
    assert_eq!(story().gap(1, 2, GapCause::RingFull).until(2000).verdicts("toy.passed-on"), doubted(Reason::Gap));
}

#[test]
fn a_packet_that_is_stamped_out_of_order_is_not_held_against_what_overtook_it() {
    let numbered = |second| Story::default().send(10, request(2)).send(second, request(1));
    assert_eq!(numbered(11).verdicts(RISING), decided(0, 1));
    assert_eq!(numbered(9).verdicts(RISING), decided(0, 0));
    // Nor does it put its older number in the place of the newer one.
    assert_eq!(numbered(9).send(12, request(1)).verdicts(RISING), decided(0, 0));
    // A failure waits a moment for what belongs before it.
    assert_eq!(numbered(12).send(11, request(0)).verdicts(RISING), doubted(Reason::Reordering));

    let cause_stamped =
        |time| Story::about_bob().send(10, Toy { reply: 5, ..reply(1) }).send(time, request(1)).verdicts("toy.invited");
    assert_eq!((cause_stamped(9), cause_stamped(11)), (doubted(Reason::Reordering), decided(0, 1)));
}

#[test]
fn a_timer_does_not_expire_if_what_stops_it_came_early_or_with_another_tag() {
    let (hold, release) = (Toy { reply: 7, ..reply(1) }, Toy { reply: 8, ..request(1) });
    let verdicts = |story: Story| story.until(2000).verdicts("toy.released");
    assert_eq!(verdicts(Story::about_bob().send(9, release).send(10, hold)), decided(0, 1));
    assert_eq!(verdicts(Story::about_bob().send(11, release).send(10, hold)), decided(0, 0));
    assert_eq!(verdicts(Story::about_bob().send(10, hold).send(11, Toy { vlan: Some(9), ..release })), decided(0, 0));
}

#[test]
fn an_outage_is_one_gap_however_often_it_is_announced() {
    let down = GapCause::LinkDown;
    let summary = Story::default().gap(0, 25, down).gap(25, 50, down).gap(20, 60, down).gap(90, 95, down).judge();
    assert_eq!(summary.ports[0].gaps[&down], 2);
}

#[test]
fn nothing_is_missed_on_a_link_whose_other_direction_has_another_tag() {
    let invited = |vlan| {
        let greeted = Story::about_bob().send(0, Toy { reply: 3, to: 3, vlan, ..request(1) });
        let answered = greeted.send(1, Toy { reply: 4, from: 3, ..reply(1) });
        answered.send(500, Toy { reply: 5, ..reply(1) }).until(2000).verdicts("toy.invited")
    };
    assert_eq!((invited(None), invited(Some(9))), (decided(0, 1), doubted(Reason::OtherLink)));
}

#[test]
fn a_testers_own_packet_is_no_forbidden_reaction() {
    let profile = format!("subjects = ['{}']\npolicy.testers = ['{}']", ip(BOB), ip(ALICE));
    let told = || Story::with_profile(&profile).send(0, Toy { reply: 10, ..request(1) });
    assert_eq!(told().send(100, Toy { reply: 11, ..request(2) }).until(2000).verdicts("toy.unanswered"), decided(1, 0));
    assert_eq!(told().send(100, Toy { reply: 11, ..reply(2) }).until(2000).verdicts("toy.unanswered"), decided(0, 1));
}

#[test]
fn nor_is_it_blamed_for_what_it_puts_in_a_tunnel() {
    for (wrapper, verdicts) in [(ALICE, decided(0, 0)), (BOB, decided(0, 1))] {
        let (inner, mut frame) = (Toy { from: 9, version: 2, ..request(1) }.bytes(), Vec::new());
        let outer = PacketBuilder::ethernet2([2; 6], [4; 6]).ipv4([198, 18, 0, wrapper as u8], [198, 18, 0, 3], 64);
        outer.write(&mut frame, IpNumber::IPV4, &inner[14..]).unwrap();
        for workers in [1, 3] {
            let mut story = Story::with_profile(&format!("policy.testers = ['{}']", ip(ALICE)));
            story.batch.push_frame(at(0), Port::default(), Frame::ethernet(frame.len()), &frame);
            story.settings.workers = workers;
            assert_eq!(story.verdicts("toy.version"), verdicts);
        }
    }
}
