//! Interfaces, addresses and routes, through rtnetlink. Unlike sysfs, it follows the thread's namespace.

use std::io;
use std::net::IpAddr;

use netlink_packet_core::{
    NLM_F_DUMP, NLM_F_REQUEST, NetlinkBuffer, NetlinkDeserializable, NetlinkMessage, NetlinkPayload,
};
use netlink_packet_route::address::{AddressAttribute, AddressMessage};
use netlink_packet_route::link::{LinkAttribute, LinkMessage};
use netlink_packet_route::route::{RouteAddress, RouteAttribute, RouteMessage};
use netlink_packet_route::{AddressFamily, RouteNetlinkMessage as Message};
use netlink_sys::Socket;
use netlink_sys::protocols::NETLINK_ROUTE;

use super::interface::Interface;
use crate::live::LiveError;
use crate::live::error::Doing;

pub struct Netlink(pub(super) Socket);

impl Netlink {
    pub fn open() -> Result<Self, LiveError> {
        Socket::new(NETLINK_ROUTE).map(Self).doing("open a netlink socket")
    }

    pub fn find(&self, name: &str) -> Result<Option<Interface>, LiveError> {
        if name.len() >= libc::IFNAMSIZ || name.contains('\0') {
            return Ok(None);
        }
        let mut question = LinkMessage::default();
        question.attributes.push(LinkAttribute::IfName(name.into()));
        match self.links(question, 0) {
            Err(error) if error.raw_os_error() == Some(libc::ENODEV) => Ok(None),
            answer => Ok(answer.doing(format!("look up the interface {name:?}"))?.pop()),
        }
    }

    pub fn require(&self, name: &str) -> Result<Interface, LiveError> {
        match self.find(name)? {
            Some(interface) => Ok(interface),
            None => Err(LiveError::UnknownInterface { name: name.into(), known: self.names()? }),
        }
    }

    pub fn interfaces(&self) -> Result<Vec<Interface>, LiveError> {
        self.links(LinkMessage::default(), NLM_F_DUMP).doing("list the interfaces")
    }

    pub fn names(&self) -> Result<Vec<String>, LiveError> {
        Ok(self.interfaces()?.into_iter().map(|interface| interface.name).collect())
    }

    pub fn addresses(&self, index: u32) -> Result<Vec<IpAddr>, LiveError> {
        let mut addresses = Vec::new();
        self.ask(Message::GetAddress(AddressMessage::default()), NLM_F_DUMP, |answer| match answer {
            Message::NewAddress(answer) if answer.header.index == index => {
                addresses.extend(answer.attributes.iter().filter_map(|attribute| match *attribute {
                    AddressAttribute::Address(address) | AddressAttribute::Local(address) => Some(address),
                    _ => None,
                }));
            }
            _ => {}
        })
        .doing("list the addresses")?;
        Ok(addresses)
    }

    /// Describes the first route, in any table, that leaves by this interface for a destination that `matters`.
    /// A default route has no destination.
    pub fn find_route(
        &self,
        index: u32,
        matters: impl Fn(Option<IpAddr>) -> bool,
    ) -> Result<Option<String>, LiveError> {
        let mut found = None;
        for family in [AddressFamily::Inet, AddressFamily::Inet6] {
            let mut question = RouteMessage::default();
            question.header.address_family = family;
            self.ask(Message::GetRoute(question), NLM_F_DUMP, |answer| match answer {
                Message::NewRoute(route) if leaves_by(&route, index) && matters(destination(&route)) => {
                    let length = route.header.destination_prefix_length;
                    let describe = |address| format!("a route to {address}/{length}");
                    found.get_or_insert_with(|| destination(&route).map_or("a default route".into(), describe));
                }
                _ => {}
            })
            .doing("list the routes")?;
        }
        Ok(found)
    }

    fn links(&self, question: LinkMessage, flags: u16) -> io::Result<Vec<Interface>> {
        let mut interfaces = Vec::new();
        self.ask(Message::GetLink(question), flags, |interface| interfaces.push(interface))?;
        Ok(interfaces)
    }

    fn ask<A: NetlinkDeserializable>(&self, question: Message, flags: u16, mut each: impl FnMut(A)) -> io::Result<()> {
        let mut request = NetlinkMessage::from(question);
        request.header.flags = NLM_F_REQUEST | flags;
        request.finalize();
        let mut bytes = vec![0; request.buffer_len()];
        request.serialize(&mut bytes);
        self.0.send(&bytes, 0)?;
        // The answer is read to its end even past a part that makes no sense, or the next question would get the rest.
        let mut outcome = Ok(());
        loop {
            let (datagram, _) = self.0.recv_from_full()?;
            let mut rest = &datagram[..];
            while let Ok(part) = NetlinkBuffer::new_checked(rest) {
                match NetlinkMessage::<A>::deserialize(rest).map(|answer| answer.payload) {
                    Ok(NetlinkPayload::InnerMessage(message)) => each(message),
                    Ok(NetlinkPayload::Error(error)) => return Err(error.to_io()),
                    Ok(_) => return outcome,
                    Err(error) => outcome = Err(io::Error::other(error)),
                }
                rest = rest.get((part.length() as usize).next_multiple_of(4)..).unwrap_or_default();
            }
            if flags != NLM_F_DUMP {
                return outcome;
            }
        }
    }
}

fn leaves_by(route: &RouteMessage, index: u32) -> bool {
    route.attributes.iter().any(|attribute| match attribute {
        RouteAttribute::Oif(interface) => *interface == index,
        RouteAttribute::MultiPath(hops) => hops.iter().any(|hop| hop.interface_index == index),
        _ => false,
    })
}

fn destination(route: &RouteMessage) -> Option<IpAddr> {
    route.attributes.iter().find_map(|attribute| match *attribute {
        RouteAttribute::Destination(RouteAddress::Inet(address)) => Some(address.into()),
        RouteAttribute::Destination(RouteAddress::Inet6(address)) => Some(address.into()),
        _ => None,
    })
}
