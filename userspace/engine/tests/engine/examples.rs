//! The examples beside requirements: the built-in ones, and those of the cases the language was designed for.

use wirejudge_contract::{Sources, review};
use wirejudge_engine::{Compile, run_examples};

fn assert_examples_hold(sources: &Sources, built_in: bool) {
    let mut review = review(sources).unwrap_or_else(|refusal| panic!("{refusal}"));
    review.examples.retain(|example| sources.is_built_in(example.span) == built_in);
    assert!(!review.examples.is_empty());
    let mut problems: Vec<String> = review.warnings.iter().map(|warning| warning.render(sources)).collect();
    // Each other set of parameters would have the whole library compiled again.
    let by_default = review.examples.iter().filter(|example| example.profile.parameters.is_empty()).cloned().collect();
    for (compile, examples) in [(Compile::Never, review.examples), (Compile::AtStart, by_default)] {
        for (example, outcome) in run_examples(sources, &examples, compile) {
            problems.push(format!("{} ({compile:?}): {outcome}", sources.place(example.span)));
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn every_built_in_requirement_passes_and_fails_its_examples() {
    assert_examples_hold(&Sources::built_in(), true);
}

#[test]
fn the_hard_cases_can_be_written() {
    let mut sources = Sources::built_in();
    sources.add_text("hard-cases.contract", include_str!("../contracts/hard-cases.contract"));
    assert_examples_hold(&sources, false);
}

#[test]
fn the_manual_opens_with_a_working_contract() {
    let manual = include_str!("../../../../docs/language.md");
    let mut sources = Sources::built_in();
    sources.add_text("ping.contract", manual.split("```").nth(1).unwrap());
    assert_examples_hold(&sources, false);
}

#[test]
fn an_example_that_is_wrong_is_reported() {
    let mut sources = Sources::built_in();
    let contract = r#"protocol p use udp must port "The port is 7." on udp u ensure u.dst_port == 7 passes udp"#;
    sources.add_text("p.contract", contract);
    let mut examples = review(&sources).unwrap().examples;
    examples.retain(|example| example.requirement == "p.port");
    let wrong = run_examples(&sources, &examples, Compile::Never);
    assert_eq!(wrong[0].1, "`p.port` fails: dst port is 40001, not 7");
}

#[test]
fn a_broken_packet_is_not_blamed_as_another_message_of_the_same_layer() {
    let mut sources = Sources::built_in();
    let contract = r#"protocol p use nd must near "It was not routed." on router_advertisement a ensure a.hop_limit == 255
        passes ra  fails ra(hop_limit: 64)  doubts ra(hop_limit: 64, options: [carol_source(length: 0)])"#;
    sources.add_text("p.contract", contract);
    assert_examples_hold(&sources, false);
}

#[test]
fn an_element_that_states_no_size_is_as_long_as_its_fields() {
    let mut sources = Sources::built_in();
    let contract = r#"protocol p use udp
        message m in udp when dst_port == 7 { items: list<item> }
        message item { t: u8, n: u8, v: bytes size n, extra: u16 when t == 1, last: u8 }
        must two "There are two." on m x ensure well_formed(x.items) and (count i in x.items: i.last == 9) == 2
        passes m(items: [item(t: 1, v: [9, 9, 9], last: 9), item(last: 9)])
        fails m(items: [item(v: [0, 0, 9, 0, 0, 9])])"#;
    sources.add_text("p.contract", contract);
    assert_examples_hold(&sources, false);
}
