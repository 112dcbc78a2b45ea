//! The walker on simulated devices: deterministic ones, ones with a choice, and ones whose states it cannot tell apart.

use std::collections::BTreeSet;

use fastrand::Rng;
use itertools::{Itertools, iproduct};
use wirejudge_generate::fsm::{Machine, Transition};
use wirejudge_generate::walk::{Chart, Move, Options, Sighting, Walker};

const ROUNDS: u64 = 300;

/// Complete and deterministic. If it is to be connected, its first input leads round all states.
fn random(rng: &mut Rng, connected: bool) -> Machine {
    let (states, inputs) = (rng.usize(2..9), rng.u16(2..5));
    let transition = |(from, input)| {
        let to = if connected && input == 0 { (from + 1) % states } else { rng.usize(..states) };
        Transition { from, input, output: rng.usize(..3), to }
    };
    let names = |letter: char, count: usize| (0..count).map(|number| format!("{letter}{number}")).collect();
    Machine {
        transitions: iproduct!(0..states, 0..inputs).map(transition).collect(),
        states: names('q', states),
        inputs: names('i', inputs.into()),
        outputs: names('o', 3),
        start: 0,
    }
}

/// The transitions that can be reached, by name.
fn edges(machine: &Machine) -> BTreeSet<[&str; 4]> {
    let mut reached = BTreeSet::from([machine.start]);
    for _ in &machine.states {
        let exits = machine.transitions.iter().filter(|exit| reached.contains(&exit.from));
        reached.extend(exits.map(|exit| exit.to).collect_vec());
    }
    let Machine { states, inputs, outputs, .. } = machine;
    let reached = machine.transitions.iter().filter(|exit| reached.contains(&exit.from));
    reached.map(|t| [&*states[t.from], &inputs[usize::from(t.input)], &outputs[t.output], &states[t.to]]).collect()
}

fn walk(machine: &Machine, options: Options) -> Chart {
    machine.walk(&machine.states, options).unwrap()
}

#[test]
fn a_deterministic_machine_is_found_whole_in_few_steps() {
    for seed in 0..ROUNDS {
        let (mut rng, connected) = (Rng::with_seed(seed), seed % 2 == 0);
        let mut machine = random(&mut rng, connected);
        machine.transitions.retain(|transition| transition.input == 0 || rng.u8(..5) > 0);
        let chart = walk(&machine, Options { can_reset: !connected, seed, times: 1 });
        assert_eq!(edges(&chart.machine), edges(&machine));
        assert_eq!((chart.shortfall(), &chart.coarseness, chart.choices.len()), (None, &None, 0));
        assert!(chart.moves.len() <= 4 * machine.transitions.len(), "{} moves with seed {seed}", chart.moves.len());
        assert!(!connected || !chart.moves.contains(&Move::Reset));
    }
}

#[test]
fn with_no_reset_it_says_what_it_could_not_get_back_to() {
    let trap = r#"digraph { __start0 -> a; a -> b [label="x/0"]; a -> b [label="y/0"]; b -> b [label="x/0"] }"#;
    let machine = Machine::from_dot(trap).unwrap();
    let chart = walk(&machine, Options::default());
    assert!(chart.shortfall().unwrap().ends_with("` in [a]") && chart.to_dot().contains("[label=\"a\", color=red]"));
    assert_eq!(walk(&machine, Options { can_reset: true, ..Options::default() }).shortfall(), None);
}

#[test]
fn a_device_with_a_choice_is_walked_to_the_end_and_its_abstraction_is_seldom_blamed() {
    let (mut forked, mut blamed, mut recognised) = (0, 0, 0);
    for seed in 0..ROUNDS {
        let mut rng = Rng::with_seed(seed);
        let mut machine = random(&mut rng, true);
        for _ in 0..3 {
            let other =
                Transition { to: rng.usize(..machine.states.len()), ..*rng.choice(&machine.transitions).unwrap() };
            machine.transitions.push(other);
        }
        let chart = walk(&machine, Options { can_reset: true, seed, times: 3 });
        assert_eq!(chart.shortfall(), None, "with seed {seed}");
        assert!(edges(&chart.machine).is_subset(&edges(&machine)));
        let tries = chart.machine.transitions.iter().zip(&chart.taken).map(|(t, &taken)| ((t.from, t.input), taken));
        let tries = tries.into_grouping_map().sum();
        assert!(tries.len() == chart.machine.states.len() * machine.inputs.len() && tries.values().all(|&n| n >= 3));
        forked += u32::from(tries.len() < chart.taken.len());
        blamed += u32::from(chart.coarseness.is_some());
        recognised += u32::from(chart.choices.iter().any(|choice| !choice.contains("may hide")));
    }
    assert!(forked > 250 && blamed <= 6 && recognised * 100 > forked * 85, "{forked}, {blamed}, {recognised}");
}

#[test]
fn two_states_under_one_name_are_found_out() {
    let (mut forked, mut found) = (0, 0);
    for seed in 0..ROUNDS {
        let mut rng = Rng::with_seed(seed);
        let machine = random(&mut rng, true);
        let mut abstraction = machine.states.clone();
        abstraction[rng.usize(1..machine.states.len())] = "q0".into();
        let chart = machine.walk(&abstraction, Options { can_reset: true, seed, times: 3 }).unwrap();
        forked += u32::from(chart.coarseness.is_some() || !chart.choices.is_empty());
        found += u32::from(chart.coarseness.as_ref().inspect(|why| assert!(why.contains("[q0] always"))).is_some());
    }
    assert!(forked > 250 && found * 100 > forked * 95, "{found} of {forked}");
}

#[test]
fn the_words_name_the_two_histories_or_the_stimulus_that_comes_and_goes() {
    let lamp = r#"digraph { __start0 -> dark
        dark -> lit [label="on/-"]; lit -> lit [label="on/-"]; dark -> dark [label="off/-"]; lit -> dark [label="off/-"]
        dark -> dark [label="look/black"]; lit -> lit [label="look/white"] }"#;
    let blindly = |text: &str, seed| {
        let options = Options { times: 8, seed, ..Options::default() };
        Machine::from_dot(text).unwrap().walk(&["any".into(), "any".into()], options).unwrap().coarseness
    };
    // Steps that change nothing stand between the cause and its effect.
    let idle = lamp.replace('}', r#"dark -> dark [label="sit/- \n nod/-"]; lit -> lit [label="sit/- \n nod/-"] }"#);
    for lamp in [lamp, &idle] {
        let reasons = (0..100).filter_map(|seed| blindly(lamp, seed)).collect_vec();
        assert!(reasons.len() >= 75, "{} of {lamp}", reasons.len());
        let is_told = |why: &String| why.starts_with("`look` in [any] always") && why.contains("white after `");
        assert!(reasons.iter().all(is_told), "{reasons:?}");
    }
    let guarded = lamp.replace(r#"dark -> dark [label="off/-"];"#, "");
    assert_eq!(blindly(&guarded, 0).unwrap(), "`off` in [any] was enabled on only some visits");
}

#[test]
fn a_drawing_reads_back_as_the_machine_whatever_its_names() {
    let mut machine = random(&mut Rng::with_seed(1), true);
    machine.inputs[1] = r#"say("a\n") }"#.into();
    let drawn = Machine::from_dot(&walk(&machine, Options::default()).to_dot()).unwrap();
    let label = |name: &String| name.split(['(', ')']).nth(1).unwrap().to_owned();
    let drawn = Machine { states: drawn.states.iter().map(label).collect(), ..drawn };
    assert_eq!(edges(&drawn), edges(&machine));
}

#[test]
fn an_abstraction_with_no_end_of_states_meets_a_limit() {
    let sight = |count: u32| Sighting { output: String::new(), state: count.to_string(), enabled: vec![true] };
    let mut walker = Walker::new(vec!["count".into()], sight(0), Options::default());
    let error = (1..2000).find_map(|count| walker.next_move().and_then(|_| walker.see(sight(count)).err()));
    assert_eq!(error.unwrap().to_string(), "more than 1000 states, which is the limit");
}
