//! Compiled code against the interpreter, on arbitrary contracts and frames.
//!
//! An input is one byte for when to compile, the choices that make the contract, and then the traffic.

#[path = "../../engine/tests/engine/arbitrary.rs"]
mod arbitrary;

use std::sync::Arc;

use fastrand::Rng;
use wirejudge_contract::{Choice, compile};
use wirejudge_engine::{Compile, Rulebook, Settings};
use wirejudge_model::{Profile, Record, Time};

use crate::contracts::PRELUDE;
use crate::traffic;

const CHOICES: usize = 256;
/// Enough for a routine to be compiled as far as it was used, and then to go on.
const HOT: usize = 300;

pub fn run(input: &[u8]) {
    let Some(([when_hot, choices @ ..], events)) = input.split_first_chunk::<{ 1 + CHOICES }>() else { return };
    let mut sources = PRELUDE.clone();
    sources.add_text("arbitrary.contract", arbitrary::contract(choices));
    let profile = Profile::parse("subjects = ['0.0.0.0/1']").unwrap();
    let program = Arc::new(compile(&sources, &profile, &Choice::default()).unwrap_or_else(|error| panic!("{error}")));

    let mut batch = traffic::decode(events);
    let tried = if when_hot & 1 == 1 { Compile::WhenHot } else { Compile::AtStart };
    if let (Compile::WhenHot, Some(&first)) = (tried, batch.records.first()) {
        // The other frames then take the code where it has not been.
        let earlier = |times: usize| Time(first.time.0.saturating_sub(times as u64 * 30_000_000));
        batch.records.splice(..0, (1..HOT).rev().map(|times| Record { time: earlier(times), ..first }));
    }
    let rulebook =
        |compile| Rulebook::new(program.clone(), profile.clone(), Settings { compile, ..Settings::default() }).unwrap();
    traffic::assert_same_verdicts(&[Compile::Never, tried].map(rulebook), &batch);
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
