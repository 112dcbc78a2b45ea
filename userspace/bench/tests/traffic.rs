//! The generator keeps its promises.

use std::collections::{HashMap, HashSet};

use etherparse::{Icmpv6Type, SlicedPacket, TransportSlice};
use wirejudge_bench::{Mix, Workload};
use wirejudge_model::Frame;
use wirejudge_wire::{Checksum, Packet, decode};

const MIX: Mix = Mix { packets: 30_000, flows: 200, seed: 3 };

fn decoded(data: &[u8]) -> Packet {
    let mut packets = Vec::new();
    assert!(decode(&Frame::ethernet(data.len()), data, 0, &mut packets));
    packets[0]
}

#[test]
fn the_count_is_exact_and_the_seed_decides() {
    for packets in 0..60 {
        let mix = Mix { packets, flows: 3, seed: packets };
        assert_eq!(mix.traffic().count() as u64, packets);
        assert!(mix.traffic().eq(mix.traffic()));
    }
    assert!(MIX.traffic().ne(Mix { seed: 4, ..MIX }.traffic()));
}

#[test]
fn checksums_are_right_and_no_packet_looks_like_a_duplicate() {
    let (mut seen, mut kinds) = (HashSet::new(), HashSet::new());
    for (_, data) in MIX.traffic() {
        let packet = decoded(&data);
        assert_eq!(packet.checksum, Checksum::Correct as u8);
        assert!(seen.insert((packet.src, packet.dst, packet.identity(&data))));
        kinds.insert((packet.ip_version, packet.protocol));
    }
    assert_eq!(kinds, HashSet::from([(4, 6), (4, 17), (6, 6), (6, 17), (6, 58)]));
}

#[test]
fn connections_stay_in_sequence_answer_promptly_and_close() {
    // By sender and receiver: the next sequence number, when the last segment was sent, and whether a FIN was.
    let mut sides = HashMap::new();
    for (time, data) in MIX.traffic() {
        let Some(TransportSlice::Tcp(tcp)) = SlicedPacket::from_ethernet(&data).unwrap().transport else { continue };
        let ends = decoded(&data).conversation(&data);
        let own = sides.get(&(ends.sender, ends.receiver)).copied();
        assert_eq!(own.map(|(next, _, _)| next), (!tcp.syn()).then_some(tcp.sequence_number()));
        if tcp.ack() {
            let (next, sent, _) = sides[&(ends.receiver, ends.sender)];
            assert_eq!(tcp.acknowledgment_number(), next);
            assert!(time.0 - sent < 50_000_000);
        }
        let used = tcp.payload().len() as u32 + u32::from(tcp.syn() || tcp.fin());
        let closed = tcp.fin() || own.is_some_and(|(_, _, closed)| closed);
        sides.insert((ends.sender, ends.receiver), (tcp.sequence_number().wrapping_add(used), time.0, closed));
    }
    assert!(sides.len() > 1000);
    assert!(sides.values().all(|&(_, _, closed)| closed));
}

#[test]
fn each_solicitation_is_sent_once_and_answered() {
    let (mut asked, mut answered) = (HashSet::new(), HashSet::new());
    for (_, data) in MIX.traffic() {
        let Some(TransportSlice::Icmpv6(icmp)) = SlicedPacket::from_ethernet(&data).unwrap().transport else {
            continue;
        };
        let (packet, target) = (decoded(&data), icmp.payload().first_chunk::<16>().copied());
        match icmp.icmp_type() {
            Icmpv6Type::NeighborSolicitation => assert!(asked.insert((packet.src, target))),
            Icmpv6Type::NeighborAdvertisement(_) => assert!(answered.insert((packet.dst, target))),
            _ => {}
        }
    }
    assert!(!asked.is_empty());
    assert_eq!(asked, answered);
}

fn frames(workload: Workload) -> Vec<Vec<u8>> {
    let frames: Vec<_> = workload.traffic(MIX).map(|(_, frame)| frame).collect();
    assert_eq!(frames.len() as u64, MIX.packets);
    frames
}

#[test]
fn sizes_are_as_named() {
    let share = |workload, packet_bytes: usize| {
        let frames = frames(workload);
        frames.iter().filter(|frame| frame.len() == 14 + packet_bytes).count() as f64 / frames.len() as f64
    };
    assert!((share(Workload::Imix, 576) - 4.0 / 12.0).abs() < 0.02);
    assert!((share(Workload::Imix, 1500) - 1.0 / 12.0).abs() < 0.01);
    assert!(share(Workload::FullSize, 1500) > 0.97);
}

#[test]
fn all_connections_open_before_any_goes_on() {
    let is_syn = |frame: &Vec<u8>| match SlicedPacket::from_ethernet(frame).unwrap().transport {
        Some(TransportSlice::Tcp(tcp)) => tcp.syn() && !tcp.ack(),
        _ => false,
    };
    assert_eq!(frames(Workload::ManyFlows).into_iter().take_while(is_syn).count() as u64, MIX.packets / 10);
}

#[test]
fn every_tunnel_holds_a_sound_packet() {
    for data in frames(Workload::Tunnels) {
        let mut packets = Vec::new();
        assert!(decode(&Frame::ethernet(data.len()), &data, 0, &mut packets));
        assert_eq!((packets.len(), packets[1].checksum), (2, Checksum::Correct as u8));
    }
}
