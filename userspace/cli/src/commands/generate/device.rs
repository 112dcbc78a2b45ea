//! The contracts and the device that `gen stimuli` and `gen data` generate for.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use wirejudge_contract::Sources;
use wirejudge_lab::Plan;
use wirejudge_model::{Ports, Profile, Role};
use wirejudge_tester::{Candidate, Target};

use crate::contracts;

#[derive(clap::Args)]
pub struct Arguments {
    /// Load this contract, or folder of contracts, as well as the built-in ones; may be repeated
    #[arg(long, value_name = "PATH")]
    pub rules: Vec<PathBuf>,

    /// Take the parameters, and the first device if there is one, from this profile
    #[arg(long, value_name = "FILE")]
    pub profile: Option<PathBuf>,

    /// Generate for the lab's device [default: host, unless the profile has a device]
    #[arg(long, value_name = "ROLE", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["host", "router"]).try_map(|role| role.parse::<Role>()))]
    lab: Option<Role>,

    /// Decides the random values
    #[arg(long, value_name = "N", default_value = "0")]
    pub seed: u64,
}

impl Arguments {
    pub fn load(&self) -> Result<(Sources, Candidate)> {
        let sources = contracts::load(&self.rules)?;
        let profile = self.profile.as_deref().map(Profile::load).transpose()?.unwrap_or_default();
        let ports = Ports::default();
        let candidate = match (self.lab, profile.devices.first()) {
            (None, Some(device)) => Candidate::new(Target::Real(device.clone()), &sources, &profile, &ports),
            (role, _) => Candidate::in_lab(Plan::linux(role.unwrap_or(Role::Host)), &sources, &profile, &ports),
        };
        Ok((sources, candidate?))
    }
}
