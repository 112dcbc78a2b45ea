//! The scenarios as they read for one device.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use wirejudge_model::campaign::Objection;
use wirejudge_model::{Device, Equipment, Level, Profile, Requirement, Role};

use super::perform::{self, Performance};
use super::rehearsal::{self, Needs};
use super::{Describer, Stage, cast};
use crate::check::Checker;
use crate::diagnostic::{Diagnostic, Result};
use crate::hir::Type;
use crate::program::Provision;
use crate::source::Sources;
use crate::syntax::ast::{self, Declaration, Name};
use crate::syntax::script::Test;
use crate::{Refusal, all_or_errors};

pub struct Suite {
    pub(crate) sources: Sources,
    pub(crate) files: Vec<ast::File>,
    pub(crate) overrides: HashMap<String, ast::Expr>,
    pub(crate) device: Device,
    pub(super) equipment: Equipment,
    /// The profile that each test adds to.
    pub(crate) profile: Profile,
    pub(crate) provisions: Vec<Provision>,
}

/// A test, rehearsed.
#[derive(Clone, Debug)]
pub struct Scenario {
    pub id: String,
    pub sentence: String,
    pub tags: Vec<String>,
    pub purposes: Vec<Purpose>,
    /// How grave it is if a step of its body is false.
    pub level: Option<Level>,
    /// The role that it is for, if it is not for every node.
    pub role: Option<Role>,
    /// Why it cannot be run on this device.
    pub obstacle: Option<String>,
    pub needs: Needs,
    pub reaction_time: Duration,
    /// The suite's profile, with the test's subjects and parameters.
    pub profile: Profile,
    place: (usize, usize),
}

#[derive(Clone, Debug)]
pub struct Purpose {
    pub requirement: Arc<Requirement>,
    pub case: Option<String>,
}

impl fmt::Display for Purpose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.requirement.id)?;
        self.case.iter().try_for_each(|case| write!(f, " case {case}"))
    }
}

impl Suite {
    pub fn load(sources: &Sources, profile: &Profile, device: &Device) -> std::result::Result<Self, Refusal> {
        Self::read(sources, profile, device, false)
    }

    pub(crate) fn read(
        sources: &Sources,
        profile: &Profile,
        device: &Device,
        examples: bool,
    ) -> std::result::Result<Self, Refusal> {
        let mut sources = sources.with_scenarios();
        sources.add_text("the device's claims", cast::claims(device));
        let texts = sources.files.len();
        let mut values = profile.clone();
        values.parameters.extend(cast::constants(device));
        let overrides = crate::overrides(&mut sources, &values);
        let load = || {
            let overrides = overrides.map_err(|error| vec![error])?;
            let files = crate::parse_some(&sources, texts, examples)?;
            let provisions = Checker::run(&sources, &files, &overrides)?.hir.requirements;
            Ok((files, overrides, provisions))
        };
        let (files, overrides, provisions) = load().map_err(|errors: Vec<_>| Refusal::new(&sources, &errors))?;
        let (device, equipment) = (device.clone(), profile.equipment.clone());
        Ok(Self { sources, files, overrides, device, equipment, profile: profile.clone(), provisions })
    }

    /// Rehearses the tests that are wanted by their id and tags, which finds the mistakes in them.
    pub fn scenarios(&self, is_wanted: impl Fn(&str, &[&str]) -> bool) -> std::result::Result<Vec<Scenario>, Refusal> {
        let mut checker = self.checker();
        let (mut scenarios, mut ids) = (Vec::new(), HashSet::default());
        for (file, ast) in self.files.iter().enumerate() {
            for (index, test) in ast.tests.iter().enumerate() {
                let id = checker.qualified(file, &test.id);
                let tags: Vec<&str> = test.tags.iter().map(|tag| &*tag.text).collect();
                if !ids.insert(id.clone()) {
                    let error = Diagnostic::at(test.id.span, format!("there already is a test `{id}`"));
                    scenarios.push(Err(error.help("rename this one")));
                } else if is_wanted(&id, &tags) {
                    scenarios.push(self.scenario(&mut checker, id, (file, index)));
                }
            }
        }
        all_or_errors(scenarios).map_err(|errors| Refusal::new(&self.sources, &errors))
    }

    pub fn review_ids(&self) -> Vec<String> {
        let checker = self.checker();
        let reviews = self.files.iter().enumerate().flat_map(|(file, ast)| ast.reviews.iter().map(move |r| (file, r)));
        reviews.map(|(file, review)| checker.qualified(file, &review.id)).collect()
    }

    /// The static review of what the device claims, without the objections that the profile expects.
    pub fn review(&self) -> std::result::Result<Vec<Objection>, Refusal> {
        let (mut checker, mut objections) = (self.checker(), Vec::new());
        for (file, ast) in self.files.iter().enumerate() {
            for review in &ast.reviews {
                let holds = checker.holds(file, &review.condition);
                if !holds.map_err(|error| Refusal::new(&self.sources, &[error]))? {
                    objections.push(Objection {
                        id: checker.qualified(file, &review.id),
                        device: self.device.name.clone(),
                        sentence: review.sentence.clone(),
                    });
                }
            }
        }
        objections.retain(|objection| !self.profile.expected_failures.contains_key(&objection.id));
        Ok(objections)
    }

    pub fn perform(&self, scenario: &Scenario, seed: u64, stage: &mut dyn Stage) -> Performance {
        let (file, index) = scenario.place;
        perform::test(self, &mut self.checker(), file, &self.files[file].tests[index], seed, stage)
    }

    pub fn describer(&self) -> Describer<'_> {
        Describer(self.checker())
    }

    /// What the contracts judge the device by, before a test adds to it.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// Every requirement of the contracts.
    pub fn requirements(&self) -> impl Iterator<Item = &Arc<Requirement>> {
        self.provisions.iter().map(|provision| &provision.requirement)
    }

    fn checker(&self) -> Checker<'_> {
        Checker::lazy(&self.sources, &self.files, &self.overrides)
    }

    fn scenario<'a>(&'a self, checker: &mut Checker<'a>, id: String, place: (usize, usize)) -> Result<Scenario> {
        checker.reset_budget();
        let (file, test) = (place.0, &self.files[place.0].tests[place.1]);
        let purposes =
            test.purposes.iter().map(|(requirement, case)| self.purpose(checker, file, requirement, case.as_ref()));
        let purposes = purposes.collect::<Result<Vec<_>>>()?;
        let (needs, lack) = rehearsal::rehearse(self, checker, file, test)?;
        let mut unmet = None;
        for condition in test.when.iter().rev() {
            if !checker.holds(file, condition)? {
                unmet = Some(format!("`{}` does not hold", perform::quote(checker, condition.span)));
            }
        }
        let unclaimed =
            purposes.iter().filter_map(|purpose| purpose.requirement.rfc).find(|&rfc| !self.device.claims(rfc));
        let role = test.role.filter(|&role| role != self.device.role).map(|role| format!("it is for a {role}"));
        let ports = (needs.right_port && self.device.ports.len() < 2).then(|| "the device has no second port".into());
        let obstacle =
            role.or(unclaimed.map(|rfc| format!("the device does not claim RFC {rfc}"))).or(unmet).or(ports).or(lack);
        Ok(Scenario {
            id,
            sentence: test.sentence.clone(),
            tags: test.tags.iter().map(|tag| tag.text.clone()).collect(),
            level: test.level.or(purposes.iter().map(|purpose| purpose.requirement.level).min()),
            purposes,
            role: test.role,
            obstacle,
            needs,
            reaction_time: perform::reaction_time(checker, file),
            profile: self.profile_of(checker, file, test)?,
            place,
        })
    }

    /// A requirement is named in full, or as its protocol names it.
    fn purpose(&self, checker: &Checker<'_>, file: usize, name: &Name, case: Option<&Name>) -> Result<Purpose> {
        let find = |id: &str| self.provisions.iter().find(|provision| provision.requirement.id == id);
        let provision = find(&checker.qualified(file, name)).or_else(|| find(&name.text)).ok_or_else(|| {
            let ids = self.requirements().map(|requirement| requirement.id.as_str());
            Diagnostic::at(name.span, format!("there is no requirement `{}`", name.text))
                .help("`wirejudge rules list` shows them all")
                .suggest(&name.text, ids.flat_map(|id| [id, id.split_once('.').map_or(id, |(_, own)| own)]))
        })?;
        if let Some(case) = case.filter(|case| !provision.cases.contains(&case.text)) {
            let help = if provision.cases.is_empty() { "none".into() } else { provision.cases.join(", ") };
            return Err(
                Diagnostic::at(case.span, format!("`{}` has no such case", name.text)).help(format!("it has {help}"))
            );
        }
        Ok(Purpose { requirement: provision.requirement.clone(), case: case.map(|case| case.text.clone()) })
    }

    fn profile_of<'a>(&self, checker: &mut Checker<'a>, file: usize, test: &'a Test) -> Result<Profile> {
        let mut profile = self.profile.clone();
        for subject in &test.subjects {
            profile.subjects.0.push(checker.node_pattern(file, subject)?);
        }
        for (name, value) in &test.given {
            match checker.declaration(file, &name.text) {
                Some((_, _, Declaration::Parameter(None))) => {
                    profile.policy.entry(name.text.clone()).or_default().0.push(checker.node_pattern(file, value)?);
                }
                Some((owner, name, Declaration::Parameter(Some(default)))) => {
                    let (ty, _) = checker.value(owner, default)?;
                    let words = checker.value_of(file, value, ty)?;
                    let shown = if ty == Type::Duration { format!("{}ns", words[0]) } else { checker.show(ty, words) };
                    profile.parameters.insert(checker.qualified(owner, name), shown);
                }
                _ => return Err(checker.unknown(file, name, "parameter", [])),
            }
        }
        Ok(profile)
    }
}
