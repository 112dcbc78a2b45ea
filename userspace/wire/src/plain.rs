//! The shortcut for nearly all traffic: a whole TCP, UDP or ICMPv6 packet with right checksums and no IP options,
//! on Ethernet with at most one tag.
//!
//! It declines everything else, and a test holds it to the same results as the full decoder.

use wirejudge_model::{Frame, Link};

use crate::decode::frame_flags;
use crate::ip::{self, IPV6_HEADER};
use crate::number::{ethertype, protocol};
use crate::read::{array, be16};
use crate::shape::ETHERNET_HEADER;
use crate::sum::Sum;
use crate::{Packet, Shape, link, offload, quote, scope, tunnel};

/// The packet, if it is plain and has this shape. Where the shape is a constant, so are all the offsets.
#[inline(always)]
pub fn decode_plain(shape: Shape, frame: &Frame, data: &[u8], group: u16) -> Option<Packet> {
    let shortest @ Packet { network, ethertype, protocol, .. } = shape.shortest();
    let head = data.get(..shortest.end as usize)?;
    // All is checked before any field is read for keeps, so that the processor's registers are free for the checksum.
    let ip_end = end_if_plain(&shortest, head, data).filter(|_| frame.link_type == Frame::ETHERNET)?;

    let (link, flags) = (Link { group, ..Link::default() }, shortest.flags | frame_flags(frame));
    let mut packet = Packet { link, network: 0, end: frame.length.max(data.len() as u32), ip_end, flags, ..shortest };
    link::ethernet(&mut packet, head).ok()?;
    if network > ETHERNET_HEADER {
        scope::enter_vlan(&mut packet.link, be16(head, ETHERNET_HEADER)?);
    }
    if shortest.ip_version == 4 {
        ip::read_ipv4(&mut packet, array(head, network)?)?;
    } else {
        ip::read_ipv6(&mut packet, array(head, network)?)?;
    }
    Some(Packet { network, ethertype, protocol, ..packet })
}

/// Where the IP packet ends.
#[inline(always)]
fn end_if_plain(shortest: &Packet, head: &[u8], data: &[u8]) -> Option<u32> {
    let (network, mut found) = (shortest.network, *shortest);
    (network == ETHERNET_HEADER || be16(head, ETHERNET_HEADER - 2)? == ethertype::VLAN).then_some(())?;
    (be16(head, network - 2)? == shortest.ethertype).then_some(())?;
    let (ip_end, addresses) = if shortest.ip_version == 4 {
        let header = array(head, network)?;
        let (length, fragment) = ip::read_ipv4(&mut found, header)?;
        (header[0] == 0x45 && fragment == 0 && Sum::of_header(header).verifies()).then_some((network + length, 8))?
    } else {
        let header = array(head, network)?;
        let length = ip::read_ipv6(&mut found, header)?;
        (header[0] >> 4 == 6).then_some((shortest.payload + length, 32))?
    };
    (found.protocol == shortest.protocol && ip_end >= shortest.ip_end).then_some(())?;
    upper_layer_is_plain(shortest, data.get(..ip_end as usize)?, addresses)?.then_some(ip_end)
}

/// The pseudo-header's `addresses` are so many bytes just before the upper layer, and are summed with it.
#[inline(always)]
fn upper_layer_is_plain(shortest: &Packet, data: &[u8], addresses: u32) -> Option<bool> {
    let head = array::<8>(data, shortest.payload)?;
    let length = data.len() as u32 - shortest.payload;
    let plain = match shortest.protocol {
        protocol::TCP => length <= offload::JUMBO_MTU - IPV6_HEADER,
        protocol::UDP => {
            u32::from(be16(head, 4)?) == length && be16(head, 6)? != 0 && !tunnel::is_tunnel_port(be16(head, 2)?)
        }
        _ => !quote::is_error(shortest, head[0]),
    };
    let rest_of_pseudo_header = Sum((length + u32::from(shortest.protocol)).into());
    Some(plain && (rest_of_pseudo_header + Sum::of(data, (shortest.payload - addresses) as usize)).verifies())
}
