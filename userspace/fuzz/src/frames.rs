//! The frame decoder and the capture-file readers.
//!
//! An input that begins with a zero is a link type, a snap length and a frame. Any other is a capture file.

#[path = "../../wire/tests/decode/invariants.rs"]
mod invariants;

use std::collections::BTreeMap;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, LazyLock};

use etherparse::PacketBuilder;
use tempfile::NamedTempFile;
use wirejudge_model::{Batch, Event, Frame, Port, Ports, Time};
use wirejudge_port::file::{Reader, Writer};
use wirejudge_port::{Progress, Source};
use wirejudge_wire::{Fill, Packet, Shape, decode, decode_plain, fill_checksums};

use crate::project::EXAMPLES;

/// A small file may decompress to a great many.
const MOST_BATCHES: usize = 4;

pub fn run(input: &[u8]) {
    let &[0, high, low, snap, ref data @ ..] = input else { return capture(input) };
    let (mut data, link_type) = (data.to_vec(), u16::from_be_bytes([high & 1, low]));
    fill_checksums(&mut data, link_type, Fill { header: high & 2 == 0, upper_layer: high & 4 == 0 });
    let frame = Frame { link_type, ..Frame::ethernet(data.len()) };
    let (whole, cut) = (packets(&frame, &data), packets(&frame, &data[..data.len().min(snap.into())]));
    invariants::assert_cutting_is_harmless(&whole, &cut);
}

fn packets(frame: &Frame, data: &[u8]) -> Vec<Packet> {
    let mut packets = Vec::new();
    decode(frame, data, 0, &mut packets);
    invariants::assert_consistent(&packets, data);
    if let Some(plain) = Shape::guess(data).and_then(|(shape, _)| decode_plain(shape, frame, data, 0)) {
        assert_eq!(packets, [plain], "the shortcut decodes otherwise");
    }
    packets
}

fn capture(input: &[u8]) {
    static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());
    FILE.as_file().write_all_at(input, 0).and_then(|()| FILE.as_file().set_len(input.len() as u64)).unwrap();
    let Ok(mut reader) = Reader::open(FILE.path(), Arc::default()) else { return };
    let mut batch = Batch::default();
    for _ in 0..MOST_BATCHES {
        let progress = reader.read(&mut batch);
        for record in &batch.records {
            assert!(record.time < Time::END, "a record has the time that means the end of input");
            if let Event::Frame(frame) = &record.event {
                assert!(frame.captured <= frame.length);
                packets(frame, batch.data(frame));
            }
        }
        if matches!(progress, Progress::Ended(_)) {
            return;
        }
    }
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let lasts = EXAMPLES.iter().filter_map(|example| Some((&example.requirement, example.frames().last()?.1)));
    let frames: Vec<&[u8]> = lasts.collect::<BTreeMap<_, _>>().into_values().collect();
    let seed = |link_type: u16, data: &[u8]| [&[0][..], &link_type.to_be_bytes(), &[60], data].concat();
    let mut seeds: Vec<_> = frames.iter().map(|frame| seed(Frame::ETHERNET, frame)).collect();
    for frame in frames.iter().step_by(100) {
        let mut vxlan = Vec::new();
        let outer = PacketBuilder::ethernet2([2; 6], [4; 6]).ipv4([192, 0, 2, 1], [192, 0, 2, 2], 64).udp(9, 4789);
        outer.write(&mut vxlan, &[&[8, 0, 0, 0, 0, 0, 7, 0], *frame].concat()).unwrap();
        seeds.extend([seed(Frame::ETHERNET, &vxlan), seed(101, &frame[14..]), pcap(frame)]);
    }
    let gapped = EXAMPLES.iter().filter(|example| example.batch.records.len() > example.frames().count());
    seeds.extend(gapped.take(10).map(|example| pcapng(&example.batch)));
    seeds
}

fn pcap(frame: &[u8]) -> Vec<u8> {
    let length = frame.len() as u32;
    let headers =
        [0xa1b2_c3d4, 0x0004_0002, 0, 0, 0xffff, 1, 1 << 30, 0, length, length].map(u32::to_le_bytes).concat();
    [&headers, frame].concat()
}

fn pcapng(batch: &Batch) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new(), Arc::new(Ports::default())).unwrap();
    writer.write_batch(batch).unwrap();
    writer.write_packet(batch.watermark, Port { id: 1, group: 0 }, Frame::ethernet(4), &[0; 4], Some("note")).unwrap();
    writer.finish().unwrap()
}
