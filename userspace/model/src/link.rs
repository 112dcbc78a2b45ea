//! Ports, and the links that give addresses their scope.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::sync::Mutex;

use bytemuck::{Pod, Zeroable};

use crate::lock;

/// A place where frames are captured. Ports of one group, such as the two fibres of a TAP, see the same links.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Port {
    pub id: u16,
    /// The id of the group's first port.
    pub group: u16,
}

/// The scope of addresses: a group of ports, narrowed by VLAN tags and a tunnel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Link {
    pub group: u16,
    /// Outer and inner VLAN id; zero for none.
    pub vlans: [u16; 2],
    /// The innermost [`Tunnel`] as a number; zero for none.
    pub tunnel: u16,
    /// What names the tunnel to a person: its VNI, key, label or session id.
    pub tunnel_id: u32,
    /// Tells apart links that the fields above do not: tunnel endpoints, enclosing tunnels, further tags.
    pub distinction: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::FromRepr)]
#[strum(serialize_all = "lowercase")]
#[repr(u16)]
pub enum Tunnel {
    Mpls = 1,
    Pppoe,
    Gre,
    Erspan,
    Vxlan,
    Geneve,
    Ipip,
    Esp,
}

/// The names of all ports. Capture files add to it as they are read.
#[derive(Debug, Default)]
pub struct Ports(Mutex<Registry>);

#[derive(Debug, Default)]
struct Registry {
    ports: Vec<(String, Port)>,
    by_name: HashMap<String, Port>,
    gone: HashSet<Port>,
}

impl Ports {
    /// The most ports one run can have.
    pub const LIMIT: usize = 4096;

    /// The port with this name, added as a group of its own if it is new. `None` past [`Self::LIMIT`].
    pub fn named(&self, name: &str) -> Option<Port> {
        self.add(name, None)
    }

    /// Adds ports as one group. A port that is already known stays in its group.
    pub fn join<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Option<Vec<Port>> {
        let mut ports: Vec<Port> = Vec::new();
        for name in names {
            ports.push(self.add(name, ports.first().map(|first| first.group))?);
        }
        Some(ports)
    }

    /// All ports, in the order of their ids.
    pub fn list(&self) -> Vec<(String, Port)> {
        lock(&self.0).ports.clone()
    }

    /// Marks a port that is no longer watched, or is watched again. It keeps its name and id.
    pub fn set_gone(&self, port: Port, gone: bool) {
        let marked = &mut lock(&self.0).gone;
        _ = if gone { marked.insert(port) } else { marked.remove(&port) };
    }

    pub fn is_gone(&self, name: &str) -> bool {
        let registry = lock(&self.0);
        registry.by_name.get(name).is_some_and(|port| registry.gone.contains(port))
    }

    /// A link's name, such as `eth1+eth2.100` or `eth0/vxlan42`.
    pub fn link_name(&self, link: Link) -> String {
        let registry = lock(&self.0);
        let members = registry.ports.iter().filter(|(_, port)| port.group == link.group);
        let mut name = members.map(|(name, _)| name.as_str()).collect::<Vec<_>>().join("+");
        for vlan in link.vlans.into_iter().filter(|&vlan| vlan != 0) {
            let _ = write!(name, ".{vlan}");
        }
        let _ = match (Tunnel::from_repr(link.tunnel), link.tunnel_id) {
            (None, _) => Ok(()),
            (Some(tunnel), 0) => write!(name, "/{tunnel}"),
            (Some(tunnel), id) => write!(name, "/{tunnel}{id}"),
        };
        name
    }

    fn add(&self, name: &str, group: Option<u16>) -> Option<Port> {
        let mut registry = lock(&self.0);
        if let Some(&port) = registry.by_name.get(name) {
            return Some(port);
        }
        if registry.ports.len() == Self::LIMIT {
            return None;
        }
        let id = registry.ports.len() as u16;
        let port = Port { id, group: group.unwrap_or(id) };
        registry.ports.push((name.to_owned(), port));
        registry.by_name.insert(name.to_owned(), port);
        Some(port)
    }
}
