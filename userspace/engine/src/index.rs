//! Finds the places of one site by their keys, and holds the words that they keep.
//!
//! A reaction comes so long after its stimulus that little of it is still in the processor's caches. So places are
//! chained through their own words: a lookup waits for memory once, where a hash table of its own would wait twice.

use prefetch_index::prefetch_index;

/// Bounds the work of matching one packet.
const MOST_UNDER_ONE_KEY: u32 = 64;
/// With so many chains for each place, few have a second key.
const SPREAD: usize = 2;

/// Ends a chain.
const NONE: u32 = u32::MAX;
/// In place of its neighbours, for a place that a watch cannot find.
const UNLINKED: u64 = u64::MAX - 1;
/// What a place with another key than its head's adds to the head's count.
const STRANGER: u32 = 2 * MOST_UNDER_ONE_KEY;

#[derive(Clone, Copy)]
struct Head {
    /// The key that came first since the chain was empty.
    key: u64,
    first: u32,
    count: u32,
}

const EMPTY: Head = Head { key: 0, first: NONE, count: 0 };

impl Head {
    #[inline(always)]
    fn weight(&self, key: u64) -> u32 {
        if key == self.key { 1 } else { STRANGER }
    }

    /// No more places than this have the key.
    #[inline(always)]
    fn most(&self, key: u64) -> u32 {
        if key == self.key { self.count % STRANGER } else { self.count / STRANGER }
    }
}

pub struct Index {
    /// For each place, its key and its neighbours under each watch, then the words it keeps.
    words: Vec<u64>,
    watches: usize,
    stride: usize,
    /// Each watch has a run of `mask + 1`.
    heads: Vec<Head>,
    mask: usize,
}

/// The places before and after one, as a word.
#[inline(always)]
fn neighbours(before: u32, after: u32) -> u64 {
    u64::from(before) << 32 | u64::from(after)
}

impl Index {
    pub fn new(watches: usize, kept_words: usize) -> Self {
        Self { words: Vec::new(), watches, stride: 2 * watches + kept_words, heads: vec![EMPTY; watches], mask: 0 }
    }

    pub fn reserve(&mut self, places: usize) {
        self.words.reserve_exact((places * self.stride).saturating_sub(self.words.len()));
    }

    /// Makes room for this many places, when all but the last are in use.
    pub fn grow(&mut self, places: usize) {
        self.words.resize(places * self.stride, 0);
        if SPREAD * places > self.mask + 1 {
            self.mask = (SPREAD * places).next_power_of_two() - 1;
            self.heads = vec![EMPTY; self.watches * (self.mask + 1)];
            for place in 0..places as u32 - 1 {
                for watch in 0..self.watches {
                    let [key, neighbours] = *self.node(place, watch);
                    self.link(place, watch, Some(key).filter(|_| neighbours != UNLINKED));
                }
            }
        }
    }

    #[inline(always)]
    fn chain(&self, watch: usize, key: u64) -> usize {
        watch * (self.mask + 1) + (key as usize & self.mask)
    }

    /// A place's key under a watch, and its neighbours.
    #[inline(always)]
    fn node(&self, place: u32, watch: usize) -> &[u64; 2] {
        let start = place as usize * self.stride + 2 * watch;
        self.words[start..start + 2].first_chunk().expect("they are two")
    }

    #[inline(always)]
    fn neighbours_mut(&mut self, place: u32, watch: usize) -> &mut u64 {
        &mut self.words[place as usize * self.stride + 2 * watch + 1]
    }

    #[inline(always)]
    pub fn key(&self, place: u32, watch: usize) -> u64 {
        self.node(place, watch)[0]
    }

    #[inline(always)]
    pub fn kept(&self, place: u32) -> &[u64] {
        &self.words[place as usize * self.stride + 2 * self.watches..(place as usize + 1) * self.stride]
    }

    #[inline(always)]
    pub fn kept_mut(&mut self, place: u32) -> &mut [u64] {
        &mut self.words[place as usize * self.stride + 2 * self.watches..(place as usize + 1) * self.stride]
    }

    #[inline(always)]
    fn link(&mut self, place: u32, watch: usize, key: Option<u64>) {
        let Some(key) = key else { return *self.neighbours_mut(place, watch) = UNLINKED };
        let (chain, node) = (self.chain(watch, key), place as usize * self.stride + 2 * watch);
        let head = &mut self.heads[chain];
        let after = std::mem::replace(&mut head.first, place);
        head.key = if after == NONE { key } else { head.key };
        head.count += head.weight(key);
        (self.words[node + 1], self.words[node]) = (neighbours(NONE, after), key);
        if after != NONE {
            let theirs = self.neighbours_mut(after, watch);
            *theirs = neighbours(place, *theirs as u32);
        }
    }

    #[inline(always)]
    pub fn has_room(&self, keys: &[Option<u64>]) -> bool {
        keys.iter().enumerate().all(|(watch, key)| {
            key.is_none_or(|key| {
                self.heads[self.chain(watch, key)].most(key) < MOST_UNDER_ONE_KEY || !self.is_crowded(watch, key)
            })
        })
    }

    #[cold]
    fn is_crowded(&self, watch: usize, key: u64) -> bool {
        if self.heads[self.chain(watch, key)].key == key {
            return true;
        }
        let mut alike = 0;
        self.under(watch, key, |_| {}, |_| alike += 1);
        alike >= MOST_UNDER_ONE_KEY
    }

    #[inline(always)]
    pub fn insert(&mut self, place: u32, keys: &[Option<u64>], kept: &[u64]) {
        keys.iter().enumerate().for_each(|(watch, &key)| self.link(place, watch, key));
        self.kept_mut(place).copy_from_slice(kept);
    }

    #[inline(always)]
    pub fn remove(&mut self, place: u32) {
        for watch in 0..self.watches {
            let [key, own] = *self.node(place, watch);
            if own == UNLINKED {
                continue;
            }
            let (chain, before, after) = (self.chain(watch, key), (own >> 32) as u32, own as u32);
            let head = &mut self.heads[chain];
            head.count -= head.weight(key);
            if before == NONE {
                head.first = after;
            } else {
                let theirs = self.neighbours_mut(before, watch);
                *theirs = neighbours((*theirs >> 32) as u32, after);
            }
            if after != NONE {
                let theirs = self.neighbours_mut(after, watch);
                *theirs = neighbours(before, *theirs as u32);
            }
        }
    }

    #[inline(always)]
    pub fn may_have(&self, watch: usize, key: u64) -> bool {
        self.heads[self.chain(watch, key)].most(key) > 0
    }

    /// Shows `each` the places that have this key, and `soon` each that may have it, before waiting to find out.
    #[inline(always)]
    pub fn under(&self, watch: usize, key: u64, soon: impl Fn(u32), mut each: impl FnMut(u32)) {
        let head = &self.heads[self.chain(watch, key)];
        let (mut place, mut left) = (head.first, head.most(key));
        while left > 0 && place != NONE {
            soon(place);
            prefetch_index(&self.words, (place as usize + 1) * self.stride - 1);
            let [found, neighbours] = *self.node(place, watch);
            if found == key {
                each(place);
                left -= 1;
            }
            place = neighbours as u32;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_a_search_of_all_places_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut index, mut places, mut refused) = (Index::new(2, 1), Vec::<Option<[Option<u64>; 2]>>::new(), 0);
        for round in 0..40_000 {
            // Keys that differ only in their high bits share a chain.
            let few = if round < 20_000 { 20 } else { 1 };
            let keys = [(); 2].map(|()| Some(random.u64(..3) << 58 | random.u64(..few)).filter(|_| random.u8(..9) > 0));
            let place = random.usize(..=2 * places.len() + 300);
            if places.get_mut(place).and_then(Option::take).is_some() {
                index.remove(place as u32);
                continue;
            }
            let having = |watch: usize| -> Vec<usize> {
                let has = |place: &usize| places[*place].is_some_and(|held| held[watch] == keys[watch]);
                (0..places.len()).filter(has).filter(|_| keys[watch].is_some()).collect()
            };
            for (watch, key) in keys.into_iter().enumerate().filter_map(|(watch, key)| Some((watch, key?))) {
                let mut found = Vec::new();
                index.under(watch, key, |_| {}, |place| found.push(place as usize));
                found.sort_unstable();
                assert!(found == having(watch) && (found.is_empty() || index.may_have(watch, key)));
            }
            assert_eq!(index.has_room(&keys), (0..2).all(|watch| having(watch).len() < MOST_UNDER_ONE_KEY as usize));
            if !index.has_room(&keys) || places.iter().flatten().count() == 200 {
                refused += usize::from(!index.has_room(&keys));
                continue;
            }
            let place = places.iter().position(Option::is_none).unwrap_or_else(|| {
                places.push(None);
                index.grow(places.len());
                places.len() - 1
            });
            places[place] = Some(keys);
            index.insert(place as u32, &keys, &[round]);
            assert_eq!(index.kept(place as u32), [round]);
        }
        assert!(refused > 100);
    }
}
