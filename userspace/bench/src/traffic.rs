//! Interleaves many flows.

use fastrand::Rng;
use wirejudge_model::Time;

use crate::flow::{Flow, Kind, Sizes};
use crate::host::{CLIENTS, Host, SERVERS};
use crate::tcp::Connection;

/// 2025-01-01, 00:00 UTC.
pub const START: Time = Time(1_735_689_600_000_000_000);
/// Every open flow sends one packet a round, in a new random order. So no answer takes as long as two rounds.
const ROUND_NANOSECONDS: u64 = 10_000_000;
/// What a small frame takes at 10 Gbit/s. With very many flows it makes the rounds longer.
const LEAST_INTERVAL_NANOSECONDS: u64 = 100;
const FIRST_CLIENT_PORT: u16 = 49_152;

/// Small TCP, UDP and ICMPv6 packets over IPv4 and IPv6, on Ethernet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mix {
    /// Exactly this many, with every flow finished at the end.
    pub packets: u64,
    /// How many flows are open at a time, from 1 to [`Mix::MOST_FLOWS`].
    pub flows: u32,
    pub seed: u64,
}

impl Mix {
    /// With many more, a host would reuse a port or repeat a solicitation too soon.
    pub const MOST_FLOWS: u32 = 1_000_000;

    pub fn traffic(self) -> Traffic {
        self.varied(Blend::Everything, Sizes::Small)
    }

    pub(crate) fn varied(self, blend: Blend, sizes: Sizes) -> Traffic {
        let width = self.flows.clamp(1, Self::MOST_FLOWS);
        Traffic {
            random: Rng::with_seed(self.seed),
            blend,
            sizes,
            width: width as usize,
            unplanned: self.packets,
            round: Vec::new(),
            next_round: Vec::new(),
            now: START,
            interval: (ROUND_NANOSECONDS / u64::from(width)).max(LEAST_INTERVAL_NANOSECONDS),
            ports_used: vec![0; CLIENTS.into()],
            resolutions: 0,
        }
    }
}

/// Which flows there are.
#[derive(Clone, Copy)]
pub enum Blend {
    Everything,
    /// TCP connections of one request each.
    Connections,
    /// Long flows in which every packet carries data, but for TCP's opening and closing.
    Bulk,
    NeighborDiscovery,
    /// UDP and pings.
    Datagrams,
    /// All but Neighbor Discovery.
    Routable,
}

impl Blend {
    /// The kind of a new flow, and its number of packets.
    fn draw(self, random: &mut Rng) -> (Kind, u16) {
        let percentile = random.u8(match self {
            Self::Everything => 0..100,
            Self::Connections => 0..50,
            Self::Bulk | Self::Routable => 0..96,
            Self::Datagrams => 50..96,
            Self::NeighborDiscovery => 96..100,
        });
        let (requests, exchanges) = match self {
            Self::Connections => (1..=1, 1..=1),
            Self::Bulk => (50..=150, 50..=150),
            _ => (1..=6, 1..=8),
        };
        match percentile {
            ..50 => {
                let connection = Connection::new(random, matches!(self, Self::Bulk));
                let packets = connection.packets(random.u16(requests));
                (Kind::Tcp(connection), packets)
            }
            50..80 => (Kind::UdpEcho, 2 * random.u16(exchanges)),
            80..96 => (Kind::Ping, 2 * random.u16(exchanges)),
            _ => (Kind::Resolution, 2),
        }
    }
}

/// The frames of a [`Mix`], in the order of their times.
pub struct Traffic {
    random: Rng,
    blend: Blend,
    sizes: Sizes,
    width: usize,
    /// Packets that no flow has claimed yet.
    unplanned: u64,
    round: Vec<Flow>,
    next_round: Vec<Flow>,
    now: Time,
    interval: u64,
    /// By client.
    ports_used: Vec<u16>,
    resolutions: u64,
}

impl Iterator for Traffic {
    type Item = (Time, Vec<u8>);

    fn next(&mut self) -> Option<Self::Item> {
        if self.round.is_empty() {
            std::mem::swap(&mut self.round, &mut self.next_round);
            while self.round.len() < self.width && self.unplanned > 0 {
                let flow = self.open_flow();
                self.round.push(flow);
            }
            self.random.shuffle(&mut self.round);
        }
        let mut flow = self.round.pop()?;
        self.now.0 += self.interval;
        let frame = flow.next_frame(self.now);
        if flow.sent < flow.packets {
            self.next_round.push(flow);
        }
        Some((self.now, frame))
    }
}

impl Traffic {
    fn open_flow(&mut self) -> Flow {
        let random = &mut self.random;
        let (mut kind, mut packets) = self.blend.draw(random);
        if u64::from(packets) > self.unplanned {
            (kind, packets) = (Kind::UdpDiscard, self.unplanned as u16);
        }
        self.unplanned -= u64::from(packets);

        let (client, server) = match kind {
            Kind::Resolution => self.unresolved_pair(),
            _ => (random.u16(..CLIENTS), random.u16(..SERVERS)),
        };
        let used = &mut self.ports_used[usize::from(client)];
        *used = used.wrapping_add(1);
        let port = FIRST_CLIENT_PORT | used.wrapping_add(client);
        let (client, server) = (Host::Client(client), Host::Server(server));
        let (ipv6, seed) = (self.random.bool(), self.random.u64(..));
        Flow { kind, sizes: self.sizes, client, server, port, ipv6, seed, packets, sent: 0 }
    }

    /// Goes through every client and server before it repeats a pair.
    fn unresolved_pair(&mut self) -> (u16, u16) {
        self.resolutions += 1;
        let (lap, client) = (self.resolutions / u64::from(CLIENTS), self.resolutions % u64::from(CLIENTS));
        (client as u16, ((lap + client) % u64::from(SERVERS)) as u16)
    }
}
