//! The kernel's announcements of links that go down or away.

use netlink_packet_core::NetlinkBuffer;
use netlink_packet_route::AddressFamily;
use netlink_packet_route::link::LinkHeader;
use netlink_sys::{Socket, SocketAddr};

use super::interface::is_running;
use super::netlink::Netlink;
use crate::live::LiveError;
use crate::live::error::Doing;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LinkEvent {
    Down,
    Deleted,
    /// The kernel dropped events, so anything may have happened.
    Unknown,
}

pub struct LinkEvents {
    socket: Socket,
    buffer: Vec<u8>,
}

impl LinkEvents {
    pub fn subscribe() -> Result<Self, LiveError> {
        let Netlink(mut socket) = Netlink::open()?;
        socket.bind(&SocketAddr::new(0, libc::RTMGRP_LINK as u32)).doing("listen for link events")?;
        // Only an event's headers are read, and the kernel discards what does not fit.
        Ok(Self { socket, buffer: Vec::with_capacity(64) })
    }

    /// Never waits.
    pub fn next_for(&mut self, index: u32) -> Option<LinkEvent> {
        loop {
            self.buffer.clear();
            if let Err(error) = self.socket.recv(&mut self.buffer, libc::MSG_DONTWAIT) {
                return (error.raw_os_error() == Some(libc::ENOBUFS)).then_some(LinkEvent::Unknown);
            }
            let Some(Ok(link)) = self.buffer.get(size_of::<libc::nlmsghdr>()..).map(LinkHeader::parse) else {
                continue;
            };
            // A bridge announces its ports' comings and goings under a family of its own.
            if link.index != index || link.interface_family != AddressFamily::Unspec {
                continue;
            }
            if NetlinkBuffer::new(&self.buffer).message_type() == libc::RTM_DELLINK {
                return Some(LinkEvent::Deleted);
            }
            if !is_running(&link) {
                return Some(LinkEvent::Down);
            }
        }
    }
}
