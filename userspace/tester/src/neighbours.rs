//! The nodes that the tester plays on one link, and the ND and ARP that make them reachable.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use wirejudge_model::{Frame, Mac};
use wirejudge_wire::{Checksum, Fill, fill_checksums, flag, outermost, protocol};

const IPV6: u16 = 0x86dd;
const ARP: u16 = 0x0806;
/// Ethernet, IPv4, the lengths of their addresses, and the high byte of the operation.
const ARP_START: [u8; 7] = [0, 1, 8, 0, 6, 4, 0];
const REQUEST: u8 = 1;
const REPLY: u8 = 2;
const SOLICITATION: u8 = 135;
const ADVERTISEMENT: u8 = 136;
const SOURCE_OPTION: u8 = 1;
const TARGET_OPTION: u8 = 2;
const ROUTER: u8 = 0x80;
const SOLICITED_OVERRIDE: u8 = 0x60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Neighbour {
    pub mac: Mac,
    pub router: bool,
}

/// Answers address resolution for the tester's nodes. Of the prefixes that hold an address, the latest counts.
#[derive(Clone, Debug, Default)]
pub struct Responder {
    played: Vec<(IpNet, Neighbour, bool)>,
}

impl Responder {
    /// Answers for an address, or for a whole prefix.
    pub fn play(&mut self, addresses: impl Into<IpNet>, neighbour: Neighbour) {
        self.played.push((addresses.into(), neighbour, true));
    }

    /// Stops answering for an address. It keeps its MAC address.
    pub fn mute(&mut self, address: IpAddr) {
        self.played.extend(self.neighbour(address).map(|neighbour| (address.into(), neighbour, false)));
    }

    pub fn neighbour(&self, address: IpAddr) -> Option<Neighbour> {
        self.find(address).map(|(neighbour, _)| neighbour)
    }

    /// The frame that answers this one, if it asks for one of our nodes. A test for duplicates gets none.
    pub fn answer(&self, frame: &[u8]) -> Option<Vec<u8>> {
        let question = Resolution::read(frame).filter(|message| message.asks && !message.sender.is_unspecified())?;
        let (neighbour, _) = self.find(question.target).filter(|&(_, answers)| answers)?;
        if question.to != neighbour.mac && !question.to.is_multicast() || question.sender == question.target {
            return None;
        }
        let macs = [question.from, neighbour.mac];
        match (question.target, question.sender) {
            (IpAddr::V4(own), IpAddr::V4(asker)) => Some(arp(macs, REPLY, own, question.from, asker)),
            (IpAddr::V6(own), IpAddr::V6(asker)) => {
                let flags = SOLICITED_OVERRIDE | if neighbour.router { ROUTER } else { 0 };
                Some(discovery(macs, [own, asker], [ADVERTISEMENT, flags, TARGET_OPTION], own))
            }
            _ => None,
        }
    }

    fn find(&self, address: IpAddr) -> Option<(Neighbour, bool)> {
        let latest = self.played.iter().rfind(|(addresses, ..)| addresses.contains(&address));
        latest.map(|&(_, neighbour, answers)| (neighbour, answers))
    }
}

/// The frame with which a node asks for a neighbour's MAC address. `None` if the two differ in their IP version.
pub fn question(mac: Mac, own: IpAddr, target: IpAddr) -> Option<Vec<u8>> {
    match (own, target) {
        (IpAddr::V4(own), IpAddr::V4(target)) => Some(arp([Mac::BROADCAST, mac], REQUEST, own, Mac(0), target)),
        (IpAddr::V6(own), IpAddr::V6(target)) => {
            let group = Ipv6Addr::from_bits(0xff02 << 112 | 0x1_ff00_0000 | target.to_bits() & 0xff_ffff);
            let macs = [Mac::of_group(group.into())?, mac];
            Some(discovery(macs, [own, group], [SOLICITATION, 0, SOURCE_OPTION], target))
        }
        _ => None,
    }
}

/// If the frame answers such a question: the address that it is about, and the MAC address that it came from.
pub fn resolved(frame: &[u8]) -> Option<(IpAddr, Mac)> {
    Resolution::read(frame).filter(|message| !message.asks).map(|answer| (answer.target, answer.from))
}

/// A solicitation, an advertisement, or their like in ARP.
struct Resolution {
    asks: bool,
    from: Mac,
    to: Mac,
    sender: IpAddr,
    /// The address whose owner is sought or found.
    target: IpAddr,
}

impl Resolution {
    fn read(frame: &[u8]) -> Option<Self> {
        let packet = Some(outermost(frame)).filter(|packet| packet.has(flag::ETHERNET) && packet.link.vlans[0] == 0)?;
        let (from, to) = (Mac(packet.src_mac), Mac(packet.dst_mac));
        if packet.ethertype == ARP {
            let arp = frame.get(packet.network as usize..)?.first_chunk::<28>()?;
            let address = |at: usize| IpAddr::from([arp[at], arp[at + 1], arp[at + 2], arp[at + 3]]);
            let (asks, sender) = (arp[7] == REQUEST, address(14));
            let message = Self { asks, from, to, sender, target: if asks { address(24) } else { sender } };
            return (arp.starts_with(&ARP_START) && (asks || arp[7] == REPLY)).then_some(message);
        }
        let is_sound = packet.ip_version == 6 && packet.protocol == protocol::ICMPV6 && packet.hop_limit == 255;
        let message = frame.get(packet.payload as usize..)?.first_chunk::<24>().filter(|_| is_sound)?;
        let sender = Ipv6Addr::from_bits(u128::from(packet.src[0]) << 64 | u128::from(packet.src[1])).into();
        let target = IpAddr::from(*message.last_chunk::<16>()?);
        let is_accepted = matches!(message, [SOLICITATION | ADVERTISEMENT, 0, ..]);
        (is_accepted && packet.checksum != Checksum::Wrong as u8).then_some(Self {
            asks: message[0] == SOLICITATION,
            from,
            to,
            sender,
            target,
        })
    }
}

fn ethernet([to, from]: [Mac; 2], ethertype: u16, parts: &[&[u8]]) -> Vec<u8> {
    [&to.octets()[..], &from.octets(), &ethertype.to_be_bytes(), &parts.concat()].concat()
}

fn arp(macs @ [_, from]: [Mac; 2], operation: u8, own: Ipv4Addr, other_mac: Mac, other: Ipv4Addr) -> Vec<u8> {
    let addresses = [&from.octets()[..], &own.octets(), &other_mac.octets(), &other.octets()].concat();
    ethernet(macs, ARP, &[&ARP_START, &[operation], &addresses])
}

fn discovery(macs: [Mac; 2], [src, dst]: [Ipv6Addr; 2], [kind, flags, option]: [u8; 3], target: Ipv6Addr) -> Vec<u8> {
    let message = [&[kind, 0, 0, 0, flags, 0, 0, 0][..], &target.octets(), &[option, 1], &macs[1].octets()].concat();
    let header = [0x60, 0, 0, 0, 0, message.len() as u8, protocol::ICMPV6, 255];
    let mut frame = ethernet(macs, IPV6, &[&header, &src.octets(), &dst.octets(), &message]);
    fill_checksums(&mut frame, Frame::ETHERNET, Fill { header: false, upper_layer: true });
    frame
}
