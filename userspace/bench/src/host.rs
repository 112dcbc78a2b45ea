//! The hosts, which all share one link.

use std::net::Ipv6Addr;

use etherparse::{IpHeaders, Ipv4Extensions, Ipv4Header, PacketBuilder, PacketBuilderStep};

pub const CLIENTS: u16 = 16_000;
pub const SERVERS: u16 = 250;
const HOP_LIMIT: u8 = 64;

#[derive(Clone, Copy)]
pub enum Host {
    Client(u16),
    Server(u16),
}

impl Host {
    /// In 198.18.0.0/15, and never ending in 0 or 255.
    pub fn ipv4(self) -> [u8; 4] {
        let (network, index) = match self {
            Self::Client(index) => (18, index),
            Self::Server(index) => (19, index),
        };
        [198, network, (index / 250) as u8, (index % 250) as u8 + 1]
    }

    pub fn ipv6(self) -> [u8; 16] {
        let [_, network, high, low] = self.ipv4();
        Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, network.into(), u16::from_be_bytes([high, low])).octets()
    }

    pub fn mac(self) -> [u8; 6] {
        let [_, network, high, low] = self.ipv4();
        [0x02, 0, 0, network, high, low]
    }

    /// The host that has this MAC address, if any has.
    pub fn with_mac(mac: &[u8]) -> Option<Self> {
        let index = |high, low| u16::from(high) * 250 + u16::from(low) - 1;
        match *mac {
            [0x02, 0, 0, 18, high, low] => Some(Self::Client(index(high, low))),
            [0x02, 0, 0, 19, high, low] => Some(Self::Server(index(high, low))),
            _ => None,
        }
    }

    pub fn ipv4_to(self, other: Self, identification: u16) -> PacketBuilderStep<IpHeaders> {
        let header = Ipv4Header {
            source: self.ipv4(),
            destination: other.ipv4(),
            identification,
            dont_fragment: true,
            time_to_live: HOP_LIMIT,
            ..Ipv4Header::default()
        };
        PacketBuilder::ethernet2(self.mac(), other.mac()).ip(IpHeaders::Ipv4(header, Ipv4Extensions::default()))
    }

    pub fn ipv6_to(self, other: Self) -> PacketBuilderStep<IpHeaders> {
        PacketBuilder::ethernet2(self.mac(), other.mac()).ipv6(self.ipv6(), other.ipv6(), HOP_LIMIT)
    }
}
