//! The measurements of RFC 2544 §26, a file for each kind.

mod burst;
mod curve;
mod repeat;
mod session;
mod sustained;
mod throughput;

use std::sync::{Arc, Mutex, MutexGuard};

use wirejudge_model::lock;
use wirejudge_model::stress::{Change, Measurement, SizeResult, Stress, Trial};

use crate::plan::FEW_REPEATS;
use crate::traffic::Traffic;
use crate::{Baseline, Bench, Plan, Stopped};
pub(crate) use repeat::Repeat;
use session::Session;

/// The results so far, which other threads may show.
#[derive(Clone)]
pub struct Board(Arc<Mutex<Stress>>);

impl Board {
    /// `equipment` is what the set-up has besides the plan, by name.
    pub fn new<const N: usize>(plan: &Plan, traffic: &[Traffic], equipment: [(&str, String); N]) -> Self {
        let mut setup = plan.setup();
        setup.extend(equipment.map(|(name, value)| (name.to_owned(), value)));
        let (measurement, departures) = (plan.measurement, plan.departures(traffic));
        Self(Arc::new(Mutex::new(Stress { measurement, setup, departures, ..Stress::default() })))
    }

    pub fn lock(&self) -> MutexGuard<'_, Stress> {
        lock(&self.0)
    }

    /// Changes the result of the size that is being measured.
    fn edit<T>(&self, change: impl FnOnce(&mut SizeResult) -> T) -> T {
        change(self.lock().results.last_mut().expect("a size has been begun"))
    }
}

/// Makes the plan's measurement at each size. Whatever ends it, the finished trials stay on the board.
pub fn measure(
    bench: &mut dyn Bench,
    plan: &Plan,
    traffic: Vec<Traffic>,
    baseline: Option<&Baseline>,
    board: &Board,
    on_trial: &mut dyn FnMut(&SizeResult, &Trial),
) -> anyhow::Result<()> {
    let outcome = traffic.into_iter().try_for_each(|traffic| {
        let line_rate_pps = traffic.line_rate(plan.line_rate).max(1);
        board.lock().results.push(SizeResult { line_rate_pps, ..traffic.blank_result() });
        let ceiling = plan.max_rate.unwrap_or(u64::MAX).min(line_rate_pps);
        let mut session = Session { bench, plan, traffic: Arc::new(traffic), ceiling, board, on_trial };
        measure_size(&mut session, baseline)
    });
    let mut stress = board.lock();
    stress.progress = None;
    match outcome {
        Ok(()) => Ok(()),
        Err(Stopped::Early(why)) => {
            stress.stopped = Some(why);
            Ok(())
        }
        Err(Stopped::Broken(error)) => {
            stress.stopped = Some(format!("{error:#}"));
            Err(error)
        }
    }
}

fn measure_size(session: &mut Session<'_>, baseline: Option<&Baseline>) -> Result<(), Stopped> {
    let (plan, board) = (session.plan, session.board);
    if !session.learn()? {
        let why = "the router did not forward the learning frames; check its routes and filters";
        board.edit(|result| result.inconclusive = Some(why.to_owned()));
        return Ok(());
    }
    let footing = match plan.measurement {
        Measurement::Throughput | Measurement::Loss | Measurement::Burst => None,
        _ => Some(sustained::footing(session)?),
    };
    let mut repeats: Vec<Repeat> = Vec::new();
    loop {
        let repeat = match (&footing, plan.measurement) {
            (Some(footing), _) => sustained::measure(session, footing)?,
            (None, Measurement::Loss) => curve::measure(session)?,
            (None, Measurement::Burst) => burst::measure(session, repeats.last().and_then(|last| last.figure))?,
            (None, _) => throughput::measure(session)?,
        };
        repeats.push(repeat);
        let change = board.edit(|result| {
            repeat::sum_up(plan.measurement, &repeats, result);
            result.baseline = baseline.and_then(|baseline| baseline.compare(result, &repeats));
            result.baseline.as_ref().map(|comparison| comparison.change)
        });
        // What looks like a regression is measured again before it is believed.
        let looks_worse = matches!(change, Some(Change::Regressed | Change::Inconclusive));
        if repeats.len() as u32 >= plan.repeats().max(if looks_worse { FEW_REPEATS } else { 0 }) {
            return Ok(());
        }
    }
}
