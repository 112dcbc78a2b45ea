//! Tells whose a frame is without decoding it, so that only one worker need do that.

use std::hint::select_unpredictable;

use wirejudge_model::Frame;

use crate::ip::{IPV4_HEADER, IPV6_HEADER};
use crate::number::ethertype;
use crate::number::protocol::{TCP, UDP};
use crate::read::{self, be16};
use crate::shape::{ETHERNET_HEADER, TAG};
use crate::tunnel::is_tunnel_port;

/// What the only packet of a frame will prove to have.
#[derive(Debug, PartialEq, Eq)]
pub struct Glimpse {
    pub src: [u64; 2],
    pub dst: [u64; 2],
    pub protocol: u8,
}

/// `None` unless the frame is surely TCP or UDP that is no tunnel, right behind a fixed IP header that was captured.
///
/// `bytes` begin with the frame and may go on past it, so that both versions of IP can be read without a branch.
#[inline(always)]
#[allow(clippy::needless_bitwise_bool)]
pub fn glimpse(frame: &Frame, bytes: &[u8]) -> Option<Glimpse> {
    let head = bytes.first_chunk::<64>()?;
    let network = ETHERNET_HEADER + TAG * u32::from(be16(head, ETHERNET_HEADER - 2)? == ethertype::VLAN);
    let (ethertype, ip) = (be16(head, network - 2)?, read::array::<44>(head, network)?);
    let ipv4 = (ethertype == ethertype::IPV4) & (ip[0] == 0x45);
    let ipv6 = (ethertype == ethertype::IPV6) & (ip[0] >> 4 == 6);

    let (header, protocol) = select_unpredictable(ipv4, (IPV4_HEADER, ip[9]), (IPV6_HEADER, ip[6]));
    let address = |in_ipv4, in_ipv6| {
        let (short, long) = (read::ipv4(ip, in_ipv4)?, read::ipv6(ip, in_ipv6)?);
        Some([0, 1].map(|half| select_unpredictable(ipv4, short[half], long[half])))
    };
    let sure = (frame.link_type == Frame::ETHERNET)
        & (ipv4 | ipv6)
        & (network + header <= frame.captured)
        & ((protocol == TCP) | (protocol == UDP))
        & !is_tunnel_port(be16(ip, header + 2)?);
    sure.then_some(Glimpse { src: address(12, 8)?, dst: address(16, 24)?, protocol })
}
