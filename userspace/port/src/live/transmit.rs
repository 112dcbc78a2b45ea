//! Sends frames over AF_XDP.

use super::error::{Doing, LiveError};
use super::kernel::netlink::Netlink;
use super::kernel::privilege;
use super::kernel::xsk::Sender;

const ETHERNET_HEADER: usize = 14;

/// Sends Ethernet frames as they are, past the host's stack. Captures on the same interface do not see them.
pub struct Transmitter {
    sender: Sender,
    action: String,
}

impl Transmitter {
    /// Opens the first queue of an interface in the calling thread's network namespace.
    pub fn open(interface: &str) -> Result<Self, LiveError> {
        Self::open_queue(interface, 0)
    }

    pub fn open_queue(interface: &str, queue: u32) -> Result<Self, LiveError> {
        let interface = Netlink::open()?.require(interface)?;
        privilege::require(&[privilege::NET_RAW])?;
        Ok(Self { sender: Sender::bind(&interface, queue)?, action: format!("send on {}", interface.name) })
    }

    /// Sends the frames in bursts, and returns how many the driver took. It drops those that are over the MTU, and
    /// all while there is no carrier.
    ///
    /// After an error some of the frames may have gone, and the transmitter should be opened anew.
    pub fn send(&mut self, frames: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<usize, LiveError> {
        let mut offered: usize = 0;
        for frame in frames {
            let frame = frame.as_ref();
            let (length, least, most) = (frame.len(), ETHERNET_HEADER, Sender::LONGEST_FRAME);
            if !(least..=most).contains(&length) {
                self.sender.finish().doing(&self.action)?;
                return Err(LiveError::FrameLength { length, least, most });
            }
            self.sender.queue(frame, |_| {}).doing(&self.action)?;
            offered += 1;
        }
        Ok(offered.saturating_sub(self.sender.finish().doing(&self.action)?))
    }
}
