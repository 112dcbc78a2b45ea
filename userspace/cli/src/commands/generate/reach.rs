//! `wirejudge gen reach`.

use anyhow::Result;
use clap::value_parser;
use wirejudge_generate::fsm::Exploration;

use super::machine::Source;
use crate::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub source: Source,

    /// Go no further than this many inputs from the start
    #[arg(long, value_name = "INPUTS")]
    depth: Option<usize>,

    /// Take a random walk of this many steps
    #[arg(long, value_name = "STEPS", conflicts_with = "depth", value_parser = value_parser!(u32).range(..=100_000_000))]
    walk: Option<u32>,

    /// Another seed gives another walk
    #[arg(long, default_value_t = 0, requires = "walk")]
    seed: u64,
}

pub fn run(&Arguments { ref source, depth, walk, seed }: &Arguments) -> Result<Status> {
    let machine = source.load(|machine| Ok(machine.as_written()))?;
    let partial =
        walk.map(|steps| Exploration::Random { steps, seed }).or(depth.map(|depth| Exploration::Bounded { depth }));
    let reach = machine.explore(partial.unwrap_or(Exploration::Exhaustive));
    let (unreached, if_unreached) =
        if partial.is_some() { ("not reached", Status::Inconclusive) } else { ("unreachable", Status::Fail) };
    let findings = [
        ("reached", &reach.reached),
        (unreached, &reach.unreached),
        ("deadlock", &reach.deadlocks),
        ("sink", &reach.sinks),
        ("no return", &reach.no_return),
    ];
    let name = |&state: &usize| machine.states[state].as_str();
    let found = findings.into_iter().filter(|(_, states)| !states.is_empty());
    super::print_rows(found.map(|(finding, states)| [finding].into_iter().chain(states.iter().map(name))))?;
    Ok(match (&reach.deadlocks[..], &reach.unreached[..]) {
        ([], []) => Status::Pass,
        ([], _) => if_unreached,
        _ => Status::Fail,
    })
}
