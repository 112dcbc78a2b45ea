//! State machines, tracked as the set of states that a node may be in.

/// A machine's value is a few words: the set of states (zero when nothing is known), when that set was true, and for
/// each timed transition the first and last time at which its state may have been entered.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub name: String,
    pub states: Vec<String>,
    pub events: Vec<MachineEvent>,
    /// For each state, where it may go unseen at any time.
    pub hidden: Vec<u64>,
    pub timed: Vec<Timeout>,
}

#[derive(Clone, Debug)]
pub struct MachineEvent {
    pub name: String,
    pub is_output: bool,
    /// For each state, where the event leads; zero where it cannot happen.
    pub next: Vec<u64>,
    /// The states that merely ignore it, so that their timers run on.
    pub ignored: u64,
}

/// A state that is left unseen, some time between `earliest` and `latest` after it was entered.
#[derive(Clone, Debug)]
pub struct Timeout {
    pub from: usize,
    pub to: u64,
    pub earliest: u64,
    pub latest: u64,
}

pub(crate) const MAX_TIMEOUTS: usize = 8;

/// The first and last time at which something may have happened.
type Window = (u64, u64);

#[derive(Clone, Copy, Default, PartialEq)]
struct Belief {
    states: u64,
    entered: [Window; MAX_TIMEOUTS],
}

impl Machine {
    pub fn words(&self) -> usize {
        2 + 2 * self.timed.len()
    }

    /// The states that the last event left it in; none if nothing is known.
    pub(crate) fn stored_states(words: &[u64]) -> u64 {
        words[0]
    }

    /// The states it may be in at `now`.
    pub fn states_at(&self, words: &[u64], now: u64) -> u64 {
        self.belief(words, now).states
    }

    pub fn allows(&self, words: &[u64], now: u64, event: usize) -> bool {
        self.follow(&self.belief(words, now), now, event).states != 0
    }

    /// Takes an event. One that no state allows starts the machine afresh, so that it is blamed once.
    pub fn step(&self, words: &mut [u64], now: u64, event: usize, certain: bool) {
        let before = self.belief(words, now);
        let mut after = self.follow(&before, now, event);
        if !certain {
            self.carry_over(&mut after, &before, before.states);
        } else if after.states == 0 {
            after = self.follow(&self.anything(now), now, event);
        }
        (words[0], words[1]) = (after.states, now);
        for (index, window) in after.entered[..self.timed.len()].iter().enumerate() {
            (words[2 + 2 * index], words[3 + 2 * index]) = *window;
        }
    }

    fn anything(&self, now: u64) -> Belief {
        Belief { states: u64::MAX >> (64 - self.states.len()), entered: [(0, now); MAX_TIMEOUTS] }
    }

    /// The stored belief, brought up to `now` through every hidden transition that may have been taken.
    fn belief(&self, words: &[u64], now: u64) -> Belief {
        let (states, then) = (words[0], words[1]);
        if states == 0 {
            return self.anything(now);
        }
        let mut belief = Belief { states, ..Belief::default() };
        for index in 0..self.timed.len() {
            belief.entered[index] = (words[2 + 2 * index], words[3 + 2 * index]);
        }
        for round in 0.. {
            let before = belief;
            self.enter(&mut belief, targets(&self.hidden, before.states), (then, now));
            for (timeout, (first, last)) in self.timed.iter().zip(before.entered) {
                let earliest = first.saturating_add(timeout.earliest);
                if before.states >> timeout.from & 1 != 0 && earliest <= now {
                    // A cycle of timeouts would creep up to `now` one lap at a time.
                    let latest = if round > self.states.len() { now } else { last.saturating_add(timeout.latest) };
                    self.enter(&mut belief, timeout.to, (earliest, latest.min(now)));
                }
            }
            if belief == before {
                break;
            }
        }
        for (timeout, (_, last)) in self.timed.iter().zip(belief.entered) {
            if last.saturating_add(timeout.latest) < now {
                belief.states &= !(1 << timeout.from);
            }
        }
        belief
    }

    fn follow(&self, before: &Belief, now: u64, event: usize) -> Belief {
        let event = &self.events[event];
        let mut after = Belief::default();
        self.enter(&mut after, targets(&event.next, before.states), (now, now));
        self.carry_over(&mut after, before, before.states & event.ignored);
        after
    }

    /// Adds `states` to a belief with the timers they have in another.
    fn carry_over(&self, belief: &mut Belief, from: &Belief, states: u64) {
        for (timeout, window) in self.timed.iter().zip(from.entered) {
            self.enter(belief, states & 1 << timeout.from, window);
        }
        belief.states |= states;
    }

    fn enter(&self, belief: &mut Belief, states: u64, (first, last): Window) {
        for (timeout, window) in self.timed.iter().zip(&mut belief.entered) {
            if states >> timeout.from & 1 != 0 {
                let held = belief.states >> timeout.from & 1 != 0;
                *window = if held { (window.0.min(first), window.1.max(last)) } else { (first, last) };
            }
        }
        belief.states |= states;
    }
}

/// The states in a set.
pub(crate) fn members(states: u64) -> impl Iterator<Item = usize> {
    (0..(u64::BITS - states.leading_zeros()) as usize).filter(move |state| states >> state & 1 != 0)
}

pub(crate) fn targets(next: &[u64], states: u64) -> u64 {
    members(states).fold(0, |all, state| all | next[state])
}
