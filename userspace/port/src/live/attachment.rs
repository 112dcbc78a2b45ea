//! All that a capture does to one interface. Dropping it undoes everything.

use std::mem;

use super::error::{Doing, LiveError};
use super::feed::Feed;
use super::kernel::ethtool::{Ethtool, VlanOffloadOff};
use super::kernel::hook::Link;
use super::kernel::interface::Interface;
use super::kernel::privilege;
use super::kernel::programs::{KernelFilter, LossCounters};
use super::kernel::promiscuous::Promiscuous;
use super::{Filter, Mode, mirror, tap};

/// What was asked for one interface.
pub struct Plan {
    pub name: String,
    pub mode: Mode,
    pub filter: Filter,
    /// How many interfaces share the memory for frames.
    pub interfaces: usize,
    /// Little traffic is expected.
    pub quiet: bool,
}

/// What each mode sets up in its own way.
pub struct Parts {
    #[expect(dead_code, reason = "held so that the programs stay attached")]
    pub links: Vec<Link>,
    pub feeds: Vec<Box<dyn Feed>>,
    /// Counts the frames that came on a queue with no socket.
    pub strays: Option<LossCounters>,
    pub filter: KernelFilter,
    pub description: String,
}

pub struct Attachment {
    parts: Parts,
    index: u32,
    /// The number of receive queues, in a mode that depends on it.
    queues: Option<u32>,
    missed_by_driver: u64,
    strays: u64,
    _promiscuous: Option<Promiscuous>,
    _vlan_offload: Option<VlanOffloadOff>,
}

impl Attachment {
    pub fn new(plan: &Plan, interface: &Interface, ethtool: &Ethtool) -> Result<Self, LiveError> {
        let (mut parts, queues, vlan_offload) = if plan.mode == Mode::Tap {
            (tap::attach(plan, interface)?, None, None)
        } else {
            let queues = ethtool.receive_queues(interface);
            let offload = VlanOffloadOff::new(interface)?;
            let mut parts = mirror::attach(plan, interface, queues)?;
            if ethtool.strips_vlan_tags(interface) {
                parts.description += "; the driver insists on stripping VLAN tags, so VLANs look like one link";
            }
            (parts, Some(queues), Some(offload))
        };

        let mut promiscuous = None;
        if interface.is_ethernet() {
            if privilege::has(privilege::NET_RAW) {
                promiscuous = Some(Promiscuous::new(interface.index).doing(format!("make {} promiscuous", plan.name))?);
            } else {
                parts.description += "; not promiscuous, which takes CAP_NET_RAW";
            }
        }
        if !interface.running {
            parts.description += "; waiting for the link to come up";
        }
        Ok(Self {
            // Those so far came before the capture began.
            strays: count_strays(&parts),
            parts,
            index: interface.index,
            queues,
            missed_by_driver: interface.missed,
            _promiscuous: promiscuous,
            _vlan_offload: vlan_offload,
        })
    }

    pub fn description(&self) -> &str {
        &self.parts.description
    }

    pub fn filter(&mut self) -> &mut KernelFilter {
        &mut self.parts.filter
    }

    pub fn take_feeds(&mut self) -> Vec<Box<dyn Feed>> {
        mem::take(&mut self.parts.feeds)
    }

    /// Whether this still captures all of the interface that now has the name.
    pub fn fits(&self, interface: &Interface, ethtool: &Ethtool) -> bool {
        interface.index == self.index && self.queues.is_none_or(|queues| queues == ethtool.receive_queues(interface))
    }

    /// How many frames reached no feed since the last call.
    pub fn newly_missed(&mut self, interface: Option<&Interface>) -> u64 {
        let same = interface.filter(|interface| interface.index == self.index);
        let by_driver = same.map_or(self.missed_by_driver, |interface| interface.missed);
        // A driver may reset its counters.
        let growth = |last: &mut u64, count: u64| count.saturating_sub(mem::replace(last, count));
        growth(&mut self.missed_by_driver, by_driver) + growth(&mut self.strays, count_strays(&self.parts))
    }
}

fn count_strays(parts: &Parts) -> u64 {
    parts.strays.as_ref().and_then(|counters| counters.get(0)).unwrap_or(0)
}
