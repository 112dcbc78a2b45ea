//! Real captures, from the folder that WIREJUDGE_SHARED names.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use pcap_parser::traits::PcapNGPacketBlock;
use pcap_parser::{Block, PcapBlockOwned, PcapError, create_reader};
use wirejudge_model::Frame;
use wirejudge_wire::{Checksum, Packet, decode, flag};

use crate::invariants::{assert_consistent, assert_cutting_is_harmless};

fn folder() -> Option<PathBuf> {
    let shared = std::env::var_os("WIREJUDGE_SHARED");
    if shared.is_none() {
        println!("skipped: WIREJUDGE_SHARED is not set");
    }
    Some(PathBuf::from(shared?).join("captures"))
}

/// The rows of a list or a table, without comments and headings.
fn rows(folder: &Path, name: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(folder.join(name)).unwrap();
    let lines = text.lines().filter(|line| !line.starts_with('#') && !line.starts_with("path\t"));
    lines.map(|line| line.split('\t').map(str::to_owned).collect()).collect()
}

fn frames(path: &Path) -> Vec<(Frame, Vec<u8>)> {
    let bytes = fs::read(path).unwrap();
    let mut reader = create_reader(bytes.len() + 1, &bytes[..]).unwrap();
    let (mut link_types, mut frames) = (Vec::new(), Vec::new());
    loop {
        let (size, block) = match reader.next() {
            Ok(found) => found,
            Err(PcapError::Eof) => return frames,
            Err(PcapError::Incomplete(_)) => {
                reader.refill().unwrap();
                continue;
            }
            Err(error) => panic!("{}: {error}", path.display()),
        };
        let mut push = |link_type: i32, length, data: &[u8]| {
            frames.push((Frame { length, link_type: link_type as u16, ..Frame::default() }, data.to_vec()));
        };
        match block {
            PcapBlockOwned::LegacyHeader(header) => link_types.push(header.network.0),
            PcapBlockOwned::Legacy(packet) => push(link_types[0], packet.origlen, packet.data),
            PcapBlockOwned::NG(Block::SectionHeader(_)) => link_types.clear(),
            PcapBlockOwned::NG(Block::InterfaceDescription(interface)) => link_types.push(interface.linktype.0),
            PcapBlockOwned::NG(Block::EnhancedPacket(packet)) => {
                push(link_types[packet.if_id as usize], packet.origlen, packet.packet_data());
            }
            // Its captured length is only implied, by the interface's snap length.
            PcapBlockOwned::NG(Block::SimplePacket(packet)) if packet.origlen as usize <= packet.data.len() => {
                push(link_types[0], packet.origlen, packet.packet_data());
            }
            PcapBlockOwned::NG(_) => {}
        }
        reader.consume(size);
    }
}

fn decoded(frame: &Frame, data: &[u8]) -> Vec<Packet> {
    let mut packets = Vec::with_capacity(1);
    decode(frame, data, 0, &mut packets);
    packets
}

/// The numbers of the frames that hold such a packet.
fn numbers(path: &Path, wanted: impl Fn(&Packet) -> bool) -> BTreeSet<usize> {
    let frames = (1..).zip(frames(path));
    frames.filter(|(_, (frame, data))| decoded(frame, data).iter().any(&wanted)).map(|(number, _)| number).collect()
}

fn has(packet: &Packet, checksum: Checksum) -> bool {
    [packet.checksum, packet.header_checksum].contains(&(checksum as u8))
}

#[test]
fn clean_and_offloaded_captures_show_no_fault() {
    let Some(folder) = folder() else { return };
    for (list, offloaded) in [("CLEAN.txt", false), ("OFFLOAD.txt", true)] {
        for row in rows(&folder, list) {
            let faulty = numbers(&folder.join(&row[0]), |packet| {
                has(packet, Checksum::Wrong)
                    || has(packet, Checksum::Unverifiable)
                    || packet.has(flag::OVERLONG)
                    || (has(packet, Checksum::Offloaded) && !offloaded)
            });
            assert_eq!(faulty, BTreeSet::new(), "{}", row[0]);
        }
    }
}

#[test]
fn checksums_are_wrong_exactly_where_labelled() {
    let Some(folder) = folder() else { return };
    let truth = rows(&folder, "TRUTH.tsv");
    for path in truth.iter().map(|row| &row[0]).collect::<BTreeSet<_>>() {
        let labelled = truth.iter().filter(|row| row[0] == *path && row[3].contains("checksum"));
        let labelled: BTreeSet<usize> = labelled.map(|row| row[1].parse().unwrap()).collect();
        assert_eq!(numbers(&folder.join(path), |packet| has(packet, Checksum::Wrong)), labelled, "{path}");
    }
}

#[test]
fn good_twins_are_correct() {
    let Some(folder) = folder() else { return };
    let is_good = |note: &str| note.contains("Good twin") || note.contains("correct for");
    let twins: Vec<_> = rows(&folder, "MANIFEST.tsv").into_iter().filter(|row| is_good(&row[9])).collect();
    assert!(!twins.is_empty());
    for row in twins {
        let correct = numbers(&folder.join(&row[0]), |packet| packet.checksum == Checksum::Correct as u8);
        assert_eq!(correct, BTreeSet::from([1]), "{}", row[0]);
    }
}

#[test]
fn every_capture_decodes_and_may_be_cut() {
    let Some(folder) = folder() else { return };
    for row in rows(&folder, "MANIFEST.tsv") {
        for (frame, data) in frames(&folder.join(&row[0])) {
            let whole = decoded(&frame, &data);
            assert_eq!(whole.is_empty(), row[9].starts_with("[DECLINE]"), "{}", row[0]);
            for captured in (0..data.len().min(160)).chain([data.len()]) {
                let cut = decoded(&frame, &data[..captured]);
                assert_consistent(&cut, &data[..captured]);
                assert_cutting_is_harmless(&whole, &cut);
            }
        }
    }
}
