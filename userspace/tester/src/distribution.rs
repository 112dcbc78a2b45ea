//! The distributed method: tester and agent follow one timetable, each by its own clock, and their logs meet afterwards.

use std::net::IpAddr;
use std::time::Duration;

use wirejudge_contract::scenario::{Heard, Patience, Phase, Request, Stage};
use wirejudge_model::{Mac, Time};
use wirejudge_port::live;

use crate::Arrival;
use crate::agent::{Action, Order, Remote, Report, SocketEvent, Word};
use crate::players::Players;
use crate::transcript::Disturbance;
use crate::trial::Trial;

/// The time between two steps. It orders them as long as the two sides agree on the time to within half of it.
const SLOT: Duration = Duration::from_millis(300);
/// How long the log may take to come.
const PATIENCE: Duration = Duration::from_secs(10);

enum Step {
    Begin(Phase),
    Send(usize, Vec<u8>),
    Play(usize, IpAddr, Mac, bool),
    Mute(usize, IpAddr),
}

/// A stage on which no time really passes. Performing a scenario on it writes down each side's part.
pub struct Timetable {
    now: Duration,
    reaction_time: Duration,
    players: Players,
    steps: Vec<(Duration, Step)>,
    calls: Vec<SocketEvent>,
}

impl Timetable {
    pub fn new(players: Players, reaction_time: Duration) -> Self {
        Self { now: SLOT, reaction_time, players, steps: Vec::new(), calls: Vec::new() }
    }

    /// Hands the agent its part, plays the tester's, and merges the logs.
    pub fn follow(self, trial: &mut Trial, remote: &Remote) -> Result<(), Disturbance> {
        let planned: Vec<_> = self.calls.iter().filter_map(|call| call.at).collect();
        let (start, origin) = (trial.now(), live::now());
        remote.order(&Order::Script { calls: self.calls, until: self.now.as_micros() as u64 });
        let mut phases = Vec::new();
        for (time, step) in self.steps {
            wait(trial, start + time)?;
            match step {
                Step::Begin(phase) => phases.push((live::now(), phase)),
                Step::Send(side, frame) => trial.send(side, frame).map_err(Disturbance::Spoiling)?,
                Step::Play(side, address, mac, router) => trial.play(side, address, mac, router),
                Step::Mute(side, address) => trial.mute(side, address),
            }
        }
        wait(trial, start + self.now)?;

        let (started, log) = collect(remote)?;
        let skew = Duration::from_nanos(started.0.saturating_sub(origin.0));
        let calls = log.iter().filter(|event| event.action != Action::Delivery).filter_map(|call| call.at);
        let lateness = calls.zip(planned).map(|(made, planned)| made.saturating_sub(planned)).max().unwrap_or(0);
        if skew + Duration::from_micros(lateness) > SLOT / 2 {
            return Err(Disturbance::Passing("the agent did not keep to the timetable".into()));
        }
        let events = merge(origin, skew, log, trial.unjudged());
        trial.catch_up(events, phases);
        Ok(())
    }
}

fn wait(trial: &mut Trial, until: Duration) -> Result<(), Disturbance> {
    while trial.now() < until {
        trial.pass_time(until);
        if let Some(trouble) = trial.trouble() {
            return Err(trial.transcript.disturbance.clone().unwrap_or(Disturbance::Spoiling(trouble)));
        }
    }
    Ok(())
}

/// When we heard that the script had started, and its log.
fn collect(remote: &Remote) -> Result<(Time, Vec<SocketEvent>), Disturbance> {
    let (mut started, mut log) = (Time::END, Vec::new());
    for word in std::iter::from_fn(|| remote.words.recv_timeout(PATIENCE).ok()).take(200_000) {
        match word {
            Word::Report(Report::Running {}, time) => started = time,
            Word::Report(report, _) if let Some(why) = report.obstacle() => return Err(Disturbance::Spoiling(why)),
            Word::Report(Report::Event(event), _) => log.push(event),
            Word::Report(Report::Done {}, _) => return Ok((started, log)),
            _ => {}
        }
    }
    Err(Disturbance::Spoiling("the agent gave no log".into()))
}

/// Gives each of the agent's events the earliest time that the partial order allows.
///
/// Its clock started no sooner than `origin`, so by that every call precedes its effects. It started at most `skew`
/// later, so a delivery is moved after the packet that brought its data, and what follows it in the log after that.
fn merge(origin: Time, skew: Duration, log: Vec<SocketEvent>, wire: &[Arrival]) -> Vec<(Time, SocketEvent)> {
    let mut previous = origin.0;
    let place = |event: SocketEvent| {
        let earliest = origin.0.saturating_add(event.at.unwrap_or(0).saturating_mul(1000));
        let could_be_cause = |packet: &&Arrival| {
            event.action == Action::Delivery
                && !packet.is_incoming()
                && packet.data.ends_with(&event.data)
                && packet.record.time.0 <= earliest.saturating_add(skew.as_nanos() as u64)
        };
        let cause = wire.iter().filter(could_be_cause).map(|packet| packet.record.time.0 + 1).max();
        previous = earliest.max(previous).max(cause.unwrap_or(0));
        (Time(previous), SocketEvent { at: None, ..event })
    };
    log.into_iter().map(place).collect()
}

impl Stage for Timetable {
    fn now(&self) -> Duration {
        self.now
    }

    fn pass_time(&mut self, until: Duration) {
        self.now = until.min(self.now + SLOT / 10);
    }

    fn begin(&mut self, phase: Phase) {
        self.steps.push((self.now.saturating_sub(SLOT / 2), Step::Begin(phase)));
    }

    fn send(&mut self, side: usize, frame: Vec<u8>) -> Result<(), String> {
        self.steps.push((self.now, Step::Send(side, frame)));
        Ok(())
    }

    fn heard(&self) -> &[Heard] {
        &[]
    }

    fn is_stationary(&self, time: Duration, patience: Patience) -> bool {
        self.now >= time + if patience.prohibitions { self.reaction_time + SLOT } else { SLOT }
    }

    fn play(&mut self, side: usize, address: IpAddr, mac: Mac, router: bool) {
        self.players.play(side, address, mac, router);
        self.steps.push((self.now, Step::Play(side, address, mac, router)));
    }

    fn mute(&mut self, side: usize, address: IpAddr) {
        self.steps.push((self.now, Step::Mute(side, address)));
    }

    fn mac_of(&self, side: usize, address: IpAddr) -> Option<Mac> {
        self.players.mac_of(side, address)
    }

    fn request(&mut self, request: Request) -> Result<usize, String> {
        let Request::Call(frame) = request else { return Err("equipment cannot follow a timetable".into()) };
        self.calls.push(SocketEvent { at: Some(self.now.as_micros() as u64), ..SocketEvent::of_call(&frame)? });
        Ok(0)
    }

    fn answer(&mut self, _: usize) -> Option<Result<String, String>> {
        Some(Ok(String::new()))
    }
}

#[cfg(test)]
mod tests {
    use wirejudge_model::{Event, Frame, FrameFlags, Port, Record};

    use super::*;

    #[test]
    fn whatever_the_skew_a_delivery_follows_its_packet_and_a_call_is_not_late() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let (origin, offset) = (1_000_000_000, rng.u64(..100_000));
            let skew = Duration::from_micros(offset + rng.u64(..50_000));
            let (mut wire, mut log, mut truth) = (Vec::new(), Vec::new(), Vec::new());
            for slot in 1..10 {
                let (micros, data) = (slot * 300_000, vec![rng.u8(..2)]);
                let action = if rng.bool() { Action::Delivery } else { Action::Send };
                let flags = FrameFlags { outgoing: action == Action::Delivery, coalesced: false };
                let event = Event::Frame(Frame { flags, ..Frame::ethernet(1) });
                let record = Record { time: Time(origin + micros * 1000), port: Port::default(), event };
                wire.push(Arrival { record, data: data.clone() });
                truth.push(record.time);
                let happened = if action == Action::Delivery { micros + rng.u64(1..500) } else { micros - 1 };
                log.push(SocketEvent { at: Some(happened - offset), data, ..SocketEvent::new(action, 1) });
            }
            let merged = merge(Time(origin), skew, log, &wire);
            assert!(merged.is_sorted_by_key(|(time, _)| *time));
            for ((time, event), packet) in merged.into_iter().zip(truth) {
                assert_eq!(time > packet, event.action == Action::Delivery);
            }
        }
    }
}
