//! The contracts, compiled once for each set of parameters that tests ask for.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use wirejudge_contract::{Choice, Program, Sources, compile};
use wirejudge_engine::{Rulebook, Settings};
use wirejudge_model::{NodeSet, Profile, lock};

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
            fill(&mut everyone.subjects, &profile.subjects);
            fill(&mut everyone.local, &profile.local);
            for (name, nodes) in &profile.policy {
                fill(everyone.policy.entry(name.clone()).or_default(), nodes);
            }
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

fn fill(set: &mut NodeSet, nodes: &NodeSet) {
    if set.is_empty() {
        set.clone_from(nodes);
    }
}

#[cfg(test)]
mod tests {
    use wirejudge_model::{Event, Frame, Port, Record, Time};

    use super::*;
    use crate::Arrival;
    use crate::judge::Judge;

    #[test]
    fn no_rule_is_left_out_for_a_set_that_only_some_tests_fill() {
        let mut sources = Sources::prelude();
        let contract = r#"protocol quiet
            param guests: nodes
            must guest "A guest sends nothing." on frame f when f.src_mac in guests ensure false
            must own "Nor does a node of our own." on frame f when f.src_mac in local ensure false"#;
        sources.add_text("quiet.contract", contract);
        let profiles = ["local = ['82:82:82:82:82:82']\npolicy.guests = ['82:82:82:82:82:82']", "policy.guests = []"]
            .map(|text| Profile::parse(text).unwrap());
        let library = Library::new(sources, Choice::default(), Settings::default(), profiles.iter());
        let mut judge = Judge::new(library.rulebook(&profiles[0]).unwrap());
        let record = Record { time: Time(1), port: Port::default(), event: Event::Frame(Frame::ethernet(60)) };
        judge.submit(Arrival { record, data: vec![0x82; 60] });
        judge.advance(Time(1));
        judge.finish();
        assert_eq!(judge.failures.len(), 2);
    }
}
