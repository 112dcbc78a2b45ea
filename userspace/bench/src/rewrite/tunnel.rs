//! Carries frames through tunnels. Each client keeps to one of sixteen, four of each kind.

use etherparse::{EtherType, Ethernet2Header, IpNumber};

use super::Parts;
use crate::host::Host;

const VXLAN_PORT: u16 = 4789;
const GENEVE_PORT: u16 = 6081;
const BRIDGED_ETHERNET: [u8; 2] = [0x65, 0x58];

pub fn wrap(frame: &[u8]) -> Vec<u8> {
    let inner = Parts::of(frame);
    let (client, from_client) = inner.client();
    let (kind, network) = (client % 4, client / 4 % 4);
    let (near, far) = (Host::Client(20_000 + network), Host::Server(20_000));
    let (from, to) = if from_client { (near, far) } else { (far, near) };
    let outer = if network % 2 == 0 { from.ipv6_to(to) } else { from.ipv4_to(to, 0) };

    let (id, source_port) = ([0, 0, network as u8 + 1, 0], 0xc000 | client);
    let mut wrapped = Vec::with_capacity(frame.len() + 80);
    // IP in IP has no link-layer addresses to resolve.
    match if kind == 3 && inner.is_neighbor_discovery() { 0 } else { kind } {
        0 => outer.udp(source_port, VXLAN_PORT).write(&mut wrapped, &[&[0x08, 0, 0, 0], &id, frame].concat()),
        1 => {
            let payload = [&[0, 0], &BRIDGED_ETHERNET[..], &id, frame].concat();
            outer.udp(source_port, GENEVE_PORT).write(&mut wrapped, &payload)
        }
        2 => outer.write(&mut wrapped, IpNumber::GRE, &[&[0x20, 0], &BRIDGED_ETHERNET[..], &id, frame].concat()),
        _ => {
            let protocol = if inner.ethernet.ether_type == EtherType::IPV6 { IpNumber::IPV6 } else { IpNumber::IPV4 };
            let packet = &frame[Ethernet2Header::LEN..][..inner.ip.header_len() + inner.payload.len()];
            outer.write(&mut wrapped, protocol, packet)
        }
    }
    .expect("a small packet fits its length fields");
    wrapped
}
