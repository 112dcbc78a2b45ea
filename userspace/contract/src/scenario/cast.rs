//! Fits the cast of the examples to a device: it is bob, and the tester plays the others.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use wirejudge_model::{Device, DevicePort, Mac, Role};

/// Each node's name, its side, the number in its addresses, and whether it is a router.
const EXTRAS: [(&str, usize, u8, bool); 3] = [("alice", 0, 1, false), ("carol", 0, 3, true), ("dave", 1, 4, false)];
/// The number of a node whose own number the device has.
const SPARE: u8 = 5;

/// A node that the tester plays in every test.
#[derive(Clone, Debug)]
pub struct Extra {
    name: &'static str,
    pub side: usize,
    pub mac: Mac,
    pub router: bool,
    pub link_local: Ipv6Addr,
    pub ipv6: Option<Ipv6Addr>,
    pub ipv4: Option<Ipv4Addr>,
}

impl Extra {
    pub fn all(device: &Device) -> Vec<Self> {
        let extra = |(name, side, number, router): (_, usize, u8, _)| {
            let port = device.ports.get(side)?;
            let ipv6 = |network: Ipv6Addr| unused(port, number, |n| Ipv6Addr::from(network.to_bits() | u128::from(n)));
            let ipv4 = |network: Ipv4Addr| unused(port, number, |n| Ipv4Addr::from(network.to_bits() | u32::from(n)));
            Some(Self {
                name,
                side,
                mac: Self::spare_mac(device, number),
                router,
                link_local: ipv6(Ipv6Addr::from_bits(0xfe80 << 112)),
                ipv6: port.ipv6.map(|net| ipv6(net.network())),
                ipv4: port.ipv4.map(|net| ipv4(net.network())),
            })
        };
        EXTRAS.into_iter().filter_map(extra).collect()
    }

    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> {
        [Some(self.link_local.into()), self.ipv6.map(IpAddr::V6), self.ipv4.map(IpAddr::V4)].into_iter().flatten()
    }

    /// The tester's MAC address that ends in this number, unless the device has it.
    pub fn spare_mac(device: &Device, number: u8) -> Mac {
        let mut candidates = (0..).map(|high: u64| Mac(0x0200_0000_0000 | high << 16 | u64::from(number)));
        candidates.find(|&mac| device.ports.iter().all(|port| port.mac != mac)).expect("a device has few ports")
    }
}

/// The address with this number, unless the device has it.
fn unused<A: Into<IpAddr>>(port: &DevicePort, number: u8, address: impl Fn(u8) -> A) -> A {
    let is_taken = port.addresses().any(|own| own == address(number).into());
    address(if is_taken { SPARE } else { number })
}

/// The values of the prelude's constants, by name.
pub fn constants(device: &Device) -> Vec<(String, String)> {
    let mut values = Vec::new();
    let mut set = |name: &str, suffix: &str, value: Option<String>| {
        values.extend(value.map(|value| (format!("core.{name}{suffix}"), value)));
    };
    let mut node = |name: &str, mac: Mac, link_local: Ipv6Addr, ipv6: Option<Ipv6Addr>, ipv4: Option<Ipv4Addr>| {
        set(name, "_mac", Some(mac.to_string()));
        set(name, "_local", Some(link_local.to_string()));
        set(name, "", ipv6.map(|address| address.to_string()));
        set(name, "4", ipv4.map(|address| address.to_string()));
    };
    for (name, port) in ["bob", "bob_right"].into_iter().zip(&device.ports) {
        node(name, port.mac, port.link_local, port.ipv6.map(|net| net.addr()), port.ipv4.map(|net| net.addr()));
    }
    for extra in Extra::all(device) {
        node(extra.name, extra.mac, extra.link_local, extra.ipv6, extra.ipv4);
    }
    for (name, DevicePort { ipv6, mtu, .. }) in ["left", "right"].into_iter().zip(&device.ports) {
        set(name, "_prefix", ipv6.map(|net| net.trunc().to_string()));
        set(name, "_link_mtu", Some(mtu.to_string()));
    }
    set("bob_is_router", "", Some((device.role == Role::Router).to_string()));
    set("has_ipv4", "", Some(device.ports.iter().all(|port| port.ipv4.is_some()).to_string()));
    values
}

/// The part of the prelude that says what a device claims.
pub fn claims(device: &Device) -> String {
    let test =
        |claims: &Vec<u32>| format!("rfc in [0, {}]", claims.iter().map(u32::to_string).collect::<Vec<_>>().join(", "));
    let (listed, all) = (device.claims.as_ref().map_or("false".into(), test), device.claims.is_none());
    format!(
        "protocol core\nfn claims_expressly(rfc: int) = {listed}\nfn claims(rfc: int) = {all} or claims_expressly(rfc)"
    )
}
