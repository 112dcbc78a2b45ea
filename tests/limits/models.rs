//! The models of `gen`.

use super::{assert_refused, capped, numbered};
use crate::support::Result;

#[test]
fn a_pict_model_past_a_limit_is_refused() -> Result {
    let thousand = format!("A: {}last\n", numbered(999, "#, "));
    let aliased = format!("A: {}last\n", numbered(999, &format!("#{}, ", "|a".repeat(400))));
    let cases = [
        (numbered(1001, "P#: a, b\n"), "1000 parameters"),
        (format!("A: {}", numbered(1001, "#, ")), "1000 values"),
        (format!("A: {}", "a".repeat(1001)), "1000 bytes in one value"),
        (format!("{}: a", "A".repeat(1001)), "1000 bytes in the name"),
        (aliased + &numbered(999, "P#: <A>\n"), "bytes in all values"),
        (format!("A: a\nB: b\n{}", "{ A, B }\n".repeat(1001)), "1000 sub-models"),
        (thousand.clone() + &numbered(99, "P#: <A>\n"), "combinations of values"),
        (format!("A: a\n{}", "(".repeat(100_000)), "100 levels"),
        (format!("A: a\n{}", "[A] = \"a\";".repeat(200_000)), "500000 words"),
        (thousand + &"[A] = \"1\";".repeat(6000), "5000000 comparisons"),
    ];
    assert_refused("gen cover input", &cases)
}

#[test]
fn parameters_with_many_values_are_compared() -> Result {
    let model = format!("A: {}last\nB: <A>\n[A] < [B];", numbered(399, &format!("{}#, ", "a".repeat(100))));
    assert_eq!(capped("gen cover input", model)?.exits(0).stdout.lines().count(), 1 + 400 * 399 / 2);
    Ok(())
}

#[test]
fn a_machine_of_the_contracts_with_many_events_is_refused_quickly() -> Result {
    let (states, events) = (numbered(63, "s#, "), numbered(9000, "input e#: any -> last "));
    let contract = format!("protocol big machine k {{ states {states} last {events} }}");
    assert_refused("gen walk big.k --rules input", &[(contract, "1000 inputs")])
}

#[test]
fn a_dot_model_past_a_limit_is_refused() -> Result {
    let (many, long) = (numbered(800, "s# "), "a".repeat(10_001));
    let cases = [
        ("{".repeat(1 << 20), "50 levels"),
        (format!("{{{many}}} -> {{{many}}}"), "500000 transitions"),
        (numbered(500_000, "s# "), "500000 states"),
        (long.clone(), "10000 bytes in the name"),
        (format!("s0 -> s0 [label=\"{long}\"]"), "10000 bytes in one label"),
        (format!("{{{many}}} -> {{{}}} [label=\"{:.9000}/b\"]", numbered(20, "s# "), long), "bytes in the labels"),
        (numbered(10_001, "s0 -> s0 [label=\"#/b\"]"), "10000 inputs"),
        (numbered(1000, "s# -> s@ [label=\"a/b\"]"), "1000 reachable states"),
        (numbered(400, "s# -> s@ [label=\"#/b\"]"), "states times inputs"),
    ];
    assert_refused(
        "gen fsm input",
        &cases.map(|(body, phrase)| (format!("digraph {{ __start0 -> s0; {body} }}"), phrase)),
    )?;
    let small = format!("digraph {{ __start0 -> s0; {} }}", numbered(5, "s0 -> s0 [label=\"#/b\"]"));
    assert_refused("gen fsm input --extra-states 50", &[(small, "50000000 inputs in the suite")])
}

#[test]
fn a_long_chain_of_states_is_explored() -> Result {
    let chain = format!("digraph {{ __start0 -> s0; {} s0 [label=\"a/b\"] }}", numbered(200_000, "s# -> "));
    assert_eq!(capped("gen reach input", chain)?.exits(0).stdout.split('\t').count(), 1 + 200_000);
    Ok(())
}
