//! What the main thread does while the workers judge: reloads, follows interfaces, and tells systemd how things are.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use sd_notify::NotifyState;
use serde_json::json;
use wirejudge_engine::Compile;
use wirejudge_model::{Time, lock};
use wirejudge_monitor::Controls;
use wirejudge_report::Probe;

use super::config::Config;
use super::roster::Roster;
use super::view::View;
use super::{Arguments, capture, footer::Footer};
use crate::session::{Options, Session};
use crate::{console, log};

/// How soon a signal is noticed.
const TURN: Duration = Duration::from_millis(25);
/// How often interfaces are looked for, the footer is drawn and the watchdog is fed.
const ROUND: Duration = Duration::from_millis(500);

/// The options that a reload reads again. The others need a restart.
const RELOADED: [&str; 6] = ["profile", "subject", "keys", "rules", "only", "skip"];

pub struct Service<'a> {
    pub config: &'a Config,
    pub session: &'a Session<'a>,
    pub roster: Roster,
    pub view: &'a View,
    pub hangup: Arc<AtomicBool>,
    pub workers: usize,
    pub seed: u64,
}

impl Service<'_> {
    /// Returns when the run is to end.
    pub fn run(&mut self, mut controls: Controls, should_stop: impl Fn() -> bool) -> Result<()> {
        let had_terminal = io::stderr().is_terminal();
        let mut footer = (had_terminal && !log::is_json()).then(Footer::show);
        let (mut next_round, mut judged_until) = (Instant::now(), Time::default());
        notify(&[NotifyState::Ready]);
        while !should_stop() && !controls.is_over() {
            if self.hangup.swap(false, Ordering::Relaxed) {
                // The signal has kept its first meaning too: the terminal is gone.
                if had_terminal && !io::stderr().is_terminal() {
                    break;
                }
                self.reload_and_tell(&mut controls);
            }
            if Instant::now() >= next_round {
                self.roster.follow(&controls)?;
                self.probe().interfaces = self.roster.len();
                if let Some(footer) = &mut footer {
                    footer.draw(self.view);
                }
                let reached = self.view.monitor.judged_until();
                if std::mem::replace(&mut judged_until, reached) < reached {
                    notify(&[NotifyState::Watchdog]);
                }
                next_round = Instant::now() + ROUND;
            }
            thread::sleep(TURN);
        }
        notify(&[NotifyState::Stopping]);
        Ok(())
    }

    fn reload_and_tell(&mut self, controls: &mut Controls) {
        notify(&[NotifyState::Reloading].into_iter().chain(NotifyState::monotonic_usec_now()).collect::<Vec<_>>());
        let outcome = self.reload(controls);
        let mut probe = self.probe();
        probe.last_reload_failed = outcome.is_err();
        *if outcome.is_ok() { &mut probe.reloads } else { &mut probe.refused_reloads } += 1;
        drop(probe);
        let status = match outcome {
            Ok(()) => "",
            Err(error) => {
                let refusal = "the reload was refused, and the old contracts and profile stay in force";
                let text = format!("{}\n{refusal}", console::error_text(&error));
                log::write("error", "reload_refused", refusal, json!({"reason": format!("{error:#}")}), &text);
                refusal
            }
        };
        notify(&[NotifyState::Ready, NotifyState::Status(status)]);
    }

    fn reload(&mut self, controls: &mut Controls) -> Result<()> {
        refuse_pipes(&self.config.arguments)?;
        let config = Config::load()?;
        let Options { profile, subject, keys, rules, only, skip, .. } = config.arguments.options.clone();
        let options = Options { profile, subject, keys, rules, only, skip, ..self.config.arguments.options.clone() };
        let (session, program) = Session::reload(&options)?;
        ensure!(
            session.profile.groups == self.session.profile.groups,
            "the profile's `groups` change only at a restart"
        );

        let (version, requirements, filter) =
            (program.version(), program.requirements.len(), capture::filter(&session, &program.needed));
        let rulebook = session.rulebook(program, self.workers, self.seed, Compile::AtStart)?;
        self.roster.widen(&filter)?;
        let emptied = controls.reload(rulebook);

        let message =
            format!("reloaded {requirements} requirements, version {version}; {emptied} stores of state start afresh");
        log::info("reloaded", &message, json!({"requirements": requirements, "version": version, "emptied": emptied}));
        self.probe().rules_version = version;
        self.warn_of_restart(&config);
        Ok(())
    }

    fn warn_of_restart(&self, config: &Config) {
        let (old, new) = (&self.config.written, &config.written);
        let keys: BTreeSet<_> = old.keys().chain(new.keys()).filter(|key| !RELOADED.contains(&key.as_str())).collect();
        for key in keys.into_iter().filter(|&key| old.get(key) != new.get(key)) {
            console::warn(&format!("the change to `{key}` takes effect only at a restart"));
        }
    }

    fn probe(&self) -> MutexGuard<'_, Probe> {
        lock(&self.view.probe)
    }
}

/// A pipe that has been read is empty, which would pass for a profile with nothing in it.
fn refuse_pipes(Arguments { config, options, .. }: &Arguments) -> Result<()> {
    for path in config.iter().chain(&options.profile).chain(&options.keys).chain(&options.rules) {
        let is_pipe = path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
        ensure!(!is_pipe, "{} cannot be read again; start with a regular file in its place", path.display());
    }
    Ok(())
}

/// Does nothing outside systemd. A manager that no longer listens is no reason to stop watching.
fn notify(state: &[NotifyState]) {
    let _ = sd_notify::notify(state);
}
