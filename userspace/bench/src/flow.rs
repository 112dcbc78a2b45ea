//! One exchange between a client and a server, a packet at a time.

use etherparse::icmpv6::NeighborAdvertisementHeader;
use etherparse::{Icmpv6Type, IpHeaders, Ipv4Header, Ipv6Header, PacketBuilder, PacketBuilderStep, TcpHeader};
use fastrand::Rng;
use wirejudge_model::Time;

use crate::host::Host;
use crate::tcp::Connection;

/// Servers send back what they get, so every payload is valid for its port.
pub const ECHO_PORT: u16 = 7;
const DISCARD_PORT: u16 = 9;
pub const SHORTEST_FRAME: usize = 60;
const MTU: usize = 1500;
/// Of UDP, and of an echo request or reply.
const SHORT_HEADER: usize = 8;
pub const ND_HOP_LIMIT: u8 = 255;

pub enum Kind {
    Tcp(Connection),
    UdpEcho,
    /// Datagrams that get no answer, so there can be any number of them.
    UdpDiscard,
    Ping,
    Resolution,
}

/// How long the packets that carry a message are.
#[derive(Clone, Copy)]
pub enum Sizes {
    Small,
    /// With the packets that carry none, seven in twelve are small, four have 576 bytes and one has 1,500.
    Imix,
    Full,
    /// Enough for a few small fragments.
    Medium,
}

pub struct Flow {
    pub kind: Kind,
    pub sizes: Sizes,
    pub client: Host,
    pub server: Host,
    /// The client's port, or its echo identifier.
    pub port: u16,
    /// Whether TCP and UDP go over IPv6.
    pub ipv6: bool,
    pub seed: u64,
    pub packets: u16,
    pub sent: u16,
}

impl Flow {
    pub fn next_frame(&mut self, now: Time) -> Vec<u8> {
        let step = self.sent;
        self.sent += 1;
        let (exchange, request) = (step / 2, step.is_multiple_of(2));
        let mut frame = Vec::with_capacity(160);
        let ip_header =
            if self.ipv6 || matches!(self.kind, Kind::Ping) { Ipv6Header::LEN } else { Ipv4Header::MIN_LEN };
        let (seed, sizes) = (self.seed, self.sizes);
        let text = |number: u16, header| sizes.text(seed.wrapping_add(number.into()), ip_header + header);
        match &mut self.kind {
            Kind::Tcp(connection) => {
                let mss = (MTU - ip_header - TcpHeader::MIN_LEN) as u16;
                let (from_client, header, message) = connection.segment(step, self.packets, self.port, mss, now);
                let payload = message.map(|number| text(number, header.header_len())).unwrap_or_default();
                connection.sent(from_client, &header, payload.len());
                self.ip(from_client).tcp_header(header).write(&mut frame, &payload)
            }
            Kind::UdpEcho => {
                let (source, destination) = if request { (self.port, ECHO_PORT) } else { (ECHO_PORT, self.port) };
                self.ip(request).udp(source, destination).write(&mut frame, &text(exchange, SHORT_HEADER))
            }
            Kind::UdpDiscard => self.ip(true).udp(self.port, DISCARD_PORT).write(&mut frame, &text(step, SHORT_HEADER)),
            Kind::Ping => {
                let message = if request {
                    self.client.ipv6_to(self.server).icmpv6_echo_request(self.port, exchange + 1)
                } else {
                    self.server.ipv6_to(self.client).icmpv6_echo_reply(self.port, exchange + 1)
                };
                message.write(&mut frame, &text(exchange, SHORT_HEADER))
            }
            Kind::Resolution => {
                let (ip, message, option) = if request { self.solicitation() } else { self.advertisement() };
                ip.icmpv6(message).write(&mut frame, &[&self.server.ipv6()[..], &option].concat())
            }
        }
        .expect("the packet fits its length fields");
        frame.resize(frame.len().max(SHORTEST_FRAME), 0);
        frame
    }

    fn ip(&self, from_client: bool) -> PacketBuilderStep<IpHeaders> {
        let (from, to) = if from_client { (self.client, self.server) } else { (self.server, self.client) };
        if self.ipv6 { from.ipv6_to(to) } else { from.ipv4_to(to, (self.seed as u16).wrapping_add(self.sent)) }
    }

    fn solicitation(&self) -> (PacketBuilderStep<IpHeaders>, Icmpv6Type, Vec<u8>) {
        let [.., x, y, z] = self.server.ipv6();
        let group = [0xff, 0x02, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0xff, x, y, z];
        let ethernet = PacketBuilder::ethernet2(self.client.mac(), [0x33, 0x33, 0xff, x, y, z]);
        let source_address = [&[1, 1], &self.client.mac()[..]].concat();
        (ethernet.ipv6(self.client.ipv6(), group, ND_HOP_LIMIT), Icmpv6Type::NeighborSolicitation, source_address)
    }

    fn advertisement(&self) -> (PacketBuilderStep<IpHeaders>, Icmpv6Type, Vec<u8>) {
        let ethernet = PacketBuilder::ethernet2(self.server.mac(), self.client.mac());
        let ip = ethernet.ipv6(self.server.ipv6(), self.client.ipv6(), ND_HOP_LIMIT);
        let flags = NeighborAdvertisementHeader { router: false, solicited: true, r#override: true };
        let target_address = [&[2, 1], &self.server.mac()[..]].concat();
        (ip, Icmpv6Type::NeighborAdvertisement(flags), target_address)
    }
}

impl Sizes {
    /// The payload of a message, and of its echo, behind so many bytes of headers.
    fn text(self, seed: u64, headers: usize) -> Vec<u8> {
        let mut random = Rng::with_seed(seed);
        let length = match self {
            Self::Small => random.usize(8..=64),
            Self::Medium => random.usize(64..=240),
            Self::Full => MTU - headers,
            Self::Imix => match random.u8(..13) {
                ..3 => 8,
                3..11 => 576 - headers,
                _ => MTU - headers,
            },
        };
        let mut text = vec![0; length];
        random.fill(&mut text);
        text.into_iter().map(|byte| b'a' + byte % 16).collect()
    }
}
