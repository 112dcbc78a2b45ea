//! Floods: each packet conforms, comes from a new sender, and leaves state behind that nothing ever settles.

use std::net::Ipv6Addr;

use etherparse::{
    Icmpv6Type, IpFragOffset, IpHeaders, IpNumber, Ipv4Extensions, Ipv4Header, Ipv6Extensions, Ipv6FragmentHeader,
    Ipv6Header, PacketBuilder, UdpHeader,
};
use wirejudge_model::Time;

use crate::flow::{ECHO_PORT, ND_HOP_LIMIT, SHORTEST_FRAME};
use crate::host::{Host, SERVERS};
use crate::rewrite::fragment::mend_ipv6_fragment;
use crate::traffic::START;

const INTERVAL_NANOSECONDS: u64 = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Flood {
    /// SYNs, each of another flow
    Flows,
    /// First fragments of datagrams that are never completed
    Fragments,
    /// Neighbor solicitations, each for another address
    Solicitations,
}

impl Flood {
    pub fn traffic(self, packets: u64) -> impl Iterator<Item = (Time, Vec<u8>)> {
        (0..packets).map(move |number| (Time(START.0 + number * INTERVAL_NANOSECONDS), self.frame(number as u32)))
    }

    fn frame(self, number: u32) -> Vec<u8> {
        let server = Host::Server((number % u32::from(SERVERS)) as u16);
        let [a, b, c, d] = number.to_be_bytes();
        let (mac, ipv6) = ([0x02, 1, a, b, c, d], address(1, number));
        // There are too few IPv4 addresses for each packet to have its own, so ports and identifications differ too.
        let (ipv4, lap) = ([198, 18, (number / 2 / 250 % 250) as u8, (number / 2 % 250) as u8 + 1], number / 125_000);
        let (ethernet, over_ipv6) = (PacketBuilder::ethernet2(mac, server.mac()), number.is_multiple_of(2));
        let mut frame = Vec::with_capacity(96);
        match self {
            Self::Flows => {
                let ip = if over_ipv6 {
                    ethernet.ipv6(ipv6, server.ipv6(), 64)
                } else {
                    ethernet.ipv4(ipv4, server.ipv4(), 64)
                };
                ip.tcp(1024 + lap as u16, ECHO_PORT, number, u16::MAX).syn().write(&mut frame, &[])
            }
            Self::Fragments => {
                let headers = if over_ipv6 {
                    let header =
                        Ipv6Header { source: ipv6, destination: server.ipv6(), hop_limit: 64, ..Ipv6Header::default() };
                    let fragment = Some(Ipv6FragmentHeader::new(IpNumber::UDP, IpFragOffset::ZERO, true, number));
                    IpHeaders::Ipv6(header, Ipv6Extensions { fragment, ..Ipv6Extensions::default() })
                } else {
                    let header = Ipv4Header {
                        source: ipv4,
                        destination: server.ipv4(),
                        identification: lap as u16,
                        dont_fragment: false,
                        more_fragments: true,
                        time_to_live: 64,
                        ..Ipv4Header::default()
                    };
                    IpHeaders::Ipv4(header, Ipv4Extensions::default())
                };
                let udp = UdpHeader { source_port: 1024, destination_port: ECHO_PORT, length: 2000, checksum: 1 };
                ethernet.ip(headers).write(&mut frame, IpNumber::UDP, &[&udp.to_bytes()[..], &[b'x'; 24]].concat())
            }
            Self::Solicitations => {
                let group = [0xff, 0x02, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0xff, b, c, d];
                let ip = PacketBuilder::ethernet2(mac, [0x33, 0x33, 0xff, b, c, d]).ipv6(ipv6, group, ND_HOP_LIMIT);
                let body = [&address(2, number)[..], &[1, 1], &mac].concat();
                ip.icmpv6(Icmpv6Type::NeighborSolicitation).write(&mut frame, &body)
            }
        }
        .expect("a small packet fits its length fields");
        if self == Self::Fragments && over_ipv6 {
            mend_ipv6_fragment(&mut frame, 0, true);
        }
        frame.resize(frame.len().max(SHORTEST_FRAME), 0);
        frame
    }
}

fn address(kind: u16, number: u32) -> [u8; 16] {
    Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, kind, (number >> 16) as u16, number as u16).octets()
}
