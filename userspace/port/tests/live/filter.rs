//! The kernel keeps only what is surely not wanted.

use wirejudge_port::live::Filter;

use crate::rig::{MODES, Recorder, Result, Rig, frame_with, sorted};

const TAG: &[u8] = &[0x81, 0x00, 0x00, 0x07];
const ICMP: u8 = 1;
const TCP: u8 = 6;
const UDP: u8 = 17;

fn other(ether_type: u16) -> Vec<u8> {
    [&ether_type.to_be_bytes()[..], &[0; 46]].concat()
}

fn ipv4(first: u8, fragment: u8, protocol: u8, port: u16) -> Vec<u8> {
    let header = [8, 0, first, 0, 0, 46, 0, 0, 0, fragment, 64, protocol, 0, 0, 192, 0, 2, 2, 192, 0, 2, 1];
    let options = vec![1; usize::from(first & 0xf).saturating_sub(5) * 4];
    [&header[..], &options, &[0, 9], &port.to_be_bytes(), &[0; 22]].concat()
}

fn ipv6(next_header: u8) -> Vec<u8> {
    [&[0x86, 0xdd, 0x60, 0, 0, 0, 0, 20, next_header, 64][..], &[0; 52]].concat()
}

#[test]
fn only_what_is_surely_unwanted_stays_in_the_kernel() -> Result {
    needs_lab!();
    let filter = Filter { ether_types: Some([0x0806, 0x86dd].into()), ip_protocols: Some([ICMP, 58].into()) };
    let wanted = [
        other(0x0806),
        ipv6(58),
        ipv6(0),                   // an extension header
        ipv4(0x45, 0, 47, 9),      // GRE
        ipv4(0x47, 0, UDP, 4789),  // VXLAN, after options
        ipv4(0x45, 0, UDP, 8472),  // VXLAN on Linux's port
        ipv4(0x45, 0, UDP, 6081),  // Geneve
        ipv4(0x45, 1, UDP, 9),     // a later fragment, perhaps of a tunnel's packet
        ipv4(0x55, 0, TCP, 9),     // the wrong version
        other(0x8847),             // MPLS
        other(46),                 // LLC
        vec![8, 0, 0x45, 0, 0, 0], // cut short
    ];
    let unwanted = [other(0x88cc), ipv6(TCP), ipv6(UDP), ipv4(0x45, 0, UDP, 9), ipv4(0x45, 0, ICMP, 9)];
    let under_tags = |packets: &[Vec<u8>]| -> Vec<_> {
        packets.iter().flat_map(|packet| (0..3).map(|tags| frame_with(&[&TAG.repeat(tags), packet]))).collect()
    };
    for mode in MODES {
        let rig = Rig::plain()?;
        let mut recorder = Recorder::new(rig.open("near0", mode, &filter)?);
        rig.transmitter(0)?.send([under_tags(&unwanted), under_tags(&wanted)].concat())?;
        recorder.finish();
        assert_eq!(recorder.contents(), sorted(under_tags(&wanted)), "{mode:?}");
        assert_eq!(recorder.lost(), 0);
    }
    Ok(())
}
