//! Cuts datagrams into fragments.

use etherparse::{Ethernet2Header, IpFragOffset, IpHeaders, Ipv6FragmentHeader, Ipv6Header};
use wirejudge_model::Time;

use super::Parts;
use crate::host::CLIENTS;

/// Small, so that the rate shows the work on a fragment and not that on its bytes.
const FRAGMENT_BYTES: usize = 64;

pub fn cut(traffic: impl Iterator<Item = (Time, Vec<u8>)>) -> impl Iterator<Item = (Time, Vec<u8>)> {
    // One counter for all that a client sends and receives keeps identifications apart.
    let mut datagrams = vec![0_u32; CLIENTS.into()];
    traffic.flat_map(move |(time, frame)| {
        let whole = Parts::of(&frame);
        let identification = &mut datagrams[usize::from(whole.client().0)];
        *identification += 1;
        let offsets = (0..whole.payload.len()).step_by(FRAGMENT_BYTES);
        offsets.map(|offset| (time, fragment(&whole, offset, *identification))).collect::<Vec<_>>()
    })
}

fn fragment(whole: &Parts, start: usize, identification: u32) -> Vec<u8> {
    let end = whole.payload.len().min(start + FRAGMENT_BYTES);
    let offset = IpFragOffset::try_new(start as u16 / 8).expect("the datagram is short");
    let (mut ip, more) = (whole.ip.clone(), end < whole.payload.len());
    match &mut ip {
        IpHeaders::Ipv4(header, _) => {
            (header.dont_fragment, header.more_fragments) = (false, more);
            (header.fragment_offset, header.identification) = (offset, identification as u16);
        }
        IpHeaders::Ipv6(_, extensions) => {
            extensions.fragment = Some(Ipv6FragmentHeader::new(whole.protocol, offset, more, identification));
        }
    }
    let payload = &whole.payload[start..end];
    let mut frame = Parts { ethernet: whole.ethernet.clone(), ip, protocol: whole.protocol, payload }.frame();
    if let IpHeaders::Ipv6(..) = whole.ip {
        mend_ipv6_fragment(&mut frame, start as u16, more);
    }
    frame
}

/// etherparse 0.19 puts the offset and the flag in the wrong bits.
pub fn mend_ipv6_fragment(frame: &mut [u8], offset: u16, more: bool) {
    const FIELD: usize = Ethernet2Header::LEN + Ipv6Header::LEN + 2;
    frame[FIELD..][..2].copy_from_slice(&(offset | u16::from(more)).to_be_bytes());
}
