//! `wirejudge gen fsm`.

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;
use wirejudge_generate::fsm::{Method, Options};

use super::machine::{Source, testable};
use super::scenario;
use crate::console;
use crate::status::Status;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub source: Source,

    /// Transition tour, distinguishing sequence, W, partial W, or unique input/output sequences
    #[arg(long, default_value = "wp", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Method::VARIANTS).try_map(|name| name.parse::<Method>()))]
    method: Method,

    /// Also catch a faulty device that has up to this many more states than the machine
    #[arg(long, value_name = "K", default_value_t = 0)]
    extra_states: usize,

    /// For a tour, how many inputs a reset is worth
    #[arg(long, value_name = "INPUTS", default_value_t = 0)]
    reset_cost: u32,

    /// Say on standard error how many states, transitions and transition pairs the sequences cover
    #[arg(long)]
    coverage: bool,

    /// Make each hidden transition of a contract's machine an input, as a test decides when it is taken
    #[arg(long)]
    drive_hidden: bool,

    #[command(flatten)]
    scenario: scenario::Scenario,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let &Arguments { ref source, method, extra_states, reset_cost, coverage, drive_hidden, ref scenario } = arguments;
    let machine = source.load(|machine| testable(machine, drive_hidden))?;
    let suite = machine.suite(method, Options { extra_states, reset_cost })?;
    for warning in &suite.warnings {
        console::warn(warning);
    }
    let name = |&input: &u16| machine.inputs[usize::from(input)].as_str();
    match &scenario.tests {
        Some(protocol) => {
            console::print(&scenario.write(protocol, &method.to_string(), &machine, &suite.sequences)?)?;
        }
        None => super::print_rows(suite.sequences.iter().map(|sequence| sequence.iter().map(name)))?,
    }
    if coverage {
        console::say(&format!("covered {}", machine.coverage(&suite.sequences)?));
    }
    Ok(Status::Pass)
}
