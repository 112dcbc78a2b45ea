//! `wirejudge stress`: measures a router under load, while the contracts judge it.

mod arguments;
mod router;
mod ticker;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{Context, Result};
use wirejudge_engine::Compile;
use wirejudge_model::{Device, Level, Summary};
use wirejudge_monitor::{Monitor, Pace};
use wirejudge_report::{escape, metrics};
use wirejudge_stress::traffic::{End, Kit, describe_router};
use wirejudge_stress::{Baseline, Board, Conductor, Gallery, Hooks, Rig, measure};

pub use arguments::Arguments;

use crate::session::{Interruption, Session, random_seed};
use crate::status::Status;
use crate::{console, listen};
use router::Router;
use ticker::Ticker;

pub fn run(arguments: &Arguments) -> Result<Status> {
    // All that can be refused without touching a link is refused first.
    let (mut plan, options) = (arguments.plan()?, arguments.judging());
    let (session, program) = Session::prepare_adapted(&options, arguments.baseline.as_slice(), None, |profile| {
        describe_router(&router::describe(arguments, profile)?, profile)
    })?;
    let device = router::describe(arguments, &session.profile)?;
    let ends = End::both(&device)?;
    let traffic = Kit { sources: &session.sources, profile: &session.profile, ends: &ends, plan: &plan }.traffic()?;
    let baseline = arguments.baseline.as_deref().map(|path| Baseline::load(path, arguments.tolerance)).transpose()?;
    let server = listen::bind(arguments.listen)?;
    let interruption = Interruption::listen()?;

    let mut router = Router::reach(arguments, &device, &session.profile)?;
    let [left, right] = ends.each_ref().map(|end| session.join([end.router.interface.as_str()]));
    let (gallery, showing) = Gallery::new([left?[0], right?[0]]);
    let answer = router::responder(&ends, arguments.force);
    let rig = router.beside(|| Rig::open(&ends, &plan, arguments.force, &gallery, &answer))?;
    let speed = arguments.line_rate.or(rig.speed());
    plan.line_rate = speed.context("the drivers do not say how fast the links are; give --line-rate, as in 10G")?;

    let board = Board::new(&plan, &traffic, [("tester", rig.description()), ("device", identity(&device))]);
    baseline.iter().try_for_each(|baseline| baseline.admit(&board.lock(), &traffic))?;
    let monitor = session.monitor(program, 1, random_seed(), Compile::WhenHot)?;
    let outputs = session.outputs(Pace::Live)?;
    let metrics_at = server.as_ref().map(|server| format!("; metrics at http://{}/metrics", server.local_addr()));
    let (watched, shown, ports, health) = (monitor.clone(), board.clone(), session.ports.clone(), outputs.health());
    let page = move || metrics(&summary(&watched, &shown), &ports, &health.counters());
    let _serving = server.map(|server| server.serve(page, Arc::new(AtomicBool::new(true)))).transpose()?;

    let (start, ticker) = (Instant::now(), Ticker::new());
    let stop = || {
        let is_late = start.elapsed() >= arguments.time_limit;
        let why = if interruption.has_come() { "it was interrupted" } else { "its --time-limit has passed" };
        (is_late || interruption.has_come()).then(|| why.to_owned())
    };
    let hooks = Hooks {
        stop: Box::new(stop),
        judged_until: Box::new(|| monitor.judged_until()),
        violations: Box::new(|| violations(&monitor.summary(), options.fail_on)),
        reset: Box::new(|| router.reset(|| stop().is_some())),
        progress: Box::new(|progress| {
            ticker.show(&progress);
            board.lock().progress = Some(progress);
        }),
    };
    let (is_over, mut measured) = (AtomicBool::new(false), Ok(()));
    let job = || {
        console::say(&format!("{} of {}{}", plan.measurement, escape(&device.name), metrics_at.unwrap_or_default()));
        let on_trial = &mut |result: &_, trial: &_| ticker.finished(result, trial);
        measured = measure(&mut Conductor { rig, hooks }, &plan, traffic, baseline.as_ref(), &board, on_trial);
        is_over.store(true, Ordering::Relaxed);
    };
    let ending = monitor.run(vec![showing], &outputs, job, || is_over.load(Ordering::Relaxed));
    ticker.clear();

    let health = router.health();
    if let Err(error) = &health {
        board.lock().stopped.get_or_insert(format!("{error:#}"));
    }
    let status = session.conclude(&summary(&monitor, &board), ending, outputs)?;
    measured.and(health).map(|()| status)
}

fn summary(monitor: &Monitor, board: &Board) -> Summary {
    let mut summary = monitor.summary();
    // The contracts are shown each cause just before its effect, so these times are not the router's.
    summary.requirements.iter_mut().for_each(|standing| standing.reactions = None);
    // This table tells packets apart that look alike, as stamped ones never do. That it fills up limits nothing.
    summary.tables.retain(|table| table.name != "forwarding.arrivals");
    Summary { stress: Some(board.lock().clone()), ..summary }
}

fn violations(summary: &Summary, fail_on: Level) -> u64 {
    let failing = summary.requirements.iter().filter(|standing| standing.requirement.level <= fail_on);
    failing.map(|standing| standing.fail).sum()
}

/// What a baseline must share with the device. Its software and settings may differ: they are what is tested.
fn identity(device: &Device) -> String {
    let mtus: Vec<_> = device.ports.iter().map(|port| port.mtu.to_string()).collect();
    format!("{}, MTU {}", device.name, mtus.join(" and "))
}
