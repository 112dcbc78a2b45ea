//! Packets that are stored after others with later stamps. State was then changed in the wrong order, which is as bad as
//! a gap, but only for the pair of addresses, or the links, that both packets may have changed.

use wirejudge_contract::program::Scope;

use crate::SHARDS;
use crate::keys::{Keys, LINK_SHARD};

/// Pairs share this many marks. Each mark lies within one shard.
const PAIRS: usize = 256 * SHARDS;

pub struct Disorder {
    /// For each shard, the time of its latest packet.
    heard: [u64; SHARDS + 1],
    /// When each pair was last out of order, and then the links. Empty until one is.
    marks: Vec<u64>,
}

impl Default for Disorder {
    fn default() -> Self {
        Self { heard: [0; SHARDS + 1], marks: Vec::new() }
    }
}

impl Disorder {
    #[inline(always)]
    pub fn hear(&mut self, keys: &Keys, now: u64) {
        self.heard[keys.home()] = now;
        self.heard[keys.audience()] = now;
    }

    /// Whether a packet that may have changed the links' state has a later time than this.
    pub fn links_heard_after(&self, time: u64) -> bool {
        self.heard[LINK_SHARD] > time
    }

    pub fn hear_late(&mut self, keys: &Keys, time: u64, now: u64) {
        self.marks.resize(PAIRS + 1, 0);
        for (scope, shard) in [(Scope::Pair, keys.home()), (Scope::Link, keys.audience())] {
            if self.heard[shard] > time && shard == keys.shard(scope) {
                self.marks[mark(keys, scope)] = now;
            }
        }
    }

    /// State of this scope that was written up to this time cannot be trusted.
    #[inline(always)]
    pub fn until(&self, keys: &Keys, scope: Scope) -> u64 {
        if self.marks.is_empty() { 0 } else { self.marks[mark(keys, scope)] }
    }
}

fn mark(keys: &Keys, scope: Scope) -> usize {
    if scope == Scope::Link { PAIRS } else { (keys.of(Scope::Pair) as usize % PAIRS) / SHARDS * SHARDS + keys.home() }
}
