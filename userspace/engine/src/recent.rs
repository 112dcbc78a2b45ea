//! Remembers hashes for a moment, in a fixed amount of memory.

use crate::keys::LINK_SHARD;
use crate::{JITTER, SHARDS};

/// The links' traffic has room of its own, so that no flood of data can crowd it out.
const FOR_LINKS: usize = 4096;

/// The places that each shard has for packets that may be captured again, and for reactions that found nothing open.
pub const COPIES: usize = 128;
pub const STRAYS: usize = 1024;

/// Each place holds a hash, when it was seen, and what was noted with it.
#[derive(Default)]
pub struct Recent<const PER_SHARD: usize, Note = ()>(Vec<(u64, u64, Note)>);

impl<const PER_SHARD: usize, Note: Copy + Default> Recent<PER_SHARD, Note> {
    #[inline(always)]
    pub fn place(shard: usize, hash: u64) -> usize {
        let places = std::hint::select_unpredictable(shard == LINK_SHARD, FOR_LINKS, PER_SHARD);
        shard * PER_SHARD + ((hash >> 24) as usize & (places - 1))
    }

    /// The note on a hash that was seen a moment ago.
    #[inline(always)]
    pub fn get(&self, place: usize, hash: u64, now: u64) -> Option<Note> {
        let &(held, time, note) = self.0.get(place)?;
        (held == hash && now.saturating_sub(time) <= JITTER).then_some(note)
    }

    /// When the hash was last seen, if it is still held.
    pub fn seen(&self, place: usize, hash: u64) -> Option<u64> {
        self.0.get(place).filter(|(held, ..)| *held == hash).map(|&(_, time, _)| time)
    }

    #[inline(always)]
    pub fn insert(&mut self, place: usize, hash: u64, now: u64, note: Note) {
        match self.0.get_mut(place) {
            Some(place) => *place = (hash, now, note),
            None => self.begin(place, hash, now, note),
        }
    }

    #[cold]
    fn begin(&mut self, place: usize, hash: u64, now: u64, note: Note) {
        self.0 = vec![Default::default(); SHARDS * PER_SHARD + FOR_LINKS];
        self.0[place] = (hash, now, note);
    }

    #[inline(always)]
    pub fn prefetch(&self, place: usize) {
        prefetch_index::prefetch_index(&self.0, place);
    }
}

/// Packets that found nothing open, under their key and their lookout's salt, with the members that had nothing.
pub type Strays = Recent<STRAYS, u64>;

impl Strays {
    #[inline(always)]
    pub fn members(&self, shard: usize, hash: u64, now: u64) -> u64 {
        self.get(Self::place(shard, hash), hash, now).unwrap_or(0)
    }

    pub fn add(&mut self, shard: usize, hash: u64, now: u64, members: u64) {
        self.insert(Self::place(shard, hash), hash, now, members | self.members(shard, hash, now));
    }
}
