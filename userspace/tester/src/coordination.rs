//! The coordinated and the local method: the agent makes each call when the scenario comes to it.

use std::collections::{HashSet, VecDeque};
use std::sync::mpsc::TryRecvError;

use wirejudge_model::Time;
use wirejudge_port::live;

use crate::agent::{Action, Order, Remote, Report, SocketEvent, Word};

/// How long the agent may take over a call, in nanoseconds.
const PATIENCE: u64 = 10_000_000_000;

pub struct Coordination {
    remote: Remote,
    /// The calls that have no result yet: each one's request, and when it was ordered.
    pending: VecDeque<(usize, Time)>,
    pub answered: HashSet<usize>,
}

impl Coordination {
    pub fn new(remote: Remote) -> Self {
        Self { remote, pending: VecDeque::new(), answered: HashSet::new() }
    }

    pub fn call(&mut self, request: usize, call: SocketEvent) {
        self.pending.push_back((request, live::now()));
        self.remote.order(&Order::Call(call));
    }

    /// Nothing from this time on can be judged yet. A call counts from when it was ordered, which is before its effects.
    pub fn hold(&self) -> Time {
        self.pending.front().map_or(Time::END, |&(_, time)| Time(time.0 - 1))
    }

    /// The events that have come, or why no more will.
    pub fn events(&mut self) -> Result<Vec<(Time, SocketEvent)>, String> {
        let mut events = Vec::new();
        loop {
            match self.remote.words.try_recv() {
                Ok(Word::Report(report, _)) if let Some(why) = report.obstacle() => return Err(why),
                Ok(Word::Report(Report::Event(event), time)) if event.action == Action::Delivery => {
                    events.push((time, event));
                }
                Ok(Word::Report(Report::Event(event), _)) if let Some((request, time)) = self.pending.pop_front() => {
                    self.answered.insert(request);
                    events.push((time, event));
                }
                Ok(_) => {}
                Err(TryRecvError::Disconnected) => return Err("the agent has ended".into()),
                Err(TryRecvError::Empty) if live::now().0.saturating_sub(self.hold().0) > PATIENCE => {
                    return Err("the agent does not answer".into());
                }
                Err(TryRecvError::Empty) => return Ok(events),
            }
        }
    }
}
