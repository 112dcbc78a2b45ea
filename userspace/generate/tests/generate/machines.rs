//! The methods on small machines, against brute force.

use std::collections::{HashSet, VecDeque};

use fastrand::Rng;
use itertools::{Itertools, iproduct};
use wirejudge_generate::fsm::{Exploration, Machine, Method, Options, Share};

use crate::mutants::{Device, conforms, exposed, kill_single_faults};

const CHECKING: [Method; 4] = [Method::D, Method::W, Method::Wp, Method::Uio];

/// From edges like `a b x/1`, separated by commas. The start is `a`.
fn machine(edges: &str) -> Machine {
    let edges = edges.split(',').map(|edge| edge.split_whitespace().collect_tuple().unwrap());
    let edges = edges.map(|(from, to, label)| format!("{from} -> {to} [label=\"{label}\"]")).join("\n");
    Machine::from_dot(&format!("digraph {{ __start0 -> a; {edges} }}")).unwrap()
}

fn random(states: usize, holes: bool, rng: &mut Rng) -> (Device, Machine) {
    let mut step = |state| (!holes || state == 0 || rng.u8(..6) > 0).then(|| (rng.usize(..2), rng.usize(..states)));
    let device: Device = (0..states).map(|state| vec![step(state), step(state)]).collect();
    let name = |state: usize| char::from(b'a' + state as u8);
    let edge = |(from, input): (usize, usize)| {
        device[from][input].map(|(output, to)| format!("{} {} {input}/{output}", name(from), name(to)))
    };
    let machine = machine(&iproduct!(0..states, 0..2).filter_map(edge).join(","));
    (device, machine)
}

fn warnings(edges: &str, method: Method) -> String {
    machine(edges).suite(method, Options::default()).unwrap().warnings.join("\n")
}

fn refusal(edges: &str, method: Method) -> String {
    machine(edges).suite(method, Options::default()).unwrap_err().to_string()
}

#[test]
fn no_tour_is_shorter() {
    let mut rng = Rng::with_seed(1);
    for round in 0..600 {
        let ((device, machine), reset_cost) = (random(2 + round % 5, true, &mut rng), rng.u32(..3));
        let tour = machine.suite(Method::T, Options { reset_cost, ..Options::default() }).unwrap().sequences;
        let Share { covered, total } = machine.coverage(&tour).unwrap().transitions;
        assert_eq!(covered, total);
        // Breadth first over the state, the transitions taken, and the time that a reset still needs.
        let (mut seen, mut queue) = (HashSet::new(), VecDeque::from([(0, 0_u32, 0, 0)]));
        let least = loop {
            let (state, taken, wait, cost) = queue.pop_front().unwrap();
            if taken.count_ones() as usize == total {
                break cost;
            } else if !seen.insert((state, taken, wait)) {
            } else if wait > 0 {
                queue.push_back((state, taken, wait - 1, cost + 1));
            } else {
                queue.push_front((0, taken, reset_cost, cost));
                let next =
                    |input: usize| Some((device[state][input]?.1, taken | 1 << (2 * state + input), 0, cost + 1));
                queue.extend((0..2).filter_map(next));
            }
        };
        assert_eq!(tour.concat().len() + (tour.len() - 1) * reset_cost as usize, least, "{device:?}");
    }
}

#[test]
fn faults_within_the_bound_are_caught() {
    let mut rng = Rng::with_seed(2);
    let mut caught = [0; 4];
    for (round, index) in iproduct!(0..900, 0..4) {
        let ((model, machine), extra_states) = (random(2 + round % 5, round % 2 == 0, &mut rng), round % 3);
        let Ok(suite) = machine.suite(CHECKING[index], Options { extra_states, ..Options::default() }) else {
            continue;
        };
        // The bound counts from the minimal machine, so it must have all the model's states.
        let reached = machine.explore(Exploration::Exhaustive).reached.len();
        if reached < model.len() || suite.warnings.iter().any(|warning| warning.contains("not minimal")) {
            continue;
        }
        kill_single_faults(&model, &suite.sequences);
        for _ in 0..100 {
            let mut device = model.clone();
            device.extend((0..extra_states).map(|_| model[rng.usize(..model.len())].clone()));
            for _ in 0..rng.u8(1..5) {
                let count = device.len();
                device[rng.usize(..count)][rng.usize(..2)] = Some((rng.usize(..2), rng.usize(..count)));
            }
            let faulty = !conforms(&model, &device);
            assert_eq!(exposed(&model, &device, &suite.sequences), faulty, "{model:?} as {device:?}");
            caught[index] += usize::from(faulty);
        }
    }
    assert!(caught.iter().all(|&caught| caught > 5000), "{caught:?}");
}

#[test]
fn the_states_at_fault_are_named() {
    assert!(refusal("a a x/0, a b x/1, b a x/0", Method::T).ends_with("several transitions from a on x"));
    assert!(
        warnings("a b x/0, b b x/1, c a x/0", Method::W)
            .starts_with("these states are unreachable, and are left out: c\n")
    );
    assert!(warnings("a b x/0, b b x/1", Method::T).ends_with("from these states to the start: b"));
    assert!(warnings("a b x/0, a a y/0, b a x/1", Method::Wp).ends_with(": b lacks y"));
    assert!(refusal("a b x/0, b a y/0", Method::W).contains("tells these apart: a and b"));
    for method in CHECKING {
        assert!(warnings("a b x/0, b c x/1, c d x/0, d a x/1", method).ends_with("are equivalent: a, c; b, d"));
    }
    let merging = "a b x/0, a c y/0, b b x/0, b a y/1, c a x/1, c c y/0";
    assert!(refusal(merging, Method::D).contains("x merges a and b; y merges a and c"));
    assert_eq!(
        warnings(merging, Method::Uio),
        "these states have no UIO sequence, so several sequences identify each: a"
    );
}

#[test]
fn a_suite_past_the_limit_is_refused() {
    let suite = machine("a a x/0, a a y/0").suite(Method::W, Options { extra_states: 40, ..Options::default() });
    assert_eq!(suite.unwrap_err().to_string(), "more than 50000000 inputs in the suite, which is the limit");
}

#[test]
fn exploration_finds_dead_ends() {
    let machine = machine("a b x/0, a c x/1, b d x/0, c c x/0, e a x/0");
    let all = machine.explore(Exploration::Exhaustive);
    assert_eq!([&all.unreached[..], &all.deadlocks, &all.sinks, &all.no_return], [&[4][..], &[3], &[2], &[1, 2, 3]]);
    let near = machine.explore(Exploration::Bounded { depth: 1 });
    assert_eq!((near.unreached, near.deadlocks), (vec![3, 4], vec![]));
    assert_eq!(machine.explore(Exploration::Random { steps: 1000, seed: 0 }), all);
    assert_eq!(machine.explore(Exploration::Random { steps: 1, seed: 0 }).reached.len(), 2);
}

#[test]
fn coverage_counts_pairs_within_a_sequence() {
    let coverage = machine("a b x/0, a a y/0, b a x/1, b c y/1").coverage(&[vec![0, 0, 1], vec![0]]).unwrap();
    assert_eq!(coverage.to_string(), "2 of 3 states, 3 of 4 transitions and 2 of 6 transition pairs");
}

#[test]
fn scripts_check_each_step_of_a_suite_in_one_body_and_lead_home() {
    let mut rng = Rng::with_seed(7);
    for round in 0..200 {
        let (device, machine) = random(2 + round % 5, false, &mut rng);
        let sequences = machine.suite([Method::T, Method::Wp][round % 2], Options::default()).unwrap().sequences;
        let follow = |state: usize, input: u16| {
            device[state][machine.inputs[usize::from(input)].parse::<usize>().unwrap()].unwrap()
        };
        let mut checked = HashSet::from([Vec::new()]);
        for script in machine.scripts(&sequences).unwrap() {
            let (mut state, mut word) = (0, Vec::new());
            for &(input, output) in script.preamble.iter().chain(&script.body) {
                word.push(input);
                assert_eq!(checked.insert(word.clone()), word.len() > script.preamble.len());
                assert_eq!(follow(state, input).0.to_string(), machine.outputs[output]);
                state = follow(state, input).1;
            }
            let way_home = |length| {
                let words = std::iter::repeat_n(0..2, length).multi_cartesian_product();
                words.into_iter().find(|word| word.iter().fold(state, |state, &input| follow(state, input).1) == 0)
            };
            assert_eq!(
                script.postamble.as_ref().map(Vec::len),
                (0..device.len()).find_map(way_home).map(|way| way.len())
            );
            assert!(
                script.postamble.is_none_or(|way| way.iter().fold(state, |state, &input| follow(state, input).1) == 0)
            );
        }
        assert!(sequences.iter().all(|sequence| checked.contains(sequence)));
    }
}
