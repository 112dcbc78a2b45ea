//! Finds the cheapest way through what is known of a machine.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::journal::{Cause, Journal};
use crate::fsm::State;

/// A stimulus, and a reset, that are sure of their outcome.
const STIMULUS_COST: u64 = 16;
const RESET_COST: u64 = 4 * STIMULUS_COST;

/// The first move of a way.
#[derive(Clone, Copy)]
pub struct Leg {
    pub cause: Cause,
    pub to: State,
    /// Where the way ends.
    pub goal: State,
}

/// From where the walk is to the nearest goal. An outcome costs as much as the tries that it has taken on average, so
/// a way that lets the walker down comes to be avoided.
pub fn first_leg(
    journal: &Journal,
    is_open: impl Fn(State, Cause) -> bool,
    is_goal: impl Fn(State) -> bool,
) -> Option<Leg> {
    let mut best: Vec<(u64, Option<(Cause, State)>)> = vec![(u64::MAX, None); journal.states.len()];
    best[journal.here()].0 = 0;
    let mut queue = BinaryHeap::from([Reverse((0, journal.here()))]);
    while let Some(Reverse((cost, state))) = queue.pop() {
        let (least, first) = best[state];
        if cost > least {
            continue;
        }
        if let Some((cause, to)) = first.filter(|_| is_goal(state)) {
            return Some(Leg { cause, to, goal: state });
        }
        for cause in journal.moves_in(state).filter(|&cause| is_open(state, cause)) {
            let price =
                u64::from(journal.tries(cause)) * if cause == Cause::Reset { RESET_COST } else { STIMULUS_COST };
            for (outcome, &count) in journal.outcomes.get(&cause).into_iter().flatten() {
                let cost = cost + price / u64::from(count);
                if cost < best[outcome.to].0 {
                    best[outcome.to] = (cost, first.or(Some((cause, outcome.to))));
                    queue.push(Reverse((cost, outcome.to)));
                }
            }
        }
    }
    None
}
