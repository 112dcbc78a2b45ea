//! A security association, and the record of it that contracts read.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use ipnet::IpNet;

use crate::cipher::{self, Cipher};
use crate::integrity::{Digest, Signer};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Protocol {
    Esp = 50,
    Ah = 51,
}

/// A prefix among addresses of both versions, with IPv4 mapped into IPv6. The default holds every address.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Prefix {
    network: u128,
    pub mask: u128,
}

impl From<IpNet> for Prefix {
    fn from(net: IpNet) -> Self {
        let host_bits = net.max_prefix_len() - net.prefix_len();
        Self { network: wirejudge_wire::address_bits(net.network()), mask: u128::MAX.unbounded_shl(host_bits.into()) }
    }
}

impl Prefix {
    pub fn contains(self, [high, low]: [u64; 2]) -> bool {
        (u128::from(high) << 64 | u128::from(low)) & self.mask == self.network
    }
}

/// The traffic that an association is for. Zero stands for any protocol or port.
pub struct Selectors {
    pub src: Prefix,
    pub dst: Prefix,
    pub protocol: u8,
    pub src_port: u16,
    pub dst_port: u16,
}

pub struct Association {
    pub protocol: Protocol,
    pub spi: u32,
    pub src: Prefix,
    pub dst: Prefix,
    pub encryption: &'static cipher::Algorithm,
    pub cipher: Cipher,
    pub icv_size: usize,
    /// `None` without a separate integrity algorithm, or without its key.
    pub signer: Option<Box<dyn Signer>>,
    /// With extended sequence numbers, the greatest high half so far. It only says where to look first.
    pub sequence_high: Option<AtomicU32>,
    pub tunnel: bool,
    pub replay_window: u16,
    pub selectors: Selectors,
}

/// What the keys showed of one packet.
#[derive(Clone, Copy, Default)]
pub struct Outcome {
    /// Whether its ICV is right; `None` if that could not be checked.
    pub authentic: Option<bool>,
    pub sequence_high: u32,
    /// It decrypts to what a wrong key would all but never give.
    pub legible: bool,
    /// The packet inside it has a correct checksum.
    pub intact: bool,
}

impl Association {
    /// Compares an ICV with what `compute` makes of the sequence number's high half, which is not sent. Anyone who
    /// could time the comparison learns nothing, as we never answer.
    pub fn verify(&self, icv: &[u8], mut compute: impl FnMut(&[u8]) -> Option<Digest>) -> Outcome {
        let mut matches = |high: &[u8]| compute(high).map(|digest| digest.starts_with(icv));
        let Some(greatest) = &self.sequence_high else {
            return Outcome { authentic: matches(&[]), ..Outcome::default() };
        };
        let likely = greatest.load(Relaxed);
        let mut authentic = None;
        for high in [likely, likely.wrapping_add(1), likely.saturating_sub(1)] {
            authentic = matches(&high.to_be_bytes());
            if authentic == Some(true) {
                greatest.fetch_max(high, Relaxed);
                return Outcome { authentic, sequence_high: high, ..Outcome::default() };
            }
        }
        Outcome { authentic, sequence_high: likely, ..Outcome::default() }
    }

    /// Appends the message `association` of `rules/ipsec/association.contract`.
    pub fn describe(&self, outcome: Outcome, out: &mut Vec<u8>) {
        let Outcome { authentic, sequence_high, legible, intact } = outcome;
        let extended = self.sequence_high.is_some();
        let flags = [authentic == Some(true), authentic == Some(false), legible, intact, extended, self.tunnel];
        out.push(flags.into_iter().fold(0, |bits, flag| bits << 1 | u8::from(flag)));
        let cipher::Algorithm { transform, iv_size, block_size, .. } = *self.encryption;
        out.extend([transform, iv_size as u8, block_size as u8, self.icv_size as u8]);
        out.extend(self.replay_window.to_be_bytes());
        out.extend(sequence_high.to_be_bytes());
        let Selectors { src, dst, protocol, src_port, dst_port } = self.selectors;
        out.extend([src.network, src.mask, dst.network, dst.mask].map(u128::to_be_bytes).as_flattened());
        out.push(protocol);
        out.extend([src_port, dst_port].map(u16::to_be_bytes).as_flattened());
    }
}
