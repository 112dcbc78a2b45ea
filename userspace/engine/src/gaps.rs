//! When the capture may have missed something.

use wirejudge_contract::program::Scope;
use wirejudge_model::Reason;

use crate::SHARDS;
use crate::disorder::Disorder;
use crate::halves::Halves;
use crate::keys::{Keys, LINK_SHARD};

/// For each shard, when something last went unseen, and why.
#[derive(Clone)]
pub struct Marks([(u64, Reason); SHARDS + 1]);

impl Default for Marks {
    fn default() -> Self {
        Self([(0, Reason::Gap); SHARDS + 1])
    }
}

impl Marks {
    pub fn set(&mut self, shard: usize, now: u64, reason: Reason) {
        self.0[shard] = (now, reason);
    }

    pub fn since(&self, shard: usize, since: u64) -> Option<Reason> {
        let (time, reason) = self.0[shard];
        (time >= since.max(1)).then_some(reason)
    }
}

#[derive(Default)]
pub struct Coverage {
    /// When the capture began.
    pub began: u64,
    stepped: u64,
    /// The latest of all gaps, steps and disorders.
    last_upset: u64,
    /// For each group of ports, the end of its latest gap.
    gaps: Vec<u64>,
    /// Packets that could not be read. One in the links' shard may have belonged to any.
    pub unread: Marks,
    /// For each site, packets that may have been its reaction.
    pub unmatched: Vec<Marks>,
    /// Stimuli that could not be remembered, so that their reactions seem to have no cause.
    pub unexplained: Marks,
    /// Stimuli that came just after their reaction, or on another link.
    pub displaced: Marks,
    pub disorder: Disorder,
    /// Followed only if there are subjects.
    pub halves: Halves,
}

impl Coverage {
    pub fn new(sites: usize) -> Self {
        Self { unmatched: vec![Marks::default(); sites], ..Self::default() }
    }

    pub fn gap(&mut self, group: u16, until: u64) {
        let group = usize::from(group);
        self.gaps.resize(self.gaps.len().max(group + 1), 0);
        self.gaps[group] = self.gaps[group].max(until);
        self.last_upset = self.last_upset.max(until);
    }

    pub fn clock_stepped(&mut self, now: u64) {
        (self.stepped, self.last_upset) = (now, self.last_upset.max(now));
    }

    /// A packet turns up now that belongs at an earlier time.
    pub fn came_late(&mut self, keys: &Keys, time: u64, now: u64) {
        self.disorder.hear_late(keys, time, now);
        self.last_upset = self.last_upset.max(now);
    }

    /// Whether no state that was written at this time can be stale.
    #[inline(always)]
    pub fn is_calm_since(&self, written: u64) -> bool {
        written > self.last_upset
    }

    /// State of this scope that was written up to this time cannot be trusted, for this reason.
    pub fn stale_until(&self, keys: &Keys, group: u16, scope: Scope) -> (u64, Reason) {
        let (gap, disorder) = (self.last_gap(group), self.disorder.until(keys, scope));
        if gap > disorder { (gap, Reason::Gap) } else { (disorder, Reason::Reordering) }
    }

    fn last_gap(&self, group: u16) -> u64 {
        self.gaps.get(usize::from(group)).map_or(self.stepped, |&gap| gap.max(self.stepped))
    }

    /// Why some of the state that a packet may meet became unknown since this time.
    pub fn upset(&self, keys: &Keys, group: u16, since: u64) -> Option<Reason> {
        let scope = if keys.audience() == LINK_SHARD { Scope::Link } else { Scope::Pair };
        [Scope::Pair, scope].into_iter().find_map(|scope| self.broken(Some(group), keys, scope, since))
    }

    /// Why a site may not have seen all its packets since this time, on one group of ports or on any.
    pub fn doubt(&self, site: usize, group: Option<u16>, keys: &Keys, scope: Scope, since: u64) -> Option<Reason> {
        let shard = keys.shard(scope);
        let unread = self.unread.since(shard, since).or(self.unread.since(LINK_SHARD, since));
        self.broken(group, keys, scope, since).or(unread).or(self.unmatched[site].since(shard, since))
    }

    /// Why the record of one scope is not whole and in order since this time.
    fn broken(&self, group: Option<u16>, keys: &Keys, scope: Scope, since: u64) -> Option<Reason> {
        let anywhere = || self.gaps.iter().copied().fold(self.stepped, u64::max);
        if group.map_or_else(anywhere, |group| self.last_gap(group)) >= since.max(1) {
            return Some(if self.stepped >= since.max(1) { Reason::ClockStep } else { Reason::Gap });
        }
        (self.disorder.until(keys, scope) >= since.max(1)).then_some(Reason::Reordering)
    }
}
