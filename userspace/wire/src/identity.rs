//! Tells a second capture of a packet from a new packet.

use std::hint::{cold_path, select_unpredictable};

use crate::Packet;
use crate::ip::IPV6_HEADER;
use crate::number::{ethertype, protocol};
use crate::read::{be64, until};

impl Packet {
    /// Words that, with the addresses, are equal for two captures of one packet, even from either side of a router,
    /// and differ for different packets as far as their headers and first bytes of data tell.
    #[inline(always)]
    pub fn identity(&self, data: &[u8]) -> [u64; 8] {
        const IPV4_ID_AND_FRAGMENT: u64 = 0xffff_ffff;
        const FLOW_LABEL: u64 = 0x000f_ffff << 32;

        if self.ip_version == 0 {
            cold_path();
            return self.link_identity(data);
        }
        let network = if self.ip_version == 6 && self.payload - self.network > IPV6_HEADER {
            // A fragment header is nearly always the last of its chain.
            be64(data, self.payload - 8).unwrap_or(0)
        } else {
            let kept = select_unpredictable(self.ip_version == 4, IPV4_ID_AND_FRAGMENT, FLOW_LABEL);
            be64(data, self.network).unwrap_or(0) & kept
        };
        let shape = u64::from(self.ip_end - self.network) << 8 | u64::from(self.protocol);

        let upper = until(data, self.ip_end).get(self.payload as usize..).unwrap_or_default();
        let Some(last) = upper.len().checked_sub(16) else {
            cold_path();
            let [first, second] = padded(upper);
            return [first, second, 0, 0, 0, 0, network, shape];
        };
        // A read that would pass the end takes the last bytes instead, such as the SACK blocks of a bare ACK.
        // An offloaded checksum says nothing of the data, so take some from behind the TCP options.
        let tcp_header = select_unpredictable(self.protocol == protocol::TCP, usize::from(upper[12] >> 4) * 4, 0);
        // Nor does an error's tell quotes apart, as each holds a checksum of its own.
        let inner = tcp_header + self.quote_payload.saturating_sub(self.payload) as usize;
        let (first, second, body) =
            (words(upper, 0), words(upper, last.min(16)), words(upper, last.min(inner.max(32))));
        [first[0], first[1], second[0], second[1], body[0], body[1], network, shape]
    }

    /// Padding cannot be told from data here, so lengths are left out and missing bytes count as zero.
    #[inline]
    fn link_identity(&self, data: &[u8]) -> [u64; 8] {
        let size = match self.ethertype {
            ethertype::ARP | ethertype::RARP => 28,
            length @ ..=ethertype::LONGEST_LENGTH => length.into(),
            _ => u32::MAX,
        };
        let data = until(data, self.end.min(self.network.saturating_add(size)));
        let mut words = [self.ethertype.into(); 8];
        words[..5].copy_from_slice(&padded::<5>(data.get(self.network as usize..).unwrap_or_default()));
        words
    }
}

#[inline(always)]
fn words(bytes: &[u8], at: usize) -> [u64; 2] {
    bytemuck::pod_read_unaligned(&bytes[at..][..16])
}

/// The first words of these bytes, with zeros past their end.
#[inline(always)]
fn padded<const N: usize>(bytes: &[u8]) -> [u64; N] {
    let mut words = [0; N];
    let size = bytes.len().min(N * 8);
    bytemuck::cast_slice_mut(&mut words)[..size].copy_from_slice(&bytes[..size]);
    words
}
