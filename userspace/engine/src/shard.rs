//! One part of a table. Entries lie where their keys put them, so one can be fetched before it is looked up.

use prefetch_index::prefetch_index;

use crate::lines::{LINE, Lines};
use crate::{MILLISECOND, SECOND};

// The words that come before an entry's own.
const KEY: usize = 0;
pub const WRITTEN: usize = 1;
pub const WRITER: usize = 2;
pub const HEADER: usize = 3;
/// Set in the `WRITER` word once a subject has written the entry.
pub const OF_SUBJECT: u64 = 1 << 63;

/// How many entries are compared to choose one to evict.
const SAMPLE: usize = 4;
/// So few entries can be spread thinly, which spares lookups a second try.
const FEW: usize = 256;
const YOUTH: u64 = 10 * SECOND;
const FEWEST_PLACES: usize = 8;

/// The size of a place for an entry of so many words. One that nearly fills a cache line gets its own.
pub const fn stride(words: usize) -> usize {
    if HEADER + words == LINE - 1 { LINE } else { HEADER + words }
}

/// Places of `stride` words. An entry is in the first that was free from its home on, and one is always free.
#[derive(Default)]
pub struct Shard {
    lines: Lines,
    /// For each place a few bits of its key, or zero if it is free. A key that is not there is told by these alone.
    tags: Vec<u8>,
    /// Until then only a subject is given a place that is not free.
    closed_until: u64,
    pub entries: usize,
    /// Entries that made way, or found no room.
    pub evictions: u64,
}

/// What decides who gets a place.
#[derive(Clone, Copy)]
pub struct Admission {
    pub quota: usize,
    pub now: u64,
    pub expired_before: u64,
    pub subject: bool,
}

impl Shard {
    #[inline(always)]
    fn words(&self) -> &[u64] {
        bytemuck::cast_slice(self.lines.get())
    }

    #[inline(always)]
    fn words_mut(&mut self) -> &mut [u64] {
        bytemuck::cast_slice_mut(self.lines.get_mut())
    }

    #[inline(always)]
    fn home(&self, key: u64) -> usize {
        ((u64::from(key as u32) * self.tags.len() as u64) >> 32) as usize
    }

    #[inline(always)]
    fn after(&self, place: usize) -> usize {
        if place + 1 == self.tags.len() { 0 } else { place + 1 }
    }

    #[inline(always)]
    pub fn entry(&self, place: usize, stride: usize) -> &[u64] {
        if stride == LINE { &self.lines.get()[place].0 } else { &self.words()[place * stride..][..stride] }
    }

    #[inline(always)]
    pub fn entry_mut(&mut self, place: usize, stride: usize) -> &mut [u64] {
        if stride == LINE {
            &mut self.lines.get_mut()[place].0
        } else {
            &mut self.words_mut()[place * stride..][..stride]
        }
    }

    /// Asks the processor for the place that a key probably has, or would get.
    #[inline(always)]
    pub fn prefetch(&self, key: u64, stride: usize) {
        // An address that is not mapped would cost a walk of the page tables.
        if self.tags.is_empty() {
            return;
        }
        let home = self.home(key);
        prefetch_index(&self.tags, home);
        let is_crowded = 2 * self.entries > self.tags.len();
        let start = stride * if is_crowded { home + self.probable_distance(key, home) } else { home };
        prefetch_index(self.words(), start);
        if stride != LINE {
            prefetch_index(self.words(), start + (stride - 1).min(LINE));
        }
    }

    /// How far it is to the first of eight places that is free or has a key's tag, found without a branch.
    #[inline(always)]
    fn probable_distance(&self, key: u64, home: usize) -> usize {
        const ONES: u64 = u64::MAX / 0xff;
        let tags = self.tags[home..].first_chunk().map_or(0, |&tags| u64::from_le_bytes(tags));
        let zeros = |word: u64| word.wrapping_sub(ONES) & !word & ONES << 7;
        (zeros(tags) | zeros(tags ^ (ONES * u64::from(tag(key))))).trailing_zeros() as usize / 8
    }

    /// The place and the entry with this key, or else the free place where it would go.
    #[inline(always)]
    pub fn find(&self, key: u64, stride: usize) -> Result<(usize, &[u64]), usize> {
        let mut place = self.home(key);
        loop {
            match self.tags.get(place) {
                Some(&found)
                    if found == tag(key)
                        && let entry = self.entry(place, stride)
                        && entry[KEY] == key =>
                {
                    return Ok((place, entry));
                }
                None | Some(0) => return Err(place),
                Some(_) => place = self.after(place),
            }
        }
    }

    /// Gives a place to a key that has none, unless all that could make way are protected.
    #[inline(always)]
    pub fn insert(&mut self, key: u64, stride: usize, admission: Admission) -> Option<usize> {
        let most_places = admission.quota + admission.quota / 4 + 1;
        let spread = if self.entries < FEW { 4 } else { 2 };
        if spread * self.entries >= self.tags.len() && self.tags.len() < most_places {
            self.rebuild(stride, 2 * spread, most_places, admission.expired_before);
        }
        if self.entries == admission.quota {
            let Some(victim) = self.victim(key, stride, admission) else {
                self.evictions += 1;
                return None;
            };
            self.remove(victim, stride);
        }
        let place = self.find(key, stride).err()?;
        let entry = self.entry_mut(place, stride);
        (entry[KEY], entry[WRITER]) = (key, 0);
        self.tags[place] = tag(key);
        self.entries += 1;
        Some(place)
    }

    /// Drops what has expired, and makes `spread` places for each entry that remains.
    #[cold]
    fn rebuild(&mut self, stride: usize, spread: usize, most_places: usize, expired_before: u64) {
        let old = std::mem::take(self);
        let taken = || old.words().chunks(stride).zip(&old.tags).filter(|&(_, &tag)| tag != 0);
        let live = || taken().filter(|(entry, _)| entry[WRITTEN] >= expired_before);
        let entries = live().count();
        let places = (spread * entries).max(FEWEST_PLACES);
        // A last small step would cost as much as a large one.
        let places = if 2 * places > most_places { most_places } else { places };
        let lines = Lines::for_words(places * stride);
        *self = Self { lines, tags: vec![0; places], entries, ..Self::default() };
        self.evictions = old.evictions;
        for (entry, &tag) in live() {
            let (Ok((place, _)) | Err(place)) = self.find(entry[KEY], stride);
            self.entry_mut(place, stride).copy_from_slice(entry);
            self.tags[place] = tag;
        }
    }

    /// An expired entry near a key's home, or else an old one. Only a subject can evict a subject's, or a young one: so a
    /// flood of new keys leaves most of a table alone, and costs little.
    fn victim(
        &mut self,
        key: u64,
        stride: usize,
        Admission { now, expired_before, subject, .. }: Admission,
    ) -> Option<usize> {
        if now < self.closed_until && !subject {
            return None;
        }
        let rank = |place: usize| {
            let entry = self.entry(place, stride);
            let live = entry[WRITTEN] >= expired_before;
            (live, live && entry[WRITER] & OF_SUBJECT != 0, entry[WRITTEN], place)
        };
        let nearby = std::iter::successors(Some(self.home(key)), |&place| Some(self.after(place)));
        let (live, protected, written, place) =
            nearby.filter(|&place| self.tags[place] != 0).take(SAMPLE).map(rank).min()?;
        if live && !subject && (protected || now < written + YOUTH) {
            self.closed_until = now + MILLISECOND;
            return None;
        }
        self.evictions += u64::from(live);
        Some(place)
    }

    /// Frees a place, and moves up the entries that had to pass it.
    pub fn remove(&mut self, mut free: usize, stride: usize) {
        let mut place = self.after(free);
        while self.tags[place] != 0 {
            let key = self.words()[place * stride + KEY];
            let behind = |other: usize| if other <= place { place - other } else { place + self.tags.len() - other };
            if behind(self.home(key)) >= behind(free) {
                self.words_mut().copy_within(place * stride..(place + 1) * stride, free * stride);
                self.tags[free] = self.tags[place];
                free = place;
            }
            place = self.after(place);
        }
        self.tags[free] = 0;
        self.entries -= 1;
    }
}

#[inline(always)]
fn tag(key: u64) -> u8 {
    (key >> 56) as u8 | 1
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn holds_what_a_map_holds_and_no_more_than_its_quota() {
        const STRIDE: usize = HEADER + 1;
        let mut random = fastrand::Rng::with_seed(1);
        for quota in [1, 2, 7, 100, 400] {
            let keys: Vec<u64> = (0..300).map(|_| random.u64(1..)).collect();
            let (mut shard, mut model) = (Shard::default(), BTreeMap::new());
            for value in 0..20_000 {
                let key = keys[random.usize(..keys.len())];
                if let Ok((place, _)) = shard.find(key, STRIDE) {
                    assert_eq!(model.remove(&key), Some(shard.entry(place, STRIDE)[HEADER]));
                    shard.remove(place, STRIDE);
                } else {
                    assert!(model.insert(key, value).is_none() || shard.evictions > 0);
                    let place =
                        shard.insert(key, STRIDE, Admission { quota, now: YOUTH, expired_before: 0, subject: false });
                    shard.entry_mut(place.unwrap(), STRIDE)[HEADER] = value;
                }
                assert!(shard.entries <= quota);
            }
            assert_eq!(keys.iter().filter(|&&key| shard.find(key, STRIDE).is_ok()).count(), shard.entries);
            assert_eq!(shard.evictions == 0, quota > keys.len());
        }
    }
}
