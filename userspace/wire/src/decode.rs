//! Takes a frame through its layers, and through those of the tunnels inside it.

use wirejudge_model::{Frame, FrameFlags, Link};

use crate::checksum::{self, Coverage};
use crate::ip::{self, Addresses};
use crate::link::{self, Framing};
use crate::number::{ethertype, protocol};
use crate::read::until;
use crate::tunnel::Entrance;
use crate::{Checksum, Packet, flag, offload, quote};

/// How many tunnels deep a frame is decoded.
const DEPTH_LIMIT: usize = 4;

/// What holds of a packet because it holds of the one around it.
pub const INHERITED: u32 = flag::GUESSED | flag::COALESCED | flag::OUTGOING | flag::LOOPBACK | flag::PROTECTED;

/// Pushes one packet for the frame and one for each tunnel inside it, the outermost first.
///
/// `data` is the frame's captured bytes and `group` that of its port. For an unsupported link type, this pushes nothing
/// and returns false. It does not panic, whatever the bytes.
pub fn decode(frame: &Frame, data: &[u8], group: u16, out: &mut Vec<Packet>) -> bool {
    let Some(framing) = Framing::of(frame.link_type) else { return false };
    let (end, flags) = (frame.length.max(data.len() as u32), frame_flags(frame));
    let packet = out.push_mut(Packet::spanning(0, end, Link { group, ..Link::default() }, flags));
    link::decode(packet, data, framing);
    let addresses = ip::decode(packet, data);
    upper_layer(out, data, addresses, 0);
    true
}

/// The outermost packet of a whole Ethernet frame.
pub fn outermost(frame: &[u8]) -> Packet {
    let mut packets = Vec::new();
    decode(&Frame::ethernet(frame.len()), frame, 0, &mut packets);
    packets[0]
}

#[inline(always)]
pub fn frame_flags(frame: &Frame) -> u32 {
    let FrameFlags { outgoing, coalesced } = frame.flags;
    (u32::from(outgoing) * flag::OUTGOING) | (u32::from(coalesced) * flag::COALESCED)
}

/// Finishes the last packet in `out`, whose IP headers are decoded, and pushes those inside it.
pub fn upper_layer(out: &mut Vec<Packet>, data: &[u8], addresses: Addresses, depth: usize) {
    let index = out.len() - 1;
    let packet = &mut out[index];
    if data.len() < packet.ip_end as usize {
        packet.flags |= flag::CUT;
    }
    if packet.ip_version == 0 {
        return;
    }
    if packet.has(flag::OVERLONG) {
        packet.flags &= !flag::UPPER_LAYER;
    }
    let checksum = checksum::verify(packet, data, addresses);
    packet.checksum = checksum as u8;
    if !packet.has(flag::UPPER_LAYER) {
        return;
    }
    quote::decode(packet, data);

    let sound = packet.header_checksum != Checksum::Wrong as u8 && checksum != Checksum::Unverifiable;
    if sound
        && depth < DEPTH_LIMIT
        && !packet.has(flag::FRAGMENT)
        && let Some(entrance) = Entrance::of(packet, data)
    {
        let outer = *packet;
        enter(&outer, &entrance, out, data, depth + 1);
        let innermost = out[out.len() - 1];
        // Only what is inside can show that a checksum which does not verify is the work of offload.
        if checksum == Checksum::Wrong {
            let coverage = Coverage::of(&outer, data, addresses);
            let merged = innermost.has(flag::COALESCED) && innermost.checksum != Checksum::Correct as u8;
            if !merged && !offload::awaits_inner(&coverage, &innermost, data) {
                return out.truncate(index + 1);
            }
            out[index].checksum = Checksum::Offloaded as u8;
        }
        out[index].flags |= innermost.flags & flag::COALESCED;
    }
}

fn enter(outer: &Packet, entrance: &Entrance, out: &mut Vec<Packet>, data: &[u8], depth: usize) {
    let data = until(data, entrance.end);
    let flags = outer.flags & INHERITED | flag::TUNNELLED | if outer.has(flag::AH) { flag::PROTECTED } else { 0 };
    let packet = out.push_mut(Packet::spanning(entrance.start, entrance.end, entrance.link, flags));
    link::decode(packet, data, entrance.framing);

    // A port number is weak evidence, unless what follows looks like a frame too.
    let familiar = matches!(packet.ethertype, ethertype::IPV4 | ethertype::IPV6 | ethertype::ARP);
    if entrance.guessed || (outer.protocol == protocol::UDP && !familiar) {
        packet.flags |= flag::GUESSED;
    }
    if entrance.truncated {
        restore_length(packet, data);
    }
    let addresses = ip::decode(packet, data);
    upper_layer(out, data, addresses, depth);
}

/// A mirror that truncates does not say how long the frame was. Only an IP header can.
fn restore_length(packet: &mut Packet, data: &[u8]) {
    match ip::claimed_size(packet, data) {
        Some(size) => {
            let end = packet.end.max(packet.network + size);
            (packet.end, packet.ip_end, packet.payload) = (end, end, end);
        }
        None => packet.flags |= flag::CUT | flag::GUESSED,
    }
}
