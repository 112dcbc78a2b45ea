//! What the settings of one security association mean, in either format.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::atomic::AtomicU32;

use ipnet::IpNet;
use wirejudge_model::Mistake;

use crate::association::{Association, Prefix, Protocol, Selectors};
use crate::cipher::{self, Cipher};
use crate::integrity::{self, Signer};

pub const SETTINGS: [&str; 17] = [
    "protocol",
    "spi",
    "src",
    "dst",
    "encryption",
    "encryption_key",
    "integrity",
    "integrity_key",
    "esn",
    "esn_high",
    "mode",
    "replay_window",
    "inner_src",
    "inner_dst",
    "inner_protocol",
    "inner_src_port",
    "inner_dst_port",
];

pub struct Entry {
    pub offset: usize,
    /// The offset and the text of each value.
    pub settings: BTreeMap<&'static str, (usize, String)>,
}

type Result<T> = std::result::Result<T, Mistake>;

impl Entry {
    pub fn association(&self) -> Result<Association> {
        let protocol = self.choice("protocol", [("esp", Protocol::Esp), ("ah", Protocol::Ah)])?;
        let protocol = protocol.unwrap_or(Protocol::Esp);
        let spi = self.number("spi", 1, u32::MAX)?.ok_or_else(|| self.mistake("spi", "is missing"))?;
        let (encryption, cipher) = self.encryption(protocol)?;
        let (icv_size, signer) = self.integrity(protocol, encryption)?;
        let extended = self.choice("esn", [("true", true), ("false", false)])?;
        let sequence_high = self.number("esn_high", 0, u32::MAX)?;
        if sequence_high.is_some() && extended != Some(true) {
            return Err(self.mistake("esn_high", "needs `esn = true`"));
        }
        Ok(Association {
            protocol,
            spi,
            src: self.prefix("src")?,
            dst: self.prefix("dst")?,
            encryption,
            cipher,
            icv_size,
            signer,
            sequence_high: (extended == Some(true)).then(|| AtomicU32::new(sequence_high.unwrap_or(0))),
            tunnel: self.choice("mode", [("tunnel", true), ("transport", false)])?.unwrap_or(false),
            replay_window: self.number("replay_window", 0, u16::MAX)?.unwrap_or(0),
            selectors: Selectors {
                src: self.prefix("inner_src")?,
                dst: self.prefix("inner_dst")?,
                protocol: self.number("inner_protocol", 1, u8::MAX)?.unwrap_or(0),
                src_port: self.number("inner_src_port", 1, u16::MAX)?.unwrap_or(0),
                dst_port: self.number("inner_dst_port", 1, u16::MAX)?.unwrap_or(0),
            },
        })
    }

    fn encryption(&self, protocol: Protocol) -> Result<(&'static cipher::Algorithm, Cipher)> {
        let algorithms: &'static [_; _] = &cipher::ALGORITHMS;
        let chosen = self.choice("encryption", algorithms.each_ref().map(|algorithm| (algorithm.name, algorithm)))?;
        let algorithm = match (protocol, chosen) {
            (Protocol::Esp, Some(algorithm)) => algorithm,
            (Protocol::Esp, None) => return Err(self.mistake("encryption", "is missing; write \"null\" for none")),
            (Protocol::Ah, Some(_)) => return Err(self.mistake("encryption", "is not for AH; leave it out")),
            (Protocol::Ah, None) => &algorithms[0],
        };
        let key = self.key("encryption_key")?.unwrap_or_default();
        let cipher = algorithm.with_key(&key).ok_or_else(|| {
            let sizes: Vec<_> = algorithm.key_sizes.iter().map(usize::to_string).collect();
            let salt = if algorithm.icv_size == 0 { "" } else { ", the last 4 being the salt" };
            let problem = format!("has {} bytes, and {} takes {}{salt}", key.len(), algorithm.name, sizes.join(" or "));
            self.mistake("encryption_key", &problem)
        })?;
        Ok((algorithm, cipher))
    }

    /// The size of the ICV, and what computes it.
    fn integrity(
        &self,
        protocol: Protocol,
        encryption: &cipher::Algorithm,
    ) -> Result<(usize, Option<Box<dyn Signer>>)> {
        let algorithms = &integrity::ALGORITHMS;
        let algorithm = self.choice("integrity", algorithms.each_ref().map(|algorithm| (algorithm.name, algorithm)))?;
        let (icv_size, key) = (algorithm.map(|algorithm| algorithm.icv_size), self.key("integrity_key")?);
        let problem = match (icv_size, encryption.icv_size) {
            (None | Some(0), _) if protocol == Protocol::Ah => "must name an algorithm for AH",
            (None, 0) => "is missing; write \"none\" if packets have no ICV",
            (Some(1..), 1..) => "is part of AES-GCM; leave it out",
            (None | Some(0), _) if key.is_some() => "names no algorithm for `integrity_key`",
            (separate, combined) => {
                let signer = algorithm.zip(key).and_then(|(algorithm, key)| algorithm.with_key(&key));
                return Ok((separate.unwrap_or(0) + combined, signer));
            }
        };
        Err(self.mistake("integrity", problem))
    }

    fn mistake(&self, name: &str, problem: &str) -> Mistake {
        let offset = self.settings.get(name).map_or(self.offset, |(offset, _)| *offset);
        Mistake::at(offset, format!("`{name}` {problem}"))
    }

    /// `None` if the setting is left out.
    fn value<T>(&self, name: &str, wanted: &str, read: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
        let value = self.settings.get(name).map(|(_, text)| read(text.trim()));
        value.map(|value| value.ok_or_else(|| self.mistake(name, &format!("must be {wanted}")))).transpose()
    }

    fn choice<T, const N: usize>(&self, name: &str, choices: [(&str, T); N]) -> Result<Option<T>> {
        let wanted = format!("one of {}", choices.each_ref().map(|(name, _)| *name).join(", "));
        let chosen = |text: &str| choices.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        Ok(self.value(name, &wanted, chosen)?.map(|(_, value)| value))
    }

    fn number<T: TryFrom<u32> + Into<u32>>(&self, name: &str, least: u32, most: T) -> Result<Option<T>> {
        self.value(name, &format!("a number from {least} to {}", most.into()), |text| {
            let number = after_0x(text).map_or(text.parse(), |digits| u32::from_str_radix(digits, 16));
            number.ok().filter(|&number| number >= least)?.try_into().ok()
        })
    }

    fn prefix(&self, name: &str) -> Result<Prefix> {
        let net = self.value(name, "an address or a prefix, such as \"2001:db8::/32\"", |text| {
            text.parse::<IpNet>().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
        })?;
        Ok(net.map(Prefix::from).unwrap_or_default())
    }

    fn key(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.value(name, "pairs of hexadecimal digits, in quotes", |text| {
            let digits = after_0x(text).unwrap_or(text).replace([' ', ':'], "");
            hex::decode(digits).ok().filter(|key| !key.is_empty())
        })
    }
}

pub fn after_0x(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}
