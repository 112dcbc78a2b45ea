//! Judges events: state, obligations, timers and verdicts. There is no clock and no I/O in here.
//!
//! A batch of events is shared out once, as a [`Docket`]. Every worker's [`Engine`] is given every docket, in the same
//! order, and judges the packets of its own shards. What they find meets in one [`Ledger`], in the order of the events,
//! so the results do not depend on how many workers there are.

// The path of an ordinary packet must become one straight function, whatever the inliner makes of its size.
#![allow(clippy::inline_always)]

mod agenda;
mod brief;
mod clerk;
mod clock;
mod conclusion;
mod court;
mod directory;
mod disorder;
mod docket;
mod engine;
mod evidence;
mod example;
mod failure;
mod gaps;
mod halves;
mod health;
mod hearing;
mod index;
mod inquiry;
mod keys;
mod ledger;
mod lines;
mod matching;
mod mutation;
mod obligation;
mod outstanding;
mod pending;
mod probe;
mod recent;
mod rulebook;
mod selection;
mod shard;
mod sitting;
mod skew;
mod succession;
mod table;
mod tally;

pub use clerk::{DOUBTS, OFFENDERS, Settlement};
pub use docket::Docket;
pub use engine::Engine;
pub use example::{judge_batch, run_examples};
pub use ledger::{Ledger, SAMPLE};
pub use mutation::{Fate, Trial, try_mutants};
pub use outstanding::Outstanding;
pub use rulebook::{Compile, Evidence, Rulebook, Settings};
pub use succession::Succession;
pub use tally::Tally;

/// State is split into this many parts whatever the number of workers, so that what is evicted does not depend on it.
const SHARDS: usize = 64;

pub const MAX_WORKERS: usize = SHARDS;

const MILLISECOND: u64 = 1_000_000;
const SECOND: u64 = 1_000 * MILLISECOND;

/// Two captures of one packet, or two packets captured in the wrong order, are at most this far apart.
const JITTER: u64 = 20 * MILLISECOND;

/// The places of a word's bits that are set, from the lowest.
#[inline(always)]
fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (word != 0).then_some(word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        place
    })
}

#[inline(always)]
fn prefetch<T>(field: &T) {
    prefetch_index::prefetch_index(std::slice::from_ref(field), 0);
}
