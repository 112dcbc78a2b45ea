use fastrand::Rng;
use wirejudge_model::Frame;
use wirejudge_wire::{Checksum, Fill, Glimpse, Packet, Shape, decode, decode_plain, fill_checksums, flag, glimpse};

use crate::build::*;
use crate::checksums::protocols;
use crate::invariants::{assert_consistent, assert_cutting_is_harmless};
use crate::ip::{fragment, options};
use crate::tunnels::tunnels;

const LINK_TYPES: [u16; 14] = [0, 1, 9, 12, 14, 50, 51, 101, 104, 108, 113, 228, 229, 276];

/// Sound frames of many shapes, with their link types.
fn frames() -> Vec<(u16, Vec<u8>)> {
    let chain = ipv6(0, &bytes![options(43), [44, 2, 2, 1, 0, 0, 0, 0], C6, fragment(17, 0, 1), datagram6(A6, C6)]);
    let mut packets = vec![
        icmp6(1, &chain),
        chain,
        ipv4_with(6, &tcp4(b"")[20..], |ip| ip.options = [1, 131, 7, 4, 192, 0, 2, 2].into()),
        bytes![ipv6(0, b""), [17, 0, 0xc2, 4, 0, 0, 0, 21], datagram6(A6, B6)],
    ];
    packets.extend(protocols().into_iter().map(|(packet, _)| packet));
    packets.extend(tunnels().into_iter().map(|(packet, ..)| packet));
    let framings = |packet: Vec<u8>| {
        let (ethertype, ppp) = if packet[0] >> 4 == 4 { (0x0800u16, 0x21) } else { (0x86dd, 0x57) };
        [
            (1, ethernet(ethertype, &packet)),
            (1, ethernet(0x8100, &bytes![[0, 5, 0x88, 0x64, 0x11, 0, 0, 1, 0, 0, 0, ppp], packet])),
            (1, ethernet(0x8847, &bytes![[0, 1, 1, 64], packet])),
            (113, bytes![[0; 14], [0, 4, 0xaa, 0xaa, 3, 0, 0, 0], ethertype.to_be_bytes(), packet]),
            (RAW, packet),
        ]
    };
    packets.into_iter().flat_map(framings).collect()
}

fn damage(random: &mut Rng, data: &mut Vec<u8>) {
    const TELLING: [u8; 16] = [0, 0, 1, 4, 6, 8, 17, 41, 43, 44, 47, 51, 58, 60, 0x46, 0xff];

    for _ in 0..random.usize(..5) {
        let at = random.usize(..data.len());
        data[at] = if random.bool() { random.u8(..) } else { TELLING[random.usize(..16)] };
    }
    match random.u8(..16) {
        0 => random.fill(data),
        1..4 => data.truncate(random.usize(..data.len())),
        _ => {}
    }
}

#[test]
fn damaged_frames_decode_consistently() {
    let (frames, mut random) = (frames(), Rng::with_seed(1));
    for _ in 0..300_000 {
        let (mut link_type, mut data) = frames[random.usize(..frames.len())].clone();
        damage(&mut random, &mut data);
        if random.u8(..8) == 0 {
            link_type = LINK_TYPES[random.usize(..LINK_TYPES.len())];
        }
        // Sound checksums let the damage reach the layers under them.
        fill_checksums(&mut data, link_type, Fill { header: random.bool(), upper_layer: random.bool() });

        let captured = random.usize(..=data.len());
        let (whole, cut) = (all(link_type, &data), snapped(link_type, &data, captured));
        assert_consistent(&whole, &data);
        assert_consistent(&cut, &data[..captured]);
        assert_cutting_is_harmless(&whole, &cut);

        let mut absurd = Vec::new();
        decode(&Frame { length: u32::MAX, link_type, ..Frame::default() }, &data[..captured], 0, &mut absurd);
        assert_consistent(&absurd, &data[..captured]);
    }
}

#[test]
fn the_shortcut_for_plain_frames_changes_nothing() {
    let (frames, mut random, mut plain) = (frames(), Rng::with_seed(3), 0);
    let frames: Vec<_> = frames.into_iter().filter(|(link_type, _)| *link_type == 1).collect();
    for _ in 0..200_000 {
        let (_, mut data) = frames[random.usize(..frames.len())].clone();
        if random.bool() {
            data.splice(12..12, [0x81, 0, 0, random.u8(..3)]);
        }
        damage(&mut random, &mut data);
        data.resize(data.len().max(14) + random.usize(..3), 0xee);
        fill_checksums(&mut data, 1, Fill { header: random.bool(), upper_layer: random.bool() });

        let frame = Frame::ethernet(data.len());
        for (shape, packet) in Shape::all().filter_map(|shape| Some((shape, decode_plain(shape, &frame, &data, 7)?))) {
            assert_eq!(all(1, &data), [packet], "{data:x?}");
            assert_eq!(Shape::guess(&data).map(|(guessed, _)| guessed), Some(shape));
            let (least, Packet { src, dst, src_mac, dst_mac, link, hop_limit, end, ip_end, .. }) =
                (shape.shortest(), packet);
            let flags = least.flags | packet.flags & Shape::VARYING_FLAGS;
            assert_eq!(packet, Packet { src, dst, src_mac, dst_mac, link, end, ip_end, flags, hop_limit, ..least });
            assert!(least.ip_end <= ip_end && ip_end as usize <= data.len() && ip_end <= end);
            plain += 1;
        }
    }
    assert!(plain > 1000);
}

#[test]
fn a_glimpse_is_borne_out_by_decoding() {
    let (frames, mut random, mut glimpsed) = (frames(), Rng::with_seed(4), 0);
    for _ in 0..200_000 {
        let (link_type, mut data) = frames[random.usize(..frames.len())].clone();
        if link_type == 1 && random.bool() {
            data.splice(12..12, [0x81, 0, 0, random.u8(..3)]);
        }
        damage(&mut random, &mut data);
        let captured = data.len().min(random.usize(..200));
        let frame = Frame { captured: captured as u32, link_type, ..Frame::ethernet(data.len()) };
        let Some(glimpse) = glimpse(&frame, &bytes![data, [0x45; 64]]) else { continue };
        let [only @ Packet { src, dst, protocol, .. }] = snapped(link_type, &data, captured)[..] else {
            panic!("{data:x?} holds several packets")
        };
        assert_eq!(glimpse, Glimpse { src, dst, protocol }, "{data:x?}");
        assert!(!only.has(flag::HEADERS_CUT | flag::QUOTES), "{data:x?}");
        glimpsed += 1;
    }
    assert!(glimpsed > 1000);
}

#[test]
fn filled_checksums_are_never_wrong() {
    let (frames, mut random) = (frames(), Rng::with_seed(2));
    for _ in 0..100_000 {
        let (link_type, mut data) = frames[random.usize(..frames.len())].clone();
        damage(&mut random, &mut data);
        fill_checksums(&mut data, link_type, Fill { header: true, upper_layer: true });
        let packet = all(link_type, &data)[0];
        assert!(![packet.checksum, packet.header_checksum].contains(&(Checksum::Wrong as u8)), "{data:x?}");
    }
}

#[test]
fn sound_frames_may_be_cut_anywhere() {
    for (link_type, data) in frames() {
        let whole = all(link_type, &data);
        assert_eq!(whole.last().unwrap().checksum, Checksum::Correct as u8, "{data:x?}");
        (0..data.len()).for_each(|captured| assert_cutting_is_harmless(&whole, &snapped(link_type, &data, captured)));
    }
}
