//! Puts one fault into a frame.

use etherparse::{IpHeaders, IpNumber};

use super::Parts;

/// Neighbor Discovery gets the wrong hop limit, TCP a reserved bit, and the rest a wrong checksum.
pub fn spoil(frame: &[u8]) -> Vec<u8> {
    let mut parts = Parts::of(frame);
    let mut payload = parts.payload.to_vec();
    match (parts.is_neighbor_discovery(), &mut parts.ip, parts.protocol) {
        (true, IpHeaders::Ipv6(header, _), _) => header.hop_limit = 64,
        (_, _, IpNumber::TCP) => set_reserved_bit(&mut payload),
        _ => *payload.last_mut().expect("every message has text") ^= 0x20,
    }
    Parts { payload: &payload, ..parts }.frame()
}

/// The checksum stays right.
fn set_reserved_bit(segment: &mut [u8]) {
    const BIT: u16 = 0x0400;
    segment[12] |= (BIT >> 8) as u8;
    let (sum, carry) = (!u16::from_be_bytes([segment[16], segment[17]])).overflowing_add(BIT);
    segment[16..18].copy_from_slice(&(!(sum + u16::from(carry))).to_be_bytes());
}
