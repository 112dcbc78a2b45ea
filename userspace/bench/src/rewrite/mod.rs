//! Turns the frames of the mix into other traffic. They have no tags, no IP options and no extension headers.

pub mod fault;
pub mod fragment;
pub mod router;
pub mod tunnel;

use etherparse::{Ethernet2Header, IpHeaders, IpNumber, IpPayloadSlice};

use crate::flow::SHORTEST_FRAME;
use crate::host::Host;

/// A frame, taken apart.
struct Parts<'a> {
    ethernet: Ethernet2Header,
    ip: IpHeaders,
    protocol: IpNumber,
    payload: &'a [u8],
}

impl<'a> Parts<'a> {
    fn of(frame: &'a [u8]) -> Self {
        let (ethernet, packet) = Ethernet2Header::from_slice(frame).expect("the mix is on Ethernet");
        let (ip, IpPayloadSlice { ip_number, payload, .. }) = IpHeaders::from_slice(packet).expect("the mix is IP");
        Self { ethernet, ip, protocol: ip_number, payload }
    }

    /// The index of the client that sends or receives it, and whether it sends it.
    fn client(&self) -> (u16, bool) {
        match [self.ethernet.source, self.ethernet.destination].map(|mac| Host::with_mac(&mac)) {
            [Some(Host::Client(index)), _] => (index, true),
            [_, Some(Host::Client(index))] => (index, false),
            _ => unreachable!("every flow has a client"),
        }
    }

    fn is_neighbor_discovery(&self) -> bool {
        self.protocol == IpNumber::IPV6_ICMP && matches!(self.payload[0], 135 | 136)
    }

    /// Puts it together again, with the IP header's length and checksum made right.
    fn frame(mut self) -> Vec<u8> {
        let mut frame = Vec::with_capacity(SHORTEST_FRAME + self.payload.len() + 8);
        frame.extend(self.ethernet.to_bytes());
        self.ip.set_next_headers(self.protocol);
        self.ip.set_payload_len(self.payload.len()).expect("the packet fits its length field");
        self.ip.write(&mut frame).expect("its headers are in order");
        frame.extend(self.payload);
        frame.resize(frame.len().max(SHORTEST_FRAME), 0);
        frame
    }
}
