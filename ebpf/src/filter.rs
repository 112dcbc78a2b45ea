//! Keeps in the kernel what surely no contract needs.

use aya_ebpf::btf_maps::Array;
use aya_ebpf::macros::btf_map;

use crate::SETTINGS;
use crate::shared::{FILTER_WORDS, FIRST_PROTOCOL_BIT};

#[btf_map]
static WANTED: Array<u64, FILTER_WORDS> = Array::new();

const IPV4: u16 = 0x0800;
const IPV6: u16 = 0x86dd;
const UDP: u8 = 17;
const VXLAN_PORT: u16 = 4789;
const LINUX_VXLAN_PORT: u16 = 8472;
const GENEVE_PORT: u16 = 6081;
const MOST_TAGS: usize = 4;

/// A frame, as either kind of program reads it.
pub trait Bytes {
    /// `None` past the end.
    fn at<const N: usize>(&self, offset: u32) -> Option<[u8; N]>;

    #[inline(always)]
    fn u16_at(&self, offset: u32) -> Option<u16> {
        self.at(offset).map(u16::from_be_bytes)
    }
}

#[inline(always)]
pub fn wants(frame: &impl Bytes) -> bool {
    let settings = SETTINGS.load();
    settings.filtered == 0 || if settings.ethernet == 0 { raw_ip(frame) } else { ethernet(frame) }.unwrap_or(true)
}

// The functions below answer whether the frame is wanted, or `None` when they cannot be sure.

#[inline(always)]
fn ethernet(frame: &impl Bytes) -> Option<bool> {
    let mut offset = 12;
    for _ in 0..=MOST_TAGS {
        match frame.u16_at(offset)? {
            0x8100 | 0x88a8 | 0x9100 => offset += 4,
            IPV4 => return ipv4(frame, offset + 2),
            IPV6 => return ipv6(frame, offset + 2),
            // LLC, MPLS and PPPoE can carry anything.
            0..0x0600 | 0x8847 | 0x8848 | 0x8864 => return None,
            other => return bit(other.into()),
        }
    }
    None
}

#[inline(always)]
fn raw_ip(frame: &impl Bytes) -> Option<bool> {
    let [first] = frame.at(0)?;
    if first >> 4 == 4 { ipv4(frame, 0) } else { ipv6(frame, 0) }
}

#[inline(always)]
fn ipv4(frame: &impl Bytes, start: u32) -> Option<bool> {
    let [first, _, _, _, _, _, fragment_high, fragment_low, _, protocol] = frame.at(start)?;
    let later_fragment = u16::from_be_bytes([fragment_high, fragment_low]) & 0x1fff != 0;
    if !(0x45..=0x4f).contains(&first) || (later_fragment && protocol == UDP) {
        return None;
    }
    payload(frame, IPV4, protocol, start + u32::from(first & 0xf) * 4)
}

#[inline(always)]
fn ipv6(frame: &impl Bytes, start: u32) -> Option<bool> {
    let [first, _, _, _, _, _, next_header] = frame.at(start)?;
    let extension_header = matches!(next_header, 0 | 43 | 44 | 50 | 60 | 135 | 139 | 140 | 253 | 254);
    if first >> 4 != 6 || extension_header {
        return None;
    }
    payload(frame, IPV6, next_header, start + 40)
}

#[inline(always)]
fn payload(frame: &impl Bytes, ether_type: u16, protocol: u8, start: u32) -> Option<bool> {
    match protocol {
        // IP in IP, GRE, AH and MPLS in IP can carry anything.
        4 | 41 | 47 | 51 | 137 => None,
        UDP if matches!(frame.u16_at(start + 2)?, VXLAN_PORT | LINUX_VXLAN_PORT | GENEVE_PORT) => None,
        _ => Some(bit(ether_type.into())? && bit(FIRST_PROTOCOL_BIT + u32::from(protocol))?),
    }
}

#[inline(always)]
fn bit(number: u32) -> Option<bool> {
    Some(WANTED.get(number / 64)? >> (number % 64) & 1 != 0)
}
