//! A TCP connection: the handshake, some requests and their echoes, each acknowledged, and a close by FIN.

use etherparse::TcpHeader;
use etherparse::TcpOptionElement::{
    MaximumSegmentSize, Noop, SelectiveAcknowledgementPermitted, Timestamp, WindowScale,
};
use fastrand::Rng;
use wirejudge_model::Time;

use crate::flow::ECHO_PORT;

const WINDOW: u16 = 64_256;
const WINDOW_SHIFT: u8 = 7;

pub struct Connection {
    /// The server, then the client.
    sides: [Side; 2],
    timestamps: bool,
    /// Data is acknowledged by the next message, not by a segment of its own.
    piggybacks: bool,
}

struct Side {
    next_sequence: u32,
    clock_offset: u32,
    last_timestamp: u32,
}

impl Connection {
    pub fn new(random: &mut Rng, piggybacks: bool) -> Self {
        let sides = [(); 2].map(|()| Side {
            next_sequence: random.u32(..),
            clock_offset: random.u32(1..1 << 31),
            last_timestamp: 0,
        });
        Self { sides, timestamps: random.bool(), piggybacks }
    }

    /// How many packets a connection with this many requests takes.
    pub fn packets(&self, requests: u16) -> u16 {
        3 + if self.piggybacks { 2 } else { 4 } * requests + 3
    }

    /// Whether the client sends the segment at this step, its header, and the number of the message it carries.
    pub fn segment(
        &mut self,
        step: u16,
        packets: u16,
        port: u16,
        mss: u16,
        now: Time,
    ) -> (bool, TcpHeader, Option<u16>) {
        let left = packets - step;
        let (from_client, message) = match (step, left) {
            (0..3, _) => (step != 1, None),
            (_, ..=3) => (left != 2, None),
            _ if self.piggybacks => ((step - 3).is_multiple_of(2), Some((step - 3) / 2)),
            // Request, acknowledgement, echo, acknowledgement.
            _ => (matches!((step - 3) % 4, 0 | 3), (step - 3).is_multiple_of(2).then_some((step - 3) / 4)),
        };
        let [server, client] = &mut self.sides;
        let (own, peer, source, destination) =
            if from_client { (client, server, port, ECHO_PORT) } else { (server, client, ECHO_PORT, port) };

        let syn = step < 2;
        let window = if syn { WINDOW } else { WINDOW >> WINDOW_SHIFT };
        let mut header = TcpHeader::new(source, destination, own.next_sequence, window);
        (header.syn, header.ack, header.psh, header.fin) = (syn, step > 0, message.is_some(), matches!(left, 2 | 3));
        header.acknowledgment_number = if header.ack { peer.next_sequence } else { 0 };

        let mut options = Vec::new();
        if syn {
            options.extend([MaximumSegmentSize(mss), Noop, WindowScale(WINDOW_SHIFT)]);
            options.extend([Noop, Noop, SelectiveAcknowledgementPermitted]);
        }
        if self.timestamps {
            own.last_timestamp = own.clock_offset.wrapping_add((now.0 / 1_000_000) as u32);
            options.extend([Noop, Noop, Timestamp(own.last_timestamp, peer.last_timestamp)]);
        }
        header.set_options(&options).expect("these options fit a header");
        (from_client, header, message)
    }

    /// Uses up the sequence numbers of a segment.
    pub fn sent(&mut self, from_client: bool, header: &TcpHeader, length: usize) {
        let used = length as u32 + u32::from(header.syn || header.fin);
        self.sides[usize::from(from_client)].next_sequence = header.sequence_number.wrapping_add(used);
    }
}
