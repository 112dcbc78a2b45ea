//! Refuses what cannot work, and what would cut the host off.

use std::net::IpAddr;

use wirejudge_model::Mac;

use super::kernel::interface::Interface;
use super::kernel::netlink::Netlink;
use super::{LiveError, Mode};

/// What a tester must know of an interface before it sends there.
pub struct Survey {
    pub index: u32,
    pub running: bool,
    pub mtu: u32,
    pub mac: Option<Mac>,
    /// A sign that the host uses it, worded to follow its name.
    pub use_by_host: Option<String>,
}

pub fn survey(name: &str) -> Result<Survey, LiveError> {
    let netlink = Netlink::open()?;
    let interface = netlink.require(name)?;
    if !interface.is_ethernet() {
        return Err(LiveError::CannotSend(interface.name));
    }
    let Interface { index, running, mtu, mac, .. } = interface;
    Ok(Survey { index, running, mtu, mac, use_by_host: use_by_host(&netlink, &interface)? })
}

pub fn admit(netlink: &Netlink, interface: &Interface, mode: Mode) -> Result<(), LiveError> {
    let name = interface.name.clone();
    if !interface.has_ethernet_header() && !interface.is_plain_ip() {
        return Err(LiveError::UnsupportedLink { name, link_type: interface.link_type.to_string() });
    }
    let Mode::Mirror { force } = mode else { return Ok(()) };
    if !interface.has_ethernet_header() {
        return Err(LiveError::NotEthernet(name));
    }
    if let Some(program) = interface.xdp_program {
        return Err(LiveError::XdpInUse { name, program });
    }
    if !force && let Some(cause) = use_by_host(netlink, interface)? {
        return Err(LiveError::InUse { name, cause });
    }
    Ok(())
}

/// A sign that the host needs the packets of this interface, worded to follow its name.
fn use_by_host(netlink: &Netlink, interface: &Interface) -> Result<Option<String>, LiveError> {
    if let Some(address) = netlink.addresses(interface.index)?.into_iter().find(|&address| !is_automatic(address)) {
        return Ok(Some(format!("has the address {address}")));
    }
    for other in netlink.interfaces()? {
        if interface.master == Some(other.index) {
            return Ok(Some(format!("has the master {}", other.name.escape_debug())));
        }
        if other.lower == Some(interface.index) {
            return Ok(Some(format!("carries the interface {}", other.name.escape_debug())));
        }
    }
    let route = netlink.find_route(interface.index, |destination| !destination.is_some_and(is_automatic))?;
    Ok(route.map(|route| format!("has {route}")))
}

/// An interface gets link-local and multicast addresses and routes just by being up.
fn is_automatic(address: IpAddr) -> bool {
    address.is_multicast()
        || match address {
            IpAddr::V4(address) => address.is_link_local(),
            IpAddr::V6(address) => address.is_unicast_link_local(),
        }
}
