//! Warnings about conditions and cases: those that are due, and silence where none is.

use wirejudge_contract::{Sources, review};

const START: &str = "protocol p
    message m in frame when ethertype == 0x88b5 { x: u8, y: u8, flag: bool, rest: u7, n: serial32, a: ipv6, payload: bytes }
    message inner in m when x == 7 { z: u16 }
    message other in m when x == 8 { z: u16 }
    state t per link [key: int] forget after 1min { v: u2 }
    param strict = false
    const lax = not strict
    fn small(v) = v < 10 ";

/// Each warning about a rule's logic, with the text that it points at and its help.
fn warnings(rule: &str) -> Vec<String> {
    let mut sources = Sources::prelude();
    sources.add_text("p.contract", format!("{START}{rule}"));
    let warnings = review(&sources).unwrap_or_else(|refusal| panic!("{refusal}")).warnings.into_iter();
    warnings
        .filter(|warning| !warning.message.contains("never used") && !warning.message.contains("no example"))
        .map(|found| format!("{}: {}; {}", sources.text(found.span.unwrap()), found.message, found.help.unwrap()))
        .collect()
}

#[track_caller]
fn assert_warns(rule: &str, phrases: &[&str]) {
    let found = warnings(rule);
    assert!(found.len() == 1 && phrases.iter().all(|phrase| found[0].contains(phrase)), "{rule}\n{found:#?}");
}

#[track_caller]
fn assert_silent(rule: &str) {
    assert_eq!(warnings(rule), [""; 0], "{rule}");
}

fn when(condition: &str) -> String {
    format!("must r \"R.\" on m k when {condition} ensure k.rest == 0")
}

fn cases(precondition: &str, first: &str, second: &str) -> String {
    format!(
        "must r \"R.\" on m k when {precondition} case one when {first} ensure k.flag case two {second} ensure k.flag"
    )
}

#[test]
fn a_precondition_that_cannot_hold_is_pointed_at() {
    for condition in [
        "k.x == 1 and k.x == 2",
        "k.x > 255",
        "k.ethertype == 0x0800",
        "small(k.x) and k.x in (10..20, 30)",
        "k.x + k.y > 510",
        "k.x * 8 == 12",
        "k.x & 0xf0 == 1",
        "k.x < k.y and k.y < k.x",
        "k.a in fe80::/10 and multicast(k.a)",
        "k.payload[0] >> 4 == 16",
        "k is inner and k.x == 8",
        "k.a in subjects and not given(subjects)",
        "t[1].v == 4",
        "not known(t[1].v) and t[1].v == 1",
    ] {
        assert_warns(&when(condition), &[&format!("{condition}: this condition never holds")]);
    }
    assert_warns(&when("k.x == 1 when k.x == 2"), &["k.x == 2: ", "an earlier one"]);
    assert_warns("must r \"R.\" on inner k when k.x == 8 ensure k.z == 0", &["k.x == 8: ", "message's own"]);
    assert_warns("on m k when k.x == 1 { if k.x == 2 { t[1].v = 1 } }", &["k.x == 2: "]);
    assert_warns("must r \"R.\" on m k expect inner i within 1s matching i.x == 8", &["no `inner` can match"]);
    assert_warns("must r \"R.\" on m k when k.x == 1 ensure k.x > 0", &["can never fail"]);
}

#[test]
fn a_precondition_that_can_hold_is_left_alone() {
    for condition in [
        "k.x == 255",
        "k.x - k.y < 0",
        "(k.x - k.y) / 2 == -1",
        "strict",
        "not lax",
        "k.n < k.n + 0x7fff_ffff and k.n + 0x7fff_ffff < k.n - 2 and k.n - 2 < k.n",
        "t[1].v == 1 and t[2].v == 2",
        "not known(k.payload[0])",
        "k.x * k.y == 65025",
        "(if k.flag then 0 else high(k.a)) / 2 > 0x4000_0000_0000_0000",
        "k.a in 192.0.2.0/24 and k.a in ::/64",
    ] {
        assert_silent(&when(condition));
    }
    assert_silent("on m k when t[1].v == 1 { t[1].v = 2 if t[1].v == 2 { t[1].v = 3 } }");
    assert_silent("on inner, other k { if k.x == 7 { t[1].v = 1 } }");
    assert_silent("must r \"R.\" after m k when old(t[1].v) == 1 and t[1].v == 2 ensure k.flag");
    assert_silent("must r \"R.\" on m k when k.x == 1 expect m i within 1s matching i.x == 2");
}

#[test]
fn a_window_that_ends_before_it_begins_is_pointed_at() {
    let timer = |window: &str| format!("timer w per link on m k {{ start w for {window} }}");
    assert_warns("must r \"R.\" on m k expect m i after 2s within 1s", &["ends before it begins"]);
    assert_warns(&timer("k.x * 1s + 1s .. k.x * 1s"), &["ends before it begins"]);
    assert_silent(&timer("2s .. k.x * 1s"));
}

#[test]
fn a_question_past_the_solvers_limits_is_left_open() {
    // More bytes than there are values for them cannot all differ, which takes many conflicts to prove.
    let pigeons = |count: usize| {
        let differ = |a| (0..a).map(move |b| format!("k.payload[{a}] != k.payload[{b}]")).collect::<Vec<_>>();
        let pigeon = |a| [differ(a), vec![format!("k.payload[{a}] < {}", count - 1)]].concat().join(" and ");
        when(&format!("({})", (0..count).map(pigeon).collect::<Vec<_>>().join(") and (")))
    };
    assert_warns(&pigeons(4), &["never holds"]);
    assert_silent(&pigeons(14));

    let gates =
        |products: usize| when(&format!("k.x > 255 and low(k.a){} == 1", " * 0x7fff_ffff_ffff_ffff".repeat(products)));
    assert_warns(&gates(1), &["never holds"]);
    assert_silent(&gates(20));
}

#[test]
fn overlaps_and_holes_come_with_a_witness() {
    assert_warns(&cases("true", "k.x <= 10", "when k.x >= 10"), &["`one` and `two` overlap", "`x` is 10,"]);
    assert_warns(&cases("true", "small(k.x)", "when k.x > 10"), &["leave a hole", "`x` is 10;"]);
    assert_warns(&cases("k.x < 3", "k.x == 0", "when k.x == 2"), &["leave a hole", "`x` is 1;"]);
    assert_warns(&cases("k.x < 10", "k.x < 20", "otherwise"), &["`two` is never reached"]);
    assert_warns(&cases("k.x < 10", "k.x < 10", "when k.x < 5"), &["`two` is never reached", "before it"]);
}

#[test]
fn cases_that_are_sound_or_beyond_the_analysis_are_left_alone() {
    assert_silent(&cases("true", "k.x < 10", "when k.x >= 10"));
    assert_silent(&cases("true", "k.x < 10", "otherwise"));
    assert_silent(&cases("k.x != 10", "k.x <= 10", "when k.x >= 10"));
    assert_silent(&cases("k.x % 3 == 0", "k.x <= 10", "when k.x >= 10"));
    assert_silent(&cases("true", "k.x % 3 == 0", "when k.x % 3 > 0"));
    assert_silent(&cases("true", "size(k) < 30", "when size(k.payload) >= 7"));
    assert_silent(
        "must r \"R.\" on inner k when k.payload[1] == 1 case a when k.z <= 10 ensure k.flag case b when k.z >= 10",
    );
}
