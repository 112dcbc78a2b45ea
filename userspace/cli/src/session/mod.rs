//! What every command that judges traffic does before and after its run.

mod options;
pub mod paths;
mod signals;

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use wirejudge_contract::{Choice, Program, Sources, compile};
use wirejudge_engine::{Compile, Rulebook, Settings};
use wirejudge_ipsec::Keyring;
use wirejudge_model::{Port, Ports, Profile, Summary};
use wirejudge_monitor::{Ending, Monitor, Outputs, Pace};
use wirejudge_port::file::link_type_name;
use wirejudge_report::{Format, Run, terminal, verdict_line};

pub use options::{Options, rate};
pub use signals::Interruption;

use crate::status::Status;
use crate::{console, contracts, log};
use paths::Output;

pub struct Session<'a> {
    options: &'a Options,
    pub profile: Profile,
    pub sources: Sources,
    pub ports: Arc<Ports>,
    keyring: Option<Arc<Keyring>>,
}

impl<'a> Session<'a> {
    /// Refuses all that can be refused without touching a source or an output, and compiles the contracts.
    pub fn prepare(options: &'a Options, captures: &[PathBuf], recording: Option<&Path>) -> Result<(Self, Program)> {
        Self::prepare_adapted(options, captures, recording, |_| Ok(()))
    }

    /// The same, for a command that knows more than the profile says.
    pub fn prepare_adapted(
        options: &'a Options,
        captures: &[PathBuf],
        recording: Option<&Path>,
        adapt: impl FnOnce(&mut Profile) -> Result<()>,
    ) -> Result<(Self, Program)> {
        options.report.iter().try_for_each(|path| Format::of(path).map(drop))?;
        let reports = options.report.iter().map(|path| ("--report", Some(path.as_path()), false));
        let streams = [
            ("--events", options.events_path(), true),
            ("--evidence", options.evidence.as_deref(), true),
            ("--record", recording, false),
        ];
        let output =
            |(option, path, rotates): (_, Option<&Path>, _)| Some(Output { option, path: path?.into(), rotates });
        let outputs: Vec<_> = reports.chain(streams).filter_map(output).collect();
        let profile = options.load_profile()?;
        let inputs = captures.iter().chain(&options.profile).chain(&options.rules);
        paths::verify(&outputs, inputs.chain(&options.keys).chain(&profile.keys))?;
        Self::load(options, profile, adapt)
    }

    /// For a run that is under way, whose outputs are open and must be left alone.
    pub fn reload(options: &'a Options) -> Result<(Self, Program)> {
        Self::load(options, options.load_profile()?, |_| Ok(()))
    }

    fn load(
        options: &'a Options,
        mut profile: Profile,
        adapt: impl FnOnce(&mut Profile) -> Result<()>,
    ) -> Result<(Self, Program)> {
        let keyring = options.keys.as_deref().or(profile.keys.as_deref()).map(load_keys).transpose()?;
        profile.subjects.0.extend(&options.subject);
        adapt(&mut profile)?;
        let choice = Choice { only: options.only.clone(), skip: options.skip.clone(), coverage: options.coverage };
        let sources = contracts::load(&options.rules)?;
        let program = compile(&sources, &profile, &choice)?;

        let session = Self { options, profile, sources, ports: Arc::default(), keyring };
        for group in &session.profile.groups {
            session.join(group.iter().map(String::as_str))?;
        }
        Ok((session, program))
    }

    pub fn keyring(&self) -> Option<Arc<Keyring>> {
        self.keyring.clone()
    }

    /// Makes these ports one link.
    pub fn join<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Result<Vec<Port>> {
        self.ports.join(names).with_context(|| format!("one run can have at most {} interfaces", Ports::LIMIT))
    }

    /// `workers` and `seed` hold unless the options give others.
    pub fn monitor(&self, program: Program, workers: usize, seed: u64, compile: Compile) -> Result<Monitor> {
        let monitor =
            Monitor::new(self.rulebook(program, workers, seed, compile)?, self.options.workers.unwrap_or(workers));
        let plotted = self.options.report.iter().any(|path| matches!(Format::of(path), Ok(Format::Html)));
        Ok(if plotted { monitor.with_timeline() } else { monitor })
    }

    pub fn rulebook(&self, program: Program, workers: usize, seed: u64, compile: Compile) -> Result<Arc<Rulebook>> {
        let workers = self.options.workers.unwrap_or(workers);
        let seed = self.options.seed.unwrap_or(seed);
        let settings =
            Settings { workers, seed, compile, evidence: self.options.evidence_kept(), keyring: self.keyring.clone() };
        Ok(Rulebook::new(program, self.profile.clone(), settings)?)
    }

    /// Creates the event and evidence files.
    pub fn outputs(&self, pace: Pace) -> Result<Outputs> {
        let mut outputs = Outputs::new(pace, self.ports.clone());
        if let Some(path) = self.options.events_path() {
            outputs.add_events(path, self.options.rotate)?;
        }
        if let Some(path) = &self.options.evidence {
            outputs.add_evidence(path, self.options.rotate)?;
        }
        Ok(outputs)
    }

    /// Writes every report, even if the run broke down or another report cannot be written.
    pub fn conclude(&self, summary: &Summary, ending: Ending, outputs: Outputs) -> Result<Status> {
        let warnings = [ending.unread, outputs.close()].concat();
        let problems: Vec<_> = warnings.iter().chain(&ending.breakdown).cloned().collect();
        let run =
            Run { summary, ports: &self.ports, fail_on: self.options.fail_on, problems: &problems, link_type_name };

        let mut errors: Vec<_> = self.options.report.iter().filter_map(|path| write_report(path, &run).err()).collect();
        for warning in &warnings {
            console::warn(warning);
        }
        if log::is_json() {
            let fields = json!({"verdict": run.verdict().to_string(), "seen": summary.seen(), "lost": summary.lost()});
            log::info("stopped", &anstream::adapter::strip_str(verdict_line(&run).trim_end()).to_string(), fields);
        } else if self.options.events_on_standard_output() {
            console::say(terminal(&run).trim_end());
        } else {
            errors.extend(console::print(&terminal(&run)).err());
        }
        errors.extend(ending.breakdown.map(anyhow::Error::msg));
        let Some(last) = errors.pop() else { return Ok(run.verdict().into()) };
        errors.iter().for_each(console::error);
        Err(last)
    }
}

/// All sources are open at once, to be merged. If the limit cannot be raised, opening one too many says so.
pub fn allow_many_files() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
}

/// A seed that nobody can guess keeps senders from aiming their packets at one part of a table.
pub fn random_seed() -> u64 {
    RandomState::new().hash_one(())
}

fn load_keys(path: &Path) -> Result<Arc<Keyring>> {
    let keyring = Keyring::load(path)?;
    if path.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o044 != 0) {
        console::warn(&format!("other users can read the key file {}; `chmod 600` it", path.display()));
    }
    Ok(keyring.into())
}

fn write_report(path: &Path, run: &Run) -> Result<()> {
    fs::write(path, Format::of(path)?.render(run))
        .map_err(|error| anyhow!("cannot write the report {}: {error}; check the disk it is on", path.display()))
}
