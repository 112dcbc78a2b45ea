//! Tries mutants of contracts against the examples that can see them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use foldhash::HashMap;
use rayon::prelude::*;
use wirejudge_contract::mutate::{Library, Mutant, Role, Target, Variant};
use wirejudge_contract::{Example, Outcome, Program};
use wirejudge_model::{Profile, Standing, Summary};

use crate::Compile;
use crate::example::{Rulebooks, everyone, holds, judge_examples};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Killed,
    Survived,
    /// It is proved to give the same verdicts as the original.
    Equivalent,
}

/// A mutant that compiles.
pub struct Trial<'a> {
    pub target: &'a Target,
    pub mutant: &'a Mutant,
    pub replacement: &'a str,
    pub fate: Fate,
}

/// Returns the trials in the order of the targets, and the examples that took no part because they do not hold.
/// `progress` is told of each target that is done.
pub fn try_mutants<'a>(
    library: &Library<'_>,
    targets: &'a [Target],
    examples: &'a [Example],
    progress: impl Fn(&Target) + Sync,
) -> (Vec<Trial<'a>>, Vec<&'a Example>) {
    let (panel, wrong) = Panel::new(library, targets, examples);
    let trials = targets.par_iter().with_max_len(1).flat_map_iter(|target| {
        let trials = panel.try_target(target);
        progress(target);
        trials
    });
    (trials.collect(), wrong)
}

/// An example that holds of the contracts as they are.
struct Witness<'a> {
    example: &'a Example,
    /// The essential requirements that its packets do not pass, and those that explain some of its packets.
    bystanders: Vec<usize>,
}

struct Panel<'a> {
    library: &'a Library<'a>,
    by_requirement: HashMap<usize, Vec<Witness<'a>>>,
    by_protocol: HashMap<&'a str, BTreeSet<usize>>,
}

/// Some examples, and the requirements that must be compiled to run them.
struct Round<'a> {
    examples: Vec<&'a Example>,
    everyone: Profile,
    requirements: Vec<usize>,
}

impl<'a> Panel<'a> {
    fn new<'e: 'a>(library: &'a Library<'a>, targets: &[Target], examples: &'e [Example]) -> (Self, Vec<&'e Example>) {
        let observers = targets.iter().flat_map(|target| &target.observers);
        let protocols: BTreeSet<&str> = observers.map(|&observer| library.protocol(observer)).collect();
        let (owners, examples): (Vec<usize>, Vec<&Example>) = examples
            .iter()
            .filter_map(|example| Some((library.requirement(&example.requirement)?, example)))
            .filter(|&(owner, _)| protocols.contains(library.protocol(owner)))
            .unzip();
        let results = judge_examples(library.sources(), &examples, Compile::Never, |example, summary| {
            summary.ok().filter(|summary| holds(example, summary)).map(|summary| bystanders(library, summary))
        });
        let mut panel = Self { library, by_requirement: HashMap::default(), by_protocol: HashMap::default() };
        let mut wrong = Vec::new();
        for ((owner, example), result) in owners.into_iter().zip(examples).zip(results) {
            match result {
                Some(bystanders) => {
                    panel.by_requirement.entry(owner).or_default().push(Witness { example, bystanders });
                }
                None => wrong.push(example),
            }
            panel.by_protocol.entry(library.protocol(owner)).or_default().insert(owner);
        }
        (panel, wrong)
    }

    fn witnesses(&self, requirement: usize) -> &[Witness<'a>] {
        self.by_requirement.get(&requirement).map_or(&[], Vec::as_slice)
    }

    /// The examples of some requirements and, if `wide`, all that pass in their protocols, since those must fail nothing.
    fn round(&self, observers: &[usize], wide: bool) -> Round<'a> {
        let library = self.library;
        let mut requirements: BTreeSet<usize> = observers.iter().copied().collect();
        let protocols: BTreeSet<&str> = observers.iter().filter(|_| wide).map(|&at| library.protocol(at)).collect();
        let neighbours = protocols.iter().filter_map(|protocol| self.by_protocol.get(protocol)).flatten();
        let passing = neighbours
            .filter(|neighbour| !requirements.contains(neighbour))
            .flat_map(|&neighbour| self.witnesses(neighbour))
            .filter(|witness| witness.example.outcome == Outcome::Passes);
        let witnesses: Vec<_> = observers.iter().flat_map(|&at| self.witnesses(at)).chain(passing).collect();

        let accusing = observers.iter().any(|&observer| library.role(observer) == Role::Accuses);
        let bystanders = witnesses.iter().flat_map(|witness| &witness.bystanders);
        requirements.extend(bystanders.filter(|&&other| accusing || library.role(other) == Role::Essential));
        Round {
            examples: witnesses.iter().map(|witness| witness.example).collect(),
            everyone: everyone(witnesses.iter().map(|witness| witness.example)),
            requirements: requirements.into_iter().collect(),
        }
    }

    fn rulebooks<'r>(
        &self,
        round: &'r Round<'_>,
        variant: Option<&Variant>,
    ) -> Rulebooks<'r, impl Fn(&Profile) -> Result<Program, String>> {
        Rulebooks::new(&round.everyone, Compile::Never, move |profile: &Profile| {
            self.library.compile(&round.requirements, variant, profile).map_err(|error| error.message)
        })
    }

    /// `None` if the variant does not compile.
    fn kills(
        &self,
        round: &Round<'_>,
        original: &Rulebooks<'_, impl Fn(&Profile) -> Result<Program, String>>,
        variant: &Variant,
    ) -> Option<bool> {
        let mutated = self.rulebooks(round, Some(variant));
        mutated.under(&Profile::default()).ok()?;
        // Only a part of the library is compiled, so the same part without the mutant is asked too.
        Some(round.examples.iter().any(|example| {
            mutated.judge(example).is_ok_and(|summary| !holds(example, &summary))
                && original.judge(example).is_ok_and(|summary| holds(example, &summary))
        }))
    }

    fn try_target<'t>(&self, target: &'t Target) -> Vec<Trial<'t>> {
        let near = self.round(&target.nearest, false);
        let near_original = self.rulebooks(&near, None);
        // It has the examples of whole protocols, and most targets have no mutant that gets so far.
        let wide = LazyLock::new(|| self.round(&target.observers, true));
        let wide_original = LazyLock::new(|| self.rulebooks(&wide, None));
        let fate = |variant: &Variant| {
            Some(if self.kills(&near, &near_original, variant)? {
                Fate::Killed
            } else if self.library.is_equivalent(&target.observers, variant) {
                Fate::Equivalent
            } else if self.kills(&wide, &wide_original, variant)? {
                Fate::Killed
            } else {
                Fate::Survived
            })
        };
        let trial = |mutant: &'t Mutant| {
            mutant.replacements.iter().find_map(|replacement| {
                Some(Trial { target, mutant, replacement, fate: fate(&self.library.edit(mutant.span, replacement)?)? })
            })
        };
        target.mutants.par_iter().filter_map(trial).collect()
    }
}

fn bystanders(library: &Library<'_>, summary: &Summary) -> Vec<usize> {
    let bystander = |standing: &Standing| {
        let troubled = standing.fail > 0 || !standing.inconclusive.is_empty();
        let number = (troubled || standing.pass > 0).then(|| library.requirement(&standing.requirement.id))??;
        (library.role(number) == Role::Explains || library.role(number) == Role::Essential && troubled)
            .then_some(number)
    };
    summary.requirements.iter().filter_map(bystander).collect()
}
