//! Gives a device the tests that are generated from the contracts.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use wirejudge_contract::stimulus::{Draft, DryRun, Generator, Hindrance, Order, Target};
use wirejudge_contract::{Choice, Sources, compile};
use wirejudge_engine::{Compile, Rulebook, Settings};
use wirejudge_model::{Event, Frame, Port, Record, Role, Time};

use crate::judge::Judge;
use crate::{Arrival, Candidate};

/// In the id of a generated test, and its tag.
pub const GENERATED: &str = "generated";
/// The most stimuli in a test of a user's requirement, and in one of a built-in requirement.
const VALUES: usize = 200;
const BUILT_IN_VALUES: usize = 24;
/// Nanoseconds between the packets of a dry run: the least that `send` takes.
const SPACING: u64 = 30_000_000;

pub struct Generation {
    pub(crate) generator: Generator,
    /// By the id of the test.
    pub drafts: BTreeMap<String, Draft>,
    pub unreached: Vec<(Target, Hindrance)>,
}

impl Candidate {
    /// The cases of the user's requirements, and of the obligations from the RFCs that written tests hold this device
    /// to. No profile says whether it speaks any other protocol, and every test judges what it sends.
    pub fn usual_targets(&self) -> Vec<Target> {
        let rfcs: Vec<_> = self.tested().filter_map(|requirement| requirement.rfc).collect();
        let mut targets = self.targets();
        targets.retain(|target| {
            !target.built_in || target.purpose.requirement.rfc.is_none_or(|rfc| target.binds && rfcs.contains(&rfc))
        });
        targets
    }

    /// The cases of all requirements but those for the other role.
    pub fn targets(&self) -> Vec<Target> {
        let mut targets = Target::all(&self.suite);
        targets.retain(|target| {
            let role = target.purpose.requirement.role.as_ref().and_then(|role| role.parse::<Role>().ok());
            role.is_none_or(|role| role == self.device().role)
        });
        targets
    }

    /// Whether a written test has this for its purpose.
    pub fn has_written_test(&self, target: &Target) -> bool {
        let mut purposes = self.scenarios.iter().flat_map(|scenario| &scenario.purposes);
        purposes.any(|purpose| purpose.to_string() == target.purpose.to_string())
    }

    fn tested(&self) -> impl Iterator<Item = &wirejudge_model::Requirement> {
        let runnable = self.scenarios.iter().filter(|scenario| scenario.obstacle.is_none());
        runnable.flat_map(|scenario| &scenario.purposes).map(|purpose| &*purpose.requirement)
    }

    /// Without a seed, each test has only its first stimulus.
    pub fn generate(&self, sources: &Sources, targets: &[Target], seed: Option<u64>) -> Result<Generation> {
        let generator = Generator::new(sources, &self.suite)?;
        let rulebook = LazyLock::new(|| {
            let program = compile(sources, self.suite.profile(), &Choice::default()).ok()?;
            Rulebook::new(
                program,
                self.suite.profile().clone(),
                Settings { compile: Compile::Never, ..Settings::default() },
            )
            .ok()
        });
        let order = Order {
            trusted: &self.tested().map(|requirement| requirement.id.as_str()).collect::<Vec<_>>(),
            values: seed.map_or(1, |_| VALUES),
            built_in_values: seed.map_or(1, |_| BUILT_IN_VALUES),
            seed: seed.unwrap_or(0),
            oracle: &|frames| rulebook.as_ref().map(|rulebook| dry_run(rulebook, frames)).unwrap_or_default(),
        };
        let (mut drafts, mut unreached) = (BTreeMap::new(), Vec::new());
        for (target, draft) in targets.iter().zip(generator.draft(targets, &order)) {
            match draft {
                Ok(draft) => drop(drafts.insert(target.test_id(GENERATED), draft)),
                Err(hindrance) => unreached.push((target.clone(), hindrance)),
            }
        }
        Ok(Generation { generator, drafts, unreached })
    }

    /// Adds generated tests to the written ones.
    pub fn adopt(&mut self, sources: &Sources, generation: Generation) -> Result<()> {
        let drafts: Vec<_> = generation.drafts.values().map(|draft| (draft, GENERATED)).collect();
        if !drafts.is_empty() {
            // The new files come last, so the written tests keep their places.
            let more = self.with_drafts(sources, &drafts)?;
            self.suite = more.suite;
            self.scenarios.extend(more.scenarios);
        }
        self.generation = Some(generation);
        Ok(())
    }
}

fn dry_run(rulebook: &Arc<Rulebook>, frames: &[Vec<u8>]) -> DryRun {
    let (mut judge, mut time) = (Judge::new(rulebook.clone()), Time::default());
    for data in frames {
        time.0 += SPACING;
        let record = Record { time, port: Port::default(), event: Event::Frame(Frame::ethernet(data.len())) };
        judge.submit(Arrival { record, data: data.clone() });
    }
    judge.advance(time);
    let opened = judge.engine.outstanding().filter(|open| open.opened == time);
    let opened = opened.map(|open| open.requirement.id.clone()).collect();
    // A forbidden packet is held for a moment, in case its cause follows.
    judge.advance(Time(time.0 + SPACING));
    let seen = judge.failures.iter().filter(|failure| !failure.awaited);
    let forbidden = seen.filter_map(|failure| (failure.frames.last()?.number as usize).checked_sub(1)).collect();
    DryRun { opened, forbidden }
}
