//! Machines learned from real TCP, TLS and MQTT stacks, in the folder `models` of `WIREJUDGE_SHARED`.

use std::path::Path;
use std::{env, fs};

use indexmap::IndexSet;
use wirejudge_generate::fsm::{Machine, Method, Options};

use crate::mutants::{Device, kill_single_faults};

/// Relies on one edge a line, which these files keep to.
fn read(text: &str, inputs: &[String]) -> Device {
    let edges = text.lines().filter_map(|line| {
        let (from, rest) = line.split_once("->")?;
        Some((from.trim(), rest.split(['[', ';']).next()?.trim(), rest.split('"').nth(1).unwrap_or_default()))
    });
    let (start, edges): (Vec<_>, Vec<_>) = edges.partition(|edge| edge.0 == "__start0");
    let states: IndexSet<_> = [start[0].1].into_iter().chain(edges.iter().map(|edge| edge.0)).collect();
    let (mut device, mut outputs) = (vec![vec![None; inputs.len()]; states.len()], IndexSet::new());
    for (from, to, label) in edges {
        let (input, output) = label.split_once('/').unwrap();
        let input = inputs.iter().position(|name| name == input.trim()).unwrap();
        let step = (outputs.insert_full(output.trim()).0, states.get_index_of(to).unwrap());
        device[states.get_index_of(from).unwrap()][input] = Some(step);
    }
    device
}

#[test]
fn every_single_fault_is_caught() {
    let Some(shared) = env::var_os("WIREJUDGE_SHARED") else {
        return wirejudge_lab::say_skipped("WIREJUDGE_SHARED is not set");
    };
    let paths = fs::read_dir(Path::new(&shared).join("models")).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "dot")).collect();
    assert!(!paths.is_empty());
    for path in paths {
        let text = fs::read_to_string(&path).unwrap();
        let machine = Machine::from_dot(&text).unwrap();
        let model = read(&text, &machine.inputs);
        for method in [Method::W, Method::Wp, Method::Uio] {
            let killed = kill_single_faults(&model, &machine.suite(method, Options::default()).unwrap().sequences);
            assert_eq!(killed, machine.transitions.len() * (machine.states.len() + machine.outputs.len() - 2));
            println!("{}: {method:?} kills {killed} mutants", path.display());
        }
    }
}
