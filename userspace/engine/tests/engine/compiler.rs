//! Random contracts on random packets: the compiled code must do exactly what the interpreter does.

use fastrand::Rng;
use wirejudge_contract::{Choice, Example, Sources, compile, names};
use wirejudge_engine::{Compile, Rulebook, Settings, judge_batch};
use wirejudge_model::{Batch, Event, Frame, Port, Profile, Summary};
use wirejudge_wire::{Fill, fill_checksums};

use crate::arbitrary::{self, frame};
use crate::support::at;

fn contract(rng: &mut Rng, quiet: bool) -> String {
    arbitrary::contract(&[(); 4096].map(|()| rng.u8(..)), quiet)
}

/// Some frames are cut short.
fn packets(rng: &mut Rng, count: i64, mut frame: impl FnMut(&mut Rng) -> Vec<u8>) -> Batch {
    let mut batch = Batch::default();
    for time in 0..count {
        let frame = frame(rng);
        let captured = if rng.u8(..6) == 0 { rng.usize(..frame.len()) } else { frame.len() };
        batch.push_frame(at(time), Port::default(), Frame::ethernet(frame.len()), &frame[..captured]);
    }
    batch
}

#[test]
fn compiled_code_agrees_with_the_interpreter() {
    let profile = Profile::parse("subjects = ['0.0.0.0/1']").unwrap();
    let mut totals = [0; 3];
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let contract = contract(&mut rng, false);
        let mut sources = Sources::prelude();
        sources.add_text("random.contract", contract.clone());
        let program = compile(&sources, &profile, &Choice::default()).unwrap_or_else(|refusal| panic!("{refusal}"));
        let batch = packets(&mut rng, 1000, frame);
        let [interpreted, compiled, grown]: [Summary; 3] =
            [Compile::Never, Compile::AtStart, Compile::WhenHot].map(|compile| {
                judge_batch(
                    &Rulebook::new(program.clone(), profile.clone(), Settings { compile, ..Settings::default() })
                        .unwrap(),
                    batch.clone(),
                )
            });
        for other in [&compiled, &grown] {
            assert!(format!("{interpreted:?}") == format!("{other:?}"), "seed {seed} differs:\n{contract}");
        }
        for standing in &compiled.requirements {
            let counts = [standing.pass, standing.fail, standing.inconclusive.values().sum()];
            totals = std::array::from_fn(|verdict| totals[verdict] + counts[verdict]);
        }
    }
    assert!(totals.iter().all(|&total| total > 2000), "the contracts gave too few of some verdict: {totals:?}");
}

fn assert_lanes_agree(sources: &Sources, profile: &Profile, batch: &Batch, what: &str) {
    let program = compile(sources, profile, &Choice::default()).unwrap_or_else(|refusal| panic!("{refusal}"));
    let [interpreted, grown] = [Compile::Never, Compile::WhenHot].map(|compile| {
        let rulebook = Rulebook::new(program.clone(), profile.clone(), Settings { compile, ..Settings::default() });
        format!("{:#?}", judge_batch(&rulebook.unwrap(), batch.clone()))
    });
    let difference = interpreted.lines().zip(grown.lines()).find(|(one, other)| one != other);
    assert!(interpreted == grown, "{difference:?} in {what}");
}

#[test]
fn lanes_agree_with_the_interpreter_on_packets_near_their_own() {
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let (mut sources, contract) = (Sources::prelude(), contract(&mut rng, true));
        sources.add_text("random.contract", contract.clone());
        let usual = [(); 3].map(|()| frame(&mut rng));
        let batch = packets(&mut rng, 3000, |rng| {
            let mut frame = rng.choice(&usual).unwrap().clone();
            // The first is seldom read, and keeps the frame from being taken for a copy.
            for (at, change) in [(24, rng.u8(..)), (rng.usize(14..55), u8::from(rng.bool()) << rng.u8(..8))] {
                frame[at] ^= change;
            }
            frame
        });
        assert_lanes_agree(&sources, &Profile::default(), &batch, &format!("seed {seed}:\n{contract}"));
    }
}

#[test]
fn and_on_the_built_in_examples_one_after_another() {
    let (sources, mut rng) = (Sources::built_in(), Rng::with_seed(1));
    let examples = wirejudge_contract::examples(&sources).unwrap();
    let about = |example: &&Example| {
        ["tcp", "nd", "ipv6", "icmpv6", "forwarding"].iter().any(|name| names(name, &example.requirement))
    };
    let examples: Vec<_> = examples.iter().filter(about).collect();
    let routed = examples.iter().find(|example| example.requirement == "forwarding.delivery.ipv6").unwrap();
    let (mut batch, mut time) = (Batch::default(), 0);
    while batch.records.len() < 30_000 {
        let Example { batch: story, .. } = rng.choice(&examples).unwrap();
        for record in &story.records {
            let Event::Frame(frame) = record.event else { continue };
            let (mut data, at_fault) = (story.data(&frame).to_vec(), rng.usize(..1000));
            data.get_mut(at_fault).into_iter().for_each(|byte| *byte ^= 1 << rng.u8(..8));
            fill_checksums(&mut data, frame.link_type, Fill { header: true, upper_layer: true });
            time += rng.i64(0..50);
            batch.push_frame(at(time), record.port, frame, &data);
        }
    }
    for profile in [&Profile::default(), &routed.profile] {
        assert_lanes_agree(&sources, profile, &batch, &format!("{profile:?}"));
    }
}
