//! The addresses that generated packets may have.

use std::net::IpAddr;
use std::sync::LazyLock;

use ipnet::IpNet;
use wirejudge_model::{Device, Mac, NodePattern};

use crate::scenario::{Extra, cast};
use crate::syntax::ast::Literal;

/// No router passes these on, or else they are kept for documentation.
static HARMLESS: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let prefixes = "::/127 fe80::/10 ff00::/15 ff02::/16 2001:db8::/32 \
                    0.0.0.0/32 169.254.0.0/16 224.0.0.0/24 255.255.255.255/32 192.0.2.0/24 198.51.100.0/24";
    prefixes.split_whitespace().map(|prefix| prefix.parse().expect("these are prefixes")).collect()
});

/// An address of each class that the cast lacks.
const CLASSES: &str = ":: ::1 ff02::1 ff02::2 2001:db8:ffff::9 0.0.0.0 224.0.0.1 255.255.255.255 198.51.100.9";

pub struct Confines<'a> {
    pub device: &'a Device,
    /// The nodes that the tester plays on the device's first link.
    played: Vec<IpAddr>,
    /// The addresses and MAC addresses that scenarios have names for.
    pub cast: Vec<(Literal, String)>,
}

impl<'a> Confines<'a> {
    pub fn new(device: &'a Device) -> Self {
        let played = Extra::all(device).iter().filter(|extra| extra.side == 0).flat_map(Extra::addresses).collect();
        let named = |(name, value): (String, String)| {
            let literal = match (value.parse(), value.parse()) {
                (Ok(address), _) => Literal::Address(address),
                (_, Ok(NodePattern::Mac(Mac(mac)))) => Literal::Mac(mac),
                _ => return None,
            };
            Some((literal, name.strip_prefix("core.")?.to_owned()))
        };
        Self { device, played, cast: cast::constants(device).into_iter().filter_map(named).collect() }
    }

    /// One of each class, and the device's solicited-node groups.
    pub fn addresses(&self) -> Vec<IpAddr> {
        let named =
            self.cast.iter().filter_map(|(value, _)| if let Literal::Address(ip) = value { Some(*ip) } else { None });
        let groups = self.device.ports[0].addresses().filter_map(|address| match address {
            IpAddr::V6(own) => Some(IpAddr::V6((0xff02 << 112 | 0x1_ff00_0000 | own.to_bits() & 0xff_ffff).into())),
            IpAddr::V4(_) => None,
        });
        let all = named.chain(groups).chain(CLASSES.split(' ').filter_map(|address| address.parse().ok()));
        all.filter(|&address| !self.is_elsewhere(address)).collect()
    }

    /// The device's, on another port than the first. It need not answer for that on this one.
    fn is_elsewhere(&self, address: IpAddr) -> bool {
        self.is_devices(address) && self.device.ports[0].addresses().all(|own| own != address)
    }

    pub fn is_devices(&self, address: IpAddr) -> bool {
        self.device.addresses().any(|own| own == address)
    }

    /// Whether the tester may send this on the first link: neither it nor an answer to it is for a node elsewhere.
    pub fn allow(&self, source: IpAddr, destination: IpAddr) -> bool {
        let is_near = |address: IpAddr| {
            self.device.ports.iter().any(|port| port.is_on_link(address))
                || HARMLESS.iter().any(|prefix| prefix.contains(&address))
        };
        let is_right =
            !self.played.contains(&source) && self.device.ports.get(1).is_some_and(|port| port.is_on_link(source));
        is_near(source)
            && is_near(destination)
            && !self.is_devices(source)
            && !is_right
            && !self.is_elsewhere(destination)
    }

    /// Whether a device with no routes can answer a packet from here.
    pub fn is_answerable(&self, source: IpAddr) -> bool {
        source.is_unspecified() || self.played.contains(&source)
    }

    /// What stands for a value once bob and alice have changed parts.
    pub fn counterpart(&self, value: Literal) -> Literal {
        let other = self.cast.iter().find(|(own, _)| *own == value).and_then(|(_, name)| {
            let swapped = name.strip_prefix("bob").map(|rest| format!("alice{rest}"));
            let swapped = swapped.or_else(|| name.strip_prefix("alice").map(|rest| format!("bob{rest}")))?;
            self.cast.iter().find(|(_, name)| *name == swapped)
        });
        other.map_or(value, |(other, _)| *other)
    }
}
