//! `test`.

mod baseline;
mod generated;
mod results;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fs, iter};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use strum::VariantNames;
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

use crate::console;
use crate::session::{Interruption, Options, Session, random_seed, rate};
use crate::status::Status;
use results::Results;

/// Frames a second. One core forwards a few times as many.
const LOAD_OF_ALL_LABS: u64 = 50_000;
const STARTER: &str = include_str!("starter.toml");

#[derive(clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag of the command line")]
pub struct Arguments {
    /// Run only the tests with this id or tag, or with one that starts like this, as in `nd.resolution`
    #[arg(value_name = "PATTERN")]
    patterns: Vec<String>,

    /// Test the running kernel in throw-away namespaces, in place of the profile's devices
    #[arg(long, value_name = "ROLE", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["host", "router"]).try_map(|role| role.parse::<Role>()))]
    lab: Option<Role>,

    /// A shell command to run in each lab device once it is configured, and after each reset
    #[arg(long, value_name = "COMMAND", requires = "lab")]
    lab_exec: Option<String>,

    /// Test this command in the kernel's place: a network stack behind the TAP device dut0, and dut1 for a router
    #[arg(long, value_name = "COMMAND", requires = "lab", conflicts_with = "lab_exec")]
    lab_tap: Option<String>,

    /// Run each test while the device gets this many small frames a second, as in 20k
    #[arg(long, value_name = "RATE", value_parser = rate)]
    load: Option<u64>,

    /// Wire both sides of the lab's router to one port of the tester
    #[arg(long, requires = "lab", conflicts_with = "lab_tap")]
    loop_back: bool,

    /// How tests reach the device's sockets; with `remote` those that need to are skipped
    #[arg(long, default_value = "coordinated", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Method::VARIANTS).try_map(|method| method.parse::<Method>()))]
    method: Method,

    /// How many labs run at once [default: 48, or 4 with --lab-tap; fewer with --load]
    #[arg(long, short, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=512))]
    jobs: Option<usize>,

    /// Run each test this many times, each with the next seed
    #[arg(long, value_name = "N", default_value = "1", value_parser = RangedU64ValueParser::<u64>::new().range(1..=10_000))]
    repeat: u64,

    /// Show only the tests whose verdict differs from the one in this JSON report
    #[arg(long, value_name = "REPORT.json")]
    baseline: Option<PathBuf>,

    /// Keep every test's capture and log here [default: only those that went wrong, in a temporary folder]
    #[arg(long, value_name = "FOLDER")]
    captures: Option<PathBuf>,

    /// Send even on an interface that the host uses, or to a link with nodes that the profile does not name
    #[arg(long)]
    force: bool,

    /// Run no generated tests
    #[arg(long)]
    written_only: bool,

    /// How long to go on shrinking the generated tests that fail; with 0s they are saved as they are
    #[arg(long, value_name = "DURATION", default_value = "1min", value_parser = humantime::parse_duration)]
    shrink_for: Duration,

    /// Print the ids of the tests, and run none
    #[arg(long)]
    list: bool,

    /// Print a commented profile to start from
    #[arg(long, exclusive = true)]
    starter_profile: bool,

    #[command(flatten)]
    options: Options,
}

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

    crate::session::allow_many_files();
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

    /// The command that runs one test again.
    fn command(&self, test: &str, seed: u64) -> String {
        let lab = self.lab.map(|role| role.to_string());
        let load = self.load.map(|rate| rate.to_string());
        let method = (self.method != Method::Coordinated).then(|| self.method.to_string());
        let given = [
            ("lab", &lab),
            ("method", &method),
            ("load", &load),
            ("lab-exec", &self.lab_exec),
            ("lab-tap", &self.lab_tap),
        ];
        let given = given
            .into_iter()
            .filter_map(|(option, value)| Some(format!("--{option} {}", console::quoted(value.as_ref()?))));
        let words = iter::once(format!("wirejudge test {}", console::quoted(test))).chain(given);
        words
            .chain(self.force.then(|| "--force".into()))
            .chain(self.loop_back.then(|| "--loop-back".into()))
            .chain([self.options.judging(seed)])
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn setup(&self, sources: &Sources, seed: u64) -> BTreeMap<String, String> {
        let (profile, rules) = (self.options.profile.as_ref(), self.options.rules.iter());
        let rules = iter::once("built-in".into()).chain(rules.map(|path| path.display().to_string()));
        let kernel = rustix::system::uname().release().to_string_lossy().into_owned();
        let setup = [
            ("version", Some(env!("CARGO_PKG_VERSION").to_owned())),
            ("seed", Some(seed.to_string())),
            ("repeat", Some(self.repeat.to_string())),
            ("rules", Some(rules.collect::<Vec<_>>().join(", "))),
            ("rules_digest", Some(sources.digest())),
            ("profile", profile.map(|path| path.display().to_string())),
            ("profile_text", profile.filter(|path| path.is_file()).and_then(|path| Profile::FILE.read(path).ok())),
            ("lab", self.lab.map(|role| role.to_string())),
            ("method", Some(self.method.to_string())),
            ("loop_back", self.loop_back.then(|| "true".into())),
            ("lab_exec", self.lab_exec.clone()),
            ("lab_tap", self.lab_tap.clone()),
            ("load", self.load.map(|rate| rate.to_string())),
            ("kernel", Some(kernel)),
        ];
        setup.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }
}

fn list(candidates: &[Candidate]) -> Result<Status> {
    let ids = candidates.iter().flat_map(|candidate| &candidate.scenarios).map(|scenario| escape(&scenario.id) + "\n");
    console::print(&ids.collect::<std::collections::BTreeSet<_>>().into_iter().collect::<String>())?;
    Ok(Status::Pass)
}

fn review(candidates: &[Candidate]) -> Result<Vec<Objection>> {
    Ok(candidates.iter().map(|candidate| candidate.suite.review()).collect::<Result<Vec<_>, _>>()?.concat())
}
