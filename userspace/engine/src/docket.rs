//! A batch of events, and which worker must judge each.

use wirejudge_model::{Batch, Record};
use wirejudge_wire::{Glimpse, glimpse};

use crate::SHARDS;
use crate::clock::Clock;
use crate::rulebook::Rulebook;

/// In place of a worker's number.
const EVERYONE: u8 = u8::MAX;

#[derive(Default)]
pub struct Docket {
    pub batch: Batch,
    /// For each record, the worker that must look at it. Empty if all must look at every one.
    hands: Vec<u8>,
    /// Whether it has only frames, between which time simply goes on. It is worked out only along with `hands`.
    pub(crate) is_steady: bool,
}

impl Docket {
    pub fn new(batch: Batch) -> Self {
        Self { batch, ..Self::default() }
    }

    /// Shares the batch out. It needs no state, so any thread can do it.
    pub fn prepare(&mut self, rulebook: &Rulebook) {
        let Self { batch: Batch { bytes, records, .. }, hands, is_steady } = self;
        hands.clear();
        *is_steady = false;
        if !rulebook.shares_out() {
            return;
        }
        let owners: [u8; SHARDS] = std::array::from_fn(|shard| rulebook.owner_of(shard) as u8);
        let hand = |record: &Record| {
            let frame = record.frame()?;
            let Glimpse { src, dst, protocol } = glimpse(frame, &bytes[frame.offset as usize..])?;
            (!rulebook.replicates_protocol(protocol)).then(|| owners[rulebook.hashing.home(src, dst)])
        };
        hands.extend(records.iter().map(|record| hand(record).unwrap_or(EVERYONE)));
        *is_steady = records.iter().all(|record| record.frame().is_some())
            && records.array_windows().all(|[a, b]| Clock::is_steady(a.time, b.time));
    }

    /// Lists the records that a worker must look at.
    pub(crate) fn share_of(&self, worker: usize, share: &mut Vec<u32>) {
        share.clear();
        share.extend(0..self.batch.records.len() as u32);
        if !self.hands.is_empty() {
            // The processor could not guess a branch on whose each is.
            let mut kept = 0;
            for (&hand, index) in self.hands.iter().zip(0..) {
                share[kept] = index;
                kept += usize::from(hand == worker as u8) | usize::from(hand == EVERYONE);
            }
            share.truncate(kept);
        }
    }
}
