//! The walker: it discovers a device's automaton, and tries every stimulus in every state that it finds.
//!
//! The caller runs the device, and tells what it sees.
//!
//! ```
//! use wirejudge_generate::walk::{Move, Options, Sighting, Walker};
//!
//! let see = |is_lit: bool| Sighting { output: String::new(), state: format!("lit: {is_lit}"), enabled: vec![true; 2] };
//! let mut walker = Walker::new(vec!["off".into(), "on".into()], see(false), Options::default());
//! while let Some(Move::Apply(stimulus)) = walker.next_move() {
//!     walker.see(see(stimulus == 1))?;
//! }
//! assert_eq!(walker.chart().machine.transitions.len(), 4);
//! # Ok::<(), wirejudge_generate::Error>(())
//! ```

mod chart;
mod drawing;
mod inquiry;
mod journal;
mod route;
mod simulation;

use std::collections::VecDeque;

use fastrand::Rng;
use indexmap::IndexMap;
use itertools::Itertools;

use crate::error::at_most;
use crate::fsm::{Input, State};
use crate::{Result, below};
pub use chart::Chart;
use inquiry::{Explanation, Inquiry, Progress};
use journal::{Cause, Journal};
use route::Leg;

pub const MAX_STIMULI: usize = 1000;
const MAX_STATES: usize = 1000;
const MAX_STEPS: usize = 100_000;
/// How often the way to a state may go astray before the state is given up, and how many steps look for a new way.
const PATIENCE: u32 = 40;
/// The moves that may be spent on finding out why stimuli have several outcomes.
const CURIOSITY: u32 = 400;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How often each stimulus is tried in each state.
    pub times: u32,
    pub can_reset: bool,
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { times: 1, can_reset: false, seed: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Reset,
    Apply(Input),
}

/// What is seen at the start, and after each move.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub output: String,
    /// States with one name are one state.
    pub state: String,
    /// For each stimulus, whether it can be applied now.
    pub enabled: Vec<bool>,
}

pub struct Walker {
    journal: Journal,
    options: Options,
    rng: Rng,
    /// The move that has no sighting yet.
    pending: Option<Cause>,
    /// What that move is meant to bring about, if it is on the way to another state.
    leg: Option<Leg>,
    /// For each state, how often the walk has gone for it in vain since it last tried something there.
    misses: Vec<u32>,
    /// The steps taken at random since it last tried something.
    wandered: u32,
    inquiry: Option<Inquiry>,
    /// The rest of the stretch of the journal that the inquiry wants to see again.
    replay: VecDeque<Cause>,
    explanations: IndexMap<Cause, Explanation>,
    curiosity: u32,
}

impl Walker {
    /// There may be [`MAX_STIMULI`] at most.
    pub fn new(stimuli: Vec<String>, start: Sighting, options: Options) -> Self {
        Self {
            journal: Journal::new(stimuli, start),
            options,
            rng: Rng::with_seed(options.seed),
            pending: None,
            leg: None,
            misses: vec![0; MAX_STATES + 1],
            wandered: 0,
            inquiry: None,
            replay: VecDeque::new(),
            explanations: IndexMap::new(),
            curiosity: CURIOSITY,
        }
    }

    /// `None` when all has been tried that can be.
    pub fn next_move(&mut self) -> Option<Move> {
        let is_done = !self.journal.states().any(|state| self.is_owed(state));
        self.pending = if is_done { self.investigate() } else { self.explore() };
        self.pending.map(Move::from)
    }

    /// Takes what the last move led to. An error ends the walk.
    pub fn see(&mut self, sighting: Sighting) -> Result<()> {
        let cause = self.pending.take().expect("a sighting follows a move");
        self.journal.add(cause, sighting);
        if let Some(Leg { goal, .. }) = self.leg.take().filter(|leg| leg.to != self.journal.here()) {
            self.misses[goal] += 1;
        }
        at_most(self.journal.states().len(), MAX_STATES, "states")?;
        at_most(self.journal.steps.len(), MAX_STEPS, "steps")
    }

    /// The stimuli that a state is still owed.
    fn untried(&self, state: State) -> impl Iterator<Item = Input> {
        let is_owed = move |&input: &Input| self.journal.tries(Cause::Stimulus(state, input)) < self.options.times;
        self.journal.enabled_in(state).filter(is_owed)
    }

    fn is_owed(&self, state: State) -> bool {
        self.untried(state).next().is_some()
    }

    /// Tries something new here, or else makes for the nearest state that has something new.
    fn explore(&mut self) -> Option<Cause> {
        self.replay.clear();
        let here = self.journal.here();
        let at_hand = self.untried(here).map(|input| Cause::Stimulus(here, input));
        let at_hand = at_hand.filter(|&cause| self.is_possible(cause)).collect_vec();
        if let Some(cause) = self.pick(&at_hand) {
            (self.misses[here], self.wandered) = (0, 0);
            return Some(cause);
        }
        if self.is_owed(here) {
            self.misses[here] += 1;
        }
        let is_goal = |state| state != here && self.misses[state] < PATIENCE && self.is_owed(state);
        self.leg = self.route(is_goal);
        self.leg.map(|leg| leg.cause).or_else(|| self.wander())
    }

    /// A stimulus may have an outcome that has not been seen yet, and that may lead on.
    fn wander(&mut self) -> Option<Cause> {
        self.wandered += 1;
        let moves = self.journal.moves_in(self.journal.here()).filter(|&cause| self.is_possible(cause)).collect_vec();
        self.pick(&moves).filter(|_| self.wandered <= PATIENCE)
    }

    /// Follows up one stimulus with several outcomes after another, until one shows the abstraction to be too coarse.
    fn investigate(&mut self) -> Option<Cause> {
        self.curiosity = self.curiosity.checked_sub(1)?;
        loop {
            if let Some(cause) = self.replay.pop_front().filter(|&cause| self.is_possible(cause)) {
                return Some(cause);
            }
            self.replay.clear();
            if self.explanations.values().any(|explanation| matches!(explanation, Explanation::History { .. })) {
                return None;
            }
            let mut inquiry = self.inquiry.take().or_else(|| {
                let fork = self.journal.forks().find(|fork| !self.explanations.contains_key(fork))?;
                Some(Inquiry::new(&self.journal, fork))
            })?;
            let explanation = match inquiry.progress(&self.journal) {
                Progress::Explained(explanation) => explanation,
                Progress::Wants(stretch) if self.is_possible(stretch[0]) && inquiry.attempt() => {
                    (self.replay, self.inquiry) = (stretch.into(), Some(inquiry));
                    continue;
                }
                Progress::Wants(stretch) => match self.approach(stretch[0]) {
                    Some(cause) => {
                        self.inquiry = Some(inquiry);
                        return Some(cause);
                    }
                    None => Explanation::Unknown,
                },
            };
            self.explanations.insert(inquiry.fork, explanation);
        }
    }

    /// The first move towards another state in which this can be done.
    fn approach(&self, cause: Cause) -> Option<Cause> {
        let Cause::Stimulus(goal, _) = cause else { return None };
        self.route(|state| state == goal && state != self.journal.here()).map(|leg| leg.cause)
    }

    fn route(&self, is_goal: impl Fn(State) -> bool) -> Option<Leg> {
        let here = self.journal.here();
        let is_open = |from, cause| match cause {
            Cause::Stimulus(..) if from != here => true,
            _ => self.is_possible(cause),
        };
        route::first_leg(&self.journal, is_open, is_goal)
    }

    fn is_possible(&self, cause: Cause) -> bool {
        match cause {
            Cause::Reset => self.options.can_reset,
            Cause::Stimulus(state, input) => state == self.journal.here() && self.journal.is_enabled(input),
        }
    }

    fn pick(&mut self, causes: &[Cause]) -> Option<Cause> {
        (!causes.is_empty()).then(|| causes[below(&mut self.rng, causes.len())])
    }
}

impl From<Cause> for Move {
    fn from(cause: Cause) -> Self {
        match cause {
            Cause::Reset => Self::Reset,
            Cause::Stimulus(_, input) => Self::Apply(input),
        }
    }
}
