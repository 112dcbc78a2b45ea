//! A device under test: what it claims (its PICS), and how to reach it (its PIXIT).

use std::net::{IpAddr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};

use crate::{Mac, NodeSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Role {
    Host,
    Router,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Device {
    pub name: String,
    pub role: Role,
    /// The RFCs that it implements. `None` claims them all.
    pub claims: Option<Vec<u32>>,
    /// A shell command that starts `wirejudge agent` on it.
    pub agent: Option<String>,
    /// The left port, and on a router perhaps the right one.
    pub ports: Vec<DevicePort>,
}

impl Device {
    pub fn claims(&self, rfc: u32) -> bool {
        self.claims.as_ref().is_none_or(|claims| claims.contains(&rfc))
    }

    /// Whether a router's two sides share one link to the tester, where their MAC addresses tell them apart.
    pub fn loops_back(&self) -> bool {
        matches!(&self.ports[..], [left, right] if left.interface == right.interface)
    }

    /// One port for each of the tester's interfaces.
    pub fn wires(&self) -> &[DevicePort] {
        if self.loops_back() { &self.ports[..1] } else { &self.ports }
    }

    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> {
        self.ports.iter().flat_map(DevicePort::addresses)
    }
}

/// One port of a device, and the tester's interface that is wired to it.
#[derive(Clone, Debug, PartialEq)]
pub struct DevicePort {
    /// The tester's interface.
    pub interface: String,
    /// What the device itself calls the port.
    pub name: String,
    pub mac: Mac,
    pub link_local: Ipv6Addr,
    /// Its address, with the length of the link's prefix.
    pub ipv6: Option<Ipv6Net>,
    pub ipv4: Option<Ipv4Net>,
    pub mtu: u32,
    /// Other nodes that belong on this link, such as a switch.
    pub bystanders: NodeSet,
}

impl DevicePort {
    /// A port with only the link-local address that its MAC address gives.
    pub fn new(interface: impl Into<String>, name: impl Into<String>, mac: Mac) -> Self {
        let (interface, name, bystanders) = (interface.into(), name.into(), NodeSet::default());
        Self { interface, name, mac, link_local: mac.link_local(), ipv6: None, ipv4: None, mtu: 1500, bystanders }
    }

    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> + use<> {
        let (ipv6, ipv4) = (self.ipv6.map(|net| net.addr().into()), self.ipv4.map(|net| net.addr().into()));
        [Some(self.link_local.into()), ipv6, ipv4].into_iter().flatten()
    }

    /// Its addresses but the link-local one, with the lengths of the link's prefixes.
    pub fn prefixes(&self) -> impl Iterator<Item = IpNet> + use<> {
        [self.ipv4.map(IpNet::V4), self.ipv6.map(IpNet::V6)].into_iter().flatten()
    }

    pub fn is_on_link(&self, address: IpAddr) -> bool {
        self.prefixes().any(|prefix| prefix.contains(&address))
    }
}
