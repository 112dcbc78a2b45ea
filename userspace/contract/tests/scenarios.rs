//! The scenario language, on a stage where time is only a number and the device answers each echo request.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::net::IpAddr;
use std::time::Duration;

use wirejudge_contract::Sources;
use wirejudge_contract::scenario::{Halt, Heard, Patience, Phase, Request, Scenario, Stage, Suite};
use wirejudge_model::{Level, Mac, Profile};

const PROFILE: &str = r#"
[device]
claims = [4443, 8200]
port = { interface = "eth1", mac = "00:00:5e:00:53:0a", ipv6 = "2001:db8:7::1/64", link_local = "fe80::1" }
[equipment.meter]
read = { name = "word", after = "duration", returns = "number" }
"#;
const ICMP: usize = 54;

#[derive(Default)]
struct Toy {
    now: Duration,
    sent: Vec<(Duration, Vec<u8>)>,
    heard: Vec<Heard>,
    instructions: Vec<String>,
}

impl Stage for Toy {
    fn now(&self) -> Duration {
        self.now
    }

    fn pass_time(&mut self, until: Duration) {
        self.now = until.min(self.now + Duration::from_millis(10));
    }

    fn begin(&mut self, _: Phase) {}

    fn send(&mut self, side: usize, frame: Vec<u8>) -> Result<(), String> {
        let mut reply = frame.clone();
        reply[ICMP] += 1;
        self.heard.push(Heard { time: self.now, side, frame: reply.into() });
        self.sent.push((self.now, frame));
        Ok(())
    }

    fn heard(&self) -> &[Heard] {
        &self.heard
    }

    fn is_stationary(&self, _: Duration, _: Patience) -> bool {
        true
    }

    fn play(&mut self, _: usize, _: IpAddr, _: Mac, _: bool) {}

    fn mute(&mut self, _: usize, _: IpAddr) {}

    fn mac_of(&self, _: usize, _: IpAddr) -> Option<Mac> {
        None
    }

    fn request(&mut self, request: Request) -> Result<usize, String> {
        self.instructions.push(format!("{request:?}"));
        Ok(0)
    }

    fn answer(&mut self, _: usize) -> Option<Result<String, String>> {
        Some(Ok("42\n".into()))
    }
}

fn load(text: &str) -> Result<(Suite, Vec<Scenario>), String> {
    let mut sources = Sources::built_in();
    sources.add_text("mine.scenario", text);
    let profile = Profile::parse(PROFILE).unwrap();
    let suite = Suite::load(&sources, &profile, &profile.devices[0]).map_err(|error| error.to_string())?;
    let scenarios = suite.scenarios(|id, _| id.starts_with("mine.")).map_err(|error| error.to_string())?;
    Ok((suite, scenarios))
}

fn file(phases: &str) -> String {
    format!(
        "protocol mine use icmpv6, ipv6
         atom ask(n) when n < 100 within 5s {{ send ping(sequence: n) }}
         atom dawdle within 1s {{ wait 2s }}
         atom twice(p) {{ send p, send p(sequence: 9) }}
         test it \"It.\" purpose icmpv6.echo.answered {phases}"
    )
}

fn perform(text: &str, seed: u64) -> (Toy, Vec<(Phase, String)>) {
    let (suite, scenarios) = load(text).unwrap_or_else(|error| panic!("{error}"));
    let mut toy = Toy::default();
    let halts = suite.perform(&scenarios[0], seed, &mut toy).halts.into_iter().map(|(phase, halt)| match halt {
        Halt::False(why) => (phase, why),
        other => (phase, format!("not false, but {other:?}")),
    });
    let halts = halts.collect();
    (toy, halts)
}

/// The sequence number of each request, with the millisecond in which it was sent.
fn requests(toy: &Toy) -> Vec<(u8, u128)> {
    toy.sent.iter().map(|(time, frame)| (frame[ICMP + 7], time.as_millis())).collect()
}

#[track_caller]
fn assert_body(steps: &str, sent: &[(u8, u128)], falsehood: Option<&str>) {
    let (toy, halts) = perform(&file(&format!("body {{ {steps} }}")), 1);
    assert_eq!(requests(&toy), sent, "{halts:?}");
    match falsehood {
        Some(phrase) => assert!(matches!(&halts[..], [(Phase::Body, why)] if why.contains(phrase)), "{halts:?}"),
        None => assert_eq!(halts, []),
    }
}

#[test]
fn a_sequence_stops_at_the_first_false_step() {
    assert_body("ask(1) wait 1s ask(2) ensure 1 + 1 == 3 ask(3)", &[(1, 0), (2, 1000)], Some("1 + 1 is 2"));
}

#[test]
fn an_atom_is_false_if_its_precondition_is_or_its_limit_passes() {
    assert_body("ask(100) ask(1)", &[], Some("`n < 100`"));
    assert_body("try { dawdle } else { ask(7) }", &[(7, 1000)], None);
    assert_body("limit 1500ms { wait 1s ask(1) wait 1s ask(2) }", &[(1, 1000)], Some("limit of 1.5s"));
    assert_body("twice(ping(sequence: 4))", &[(4, 0), (9, 0)], None);
}

#[test]
fn parallel_branches_overlap_and_all_must_be_true() {
    assert_body("parallel { { wait 2s ask(1) } { wait 1s ask(2) } } ask(3)", &[(2, 1000), (1, 2000), (3, 2000)], None);
    assert_body("parallel { ask(1) { wait 1s ensure false } } ask(3)", &[(1, 0)], Some("`false`"));
}

#[test]
fn a_loop_ends_on_its_condition_on_a_false_body_or_at_the_limit() {
    assert_body("let n = 1 while n < 3 { ask(n) n = n + 1 }", &[(1, 0), (2, 1)], None);
    assert_body("let n = 99 while true { ask(n) n = n + 1 }", &[(99, 0)], Some("`n < 100`"));
    assert_body("while true { wait 1s }", &[], Some("limit of 60s"));
    assert_body("for n in 1..3 { if n == 2 { ask(20) } else { ask(n) } }", &[(1, 0), (20, 0), (3, 0)], None);
}

#[test]
fn a_packet_is_awaited_once_and_only_after_its_stimulus() {
    assert_body("ask(1) await echo_reply r await echo_reply again", &[(1, 0)], Some("none came"));
    assert_body("ask(1) ask(2) never echo_reply r matching r.sequence == 1 ask(3)", &[(1, 0), (2, 0), (3, 1000)], None);
    assert_body("ask(1) never echo_reply r", &[(1, 0)], Some("one came"));
    let compared = "ask(5) await echo_reply a send ping(sequence: a.sequence + 1, data: a.data)
                    await echo_reply b matching b.data == a.data and b.sequence > a.sequence ask(b.sequence * 2)";
    assert_body(compared, &[(5, 0), (6, 0), (12, 0)], None);
}

#[test]
fn the_postamble_always_runs_and_the_body_only_after_a_true_preamble() {
    let (toy, halts) = perform(&file("preamble { ask(1) ask(200) } body { ask(2) } postamble { ask(3) }"), 1);
    assert_eq!((requests(&toy), halts[0].0), (vec![(1, 0), (3, 0)], Phase::Preamble));
    let (toy, _) = perform(&file("within 2s body { wait 3s ask(2) } postamble { ask(3) }"), 1);
    assert_eq!(requests(&toy), [(3, 2000)]);
}

#[test]
fn the_postamble_runs_however_the_body_was_broken_off() {
    for body in ["within 500ms BEFORE { dawdle }", "BEFORE { while true { for i in 1..9999 { ensure true } } }"] {
        let phases = body.replace("BEFORE", "preamble { let mine = 7 } body") + " postamble { ask(mine) }";
        let (toy, halts) = perform(&file(&phases), 1);
        assert!(matches!((&requests(&toy)[..], &halts[..]), ([(7, _)], [(Phase::Body, _)])), "{halts:?}");
    }
}

#[test]
fn the_preamble_of_a_file_comes_before_that_of_each_test() {
    let text = "protocol mine use icmpv6 preamble { send ping(sequence: 1) }
                test one \"One.\" purpose icmpv6.echo.answered preamble { send ping(sequence: 2) } body {}";
    let numbers: Vec<_> = requests(&perform(text, 1).0).into_iter().map(|(number, _)| number).collect();
    assert_eq!(numbers, [1, 2]);
}

#[test]
fn a_false_step_is_as_grave_as_the_purpose_unless_the_test_says_otherwise() {
    let level = |phases| load(&file(phases)).unwrap().1[0].level;
    assert_eq!([level("body {}"), level("level should body {}")], [Some(Level::Must), Some(Level::Should)]);
}

#[test]
fn a_host_does_not_need_what_only_a_router_would_use() {
    let scenario = load(&file("body { if bob_is_router { do power.cut } }")).unwrap().1.remove(0);
    assert!(scenario.obstacle.is_none() && scenario.needs.operations.is_empty());
}

#[test]
fn the_cast_takes_the_devices_addresses_and_keeps_out_of_their_way() {
    let (toy, _) = perform(&file("body { send ping, ping(src: alice_local, dst: bob_local) }"), 1);
    let address =
        |frame: usize, at: usize| IpAddr::from(*toy.sent[frame].1[at..].first_chunk::<16>().unwrap()).to_string();
    assert_eq!([address(0, 22), address(0, 38), address(1, 22)], ["2001:db8:7::5", "2001:db8:7::1", "fe80::5"]);
    assert_eq!(toy.sent[0].1[..6], [0, 0, 0x5e, 0, 0x53, 0x0a]);
}

#[test]
fn the_seed_decides_what_is_picked() {
    let picks = |seed| requests(&perform(&file("body { for i in 1..8 { let n = pick 10..99 ask(n) } }"), seed).0);
    assert!(picks(1) == picks(1) && picks(1) != picks(2));
    assert!(picks(3).iter().all(|(number, _)| (10..100).contains(number)));
}

#[test]
fn an_instruction_has_typed_values_and_returns_one() {
    let (toy, halts) = perform(&file(r#"body { let n = do meter.read(name: "rx", after: 2s) ask(n) }"#), 1);
    assert_eq!((requests(&toy), halts), (vec![(42, 0)], vec![]));
    assert!(toy.instructions[0].contains(r#"{"after": "2000", "name": "rx"}"#), "{:?}", toy.instructions);
}

#[test]
fn a_test_that_the_device_cannot_take_has_an_obstacle() {
    for (phases, obstacle) in [
        ("body { do power.cut }", "no operation `power.cut`"),
        ("purpose nd.solicitation.answered body {}", "does not claim RFC 4861"),
        ("when claims(4191) body {}", "`claims(4191)` does not hold"),
        ("body { await echo_reply r on right }", "no second port"),
    ] {
        let found = load(&file(phases)).unwrap().1.remove(0).obstacle;
        assert!(found.as_ref().is_some_and(|found| found.contains(obstacle)), "{phases}: {found:?}");
    }
}

#[test]
fn mistakes_show_in_the_rehearsal_even_in_a_branch_that_is_not_taken() {
    for (steps, message) in [
        ("if false { send ping(sequense: 1) }", "did you mean `sequence`?"),
        ("await echo_reply r ensure r.id == 1s", "a duration"),
        ("sned ping", "did you mean `send`?"),
        ("ask(1, 2)", "takes 1 values, not 2"),
        ("wait 2h", "an hour at most"),
        ("send ping(src_mac: bob_mac)", "the device's own MAC address"),
        ("await echo_reply r matching r.src in subjects", "cannot read a set of nodes"),
        (r#"do meter.read(name: "a; reboot", after: 1s)"#, "more than a word"),
        (r#"do meter.read(name: "-rf", after: 1s)"#, "more than a word"),
        (r#"do meter.read(name: "a", after: 1)"#, "expected a duration"),
        (r#"do meter.read(name: "a")"#, "`after` is missing"),
        ("call ping", "no call"),
    ] {
        let error = load(&file(&format!("body {{ {steps} }}"))).err().unwrap_or_default();
        assert!(error.contains(message) && error.contains("mine.scenario:5"), "{steps}: {error}");
    }
    let endless = file("body { again }") + " atom again { again }";
    assert!(load(&endless).err().unwrap().contains("without end"));
}

#[test]
fn steps_as_deep_as_they_may_be_fit_the_stack_of_a_thread() {
    let nested = |atoms: usize| {
        let atom = |n| format!(" atom a{n} {{ while true {{ parallel {{ limit 9s {{ a{} }} }} }} }}", n + 1);
        let atoms = (0..atoms).map(atom).collect::<Vec<_>>().concat() + &format!(" atom a{atoms}");
        file("body { a0 }") + &atoms + &format!(" {{ ask(1{}) ensure false }}", " + 0".repeat(120))
    };
    assert_eq!(requests(&perform(&nested(24), 1).0), [(1, 0)]);
    assert!(load(&nested(25)).err().unwrap().contains("more than 100 blocks and atoms deep"));
}

#[test]
fn a_walk_tries_each_value_of_a_stimulus_in_each_state_where_it_is_enabled() {
    let walk = "preamble { let n = 0 } walk {
        state n = n
        stimulus add for step in 1..2 when n + step <= 2 { ask(10 * n + step), n = n + step }
        reset { n = 0 }
    }";
    for seed in 0..10 {
        let (toy, halts) = perform(&file(walk), seed);
        let asked: BTreeSet<_> = requests(&toy).into_iter().map(|(number, _)| number).collect();
        assert_eq!((asked, halts), ([1, 2, 11].into(), vec![]));
    }
    let (_, halts) = perform(&file(&walk.replace("reset { n = 0 }", "")), 1);
    assert!(halts[0].1.contains("Trouble(\"the walk found no way back, and has not tried `add(step: "), "{halts:?}");
}

#[test]
fn mistakes_in_a_walk_show_in_the_rehearsal() {
    for (clauses, message) in [
        ("stimulus s {}", "has no `state`"),
        ("state a = 1", "has no `stimulus`"),
        ("state a = 1 stimulus s {} stimulus s {}", "has this already"),
        ("state a = now stimulus s {}", "a time would make a new state"),
        ("state a = last_request[sender].id stimulus s {}", "`about ping`"),
        ("state a = stations[alice] stimulus s {}", "found an entry of"),
        ("state a = 1 stimulus s when 1 {}", "expected a condition"),
        ("state a = 1 stimulus s when false { sned ping }", "did you mean `send`?"),
        ("state a = 1 stimulus s {} times 0", "from 1 to 1,000"),
        ("state a = 1 stimulus s { await echo_reply r ensure now + r.id * 1s > now }", "the state and a packet"),
    ] {
        let error = load(&file(&format!("walk {{ {clauses} }}"))).err().unwrap_or_default();
        assert!(error.contains(message) && error.contains("mine.scenario:5"), "{clauses}: {error}");
    }
}

#[test]
fn the_review_finds_what_is_not_claimed() {
    let objections = load(&file("body {}")).unwrap().0.review().unwrap();
    let ids: Vec<_> = objections.iter().map(|objection| &*objection.id).collect();
    assert_eq!(ids, ["core.claims.addressing", "core.claims.neighbor-discovery", "core.claims.autoconfiguration"]);
}

#[test]
fn a_file_saved_on_windows_does_the_same() {
    let text = file("body { ask(1) // one\n wait 1s\n ask(2) }");
    let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(perform(&saved, 1).0.sent, perform(&text, 1).0.sent);
}

/// Whatever is nested in what, a test that loads ends within its limit.
#[test]
fn every_test_ends_in_bounded_time() {
    fn step(rng: &mut fastrand::Rng, depth: u32) -> String {
        let leaves =
            ["ask(1)", "ask(200)", "wait 700ms", "dawdle", "await echo_reply r", "never echo_reply r", "settle"];
        let forms = ["{", "parallel {", "limit 1s {", "while true {", "try {", "for n in 1..3 {", "if elapsed < 1s {"];
        if depth == 0 || rng.u8(..3) == 0 {
            return rng.choice(leaves).unwrap().into();
        }
        format!("{} {} {} }}", rng.choice(forms).unwrap(), step(rng, depth - 1), step(rng, depth - 1))
    }
    let (mut rng, mut text) = (fastrand::Rng::with_seed(5), file("body {}"));
    for number in 0..60 {
        let steps = step(&mut rng, 4);
        write!(text, "\ntest t{number} \"It.\" purpose icmpv6.echo.answered within 3s body {{ {steps} }}").unwrap();
    }
    let (suite, scenarios) = load(&text).unwrap();
    for scenario in &scenarios {
        let mut toy = Toy::default();
        suite.perform(scenario, 1, &mut toy);
        assert!(toy.now <= Duration::from_secs(3), "{} took {:?}", scenario.id, toy.now);
    }
}
