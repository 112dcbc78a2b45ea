//! Where a machine comes from: a DOT file, or the contracts.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use wirejudge_contract::{Choice, compile};
use wirejudge_generate::fsm::Machine;
use wirejudge_model::Profile;

use crate::contracts;

#[derive(clap::Args)]
pub struct Source {
    /// A machine in DOT, with edges labelled input/output and one from __start0; `-` is standard input. Or one of the
    /// contracts, as in tcp.connection
    pub model: PathBuf,

    /// Load this contract, or folder of contracts, as well as the built-in ones; may be repeated
    #[arg(long, value_name = "PATH")]
    rules: Vec<PathBuf>,
}

impl Source {
    /// `convert` is for a machine of the contracts. A file of the same name comes first.
    pub fn load(&self, convert: impl FnOnce(&wirejudge_contract::Machine) -> Result<Machine>) -> Result<Machine> {
        let model = &self.model;
        if model == "-" || !matches!(model.try_exists(), Ok(false)) {
            return Ok(Machine::from_dot(&super::read(model)?)?);
        }
        let program = compile(&contracts::load(&self.rules)?, &Profile::default(), &Choice::default())?;
        let names = || program.machines.iter().map(|machine| &*machine.name).collect::<Vec<_>>().join(", ");
        let machine = program.machines.iter().find(|machine| *model == *machine.name);
        convert(machine.with_context(|| format!("No such file, and the contracts have only the machines {}", names()))?)
    }
}

/// A test can count on a state only if the node does not leave it by itself.
pub fn testable(machine: &wirejudge_contract::Machine, drive_hidden: bool) -> Result<Machine> {
    let restless: Vec<_> = machine.restless_states().collect();
    if !restless.is_empty() && !drive_hidden {
        bail!(
            "the machine is nondeterministic: it may leave {} unseen at any time. If a test decides when it does, \
             --drive-hidden makes each such transition an input",
            restless.join(", ")
        );
    }
    Ok(machine.completed())
}
