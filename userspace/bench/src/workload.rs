//! The kinds of traffic that the benchmark times.

use std::io::Write;

use pcap_file::PcapError;
use wirejudge_model::Time;

use crate::flow::Sizes;
use crate::rewrite::{fault, fragment, router, tunnel};
use crate::traffic::Blend;
use crate::{Flood, Mix, write_pcap, write_pcapng};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Workload {
    /// Small TCP, UDP and ICMPv6 packets
    Mix,
    /// TCP connections of ten packets each, up to a million of them open at once
    ManyFlows,
    /// The mix with packets of three sizes, 7:4:1
    Imix,
    /// Long flows of 1,500-byte packets
    FullSize,
    /// Solicitations and their answers
    Nd,
    /// UDP and pings, each datagram in two to four fragments
    Fragments,
    /// The mix inside VXLAN, Geneve, GRE and IP in IP
    Tunnels,
    /// The mix on both sides of a router, as pcapng
    Forwarding,
    /// The mix with a fault in every packet
    Violations,
    /// SYNs, each of another flow
    SynFlood,
    /// First fragments of datagrams that are never completed
    FragmentFlood,
    /// Neighbor solicitations, each for another address
    SolicitationFlood,
}

impl Workload {
    /// As many frames as `mix` says.
    pub fn traffic(self, mix: Mix) -> impl Iterator<Item = (Time, Vec<u8>)> {
        let frames: Box<dyn Iterator<Item = _>> = match self {
            Self::Mix => Box::new(mix.traffic()),
            Self::ManyFlows => Box::new(Mix { flows: Mix::MOST_FLOWS, ..mix }.varied(Blend::Connections, Sizes::Small)),
            Self::Imix => Box::new(mix.varied(Blend::Everything, Sizes::Imix)),
            Self::FullSize => Box::new(mix.varied(Blend::Bulk, Sizes::Full)),
            Self::Nd => Box::new(mix.varied(Blend::NeighborDiscovery, Sizes::Small)),
            Self::Fragments => Box::new(fragment::cut(mix.varied(Blend::Datagrams, Sizes::Medium))),
            Self::Tunnels => Box::new(mix.traffic().map(|(time, frame)| (time, tunnel::wrap(&frame)))),
            Self::Forwarding => {
                let once = Mix { packets: mix.packets.div_ceil(2), ..mix };
                Box::new(once.varied(Blend::Routable, Sizes::Small).flat_map(router::forward))
            }
            Self::Violations => Box::new(mix.traffic().map(|(time, frame)| (time, fault::spoil(&frame)))),
            Self::SynFlood => Box::new(Flood::Flows.traffic(mix.packets)),
            Self::FragmentFlood => Box::new(Flood::Fragments.traffic(mix.packets)),
            Self::SolicitationFlood => Box::new(Flood::Solicitations.traffic(mix.packets)),
        };
        frames.take(mix.packets as usize)
    }

    /// Writes the capture, and gives the number of bytes in its frames.
    pub fn write(self, mix: Mix, file: impl Write) -> Result<u64, PcapError> {
        let mut bytes = 0;
        let traffic = self.traffic(mix).inspect(|(_, frame)| bytes += frame.len() as u64);
        match self {
            Self::Forwarding => write_pcapng(traffic, &router::PORTS, router::port_of, file)?,
            _ => write_pcap(traffic, file)?,
        }
        Ok(bytes)
    }

    /// The profile to judge it with.
    pub fn profile(self) -> Option<&'static str> {
        (self == Self::Forwarding).then_some(router::PROFILE)
    }
}
