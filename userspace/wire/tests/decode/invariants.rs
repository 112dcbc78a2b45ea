//! What holds of whatever is decoded. The decoder's fuzz target asserts it too.

use wirejudge_wire::{Checksum, Packet, flag};

pub fn assert_consistent(packets: &[Packet], data: &[u8]) {
    for packet in packets {
        assert_as_documented(packet, data);
    }
}

fn assert_as_documented(packet: &Packet, data: &[u8]) {
    let (has, captured) = (|flags| packet.has(flags), data.len() as u32);
    let fixed_header = match packet.ip_version {
        4 => 20,
        6 => 40,
        _ => 0,
    };
    let holds = [
        [packet.network + fixed_header, packet.payload, packet.ip_end, packet.end].is_sorted(),
        packet.ip_version == 0 || packet.network + fixed_header <= captured,
        packet.ip_version != 0 || (packet.ip_end == packet.end && packet.src == [0, 0] && !has(flag::UPPER_LAYER)),
        has(flag::CUT) || packet.ip_end <= captured,
        !has(flag::HEADERS_CUT) || (has(flag::CUT) && packet.payload == packet.ip_end),
        !has(flag::UPPER_LAYER) || (packet.payload <= captured && !has(flag::HEADERS_CUT | flag::OVERLONG)),
        packet.quote_payload == 0 || (packet.payload + 28..=packet.ip_end).contains(&packet.quote_payload),
        packet.checksum != Checksum::Wrong as u8 || has(flag::UPPER_LAYER),
    ];
    assert_eq!(holds, [true; 8], "{packet:?}\n{data:x?}");
    std::hint::black_box((packet.conversation(data), packet.identity(data)));
}

/// A snap length may hide a fault, but never makes one.
pub fn assert_cutting_is_harmless(whole: &[Packet], cut: &[Packet]) {
    for (whole, cut) in whole.iter().zip(cut) {
        let faults = |packet: &Packet| {
            let wrong = [packet.checksum, packet.header_checksum].map(|found| found == Checksum::Wrong as u8);
            [
                wrong[0],
                wrong[1],
                packet.has(flag::OVERLONG),
                !packet.has(flag::UPPER_LAYER | flag::HEADERS_CUT | flag::CUT),
            ]
        };
        assert!(
            faults(whole).into_iter().zip(faults(cut)).all(|(before, after)| before || !after),
            "{whole:?}\n{cut:?}"
        );
    }
}
