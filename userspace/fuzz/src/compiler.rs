//! Compiled code against the interpreter, on arbitrary contracts and frames.
//!
//! An input is a byte for when to compile and for the kind of contract, the choices that make the contract, and then the traffic.

#[path = "../../engine/tests/engine/arbitrary.rs"]
mod arbitrary;

use std::sync::Arc;

use fastrand::Rng;
use wirejudge_contract::{Choice, compile};
use wirejudge_engine::{Compile, Rulebook, Settings};
use wirejudge_model::Profile;

use crate::contracts::PRELUDE;
use crate::traffic;

const CHOICES: usize = 256;

pub fn run(input: &[u8]) {
    let Some(([mode, choices @ ..], events)) = input.split_first_chunk::<{ 1 + CHOICES }>() else { return };
    let mut sources = PRELUDE.clone();
    sources.add_text("arbitrary.contract", arbitrary::contract(choices, mode & 2 != 0));
    let profile = Profile::parse("subjects = ['0.0.0.0/1']").unwrap();
    let program = Arc::new(compile(&sources, &profile, &Choice::default()).unwrap_or_else(|error| panic!("{error}")));

    let (batch, tried) = if mode & 1 == 1 {
        (traffic::heated(events), Compile::WhenHot)
    } else {
        (traffic::decode(events), Compile::AtStart)
    };
    let rulebook =
        |compile| Rulebook::new(program.clone(), profile.clone(), Settings { compile, ..Settings::default() }).unwrap();
    traffic::assert_same_verdicts([&rulebook(Compile::Never), &rulebook(tried)], &batch);
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let seed = |seed| {
        let (mut rng, mut choices) = (Rng::with_seed(seed), vec![0; 1 + CHOICES]);
        rng.fill(&mut choices);
        let frames: Vec<_> = (0..20).map(|_| arbitrary::frame(&mut rng)).collect();
        [choices, traffic::encode(frames.iter().map(|frame| (2_000_000, &frame[..])))].concat()
    };
    (0..30).map(seed).collect()
}
