//! The few forms that plain packets have. Code that is compiled for one of them can take much for granted.

use bytemuck::Zeroable;

use crate::ip::{IPV4_HEADER, IPV6_HEADER};
use crate::number::ethertype;
use crate::number::protocol::{ICMPV6, TCP, UDP};
use crate::{Checksum, Packet, flag, sum};

/// An IP version and an upper layer, with or without a VLAN tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape(u8);

const LAYERS: [(u8, u8); 5] = [(4, TCP), (4, UDP), (6, TCP), (6, UDP), (6, ICMPV6)];
pub const ETHERNET_HEADER: u32 = 14;
pub const TAG: u32 = 4;
/// Where the source address is, under each IP version.
const FIRST_SUMMED: [usize; 2] = [26, 22];
/// For each protocol, its place among the layers of one IP version.
const UPPER_LAYERS: [u8; 256] = {
    let mut places = [1; 256];
    (places[TCP as usize], places[ICMPV6 as usize]) = (0, 2);
    places
};

impl Shape {
    pub const COUNT: usize = 2 * LAYERS.len();
    /// Sizes are told apart as far as they decide the branches of summing a small packet.
    pub const SIZES: usize = sum::VECTOR_BLOCKS + 1;
    /// The flags that may differ between packets of one shape.
    pub const VARYING_FLAGS: u32 = flag::COALESCED | flag::OUTGOING | flag::LOOPBACK;

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self)
    }

    pub const fn nth(index: usize) -> Self {
        Self((index % Self::COUNT) as u8)
    }

    /// The shape that an Ethernet frame has if it is plain, and its class of size. It takes no branch on either.
    #[inline(always)]
    pub fn guess(data: &[u8]) -> Option<(Self, usize)> {
        let head = data.first_chunk::<32>()?;
        let tagged = usize::from(head[12..14] == ethertype::VLAN.to_be_bytes());
        let head = &head[TAG as usize * tagged..];
        // Of the two EtherTypes, that of IPv6 has its first bit set.
        let ipv6 = usize::from(head[12] >> 7);
        let upper = UPPER_LAYERS[usize::from(head[23 - 3 * ipv6])];
        let blocks = data.len().wrapping_sub(FIRST_SUMMED[ipv6] + 1 + TAG as usize * tagged) / sum::BLOCK;
        Some((Self(upper + (2 * ipv6 + LAYERS.len() * tagged) as u8), blocks.min(Self::SIZES - 1)))
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// The shortest packet of this shape. Others differ from it only in their addresses, link, hop limit and varying
    /// flags, and in ending later. All of the IP packet is captured.
    #[inline(always)]
    pub fn shortest(self) -> Packet {
        let (ip_version, protocol) = LAYERS[self.index() % LAYERS.len()];
        let network = ETHERNET_HEADER + TAG * (self.index() / LAYERS.len()) as u32;
        let (ethertype, header, header_checksum) = match ip_version {
            4 => (ethertype::IPV4, IPV4_HEADER, Checksum::Correct),
            _ => (ethertype::IPV6, IPV6_HEADER, Checksum::Absent),
        };
        let end = network + header + if protocol == TCP { 20 } else { 8 };
        Packet {
            network,
            payload: network + header,
            ip_end: end,
            end,
            flags: flag::ETHERNET | flag::UPPER_LAYER,
            ethertype,
            ip_version,
            protocol,
            header_checksum: header_checksum as u8,
            checksum: Checksum::Correct as u8,
            ..Packet::zeroed()
        }
    }
}
