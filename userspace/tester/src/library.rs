//! The contracts, compiled once for each set of parameters that tests ask for.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use wirejudge_contract::{Choice, Program, Sources, compile};
use wirejudge_engine::{Rulebook, Settings};
use wirejudge_model::{Profile, lock};

pub struct Library {
    sources: Sources,
    choice: Choice,
    settings: Settings,
    /// Has nodes in each set in which any test has some, so that no rule is left out.
    everyone: Profile,
    programs: Mutex<BTreeMap<BTreeMap<String, String>, Arc<Program>>>,
}

impl Library {
    pub fn new<'p>(
        sources: Sources,
        choice: Choice,
        settings: Settings,
        profiles: impl Iterator<Item = &'p Profile>,
    ) -> Self {
        let mut everyone = Profile::default();
        for profile in profiles {
            everyone.subjects.clone_from(&profile.subjects);
            everyone.policy.extend(profile.policy.clone());
        }
        Self { sources, choice, settings, everyone, programs: Mutex::default() }
    }

    pub fn rulebook(&self, profile: &Profile) -> Result<Arc<Rulebook>> {
        Ok(Rulebook::new(self.program(&profile.parameters)?, profile.clone(), self.settings.clone())?)
    }

    fn program(&self, parameters: &BTreeMap<String, String>) -> Result<Arc<Program>> {
        let mut programs = lock(&self.programs);
        if let Some(program) = programs.get(parameters) {
            return Ok(program.clone());
        }
        let profile = Profile { parameters: parameters.clone(), ..self.everyone.clone() };
        let program = Arc::new(compile(&self.sources, &profile, &self.choice)?);
        // Lowering a routine when its first packet comes would keep the tester from answering.
        for routine in (0..program.routines()).filter(|routine| !program.shapes.contains(routine)) {
            program.routine(routine);
        }
        Ok(programs.entry(parameters.clone()).or_insert(program).clone())
    }
}
