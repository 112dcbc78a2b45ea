//! What the operator says of a link and its nodes.

mod device;
mod equipment;
mod item;
mod read;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use crate::{Device, Equipment, Node, NodePattern, NodeSet, Role, TextError, TextFile, Time};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    /// Nodes that are up, and all of whose traffic we see. Only they can fail for what they did not send.
    pub subjects: NodeSet,
    /// The operator's own prefixes. When there are any, failures of other nodes are counted as waived.
    pub local: NodeSet,
    /// Ports that make one link.
    pub groups: Vec<Vec<String>>,
    /// Sets of nodes that contracts read, such as `routers`, by parameter name.
    pub policy: BTreeMap<String, NodeSet>,
    /// Values for the contracts' other parameters, as contract expressions, by `protocol.name`.
    pub parameters: BTreeMap<String, String>,
    pub waivers: Vec<Waiver>,
    /// The file of IPsec keys.
    pub keys: Option<PathBuf>,
    /// The devices that `test` and `stress` drive.
    pub devices: Vec<Device>,
    pub equipment: Equipment,
    /// The tests that are known to fail, by id, each with the reason.
    pub expected_failures: BTreeMap<String, String>,
}

impl Profile {
    pub const FILE: TextFile = TextFile { name: "profile", mebibytes: 1 };

    /// How the names of the parameters that `editions` sets begin.
    pub const EDITION: &str = "core.rfc";

    pub fn load(path: impl AsRef<Path>) -> Result<Self, TextError> {
        let path = path.as_ref();
        let profile = Self::from_text(&Self::FILE.read(path)?, path)?;
        Ok(Self { keys: profile.keys.map(|keys| path.with_file_name("").join(keys)), ..profile })
    }

    pub fn parse(text: &str) -> Result<Self, TextError> {
        Self::from_text(text, Path::new("profile"))
    }

    /// `subjects`, `local`, and then the policies of these names.
    pub fn node_sets(&self, policies: &[String]) -> impl Iterator<Item = NodeSet> {
        let policies = policies.iter().map(|name| self.policy.get(name).cloned().unwrap_or_default());
        [self.subjects.clone(), self.local.clone()].into_iter().chain(policies)
    }

    /// Makes a device a subject. Of a router with two ports it also tells the forwarding contracts the sides, and the
    /// address to blame. A parameter that is set already stays.
    pub fn add_subject(&mut self, device: &Device, blamed: IpAddr) {
        self.subjects.0.extend(device.addresses().map(|address| NodePattern::Prefix(address.into())));
        let (Role::Router, [left, right]) = (device.role, &device.ports[..]) else { return };
        for (side, port) in [("left", left), ("right", right)] {
            let nodes = port.prefixes().map(|net| NodePattern::Prefix(net.trunc())).chain([NodePattern::Mac(port.mac)]);
            self.policy.entry(side.into()).or_default().0.extend(nodes);
            self.parameters.entry(format!("forwarding.{side}_mtu")).or_insert_with(|| port.mtu.to_string());
        }
        self.parameters.entry("forwarding.router".into()).or_insert_with(|| blamed.to_string());
    }

    fn from_text(text: &str, path: &Path) -> Result<Self, TextError> {
        read::profile(text).map_err(|mistake| mistake.within(text, path))
    }
}

/// A failure the operator knows of and accepts for now.
#[derive(Clone, Debug, PartialEq)]
pub struct Waiver {
    /// A requirement id, or a prefix of ids that ends at a dot.
    pub requirement: String,
    /// Empty for every node.
    pub nodes: NodeSet,
    pub reason: String,
    /// Compared with the time of the packet, so a replay agrees with the live run.
    pub expires: Time,
}

impl Waiver {
    pub fn names(&self, requirement: &str) -> bool {
        requirement.strip_prefix(&self.requirement).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    pub fn excuses(&self, node: Node, time: Time) -> bool {
        time < self.expires && (self.nodes.is_empty() || self.nodes.contains(node))
    }
}
