//! What watching costs the watcher: at the start, on an idle link, and at the most that veth carries.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use wirejudge_bench::Mix;

use super::watcher::Watcher::{self, Mirror, SuricataPacket, SuricataXdp, Tap};
use super::{Link, begin};
use crate::setting::Setting;
use crate::table::{self, figure, milliseconds, no_target, target};

/// Lets a watcher finish its start, or its backlog.
const SETTLING: Duration = Duration::from_secs(1);
const IDLING: Duration = Duration::from_secs(3);

struct Costs {
    start_up: Duration,
    idle_percent: f64,
    mpps: f64,
    lost: u64,
    /// Nanoseconds for each frame that it saw.
    user: f64,
    system: f64,
}

pub fn compare(setting: &Setting) {
    let columns = "Watcher | Sent, Mpps | Lost | User, ns a frame | System, ns a frame | Target | Met";
    if !begin("At the limit of veth", columns) {
        return;
    }
    let mix = Mix { packets: setting.mix.packets * 3 / 10, ..setting.mix };
    let frames: Vec<_> = mix.traffic().map(|(_, frame)| frame).collect();
    let watchers = [Tap, Mirror, SuricataPacket, SuricataXdp].into_iter().filter(|one| one.takes_part(setting));
    let mut results = Vec::new();
    for watcher in watchers {
        match measure(watcher, setting, &frames) {
            Ok(costs) => results.push((watcher, costs)),
            Err(error) => table::row(watcher, Err(error)),
        }
    }

    let peers = results.iter().filter(|(watcher, _)| !watcher.is_ours());
    let thriftiest = peers.map(|(_, costs)| costs.user).reduce(f64::min);
    for (watcher, Costs { mpps, lost, user, system, .. }) in &results {
        let met = thriftiest.map(|peer| *lost == 0 && *user <= peer / 5.0);
        let goal =
            if watcher.is_ours() { target("No loss; a fifth of Suricata's user time", met) } else { no_target() };
        table::row(watcher, Ok(vec![figure(*mpps, 2), lost.to_string(), figure(*user, 0), figure(*system, 0), goal]));
    }
    table::heading("Starting and idling", "Watcher | Ready, ms | Idle, % of a core | Target | Met");
    for (watcher, Costs { start_up, idle_percent, .. }) in &results {
        let met = *start_up < Duration::from_secs(1) && *idle_percent < 1.0;
        let goal = if watcher.is_ours() { target("Under 1 s; under 1%", Some(met)) } else { no_target() };
        table::row(watcher, Ok(vec![figure(milliseconds(*start_up), 0), figure(*idle_percent, 2), goal]));
    }
}

fn measure(watcher: Watcher, setting: &Setting, frames: &[Vec<u8>]) -> Result<Costs> {
    let link = Link::new()?;
    let mut transmitter = link.transmitter()?;
    let watching = watcher.start(setting, &link, &[])?;
    thread::sleep(SETTLING);

    let (start, rested) = (Instant::now(), watching.cpu_time()?);
    thread::sleep(IDLING);
    let idle_percent = watching.cpu_time()?.saturating_sub(rested).div_duration_f64(start.elapsed()) * 100.0;

    let (start, before) = (Instant::now(), watching.user_and_system_seconds()?);
    let sent = transmitter.send(frames)? as u64;
    let mpps = sent as f64 / start.elapsed().as_secs_f64() / 1e6;
    // A watcher that spins would be charged for a longer wait.
    thread::sleep(SETTLING / 4);
    let (after, start_up) = (watching.user_and_system_seconds()?, watching.start_up);
    thread::sleep(SETTLING);
    let seen = watching.stop()?;
    ensure!((1..=sent).contains(&seen), "it saw {seen} of {sent} frames");
    let [user, system] = [0, 1].map(|part| (after[part] - before[part]) * 1e9 / seen as f64);
    Ok(Costs { start_up, idle_percent, mpps, lost: sent - seen, user, system })
}
