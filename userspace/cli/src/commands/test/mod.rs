//! `wirejudge test`: drives devices through scenarios.

mod arguments;
mod baseline;
mod generated;
mod results;

use std::collections::BTreeSet;
use std::fs;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use wirejudge_contract::{Choice, Example, Sources};
use wirejudge_engine::{Compile, Settings};
use wirejudge_lab::Plan;
use wirejudge_model::campaign::{Campaign, Objection};
use wirejudge_model::{Ports, Profile, Role};
use wirejudge_monitor::{Ending, Pace};
use wirejudge_report::escape;
use wirejudge_stress::Background;
use wirejudge_tester::agent::Method;
use wirejudge_tester::{Candidate, Examiner, Library, News, Pool, Schedule, Target, is_chosen};

pub use arguments::Arguments;

use crate::console;
use crate::session::{Interruption, Session, allow_many_files, random_seed};
use crate::status::Status;
use results::Results;

/// Frames a second. One core forwards a few times as many.
const LOAD_OF_ALL_LABS: u64 = 50_000;
const STARTER: &str = include_str!("starter.toml");

pub fn run(arguments: &Arguments) -> Result<Status> {
    if arguments.starter_profile {
        return console::print(STARTER).map(|()| Status::Pass);
    }
    let options = &arguments.options;
    ensure!(
        !options.coverage,
        "--coverage is for `check` and `watch`; keep the captures with --captures, and check those"
    );
    ensure!(!arguments.loop_back || arguments.lab == Some(Role::Router), "--loop-back takes `--lab router`");
    ensure!(
        arguments.method != Method::Local || arguments.lab.is_some() && arguments.lab_tap.is_none(),
        "the local method has both sides in this process, so it takes a --lab of the running kernel"
    );
    let (session, _) = Session::prepare(options, &[], None)?;
    let sources = session.sources.clone();
    let seed = options.seed.unwrap_or_else(|| random_seed() % 1_000_000);
    let mut candidates = arguments.candidates(&sources, &session.profile, &session.ports)?;
    let mut unreached = Vec::new();
    for candidate in &mut candidates {
        unreached.extend(arguments.generate(candidate, &sources, seed)?);
    }
    arguments.choose(&mut candidates, &sources)?;
    if arguments.list {
        return list(&candidates);
    }
    let baseline = arguments.baseline.as_deref().map(baseline::read).transpose()?;
    if let Some(folder) = &arguments.captures {
        fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    }
    let campaign = Campaign {
        objections: review(&candidates)?,
        setup: arguments.setup(&sources, seed),
        unreached,
        ..Campaign::default()
    };

    allow_many_files();
    let interruption = Interruption::listen()?;
    let choice = Choice { only: options.only.clone(), skip: options.skip.clone(), coverage: false };
    let settings = Settings {
        workers: 1,
        seed,
        compile: Compile::Never,
        evidence: options.evidence_kept(),
        keyring: session.keyring().or_else(|| Some(Example::keys())),
    };
    let profiles = candidates.iter().flat_map(|candidate| &candidate.scenarios).map(|scenario| &scenario.profile);
    let examiner = Examiner {
        library: Library::new(sources.clone(), choice, settings, profiles),
        pool: Pool::new(session.profile.equipment.instances.clone()),
        ports: session.ports.clone(),
        fail_on: options.fail_on,
        method: arguments.method,
        force: arguments.force,
        captures: arguments.captures.clone(),
        temporary: OnceLock::new(),
        should_stop: &|| interruption.has_come(),
    };
    let _reservations = examiner.admit(&candidates)?;

    let outputs = session.outputs(Pace::Files)?;
    let affordable = arguments.load.map_or(usize::MAX, |rate| (LOAD_OF_ALL_LABS / rate).max(1) as usize);
    let jobs = arguments.jobs.unwrap_or(affordable.min(if arguments.lab_tap.is_some() { 4 } else { 48 }));
    let schedule = Schedule { jobs, seeds: (0..arguments.repeat).map(|round| seed.wrapping_add(round)).collect() };
    let mut results = Results::new(arguments, &candidates, seed, campaign, baseline, &outputs);
    examiner.run(&candidates, &schedule, |news| results.take(news));
    if let Err(error) = arguments.shrink(examiner, &candidates, &sources, &schedule, &mut results) {
        results.take(News::Problem(format!("{error:#}")));
    }
    let (summary, problems) = results.finish(interruption.has_come());
    session.conclude(&summary, Ending { unread: problems, breakdown: None }, outputs)
}

impl Arguments {
    fn candidates(&self, sources: &Sources, profile: &Profile, ports: &Ports) -> Result<Vec<Candidate>> {
        let in_lab = |role| {
            let plan = Plan { exec: self.lab_exec.clone(), ..Plan::linux(role) };
            let plan = self.lab_tap.iter().fold(plan, |plan, command| plan.behind_tap(command.clone()));
            Candidate::in_lab(if self.loop_back { plan.looped_back() } else { plan }, sources, profile, ports)
        };
        let real = |device| Candidate::new(Target::Real(device), sources, profile, ports);
        Ok(match self.lab {
            Some(role) => vec![in_lab(role)?],
            None if !profile.devices.is_empty() => profile.devices.iter().cloned().map(real).collect::<Result<_>>()?,
            None if self.list => vec![in_lab(Role::Host)?, in_lab(Role::Router)?],
            None => bail!(
                "there is no device to test; try `--lab host`, or give a --profile with a `[[device]]`: \
                 `wirejudge test --starter-profile` prints one"
            ),
        })
    }

    /// Keeps the tests that the patterns name, and gives them their load.
    fn choose(&self, candidates: &mut [Candidate], sources: &Sources) -> Result<()> {
        for pattern in &self.patterns {
            let mut scenarios = candidates.iter().flat_map(|candidate| &candidate.scenarios);
            ensure!(
                scenarios.any(|scenario| is_chosen(scenario, pattern)),
                "no test for this kind of device is called `{pattern}` or starts with `{pattern}.`; --list shows them all"
            );
        }
        for candidate in candidates.iter_mut().filter(|_| !self.patterns.is_empty()) {
            candidate.scenarios.retain(|scenario| self.patterns.iter().any(|pattern| is_chosen(scenario, pattern)));
        }
        for candidate in candidates {
            let load = self.load.map(|rate| Background::new(sources, candidate.device(), rate));
            candidate.load = load.transpose()?.map(Arc::new);
        }
        Ok(())
    }
}

fn list(candidates: &[Candidate]) -> Result<Status> {
    let ids = candidates.iter().flat_map(|candidate| &candidate.scenarios).map(|scenario| escape(&scenario.id) + "\n");
    console::print(&ids.collect::<BTreeSet<_>>().into_iter().collect::<String>())?;
    Ok(Status::Pass)
}

fn review(candidates: &[Candidate]) -> Result<Vec<Objection>> {
    Ok(candidates.iter().map(|candidate| candidate.suite.review()).collect::<Result<Vec<_>, _>>()?.concat())
}
