//! IP addresses as a [`Packet`](crate::Packet) holds them: two words, with IPv4 mapped into IPv6.

use std::net::{IpAddr, Ipv6Addr};

pub fn address([high, low]: [u64; 2]) -> IpAddr {
    Ipv6Addr::from_bits(u128::from(high) << 64 | u128::from(low)).to_canonical()
}

pub fn address_bits(ip: IpAddr) -> u128 {
    match ip {
        IpAddr::V4(ip) => ip.to_ipv6_mapped().to_bits(),
        IpAddr::V6(ip) => ip.to_bits(),
    }
}

pub fn address_words(ip: IpAddr) -> [u64; 2] {
    let bits = address_bits(ip);
    [(bits >> 64) as u64, bits as u64]
}
