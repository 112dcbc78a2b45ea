//! The rows of `wirejudge check` on capture files.

pub mod contender;

use std::time::Duration;

use anyhow::Result;
use wirejudge_bench::{Mix, Workload};

use crate::process::{self, Run};
use crate::setting::{Capture, Setting};
use crate::table::{self, Cells, NONE, figure, megabytes, milliseconds, no_target, target};
use contender::Contender::{self, Suricata, Tcpdump, Wirejudge};

const ONE_WORKER: Contender = Wirejudge { workers: 1 };
/// The packets of each connection in [`Workload::ManyFlows`].
const CONNECTION_PACKETS: u64 = 10;
/// A run with so many times fewer flows shows the memory that is needed whatever their number, as for compiled code.
const FEWER: u64 = 100;

/// Prints the mix's table, and gives the headline: one worker's Mpps.
pub fn headline(setting: &Setting) -> Result<f64> {
    let capture = setting.capture(Workload::Mix, setting.mix.packets)?;
    let contenders = [ONE_WORKER, Wirejudge { workers: 2 }, Suricata, Tcpdump];
    let mut best = [None::<Run>; 4];
    // Taking turns spreads the machine's changes of mood over all of them.
    for _ in 0..setting.runs {
        for (contender, best) in contenders.iter().zip(&mut best).filter(|(one, _)| one.takes_part(setting)) {
            *best = [contender.run(setting, &capture)?].into_iter().chain(*best).min_by_key(|run| run.time);
        }
    }

    let rates = best.map(|run| run.map(|run| mpps(&capture, run)));
    let [Some(one), Some(two), suricata, _] = rates else { unreachable!("wirejudge always takes part") };
    let targets = [
        target("20 times Suricata", suricata.map(|suricata| one >= 20.0 * suricata)),
        target(&format!("1.7 times one worker; it is {:.2}", two / one), Some(two >= 1.7 * one)),
        no_target(),
        no_target(),
    ];
    table::heading("The mix", "Program | Mpps | Times Suricata | Peak memory, MB | Target | Met");
    for ((contender, run), target) in contenders.iter().zip(best).zip(targets) {
        let rate = run.map(|run| mpps(&capture, run));
        let memory = run.map_or(NONE.into(), |run| megabytes(run.peak_bytes));
        table::row(contender.name(), Ok(vec![figure(rate, 2), figure(ratio(rate, suricata), 1), memory, target]));
    }
    Ok(one)
}

pub fn other_traffic(setting: &Setting, workloads: &[Workload], headline: Option<f64>) {
    let columns = "One worker | Mpps | Gbit/s | Of the mix | Times Suricata | Peak memory, MB | Target | Met";
    table::heading("Other traffic", columns);
    let mut bytes_a_flow = None;
    for &workload in workloads {
        let (name, packets, goal) = plan(workload, setting.mix.packets);
        let mut measure = || {
            let capture = setting.capture(workload, packets)?;
            let run = process::best(setting.runs, || ONE_WORKER.run(setting, &capture))?;
            if workload == Workload::ManyFlows {
                bytes_a_flow = Some(memory_of_flows(setting, &capture, run));
            }
            cells(setting, &capture, run, goal, headline)
        };
        table::row(name, measure());
    }
    if let Some(cells) = bytes_a_flow {
        table::heading("Memory for flows", "Open connections | Bytes each | Target | Met");
        table::row(flows(setting.mix.packets), cells);
    }
}

pub fn start_up(setting: &Setting) {
    const PACKETS: u64 = 10;
    /// A run is short, so one disturbance spoils it.
    const MORE_RUNS: u32 = 5;
    table::heading("Start-up", "Ten packets | Milliseconds | Target | Met");
    for contender in [ONE_WORKER, Suricata, Tcpdump].into_iter().filter(|one| one.takes_part(setting)) {
        let measure = || {
            let capture = setting.capture(Workload::Mix, PACKETS)?;
            let Run { time, .. } = process::best(setting.runs * MORE_RUNS, || contender.run(setting, &capture))?;
            let ours = matches!(contender, Wirejudge { .. });
            let goal = if ours { target("Under 50 ms", Some(time < Duration::from_millis(50))) } else { no_target() };
            Ok(vec![figure(milliseconds(time), 0), goal])
        };
        table::row(contender.name(), measure());
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    ShareOfMix(f64),
    Gigabits(f64),
    BesideSuricata,
    /// Suricata's tables are sized for the other rows, so it is no peer in a flood.
    Alone,
}

/// A row's name, its packets when the mix has so many, and its target.
fn plan(workload: Workload, mix: u64) -> (&'static str, u64, Goal) {
    let corner = |name| (name, mix * 2 / 5, Goal::ShareOfMix(0.25));
    let flood = |name| (name, mix * 2 / 5, Goal::Alone);
    match workload {
        Workload::Mix => ("The mix", mix, Goal::BesideSuricata),
        Workload::ManyFlows => ("A million concurrent flows", mix, Goal::ShareOfMix(0.5)),
        Workload::Imix => ("IMIX", mix * 2 / 5, Goal::BesideSuricata),
        Workload::FullSize => ("1,500-byte packets", mix / 5, Goal::Gigabits(100.0)),
        Workload::Nd => corner("Only Neighbor Discovery"),
        Workload::Fragments => corner("Only fragments"),
        Workload::Tunnels => corner("Tunnels"),
        Workload::Forwarding => corner("Forwarding between two ports"),
        Workload::Violations => corner("Every packet a violation"),
        Workload::SynFlood => flood("A flood of SYNs"),
        Workload::FragmentFlood => flood("A flood of first fragments"),
        Workload::SolicitationFlood => flood("A flood of solicitations"),
    }
}

fn cells(setting: &Setting, capture: &Capture, run: Run, goal: Goal, headline: Option<f64>) -> Result<Cells> {
    let peer = (goal != Goal::Alone && Suricata.takes_part(setting)).then(|| Suricata.run(setting, capture));
    let suricata = peer.transpose()?.map(|run| mpps(capture, run));
    let (rate, gigabits) = (mpps(capture, run), capture.bytes as f64 * 8.0 / run.time.as_secs_f64() / 1e9);
    let share = ratio(Some(rate), headline);
    let goal = match goal {
        Goal::ShareOfMix(least) => target(&format!("{least:.2} of the mix"), share.map(|share| share >= least)),
        Goal::Gigabits(least) => target(&format!("{least} Gbit/s"), Some(gigabits >= least)),
        Goal::BesideSuricata | Goal::Alone => no_target(),
    };
    let times_suricata = figure(ratio(Some(rate), suricata), 1);
    Ok(vec![figure(rate, 2), figure(gigabits, 1), figure(share, 2), times_suricata, megabytes(run.peak_bytes), goal])
}

fn memory_of_flows(setting: &Setting, many: &Capture, run: Run) -> Result<Cells> {
    let packets = many.packets / FEWER;
    let few = ONE_WORKER.run(setting, &setting.capture(Workload::ManyFlows, packets)?)?;
    let each = run.peak_bytes.saturating_sub(few.peak_bytes) as f64 / (flows(many.packets) - flows(packets)) as f64;
    Ok(vec![figure(each, 0), target("At most 128", Some(each <= 128.0))])
}

fn flows(packets: u64) -> u64 {
    (packets / CONNECTION_PACKETS).clamp(1, Mix::MOST_FLOWS.into())
}

fn mpps(capture: &Capture, run: Run) -> f64 {
    capture.packets as f64 / run.time.as_secs_f64() / 1e6
}

fn ratio(rate: Option<f64>, other: Option<f64>) -> Option<f64> {
    Some(rate? / other?)
}
