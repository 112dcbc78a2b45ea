//! `wirejudge watch`: judges live links.

mod arguments;
mod capture;
mod config;
mod footer;
mod roster;
mod service;
mod ticker;
mod view;

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::Result;
use serde_json::json;
use signal_hook::consts::SIGHUP;
use wirejudge_engine::{Compile, MAX_WORKERS};
use wirejudge_monitor::Pace;
use wirejudge_port::live;
use wirejudge_report::{Baseline, LiveView, Probe, Server, Serving, live_view};

pub use arguments::Arguments;

use crate::session::{Interruption, Session, allow_many_files, random_seed};
use crate::status::Status;
use crate::{console, listen, log};
use config::Config;
use roster::Roster;
use service::Service;
use ticker::Ticker;
use view::View;

pub fn run(given: &Arguments) -> Result<Status> {
    let hangup = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(SIGHUP, hangup.clone())?;
    log::set_format(given.log);
    let config = Config::load()?;
    let arguments @ Arguments { options, .. } = &config.arguments;
    log::set_format(arguments.log);

    let (session, program) = Session::prepare(options, arguments.config.as_slice(), arguments.record.as_deref())?;
    let baseline = arguments.baseline.as_deref().map(Baseline::load).transpose()?;
    let server = listen::bind(arguments.listen)?;
    let interruption = Interruption::listen()?;
    allow_many_files();
    let (roster, (sources, description)) =
        Roster::open(&session, arguments, capture::filter(&session, &program.needed))?;

    let probe =
        Probe { rules_version: program.version(), started: live::now(), interfaces: roster.len(), ..Probe::default() };
    let workers = if arguments.mirror { sources.len().min(MAX_WORKERS) } else { 1 };
    let seed = options.seed.unwrap_or_else(random_seed);
    let monitor = session.monitor(program, workers, seed, Compile::AtStart)?.with_timeline();

    let mut outputs = session.outputs(Pace::Live)?;
    let mut ticker = Ticker::new(session.ports.clone());
    outputs.add_observer(move |finding| ticker.show(finding))?;
    if let Some(path) = &arguments.record {
        outputs.add_recording(path)?;
    }
    let (ports, fail_on, probe) = (session.ports.clone(), options.fail_on, probe.into());
    let view = Arc::new(View { monitor: monitor.clone(), ports, outputs: outputs.health(), fail_on, baseline, probe });
    let (address, ready) = (server.as_ref().map(Server::local_addr), Arc::new(AtomicBool::new(false)));
    let _serving = server.map(|server| serve(server, &view, arguments.share_view, &ready)).transpose()?;

    let mut service = Service { config: &config, session: &session, roster, view: &view, hangup, workers, seed };
    let (mut outcome, stopping) = (Ok(()), AtomicBool::new(false));
    let steer = |controls: wirejudge_monitor::Controls| {
        let start = Instant::now();
        let is_due = || arguments.duration.is_some_and(|duration| start.elapsed() >= duration);
        ready.store(true, Ordering::Relaxed);
        greet(arguments, &description, &view, address);
        outcome = service.run(controls, || interruption.has_come() || is_due());
        ready.store(false, Ordering::Relaxed);
        stopping.store(true, Ordering::Relaxed);
    };
    let should_stop = || interruption.has_come() || stopping.load(Ordering::Relaxed);
    let mut ending = monitor.run_steered(sources, &outputs, steer, should_stop);
    ending.breakdown = ending.breakdown.or(outcome.err().map(|error| format!("{error:#}")));
    session.conclude(&view.summary(), ending, outputs)
}

fn serve(server: Server, view: &Arc<View>, shared: bool, ready: &Arc<AtomicBool>) -> std::io::Result<Serving> {
    let (scraped, shown) = (view.clone(), view.clone());
    let live_view = LiveView { page: Box::new(move || shown.render(&shown.summary(), live_view)), shared };
    server.serve_with_view(move || scraped.metrics(), Some(live_view), ready.clone())
}

fn greet(arguments: &Arguments, description: &str, view: &View, address: Option<SocketAddr>) {
    for line in description.lines() {
        log::info("interface_added", line, json!({"interface": line.split(':').next()}));
    }
    let summary = view.summary();
    if let Some(path) = &arguments.record {
        let (quoted, judging) = (console::quoted(&path.to_string_lossy()), arguments.options.judging(summary.seed));
        log::info("recording", &format!("recording; replay it with: wirejudge check {judging} {quoted}"), json!({}));
    }
    let (names, requirements) = (arguments.interfaces.join(", "), summary.requirements.len());
    let served = address.map(|at| format!("; live view at http://{at}/, metrics at http://{at}/metrics"));
    let message = format!("watching {names} with {requirements} requirements{}", served.unwrap_or_default());
    log::info("watching", &message, json!({"requirements": requirements, "address": address}));
}
