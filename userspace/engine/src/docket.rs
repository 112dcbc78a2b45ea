//! A batch of events, decoded once for all workers.

use std::collections::BTreeMap;

use prefetch_index::prefetch_index;
use wirejudge_ipsec::Keyring;
use wirejudge_model::{Batch, Event, Frame, Record};
use wirejudge_wire::{Packet, Shape, decode, decode_plain};

use crate::clock::Clock;
use crate::health::Health;
use crate::keys::Keys;
use crate::rulebook::Rulebook;
use crate::{SHARDS, prefetch};

/// Ends a chain of records.
const NONE: u32 = u32::MAX;

#[derive(Default)]
pub struct Docket {
    pub batch: Batch,
    /// In the order of their records.
    pub(crate) items: Vec<Item>,
    /// If workers can skip what is not theirs: the items that each must judge.
    pub(crate) shares: Vec<Vec<u32>>,
    pub(crate) undecoded: BTreeMap<u16, u64>,
    pub(crate) health: Health,
    /// What IPsec keys made of frames. Offsets into it count on from the end of the batch's bytes.
    opened: Vec<u8>,
    /// For each record, the one before it that looks alike.
    alike: Vec<u32>,
    /// The records that hold no plain packet.
    others: Vec<u32>,
    /// Takes turns with `items` when those must move.
    spare: Vec<Item>,
}

/// A packet, where it came from, and where it goes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Item {
    pub packet: Packet,
    pub keys: Keys,
    pub record: u32,
    pub routine: u32,
    /// Where its frame starts and ends among the bytes of the batch, or those that were opened.
    bytes: [u32; 2],
}

impl Item {
    /// `data` is the frame, which starts at `offset`.
    #[inline(always)]
    fn new(rulebook: &Rulebook, packet: Packet, record: u32, offset: u32, data: &[u8]) -> Self {
        let mut item = Self::default();
        item.fill(rulebook, packet, None, [record, offset], data);
        item
    }

    /// What is put away first leaves room in the registers for the hashes.
    #[inline(always)]
    fn fill(
        &mut self,
        rulebook: &Rulebook,
        packet: Packet,
        shape: Option<Shape>,
        [record, offset]: [u32; 2],
        data: &[u8],
    ) {
        (self.packet, self.routine) = (packet, rulebook.routine_for(shape));
        (self.record, self.bytes) = (record, [offset, offset + data.len() as u32]);
        // Cutting a plain packet's bytes to its length tells the compiler that all of it is there.
        let data = if shape.is_some() { &data[..packet.ip_end as usize] } else { data };
        self.keys = rulebook.hashing.keys(&packet, data, rulebook.replicates(&packet));
    }
}

impl Docket {
    pub fn new(batch: Batch) -> Self {
        Self { batch, ..Self::default() }
    }

    #[inline(always)]
    pub(crate) fn data(&self, item: &Item) -> &[u8] {
        let (start, end, own) = (item.bytes[0] as usize, item.bytes[1] as usize, &self.batch.bytes);
        own.get(start..end).unwrap_or_else(|| &self.opened[start - own.len()..end - own.len()])
    }

    /// Decodes the batch. It needs no state, so any thread can do it.
    ///
    /// Frames that look alike are decoded one after another. In the order they came, the processor would guess most
    /// branches wrong.
    pub fn prepare(&mut self, rulebook: &Rulebook) {
        self.undecoded.clear();
        self.others.clear();
        self.health = Health::default();
        if rulebook.settings.workers > 1 {
            // Other cores have read them. Zeroing takes them all back at once; decoding would wait for each.
            self.items.clear();
        }
        self.items.resize(self.batch.records.len(), Item::default());
        let chains = self.sort();
        macro_rules! each_shape {
            ($($shape:literal)*) => {
                const { assert!([$($shape),*].len() == Shape::COUNT) };
                $(self.decode_shape::<$shape>(rulebook, chains[$shape]);)*
            };
        }
        each_shape!(0 1 2 3 4 5 6 7 8 9);
        if !self.others.is_empty() {
            self.decode_others(rulebook);
        }
        if let Some(keyring) = &rulebook.settings.keyring {
            self.open(rulebook, keyring);
        }
        self.share_out(rulebook);
    }

    /// A worker can skip frames between which time only goes on, unless it must learn from all of them about nodes.
    fn share_out(&mut self, rulebook: &Rulebook) {
        let (records, workers) = (&self.batch.records, rulebook.settings.workers);
        let steady = |[a, b]: &[Record; 2]| frame_of(b).is_some() && Clock::is_steady(a.time, b.time);
        if workers == 1 || rulebook.follows_every_packet() || !records.array_windows().all(steady) {
            return self.shares.clear();
        }
        self.shares.resize(workers, Vec::new());
        self.shares.iter_mut().for_each(Vec::clear);
        let owners: [usize; SHARDS] = std::array::from_fn(|shard| rulebook.owner_of(shard));
        for (Item { keys, .. }, index) in self.items.iter().zip(0..) {
            match owners.get(keys.audience()) {
                Some(&owner) => self.shares[owner].push(index),
                None => self.shares.iter_mut().for_each(|share| share.push(index)),
            }
        }
    }

    /// Asks the processor for an item, which another core may have written.
    #[inline(always)]
    pub(crate) fn prefetch_item(&self, index: usize) {
        if let Some(Item { packet, routine, .. }) = self.items.get(index) {
            prefetch(&packet.src);
            prefetch(&packet.flags);
            prefetch(routine);
        }
    }

    /// The same for its record and its frame.
    #[inline(always)]
    pub(crate) fn prefetch_frame(&self, item: &Item) {
        prefetch_index(&self.batch.records, item.record as usize);
        prefetch_index(&self.batch.bytes, item.bytes[0] as usize);
        prefetch_index(&self.batch.bytes, item.bytes[0] as usize + 64);
    }

    /// Chains the records by their probable shape and their size, and gives the last of each chain.
    #[inline(never)]
    fn sort(&mut self) -> [[u32; Shape::SIZES]; Shape::COUNT] {
        let Self { batch, alike, others, .. } = self;
        let mut chains = [[NONE; Shape::SIZES]; Shape::COUNT];
        alike.resize(batch.records.len(), NONE);
        for ((record, alike), index) in batch.records.iter().zip(alike).zip(0..) {
            match frame_of(record).and_then(|frame| Shape::guess(batch.data(frame))) {
                Some((shape, size)) => *alike = std::mem::replace(&mut chains[shape.index()][size], index),
                None => others.push(index),
            }
        }
        chains
    }

    #[inline(never)]
    fn decode_shape<const SHAPE: usize>(&mut self, rulebook: &Rulebook, chains: [u32; Shape::SIZES]) {
        let (Self { batch, items, health, alike, others, .. }, shape) = (self, Shape::nth(SHAPE));
        let (records, bytes) = (&batch.records[..], &batch.bytes[..]);
        let (items, alike) = (&mut items[..records.len()], &alike[..records.len()]);
        for mut index in chains {
            while let Some(Record { event: Event::Frame(frame), port, .. }) = records.get(index as usize) {
                let data = &bytes[frame.offset as usize..frame.offset as usize + frame.captured as usize];
                let next = alike[index as usize];
                if let Some(coming) = records.get(next as usize).and_then(frame_of) {
                    prefetch_index(bytes, coming.offset as usize);
                    prefetch_index(bytes, (coming.offset + coming.captured) as usize);
                }
                if let Some(packet) = decode_plain(shape, frame, data, port.group) {
                    items[index as usize].fill(rulebook, packet, Some(shape), [index, frame.offset], data);
                    health.observe(&packet);
                } else {
                    others.push(index);
                }
                index = next;
            }
        }
    }

    /// Such a record may hold no packet, or several, and then the items after it must move.
    #[inline(never)]
    fn decode_others(&mut self, rulebook: &Rulebook) {
        let Self { batch, items, undecoded, health, others, spare: moved, .. } = self;
        others.sort_unstable();
        moved.clear();
        let (mut packets, mut kept) = (Vec::new(), 0);
        for &index in &*others {
            let (record, place) = (&batch.records[index as usize], index as usize);
            let frame = frame_of(record).copied().unwrap_or_default();
            let data = batch.data(&frame);
            packets.clear();
            if frame_of(record).is_some() && !decode(&frame, data, record.port.group, &mut packets) {
                *undecoded.entry(frame.link_type).or_default() += 1;
            }
            for packet in &packets {
                health.observe(packet);
            }
            let item = |packet: &Packet| Item::new(rulebook, *packet, index, frame.offset, data);
            if let [only] = packets[..] {
                items[place].fill(rulebook, only, None, [index, frame.offset], data);
            } else {
                moved.extend_from_slice(&items[kept..place]);
                moved.extend(packets.iter().map(item));
                kept = place + 1;
            }
        }
        if kept > 0 {
            moved.extend_from_slice(&items[kept..]);
            std::mem::swap(items, moved);
        }
    }

    /// Verifies the packets that we have keys for, and adds after each those that it decrypts to.
    #[inline(never)]
    fn open(&mut self, rulebook: &Rulebook, keyring: &Keyring) {
        self.opened.clear();
        let Some(first) = self.items.iter().position(|item| keyring.opens(&item.packet, self.data(item))) else {
            return;
        };
        for item in self.items.split_off(first) {
            if !keyring.opens(&item.packet, self.data(&item)) {
                self.items.push(item);
                continue;
            }
            let (bytes, found) = keyring.open(&item.packet, self.data(&item));
            let start = (self.batch.bytes.len() + self.opened.len()) as u32;
            found[1..].iter().for_each(|(inner, _)| self.health.observe(inner));
            let opened = |(packet, size)| Item::new(rulebook, packet, item.record, start, &bytes[..size]);
            self.items.extend(found.into_iter().map(opened));
            self.opened.extend(bytes);
        }
    }
}

#[inline(always)]
fn frame_of(record: &Record) -> Option<&Frame> {
    if let Event::Frame(frame) = &record.event { Some(frame) } else { None }
}
