//! `wirejudge gen walk`.

use anyhow::{Context, Result};
use clap::value_parser;
use wirejudge_generate::fsm::Machine;
use wirejudge_generate::walk::{Move, Options};

use super::machine::Source;
use crate::console;
use crate::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub source: Source,

    /// States that the walker is to take for one, to try an abstraction; may be repeated
    #[arg(long, value_name = "STATE,STATE")]
    alike: Vec<String>,

    /// Try each input this often in each state
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=1000))]
    times: u32,

    /// The device cannot be reset
    #[arg(long)]
    no_reset: bool,

    /// Another seed gives another walk
    #[arg(long, default_value_t = 0)]
    seed: u64,

    /// Print what the walker has found, in DOT, in place of its inputs
    #[arg(long)]
    draw: bool,
}

pub fn run(&Arguments { ref source, ref alike, times, no_reset, seed, draw }: &Arguments) -> Result<Status> {
    let machine = source.load(|machine| Ok(machine.completed()))?;
    let chart = machine.walk(&abstraction(&machine, alike)?, Options { times, can_reset: !no_reset, seed })?;
    if draw {
        console::print(&chart.to_dot())?;
    } else {
        let name = |step: &Move| match *step {
            Move::Apply(input) => Some(machine.inputs[usize::from(input)].as_str()),
            Move::Reset => None,
        };
        let sequences = chart.moves.split(|&step| step == Move::Reset).filter(|sequence| !sequence.is_empty());
        super::print_rows(sequences.map(|sequence| sequence.iter().filter_map(name)))?;
    }
    let coarse = chart.coarseness.iter().map(|why| format!("the abstraction is too coarse: {why}"));
    let untried = chart.shortfall().map(|untried| format!("the walk found no way back, and has not tried {untried}"));
    for warning in coarse.chain(chart.choices.iter().cloned()).chain(untried) {
        console::warn(&warning);
    }
    Ok(match (chart.coarseness, &chart.untried[..]) {
        (Some(_), _) => Status::Fail,
        (None, []) => Status::Pass,
        (None, _) => Status::Inconclusive,
    })
}

/// The name by which the walker knows each state.
fn abstraction(machine: &Machine, alike: &[String]) -> Result<Vec<String>> {
    let mut names = machine.states.clone();
    for group in alike {
        for id in group.split(',').map(str::trim) {
            // A state with a label is called `id (label)`.
            let is_meant = |name: &String| name == id || name.starts_with(&format!("{id} ("));
            let state =
                machine.states.iter().position(is_meant).with_context(|| format!("there is no state `{id}`"))?;
            let former = names[state].clone();
            names.iter_mut().filter(|name| **name == former).for_each(|name| name.clone_from(group));
        }
    }
    Ok(names)
}
