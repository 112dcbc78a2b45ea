use std::collections::HashSet;

use etherparse::{NetSlice, SlicedPacket, TransportSlice};
use wirejudge_model::{DevicePort, Frame, Mac, NodePattern};
use wirejudge_stress::traffic::{End, Stamp};
use wirejudge_stress::{Control, Direction, Plan, Size};
use wirejudge_wire::{Fill, fill_checksums};

use crate::{plan, traffic};

fn random_stamp(random: &mut fastrand::Rng) -> Stamp {
    Stamp {
        sequence: random.u64(..Stamp::SEQUENCES),
        worker: random.u8(..Stamp::WORKERS as u8),
        template: random.u16(..Stamp::TEMPLATES as u16),
        trial: random.u8(..),
        due: random.u64(..Stamp::NANOSECONDS),
    }
}

#[test]
fn every_frame_has_the_checksums_that_summing_it_afresh_gives() {
    let own = r#"
        packet wide4 = udp(src: 198.18.0.250..198.18.9.3, dst: receiver4, dscp: 3..40, id: 7..60000, dst_port: 9..99)
        packet wide6 = tcp(src: sender6, dst: 2001:2:0:1::fff0..2001:2:0:1::7:3, flow_label: 1..0xfffff, src_port: 1..65535)
        packet odd   = udp(src: sender6, dst: receiver6, hop_limit: 2..255, vlan: 5..9, payload: "odd")"#;
    let streams = [&Plan::built_in_streams()[..], &["own.wide4", "own.wide6", "own.odd"]].concat();
    let control = vec![Control::Neighbours, Control::Fragments, Control::HopByHop, Control::Expiring];
    let mut random = fastrand::Rng::with_seed(7);
    for size in [Size::Bytes(151), Size::Imix] {
        for pattern in traffic(&Plan { control: control.clone(), ..plan(&streams, size) }, own).unwrap().patterns {
            for template in [&pattern.sent, &pattern.expected] {
                for _ in 0..3000 {
                    let stamp = random_stamp(&mut random);
                    let frame = template.frame(random.u64(..1 << 46), stamp);
                    let mut afresh = frame.clone();
                    fill_checksums(&mut afresh, Frame::ETHERNET, Fill { header: true, upper_layer: true });
                    assert_eq!(frame, afresh);
                    assert!(template.stamp_at().is_none_or(|at| Stamp::read(&frame[at..]) == Some(stamp)));
                }
            }
        }
    }
}

#[test]
fn there_are_exactly_as_many_flows_as_asked_for() {
    for flows in [1, 1000, 1500, 1_000_000] {
        let traffic = traffic(&Plan { flows: Some(flows), ..plan(&["ipv4"], Size::Bytes(64)) }, "").unwrap();
        let ports = |turn| {
            let frame = traffic.patterns[0].sent.frame(turn, Stamp::default());
            assert_eq!(frame.len(), 60);
            let Some(TransportSlice::Udp(udp)) = SlicedPacket::from_ethernet(&frame).unwrap().transport else {
                panic!()
            };
            (udp.source_port(), udp.destination_port())
        };
        assert_eq!((0..flows + 2000).map(ports).collect::<HashSet<_>>().len() as u64, flows);
    }
}

#[test]
fn the_first_range_changes_fastest() {
    let own = "packet two = udp(src: sender4, dst: 198.19.0.255..198.19.1.0, dst_port: 7..9)";
    let traffic = traffic(&plan(&["own.two"], Size::Bytes(64)), own).unwrap();
    let destination = |turn| {
        let frame = traffic.patterns[0].sent.frame(turn, Stamp::default());
        let packet = SlicedPacket::from_ethernet(&frame).unwrap();
        let (Some(NetSlice::Ipv4(ip)), Some(TransportSlice::Udp(udp))) = (packet.net, packet.transport) else {
            panic!()
        };
        format!("{}:{}", ip.header().destination_addr(), udp.destination_port())
    };
    let expected = ["198.19.0.255:7", "198.19.1.0:7", "198.19.0.255:8", "198.19.1.0:9", "198.19.0.255:7"];
    assert_eq!([0, 1, 2, 5, 6].map(destination), expected);
}

#[test]
fn imix_is_seven_to_four_to_one_in_each_direction() {
    let traffic = traffic(&Plan { direction: Some(Direction::Both), ..plan(&["ipv4"], Size::Imix) }, "").unwrap();
    let sent: Vec<_> = traffic.rota.iter().map(|&pattern| &traffic.patterns[usize::from(pattern)]).collect();
    let count = |side, size| sent.iter().filter(|it| it.side == side && it.sent.blank().len() + 4 == size).count();
    assert_eq!([0, 1].map(|side| [64, 594, 1518].map(|size| count(side, size))), [[7, 4, 1]; 2]);
    assert_eq!(traffic.blank_result().size, 362);
}

#[test]
fn the_line_rate_is_that_of_rfc_2544() {
    let rate = |size| traffic(&plan(&["ipv4"], Size::Bytes(size)), "").unwrap().line_rate(10_000_000);
    assert_eq!([64, 1518].map(rate), [14880, 812]);
}

#[test]
fn a_standard_size_is_raised_to_what_the_headers_need() {
    let traffic = traffic(&Plan { sizes: Vec::new(), ..plan(&["ipv6"], Size::Imix) }, "").unwrap();
    assert_eq!(traffic.blank_result().size, 82);
}

#[test]
fn what_cannot_be_sent_is_refused_with_the_cause() {
    let refusal = |plan: &Plan, own: &str| format!("{:#}", traffic(plan, own).unwrap_err());
    for (fields, cause) in [
        ("dst_port: 9..7", "a range goes upwards"),
        ("dst_port: 1..70000", "does not fit a field of 16 bits"),
        ("dst_mac: 02:00:00:00:00:01..02:00:00:00:00:09", "only a big-endian field"),
        ("dst: gateway4", "measures nothing"),
    ] {
        let said = refusal(&plan(&["own.bad"], Size::Bytes(128)), &format!("packet bad = v4({fields})"));
        assert!(said.contains(cause), "{said}");
    }
    let few = Plan { flows: Some(9), ..plan(&["own.few"], Size::Bytes(64)) };
    assert!(refusal(&few, "packet few = udp(src: sender4, dst: receiver4, dst_port: 1..4)").contains("give 4 flows"));
    assert!(refusal(&plan(&["own.none"], Size::Imix), "").contains("no contract declares the packet `own.none`"));
    assert!(refusal(&plan(&["ipv6"], Size::Bytes(64)), "").contains("--size 82 or more"));
    assert!(refusal(&plan(&["ipv4"], Size::Bytes(1519)), "").contains("--size 1518 or less"));
}

#[test]
fn the_tester_takes_an_address_that_no_other_node_has() {
    let own = |router: &str, bystanders: &[&str]| {
        let mut port = DevicePort::new("eth1", "dut0", Mac(2));
        port.bystanders.0.extend(bystanders.iter().map(|node| node.parse::<NodePattern>().unwrap()));
        End::new(&port, 0).own_address(router.parse().unwrap()).map(|(own, spare)| (own.to_string(), spare)).ok()
    };
    for (router, bystanders, address, spare) in [
        ("192.0.2.1/24", &[][..], "192.0.2.2", 252),
        ("192.0.2.254/24", &[], "192.0.2.1", 252),
        ("192.0.2.1/30", &[], "192.0.2.2", 0),
        ("192.0.2.1/31", &[], "192.0.2.0", 0),
        ("2001:db8::2/126", &[], "2001:db8::1", 0),
        ("192.0.2.1/24", &["192.0.2.2", "192.0.2.200", "2001:db8::9", "02:00:00:00:00:09"], "192.0.2.3", 196),
        ("192.0.2.1/24", &["192.0.2.0/25", "198.51.100.1"], "192.0.2.128", 126),
    ] {
        assert_eq!(own(router, bystanders), Some((address.to_owned(), spare)), "{router}, {bystanders:?}");
    }
    assert_eq!([own("192.0.2.1/24", &["192.0.0.0/16"]), own("192.0.2.1/32", &[])], [None, None]);
}
