//! What is kept of an open obligation or a running timer.

use wirejudge_model::{Exhibit, Link, Mac, Node, Reason, Sighting, Time};
use wirejudge_wire::{Packet, flag};

use crate::keys::Keys;

/// What is remembered of the packet that opened an obligation or started a timer.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Origin {
    pub frame: u64,
    pub link: Link,
    pub stamp: Time,
    pub keys: Keys,
    pub src: [u64; 2],
    pub dst: [u64; 2],
    pub src_mac: u64,
    pub has_ip: bool,
    pub guessed: bool,
}

/// What a reaction looks at comes first, to take few cache lines.
#[derive(Default)]
#[repr(C)]
pub struct Pending {
    /// How many more reactions settle it; for a timer, how many more timers its expiry may lead to.
    pub remaining: u32,
    pub subject: bool,
    /// Why it must not fail, whatever happens.
    pub excuse: Option<Reason>,
    /// How often its deadline passed in a long silence, which may have been a step of the clock.
    pub reprieves: u8,
    pub accusation: Option<Box<Accusation>>,
    pub opened: u64,
    /// When the window begins in which a reaction counts.
    pub starts: u64,
    pub origin: Origin,
    pub due: u64,
    /// The address of the node that must react, or not react.
    pub responsible: [u64; 2],
    pub exhibit: Option<Box<Exhibit>>,
}

/// A forbidden or unprompted packet, held for a moment in case its cause was captured after it.
pub struct Accusation {
    pub time: u64,
    pub node: Node,
    pub subject: bool,
    pub sighting: Sighting,
}

impl Origin {
    #[inline(always)]
    pub fn new(frame: u64, stamp: Time, packet: &Packet, keys: &Keys) -> Self {
        let Packet { src, dst, src_mac, link, ip_version, .. } = *packet;
        let (has_ip, guessed) = (ip_version != 0, packet.has(flag::GUESSED));
        Self { frame, link, stamp, keys: *keys, src, dst, src_mac, has_ip, guessed }
    }

    pub fn sender(&self) -> Node {
        let mac = (self.src_mac != Packet::NO_MAC).then_some(Mac(self.src_mac));
        Node { ip: self.has_ip.then(|| wirejudge_wire::address(self.src)), mac }
    }

    /// As much of the packet as is remembered.
    pub fn packet(&self) -> Packet {
        let Self { src, dst, src_mac, link, .. } = *self;
        let (ip_version, flags) = (if self.has_ip { 6 } else { 0 }, if self.guessed { flag::GUESSED } else { 0 });
        Packet { src, dst, src_mac, link, flags, ip_version, ..Packet::default() }
    }

    pub fn sighting(&self, summary: String, exhibit: Option<Exhibit>) -> Sighting {
        let addresses = self.has_ip.then(|| (wirejudge_wire::address(self.src), wirejudge_wire::address(self.dst)));
        Sighting { number: self.frame, time: self.stamp, addresses, summary, exhibit }
    }
}
