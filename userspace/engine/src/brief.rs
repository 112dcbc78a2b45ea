//! One worker's share of a docket, decoded. What is decoded never leaves that worker's caches.

use prefetch_index::prefetch_index;
use wirejudge_ipsec::Keyring;
use wirejudge_model::Batch;
use wirejudge_wire::{Packet, Shape, decode, decode_plain};

use crate::Docket;
use crate::court::Court;
use crate::keys::Keys;
use crate::rulebook::Rulebook;

/// Ends a chain of places.
const NONE: u32 = u32::MAX;

#[derive(Default)]
pub struct Brief {
    /// In the order of their records.
    pub items: Vec<Item>,
    /// The records that the worker must look at. Until all are decoded, each has the same place here as in `items`.
    share: Vec<u32>,
    /// For each place, the one before it that looks alike.
    alike: Vec<u32>,
    /// The places that hold no plain packet.
    others: Vec<u32>,
    /// Takes turns with `items` when those must move.
    spare: Vec<Item>,
    /// What IPsec keys made of frames. Offsets into it count on from the end of the batch's bytes.
    opened: Vec<u8>,
}

/// A packet, where it came from, and where it goes.
#[derive(Clone, Copy, Default)]
pub struct Item {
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

impl Brief {
    #[inline(always)]
    pub fn data<'a>(&'a self, batch: &'a Batch, item: &Item) -> &'a [u8] {
        let (start, end, own) = (item.bytes[0] as usize, item.bytes[1] as usize, &batch.bytes);
        own.get(start..end).unwrap_or_else(|| &self.opened[start - own.len()..end - own.len()])
    }

    /// Frames that look alike are decoded one after another. In the order they came, the processor would guess most
    /// branches wrong.
    pub fn decode(&mut self, docket: &Docket, rulebook: &Rulebook, court: &mut Court) {
        let batch = &docket.batch;
        docket.share_of(court.worker, &mut self.share);
        self.items.resize(self.share.len(), Item::default());
        if self.share.len() < batch.records.len() {
            self.fetch(batch);
        }
        let chains = self.sort(batch);
        macro_rules! each_shape {
            ($($shape:literal)*) => {
                const { assert!([$($shape),*].len() == Shape::COUNT) };
                $(self.decode_shape::<$shape>(batch, rulebook, court, chains[$shape]);)*
            };
        }
        each_shape!(0 1 2 3 4 5 6 7 8 9);
        if !self.others.is_empty() {
            self.decode_others(batch, rulebook, court);
        }
        if let Some(keyring) = &rulebook.settings.keyring {
            self.open(batch, rulebook, court, keyring);
        }
    }

    /// Asks for all that is needed of a batch at once. Another core may have it, and each line is a long wait.
    #[inline(never)]
    fn fetch(&self, Batch { records, bytes, .. }: &Batch) {
        self.share.iter().for_each(|&index| prefetch_index(records, index as usize));
        for frame in self.share.iter().filter_map(|&index| records[index as usize].frame()) {
            prefetch_index(bytes, frame.offset as usize);
            prefetch_index(bytes, frame.offset as usize + 63);
            prefetch_index(bytes, (frame.offset + frame.captured) as usize);
        }
    }

    /// Chains the places by their probable shape and their size, and gives the last of each chain.
    #[inline(never)]
    fn sort(&mut self, batch: &Batch) -> [[u32; Shape::SIZES]; Shape::COUNT] {
        let Self { share, alike, others, .. } = self;
        let mut chains = [[NONE; Shape::SIZES]; Shape::COUNT];
        others.clear();
        alike.resize(share.len(), NONE);
        for ((&record, alike), place) in share.iter().zip(alike).zip(0..) {
            match batch.records[record as usize].frame().and_then(|frame| Shape::guess(batch.data(frame))) {
                Some((shape, size)) => *alike = std::mem::replace(&mut chains[shape.index()][size], place),
                None => others.push(place),
            }
        }
        chains
    }

    #[inline(never)]
    fn decode_shape<const SHAPE: usize>(
        &mut self,
        Batch { records, bytes, .. }: &Batch,
        rulebook: &Rulebook,
        court: &mut Court,
        chains: [u32; Shape::SIZES],
    ) {
        let (Self { items, share, alike, others, .. }, shape) = (self, Shape::nth(SHAPE));
        let (items, alike) = (&mut items[..share.len()], &alike[..share.len()]);
        let framed = |place: u32| {
            let &index = share.get(place as usize)?;
            records.get(index as usize).and_then(|record| Some((index, record.port, record.frame()?)))
        };
        for mut place in chains {
            let mut coming = framed(place);
            while let Some((index, port, frame)) = coming {
                let data = &bytes[frame.offset as usize..frame.offset as usize + frame.captured as usize];
                let next = alike[place as usize];
                coming = framed(next);
                if let Some((.., coming)) = coming {
                    prefetch_index(bytes, coming.offset as usize);
                    prefetch_index(bytes, (coming.offset + coming.captured) as usize);
                }
                if let Some(packet) = decode_plain(shape, frame, data, port.group) {
                    let item = &mut items[place as usize];
                    item.fill(rulebook, packet, Some(shape), [index, frame.offset], data);
                    court.observe(&packet, &item.keys);
                } else {
                    others.push(place);
                }
                place = next;
            }
        }
    }

    /// Such a record may hold no packet, or several, and then the items after it must move.
    #[inline(never)]
    fn decode_others(&mut self, batch: &Batch, rulebook: &Rulebook, court: &mut Court) {
        let Self { items, share, others, spare: moved, .. } = self;
        others.sort_unstable();
        moved.clear();
        let (mut packets, mut kept) = (Vec::new(), 0);
        for &place in &*others {
            let (index, place) = (share[place as usize], place as usize);
            let record = &batch.records[index as usize];
            let frame = record.frame().copied().unwrap_or_default();
            let data = batch.data(&frame);
            packets.clear();
            if record.frame().is_some() && !decode(&frame, data, record.port.group, &mut packets) && court.first {
                *court.clerk.tally.undecoded.entry(frame.link_type).or_default() += 1;
            }
            let decoded = if let [only] = packets[..] {
                items[place].fill(rulebook, only, None, [index, frame.offset], data);
                &items[place..=place]
            } else {
                moved.extend_from_slice(&items[kept..place]);
                moved.extend(packets.iter().map(|packet| Item::new(rulebook, *packet, index, frame.offset, data)));
                kept = place + 1;
                &moved[moved.len() - packets.len()..]
            };
            for item in decoded {
                court.observe(&item.packet, &item.keys);
            }
        }
        if kept > 0 {
            moved.extend_from_slice(&items[kept..]);
            std::mem::swap(items, moved);
        }
    }

    /// Verifies the packets that we have keys for, and adds after each those that it decrypts to.
    #[inline(never)]
    fn open(&mut self, batch: &Batch, rulebook: &Rulebook, court: &mut Court, keyring: &Keyring) {
        self.opened.clear();
        let Some(first) = self.items.iter().position(|item| keyring.opens(&item.packet, self.data(batch, item))) else {
            return;
        };
        for item in self.items.split_off(first) {
            if !keyring.opens(&item.packet, self.data(batch, &item)) {
                self.items.push(item);
                continue;
            }
            let (bytes, found) = keyring.open(&item.packet, self.data(batch, &item));
            let (start, inner) = ((batch.bytes.len() + self.opened.len()) as u32, self.items.len() + 1);
            let opened = |(packet, size)| Item::new(rulebook, packet, item.record, start, &bytes[..size]);
            self.items.extend(found.into_iter().map(opened));
            self.items[inner..].iter().for_each(|item| court.observe(&item.packet, &item.keys));
            self.opened.extend(bytes);
        }
    }
}
