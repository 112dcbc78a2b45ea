use std::collections::HashSet;

use wirejudge_wire::{Fill, fill_checksums};

use crate::build::*;
use crate::checksums::protocols;
use crate::ip::fragment;

fn identity(link_type: u16, frame: &[u8]) -> [u64; 8] {
    one(link_type, frame).identity(frame)
}

#[test]
fn a_copy_is_the_same_after_padding_tagging_and_routing() {
    for (packet, _) in protocols() {
        let (ethertype, hop_limit) = if packet[0] == 0x45 { (0x0800u16, 8) } else { (0x86dd, 7) };
        let mut routed = packet.clone();
        routed[hop_limit] -= 1;
        routed[1] |= 0x30;
        fill_checksums(&mut routed, RAW, Fill { header: true, upper_layer: false });
        let copy = bytes![[4; 12], [0x81, 0, 0, 9], ethertype.to_be_bytes(), routed, [0xee; 30]];
        assert_eq!(identity(1, &ethernet(ethertype, &packet)), identity(1, &copy));
    }
    let arp = ethernet(0x0806, &[1; 28]);
    assert_eq!(identity(1, &arp), identity(1, &bytes![arp, [0xee; 18]]));
}

#[test]
fn any_change_to_the_headers_or_first_data_makes_another_packet() {
    let mut long_header = tcp4(&[0; 60]);
    long_header[32] = 0xb0;
    let cases: [(u16, Vec<u8>, Vec<usize>); 5] = [
        (RAW, tcp4(&[0; 60]), (4..6).chain(20..56).collect()),
        (RAW, long_header, (33..52).chain(64..80).collect()),
        (RAW, udp4([1, 2], b"odd"), (20..31).collect()),
        (RAW, ipv6(44, &bytes![fragment(17, 8, 1), [0; 16]]), (42..64).collect()),
        (1, ethernet(0x0806, &[0; 28]), (14..42).collect()),
    ];
    for (link_type, frame, positions) in cases {
        let mut seen = HashSet::from([identity(link_type, &frame)]);
        for at in positions {
            let mut changed = frame.clone();
            changed[at] ^= 0x40;
            assert!(seen.insert(identity(link_type, &changed)), "byte {at} of {frame:x?}");
        }
    }
}

#[test]
fn errors_about_different_packets_differ() {
    let error = |sequence| icmp6(1, &icmp6(128, &[sequence; 40]));
    assert_ne!(identity(RAW, &error(1)), identity(RAW, &error(2)));
}
