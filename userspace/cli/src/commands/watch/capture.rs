//! What to capture: which interfaces, and which of their traffic.

use anyhow::{Result, ensure};
use wirejudge_contract::Traffic;
use wirejudge_model::Port;
use wirejudge_port::live::Filter;

use crate::console;
use crate::session::Session;

const IP_ETHER_TYPES: [u16; 2] = [0x0800, 0x86dd];
/// ESP, and UDP for the ESP in it. With keys, they may hold any packet.
const MAY_BE_ENCRYPTED: [u8; 2] = [50, 17];

/// Each interface with its port, from arguments such as `eth0` and `eth1+eth2`.
pub fn interfaces(session: &Session, links: &[String]) -> Result<Vec<(String, Port)>> {
    let mut interfaces = Vec::new();
    for link in links {
        let ports = session.join(link.split('+'))?;
        ensure!(
            ports.iter().all(|port| port.group == ports[0].group),
            "{link} joins an interface that is already part of another link; give each interface one group"
        );
        interfaces.extend(link.split('+').map(str::to_owned).zip(ports));
    }
    for (name, port) in session.ports.list() {
        let mut watched = interfaces.iter().map(|&(_, watched)| watched);
        if watched.clone().any(|other| other.group == port.group) && !watched.any(|other| other == port) {
            console::warn(&format!("the profile makes {name} part of a watched link; add -i {name} to see all of it"));
        }
    }
    Ok(interfaces)
}

/// Keeps in the kernel what no contract looks at.
pub fn filter(session: &Session, needed: &Traffic) -> Filter {
    if needed.everything {
        return Filter::default();
    }
    let needs_all_ip = IP_ETHER_TYPES.iter().any(|ether_type| needed.ethertypes.contains(ether_type));
    let (mut ether_types, mut protocols) = (needed.ethertypes.clone(), needed.protocols.clone());
    if !protocols.is_empty() {
        ether_types.extend(IP_ETHER_TYPES);
        if session.keyring().is_some() {
            protocols.extend(MAY_BE_ENCRYPTED);
        }
    }
    Filter { ether_types: Some(ether_types), ip_protocols: (!needs_all_ip).then_some(protocols) }
}
