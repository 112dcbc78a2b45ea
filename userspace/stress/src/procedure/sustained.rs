//! What is measured under a load that follows from the throughput: latency (§26.2), recovery from overload (§26.5) and
//! from a reset (§26.6), and a soak.

use wirejudge_model::stress::{Limit, Measurement, Purpose};

use super::repeat::{Rates, Repeat};
use super::session::{Session, is_faithful, is_sound};
use super::throughput;
use crate::{Load, Outcome, Shape, Stopped};

const OVERLOAD: f64 = 1.1;
/// A soak leaves the device this share of its throughput to spare.
const SPARE: f64 = 0.1;
const UNSOUND: &str = "the tester lost frames, or a link went down";
const CUT_SHORT: &str = "the soak was stopped before its end";

/// The throughput, as found or given.
pub struct Footing {
    rate: u64,
    rates: Rates,
    is_the_devices: bool,
}

pub fn footing(session: &mut Session<'_>) -> Result<Footing, Stopped> {
    if let Some(rate) = session.plan.rate {
        return Ok(Footing { rate, rates: Rates::default(), is_the_devices: true });
    }
    let Repeat { rates, limited_by, .. } = throughput::measure(session)?;
    session.board.edit(|result| rates.enter(result));
    let is_the_devices = limited_by == Limit::Device;
    // At its own limit the tester would measure its own queues.
    let is_strained = !is_the_devices && rates.upper_bound.is_none() && rates.throughput * 100 < session.ceiling * 98;
    if is_strained {
        session.depart("The load is half of the most that the tester sent, not the device's throughput.");
    }
    Ok(Footing { rate: rates.throughput / if is_strained { 2 } else { 1 }, rates, is_the_devices })
}

pub fn measure(session: &mut Session<'_>, footing: &Footing) -> Result<Repeat, Stopped> {
    let (plan, repeat) = (session.plan, Repeat { rates: footing.rates, ..Repeat::default() });
    if footing.rate == 0 {
        return Ok(repeat.doubted("there is no rate at which nothing is lost; choose a load with --rate"));
    }
    let (purpose, shape, factor) = match plan.measurement {
        Measurement::Recovery => (Purpose::Overload, Shape::Easing, OVERLOAD),
        Measurement::Reset => (Purpose::Reset, Shape::Reset, 1.0),
        Measurement::Soak => (Purpose::Soak, Shape::Steady, if plan.rate.is_some() { 1.0 } else { 1.0 - SPARE }),
        _ => (Purpose::Latency, Shape::Steady, 1.0),
    };
    let load = Load { shape, ..session.steady(purpose, (footing.rate as f64 * factor).round() as u64, plan.length()) };
    let Outcome { trial, tally } = session.run(&load)?;
    let repeat = Repeat { offered: load.rate, latency: Some(tally.latency), ..repeat };
    let is_exact = footing.is_the_devices && is_faithful(&trial);
    let seconds = plan.length().as_secs_f64();

    Ok(match purpose {
        Purpose::Reset if trial.counts.lost_in_tester > 0 => repeat.doubted(UNSOUND),
        Purpose::Reset => match tally.timeline.longest_outage() {
            // A stall may have hidden the start or the end of the outage.
            Some(outage) => repeat.found(outage, trial.stalled_seconds <= (outage / 10.0).max(trial.seconds / 100.0)),
            None => repeat.doubted("the router did not forward again after the reset"),
        },
        _ if !is_sound(&trial) => repeat.doubted(UNSOUND),
        Purpose::Overload => match tally.timeline.last_loss() {
            None => repeat.doubted("the load did not overload the router"),
            Some(last) if last > trial.seconds * 0.97 => repeat.doubted("the router still lost frames at the end"),
            Some(last) => repeat.found((last - seconds).max(0.0), is_exact),
        },
        Purpose::Soak if trial.seconds < seconds => repeat.found(trial.counts.loss(), is_exact).doubted(CUT_SHORT),
        Purpose::Soak => repeat.found(trial.counts.loss(), is_exact),
        _ => match trial.latency {
            Some(latency) => repeat.found(latency.p50, is_exact),
            None => repeat.doubted("no frame came back"),
        },
    })
}
