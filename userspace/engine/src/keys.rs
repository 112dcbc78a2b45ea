//! The hashes under which state is kept.
//!
//! Tables hold a seeded 64-bit hash in place of a key. With a million flows in memory and a million new ones a second,
//! two meet about once in forty years.

use std::hash::Hasher;
use std::hint::select_unpredictable;

use foldhash::SharedSeed;
use foldhash::fast::FoldHasher;
use wirejudge_contract::program::Scope;
use wirejudge_wire::{Conversation, Packet};

use crate::SHARDS;
use crate::recent::{COPIES, Recent};

/// The shard of everything that belongs to a link. Each worker has a copy of it.
pub const LINK_SHARD: usize = SHARDS;

#[derive(Clone, Copy, Debug, Default)]
pub struct Keys {
    pub link: u64,
    /// For each [`Scope`], the hash of what the packet belongs to within its link.
    scopes: [u64; 3],
    /// The same for two captures of one packet.
    pub identity: u64,
    /// The shard of its pair, and the one that says which workers must judge it.
    home: u8,
    audience: u8,
    /// For each scope, which end sent it.
    sides: [bool; 3],
    /// Its place among the packets that may be captured again.
    copies: u16,
}

impl Keys {
    /// The shard whose worker counts this packet's verdicts.
    #[inline]
    pub fn home(&self) -> usize {
        self.home.into()
    }

    #[inline]
    pub fn shard(&self, scope: Scope) -> usize {
        if scope == Scope::Link { LINK_SHARD } else { self.home() }
    }

    /// The links' shard if every worker judges the packet, else its home.
    #[inline]
    pub fn audience(&self) -> usize {
        self.audience.into()
    }

    #[inline]
    pub fn place_of_copies(&self) -> usize {
        self.copies.into()
    }

    /// The hash of the packet's pair or flow. The link is not in it.
    #[inline]
    pub fn of(&self, scope: Scope) -> u64 {
        self.scopes[scope as usize]
    }

    #[inline]
    pub fn side(&self, scope: Scope) -> bool {
        self.sides[scope as usize]
    }
}

pub struct Hashing {
    salts: [u64; 2],
    shared: SharedSeed,
}

impl Hashing {
    pub fn new(seed: u64) -> Self {
        let shared = SharedSeed::from_u64(seed);
        let salt = |index: u64| {
            let mut hasher = foldhash::quality::FoldHasher::with_seed(0x243f_6a88_85a3_08d3, &shared);
            hasher.write_u64(index);
            hasher.finish()
        };
        Self { salts: [0, 1].map(salt), shared }
    }

    #[inline(always)]
    fn fold(&self, a: u64, b: u64) -> u64 {
        fold(a ^ self.salts[0], b ^ self.salts[1])
    }

    pub fn bytes(&self, bytes: &[u8]) -> u64 {
        let mut hasher = FoldHasher::with_seed(self.salts[0], &self.shared);
        hasher.write(bytes);
        hasher.write_usize(bytes.len());
        hasher.finish()
    }

    /// The hash of a contract's key within a packet's pair or flow. The link is not in it.
    #[inline(always)]
    pub fn key(&self, keys: &Keys, scope: Scope, words: &[u64]) -> u64 {
        let mut hash = keys.of(scope);
        let mut rest = words;
        while let [first, second, others @ ..] = rest {
            (hash, rest) = (self.fold(hash ^ first, *second), others);
        }
        rest.first().map_or(hash, |&last| self.fold(hash, last))
    }

    /// The shard of a packet between these addresses.
    #[inline(always)]
    pub fn home(&self, src: [u64; 2], dst: [u64; 2]) -> usize {
        home_of(self.fold(src[0], src[1]).wrapping_add(self.fold(dst[0], dst[1])))
    }

    /// A sum and a product are the same whichever end sends. The shard leaves out the link, so that both
    /// directions meet even when only one of them is tagged.
    #[inline(always)]
    pub fn keys(&self, packet: &Packet, data: &[u8], replicated: bool) -> Keys {
        let Conversation { sender: source, receiver: sink, protocol } = packet.conversation(data);
        let (sender, receiver) =
            (self.fold(source.address[0], source.address[1]), self.fold(sink.address[0], sink.address[1]));
        let pair = sender.wrapping_add(receiver);
        let socket = |address: u64, port: u16| address ^ (u64::from(protocol) << 16 | u64::from(port));
        let (from, to) = (socket(sender, source.port), socket(receiver, sink.port));
        let flow = fold(from, to);
        let [tags, tunnel]: [u64; 2] = bytemuck::cast(packet.link);
        let link = self.fold(tags, tunnel);
        let mut words = packet.identity(data);
        (words[0], words[6], words[7]) = (words[0] ^ packet.src[1], words[6] ^ link, words[7] ^ receiver);
        let identity = words.as_chunks().0.iter().fold(sender, |hash, [a, b]| fold(hash ^ a, b ^ self.salts[1]));
        let home = home_of(pair);
        let audience = select_unpredictable(replicated, LINK_SHARD, home);
        Keys {
            link,
            scopes: [0, pair, flow],
            identity,
            home: home as u8,
            audience: audience as u8,
            sides: [false, sender > receiver, from > to],
            copies: Recent::<COPIES>::place(audience, identity) as u16,
        }
    }
}

#[inline(always)]
fn home_of(pair: u64) -> usize {
    (pair >> 32) as usize % SHARDS
}

/// The step that foldhash is made of. Its `Hasher` around it would cost more than the step itself.
#[inline(always)]
fn fold(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}
