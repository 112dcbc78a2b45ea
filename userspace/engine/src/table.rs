//! A bounded table of state. An entry that is missing, for whatever reason, is simply unknown.

use std::hint::select_unpredictable;

use wirejudge_contract::program::{self, Scope};
use wirejudge_model::TableFill;

use crate::SHARDS;
use crate::keys::{Keys, LINK_SHARD};
use crate::shard::{Admission, HEADER, OF_SUBJECT, Shard, WRITER, WRITTEN, stride};

/// Where an entry belongs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Address {
    pub shard: usize,
    pub key: u64,
    /// Whether the sender's half is the second one.
    pub flipped: bool,
}

/// The packet that changed an entry.
#[derive(Clone, Copy)]
pub struct Writer {
    pub time: u64,
    pub frame: u64,
    pub subject: bool,
}

pub struct Table {
    shards: Box<[Shard; SHARDS + 1]>,
    pub scope: Scope,
    sided: bool,
    pub key_words: usize,
    /// The slot that says whether the selected entry was changed. The entry's words follow it.
    mark: usize,
    size: Size,
    small: bool,
    lifetime: u64,
    quota: usize,
    /// The entry that is in the row, and its place if it has one.
    selected: Option<(Address, Option<usize>)>,
    /// The table that the same event selected before this one.
    pub selected_before: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
struct Size {
    words: usize,
    /// The words of one side; all of them if the table has no sides.
    half: usize,
}

impl Size {
    /// That of the entries which every packet needs. They have code of their own, in which it is a constant.
    const SMALL: Self = Self { words: 4, half: 2 };
}

/// How many entries each shard may hold.
pub fn quota(scope: Scope, capacity: usize) -> usize {
    if scope == Scope::Link { capacity } else { capacity.div_ceil(SHARDS) }
}

impl Table {
    pub fn new(declared: &program::Table) -> Self {
        let size = Size { words: declared.words, half: declared.words / if declared.sided { 2 } else { 1 } };
        Self {
            shards: Box::new(std::array::from_fn(|_| Shard::default())),
            scope: declared.scope,
            sided: declared.sided,
            key_words: declared.key_words,
            mark: declared.row - 1,
            size,
            small: size == Size::SMALL,
            lifetime: declared.lifetime,
            quota: quota(declared.scope, declared.capacity),
            selected: None,
            selected_before: None,
        }
    }

    #[inline]
    pub fn selected(&self) -> Option<Address> {
        self.selected.map(|(address, _)| address)
    }

    #[inline(always)]
    pub fn is_small(&self) -> bool {
        self.small
    }

    /// Asks the processor for the entries that packets will need of a table without keys.
    #[inline(always)]
    pub fn prefetch<'k>(&self, packets: impl Iterator<Item = &'k Keys>) {
        let (scope, stride) = (self.scope, stride(self.size.words));
        let each =
            |keys: &Keys, scope, stride| self.shards[keys.shard(scope)].prefetch(keys.of(scope) ^ keys.link, stride);
        if self.small && scope == Scope::Flow {
            packets.for_each(|keys| each(keys, Scope::Flow, const { self::stride(Size::SMALL.words) }));
        } else {
            packets.for_each(|keys| each(keys, scope, stride));
        }
    }

    /// Where the entry lies that has this hash within a packet's link.
    #[inline(always)]
    pub fn address(&self, keys: &Keys, hash: u64) -> Address {
        let flipped = self.sided & keys.side(self.scope);
        Address { shard: keys.shard(self.scope), key: hash ^ keys.link, flipped }
    }

    pub fn clear_row(&self, slots: &mut [u64]) {
        slots[self.mark..][..=self.size.words].fill(0);
    }

    /// Copies an entry into the row and gives its writer, or else clears the row. One that has outlived its lifetime is
    /// not there. `SMALL` may be set if the table is.
    #[inline(always)]
    pub fn load<const SMALL: bool>(&mut self, address: Address, slots: &mut [u64], now: u64) -> Option<Writer> {
        let size = if SMALL { Size::SMALL } else { self.size };
        let (mark, row) = slots[self.mark..][..=size.words].split_at_mut(1);
        let shard = &self.shards[address.shard];
        let found = shard.find(address.key, stride(size.words)).ok();
        if !SMALL && found.is_none() {
            // It is probably about to be written.
            shard.prefetch(address.key, stride(size.words));
        }
        (mark[0], self.selected) = (0, Some((address, found.map(|(place, _)| place))));
        let Some((_, entry)) = found.filter(|(_, entry)| now.saturating_sub(entry[WRITTEN]) <= self.lifetime) else {
            row.fill(0);
            return None;
        };
        copy_halves(&entry[HEADER..], row, size, address.flipped);
        let writer = entry[WRITER];
        Some(Writer { time: entry[WRITTEN], frame: writer & !OF_SUBJECT, subject: writer & OF_SUBJECT != 0 })
    }

    /// Ends the selection, and copies the row back if it was changed; then it gives the key. An entry of which
    /// nothing is known is removed.
    #[inline(always)]
    pub fn store(&mut self, slots: &[u64], writer: impl FnOnce() -> Writer) -> Option<u64> {
        if slots[self.mark] == 0 {
            self.selected = None;
            return None;
        }
        if self.small { self.store_sized(Size::SMALL, slots, writer()) } else { self.store_large(slots, writer()) }
    }

    #[inline(never)]
    fn store_large(&mut self, slots: &[u64], writer: Writer) -> Option<u64> {
        self.store_sized(self.size, slots, writer)
    }

    #[inline(always)]
    fn store_sized(&mut self, size: Size, slots: &[u64], writer: Writer) -> Option<u64> {
        let (row, (address, place)) = (&slots[self.mark + 1..][..size.words], self.selected.take()?);
        let wanted = row.iter().any(|&word| word != 0);
        let place = place.filter(|_| wanted).or_else(|| self.add_or_remove(address, place, wanted, writer));
        if let Some(place) = place {
            let entry = self.shards[address.shard].entry_mut(place, stride(size.words));
            entry[WRITTEN] = writer.time;
            entry[WRITER] = entry[WRITER] & OF_SUBJECT | writer.frame | if writer.subject { OF_SUBJECT } else { 0 };
            copy_halves(row, &mut entry[HEADER..], size, address.flipped);
        }
        Some(address.key)
    }

    /// Frees an entry's place, or gives it one if it is `wanted` and there is room.
    #[inline(never)]
    fn add_or_remove(&mut self, address: Address, place: Option<usize>, wanted: bool, writer: Writer) -> Option<usize> {
        let (shard, stride) = (&mut self.shards[address.shard], stride(self.size.words));
        if let Some(place) = place {
            shard.remove(place, stride);
        }
        let expired_before = writer.time.saturating_sub(self.lifetime);
        let admission = Admission { quota: self.quota, now: writer.time, expired_before, subject: writer.subject };
        wanted.then(|| shard.insert(address.key, stride, admission)).flatten()
    }

    /// Takes the entries of a table that was declared alike.
    pub fn inherit(&mut self, old: &mut Self) {
        std::mem::swap(&mut self.shards, &mut old.shards);
    }

    /// Only one worker reports the links' shard, of which each has a copy.
    pub fn fill(&self, declared: &program::Table, with_links: bool) -> TableFill {
        let shards = &self.shards[..LINK_SHARD + usize::from(with_links)];
        TableFill {
            name: declared.name.clone(),
            entries: shards.iter().map(|shard| shard.entries as u64).sum(),
            capacity: declared.capacity as u64,
            evictions: shards.iter().map(|shard| shard.evictions).sum(),
        }
    }
}

/// Copies an entry, its second half first if `flipped`.
#[inline(always)]
fn copy_halves(from: &[u64], to: &mut [u64], Size { words, half }: Size, flipped: bool) {
    let (first, second) = from[..words].split_at(half);
    let (first, second) = select_unpredictable(flipped, (second, first), (first, second));
    to[..half].copy_from_slice(&first[..half]);
    to[half..words].copy_from_slice(&second[..words - half]);
}
