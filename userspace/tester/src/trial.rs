//! One test on live links: the stage on which its scenario is performed.

use std::net::IpAddr;
use std::thread::{Scope, ScopedJoinHandle};
use std::time::Duration;

use wirejudge_contract::Program;
use wirejudge_contract::ir::Routine;
use wirejudge_contract::scenario::{Heard, Instruction, Patience, Performance, Phase, Request, Stage};
use wirejudge_engine::Outstanding;
use wirejudge_model::campaign::Actor;
use wirejudge_model::{Event, Frame, FrameFlags, GapCause, Mac, Record, Time};
use wirejudge_port::live;

use crate::agent::{Remote, SocketEvent};
use crate::coordination::Coordination;
use crate::distribution::Timetable;
use crate::judge::Judge;
use crate::players::Players;
use crate::stand::Stand;
use crate::transcript::{Disturbance, Terms, Transcript};
use crate::{Arrival, Wiring, guard};

const TICK: Duration = Duration::from_millis(15);
/// A tester that is this late may have missed its moment.
const STARVED: Duration = Duration::from_millis(150);
/// A frame that takes this long to send has a time that is not to be trusted.
const SLOW_SEND: Duration = Duration::from_millis(50);
const MOST_EVENTS: usize = 100_000;

pub struct Trial<'scope, 'env> {
    terms: Terms<'env>,
    stand: &'env Stand<'env>,
    wiring: &'scope mut Wiring,
    threads: &'scope Scope<'scope, 'env>,
    players: Players,
    heard: Vec<Heard>,
    requests: Vec<Option<ScopedJoinHandle<'scope, Result<String, String>>>>,
    last_awake: Duration,
    coordination: Option<Coordination>,
    /// The agent's log is still to come, so nothing is judged yet.
    deferred: bool,
    pub transcript: Transcript,
}

impl<'scope, 'env> Trial<'scope, 'env> {
    pub fn new(
        terms: Terms<'env>,
        stand: &'env Stand<'env>,
        wiring: &'scope mut Wiring,
        judge: Judge,
        threads: &'scope Scope<'scope, 'env>,
    ) -> Self {
        // What came before the test may answer what the contracts never saw.
        wiring.discard();
        let (players, transcript) = (Players::around(stand.device), Transcript::new(live::now(), judge));
        let (heard, requests, last_awake, coordination, deferred) = Default::default();
        Self { terms, stand, wiring, threads, players, heard, requests, last_awake, coordination, deferred, transcript }
    }

    pub fn coordinate_with(&mut self, agent: Remote) {
        self.coordination = Some(Coordination::new(agent));
    }

    /// Has `perform` write a timetable, and follows that together with the agent.
    pub fn distribute(&mut self, agent: &Remote, perform: impl FnOnce(&mut dyn Stage) -> Performance) -> Performance {
        let mut timetable = Timetable::new(self.players.clone(), self.terms.scenario.reaction_time);
        let performance = perform(&mut timetable);
        self.deferred = true;
        if let Err(disturbance) = timetable.follow(self, agent) {
            self.transcript.disturb(disturbance);
            self.transcript.judge.advance(live::now());
        }
        performance
    }

    pub fn unjudged(&self) -> &[Arrival] {
        &self.transcript.judge.waiting
    }

    /// Judges all that was deferred, together with the agent's events, phase by phase.
    pub fn catch_up(&mut self, events: Vec<(Time, SocketEvent)>, phases: Vec<(Time, Phase)>) {
        for (time, event) in events {
            self.take_event(time, &event);
        }
        for (time, phase) in phases {
            self.transcript.judge.advance(time);
            self.transcript.enter(phase, self.transcript.since_start(time));
        }
        // What came after the last look at the links is not known.
        self.transcript.judge.advance(Time(self.transcript.start.0 + self.last_awake.as_nanos() as u64));
    }

    fn take_event(&mut self, time: Time, event: &SocketEvent) {
        let port = &self.stand.device.ports[0];
        let data = event.to_frame(port.ipv6.map_or(port.link_local, |net| net.addr()), self.heard.len() as u32);
        self.heard.push(Heard { time: self.transcript.since_start(time), side: 0, frame: data.as_slice().into() });
        let record = Record { time, port: self.terms.ports[0], event: Event::Frame(Frame::ethernet(data.len())) };
        self.transcript.judge.submit(Arrival { record, data });
    }

    fn take_in(&mut self, mut arrival: Arrival) {
        // Only the agent speaks for the sockets, and past the limit the test is lost anyway.
        if SocketEvent::from_frame(&arrival.data).is_some() || self.heard.len() > MOST_EVENTS {
            return;
        }
        let side = arrival.side();
        if let Err(stranger) = guard::refuse_stranger(self.stand.device, &arrival)
            && self.terms.wary
        {
            self.transcript.disturb(Disturbance::Final(stranger.to_string()));
        }
        match &mut arrival.record.event {
            Event::Gap(gap) if gap.cause != GapCause::LinkDown => {
                self.transcript.disturb(Disturbance::Passing("the tester lost frames".into()));
            }
            // Equipment may take the link down, and the contracts know what that hides.
            Event::Gap(_) if !self.transcript.notes.iter().any(|note| note.actor == Actor::Equipment) => {
                self.transcript.disturb(Disturbance::Passing("the link went down".into()));
            }
            Event::Frame(frame) if !frame.flags.outgoing => {
                let time = self.transcript.since_start(arrival.record.time);
                self.heard.push(Heard { time, side, frame: arrival.data.as_slice().into() });
                if let Some(answer) = self.players.answer(side, &arrival.data) {
                    // The link may be going down, and then the device asks again.
                    let _ = self.send(side, answer);
                }
            }
            _ => {}
        }
        arrival.record.port = self.terms.ports[side];
        self.transcript.judge.submit(arrival);
    }

    fn instruct(&mut self, instruction: Instruction) -> ScopedJoinHandle<'scope, Result<String, String>> {
        let arguments: Vec<_> = instruction.arguments.iter().map(|(name, value)| format!("{name}: {value}")).collect();
        let name = format!("{}.{}({})", instruction.kind, instruction.operation, arguments.join(", "));
        self.transcript.note(self.now(), Actor::Equipment, name.clone());
        let stand = self.stand;
        self.threads.spawn(move || stand.carry_out(&instruction).map_err(|error| format!("`{name}`: {error:#}")))
    }
}

impl Stage for Trial<'_, '_> {
    fn now(&self) -> Duration {
        self.transcript.since_start(live::now())
    }

    fn pass_time(&mut self, until: Duration) {
        let patience = until.saturating_sub(self.now()).min(TICK);
        let (arrivals, watermark) = self.wiring.receive(patience);
        let now = self.now();
        let late = now.saturating_sub(std::mem::replace(&mut self.last_awake, now) + patience);
        if late > STARVED {
            self.transcript
                .disturb(Disturbance::Passing(format!("the tester got no processor for {} ms", late.as_millis())));
        }
        for arrival in arrivals {
            self.take_in(arrival);
        }
        match self.coordination.as_mut().map_or(Ok(Vec::new()), Coordination::events) {
            Ok(events) => events.iter().for_each(|(time, event)| self.take_event(*time, event)),
            Err(why) => {
                self.coordination = None;
                self.transcript.disturb(Disturbance::Spoiling(why));
            }
        }
        if !self.deferred {
            self.transcript
                .judge
                .advance(self.coordination.as_ref().map_or(Time::END, Coordination::hold).min(watermark));
        }
        if self.heard.len() > MOST_EVENTS {
            self.transcript
                .disturb(Disturbance::Spoiling("the link carried more than 100,000 frames in one test".into()));
        }
    }

    fn begin(&mut self, phase: Phase) {
        self.transcript.enter(phase, self.now());
    }

    fn send(&mut self, side: usize, data: Vec<u8>) -> Result<(), String> {
        if let Some(Disturbance::Final(why)) = &self.transcript.disturbance {
            return Err(why.clone());
        }
        let time = live::now();
        if !self.wiring.send(side, &data).map_err(|error| error.to_string())? {
            return Err(format!(
                "the tester could not send a frame of {} bytes: the link is down, or its MTU is less",
                data.len()
            ));
        }
        if self.now().saturating_sub(self.transcript.since_start(time)) > SLOW_SEND {
            self.transcript.disturb(Disturbance::Passing("the tester lost the processor while it was sending".into()));
        }
        let frame = Frame { flags: FrameFlags { outgoing: true, coalesced: false }, ..Frame::ethernet(data.len()) };
        let record = Record { time, port: self.terms.ports[side], event: Event::Frame(frame) };
        self.transcript.judge.submit(Arrival { record, data });
        Ok(())
    }

    fn heard(&self) -> &[Heard] {
        &self.heard
    }

    fn is_stationary(&self, time: Duration, Patience { opened, prohibitions, deadlines }: Patience) -> bool {
        let is_awaited = |open: Outstanding| {
            let deadline = if self.terms.is_purpose(&open.requirement.id) { deadlines.0 } else { deadlines.1 };
            (prohibitions || !open.prohibits)
                && (opened.0..=opened.1).contains(&self.transcript.since_start(open.opened))
                && self.transcript.since_start(open.due) <= deadline
        };
        let judge = &self.transcript.judge;
        self.transcript.since_start(judge.watermark) >= time && !judge.engine.outstanding().any(is_awaited)
    }

    fn has_failed(&self) -> bool {
        let Transcript { judge, early_failures, .. } = &self.transcript;
        judge.failures[*early_failures..].iter().any(|failure| self.terms.counts(failure))
    }

    fn trouble(&self) -> Option<String> {
        match &self.transcript.disturbance {
            Some(disturbance) => Some(disturbance.cause().to_owned()),
            None => (self.terms.should_stop)().then(|| "the run was interrupted".into()),
        }
    }

    fn inquire(&mut self, side: usize, frame: &[u8], lower: &dyn Fn(&Program) -> Routine) -> Vec<u64> {
        self.transcript.judge.engine.inquire(self.terms.ports[side], frame, lower)
    }

    fn note(&mut self, text: String) {
        self.transcript.note(self.now(), Actor::Scenario, text);
    }

    fn play(&mut self, side: usize, address: IpAddr, mac: Mac, router: bool) {
        self.players.play(side, address, mac, router);
    }

    fn mute(&mut self, side: usize, address: IpAddr) {
        self.players.mute(side, address);
    }

    fn mac_of(&self, side: usize, address: IpAddr) -> Option<Mac> {
        self.players.mac_of(side, address)
    }

    fn request(&mut self, request: Request) -> Result<usize, String> {
        let work = match request {
            Request::Instruct(instruction) => Some(self.instruct(instruction)),
            Request::Call(frame) => {
                let coordination = self.coordination.as_mut().ok_or("the agent has ended")?;
                coordination.call(self.requests.len(), SocketEvent::of_call(&frame)?);
                None
            }
        };
        self.requests.push(work);
        Ok(self.requests.len() - 1)
    }

    fn answer(&mut self, request: usize) -> Option<Result<String, String>> {
        if self.requests[request].is_none() {
            let Some(agent) = &self.coordination else { return Some(Err("the agent has ended".into())) };
            return agent.answered.contains(&request).then(|| Ok(String::new()));
        }
        let work = self.requests[request].take_if(|work| work.is_finished())?;
        Some(work.join().unwrap_or_else(|cause| std::panic::resume_unwind(cause)))
    }
}
