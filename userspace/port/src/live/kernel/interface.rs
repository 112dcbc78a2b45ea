//! An interface, as rtnetlink describes it.

use netlink_packet_core::{
    DecodeError, Emitable, NetlinkDeserializable, NetlinkHeader, NlasIterator, ParseableParametrized,
};
use netlink_packet_route::link::{InfoKind, LinkAttribute, LinkFlags, LinkHeader, LinkInfo, LinkLayerType, LinkXdp};
use wirejudge_model::Mac;

#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub name: String,
    pub index: u32,
    pub link_type: LinkLayerType,
    /// Up, with a carrier.
    pub running: bool,
    /// How often the carrier has come or gone.
    pub carrier_changes: u32,
    pub mtu: u32,
    pub mac: Option<Mac>,
    pub receive_queues: u32,
    pub master: Option<u32>,
    /// The interface that this one is stacked on, as a VLAN or a macvlan is.
    pub lower: Option<u32>,
    pub xdp_program: Option<u32>,
    pub received: u64,
    /// Frames that the card or the driver had no room for.
    pub missed: u64,
}

impl Interface {
    pub fn is_ethernet(&self) -> bool {
        self.link_type == LinkLayerType::Ether
    }

    pub fn is_loopback(&self) -> bool {
        self.link_type == LinkLayerType::Loopback
    }

    pub fn has_ethernet_header(&self) -> bool {
        self.is_ethernet() || self.is_loopback()
    }

    pub fn is_plain_ip(&self) -> bool {
        use LinkLayerType as Type;
        matches!(self.link_type, Type::None | Type::Ppp | Type::Rawip | Type::Sit | Type::Tunnel | Type::Tunnel6)
    }
}

impl NetlinkDeserializable for Interface {
    type Error = DecodeError;

    /// One attribute that cannot be read, such as an alias that is not UTF-8, must not hide all interfaces.
    fn deserialize(_: &NetlinkHeader, message: &[u8]) -> Result<Self, DecodeError> {
        let header = LinkHeader::parse(message)?;
        let (index, link_type) = (header.index, header.link_layer_type);
        let mut interface = Self { index, link_type, running: is_running(&header), ..Self::default() };
        let mut stacked_here = true;
        for raw in NlasIterator::new(&message[header.buffer_len()..]) {
            let raw = raw?;
            if raw.kind() == libc::IFLA_IFNAME {
                String::from_utf8_lossy(raw.value()).trim_end_matches('\0').clone_into(&mut interface.name);
            }
            let Ok(attribute) = LinkAttribute::parse_with_param(&raw, header.interface_family) else { continue };
            match attribute {
                LinkAttribute::CarrierChanges(changes) => interface.carrier_changes = changes,
                LinkAttribute::Address(octets) if let [a, b, c, d, e, f] = octets[..] => {
                    interface.mac = Some(Mac(u64::from_be_bytes([0, 0, a, b, c, d, e, f])));
                }
                LinkAttribute::Mtu(mtu) => interface.mtu = mtu,
                LinkAttribute::NumRxQueues(queues) => interface.receive_queues = queues,
                LinkAttribute::Controller(master) => interface.master = Some(master),
                LinkAttribute::Link(lower) => interface.lower = Some(lower),
                // For a veth, the attribute above names the peer.
                LinkAttribute::LinkInfo(info) if info.contains(&LinkInfo::Kind(InfoKind::Veth)) => stacked_here = false,
                LinkAttribute::LinkNetNsId(_) => stacked_here = false,
                LinkAttribute::Stats64(stats) => {
                    (interface.received, interface.missed) =
                        (stats.rx_packets, stats.rx_missed_errors + stats.rx_fifo_errors);
                }
                LinkAttribute::Xdp(xdp) => interface.xdp_program = xdp.iter().find_map(program_id),
                _ => {}
            }
        }
        interface.lower = interface.lower.filter(|&lower| stacked_here && lower != index);
        Ok(interface)
    }
}

pub(super) fn is_running(header: &LinkHeader) -> bool {
    header.flags.contains(LinkFlags::Up | LinkFlags::LowerUp)
}

fn program_id(attribute: &LinkXdp) -> Option<u32> {
    match *attribute {
        LinkXdp::DrvProgId(id) | LinkXdp::SkbProgId(id) | LinkXdp::HwProgId(id) => Some(id),
        _ => None,
    }
}
