//! The receiving half of a socket.

use std::io;
use std::os::fd::{AsRawFd, RawFd};

use prefetch_index::prefetch_index;
use xsk_rs::config::BindFlags;
use xsk_rs::{FillQueue, FrameDesc, RxQueue, Umem};

use super::{Bound, choices};
use crate::live::LiveError;
use crate::live::kernel::interface::Interface;

/// Buffers are far apart and another core wrote them, so each is fetched this many before its turn.
const READ_AHEAD: usize = 12;

/// A socket's running counts of lost frames.
#[derive(Clone, Copy, Default)]
pub struct Drops {
    pub ring_full: u64,
    pub no_buffer: u64,
}

pub struct Receiver {
    rx: RxQueue,
    fill: FillQueue,
    umem: Umem,
    /// Room for the descriptors of all its buffers.
    taken: Vec<FrameDesc>,
    flags: BindFlags,
    /// The first parts of a frame that spans buffers.
    partial: Vec<u8>,
}

impl Receiver {
    pub fn bind(interface: &Interface, queue: u32, buffers: u32, try_zero_copy: bool) -> Result<Self, LiveError> {
        let Bound { umem, free, rx, fill, flags, .. } =
            Bound::new(interface, queue, buffers, &choices(interface, try_zero_copy))?;
        Ok(Self::new(umem, free, rx, fill, flags))
    }

    /// The rings and the buffers must be those of `umem`.
    pub(super) fn new(umem: Umem, buffers: Vec<FrameDesc>, rx: RxQueue, mut fill: FillQueue, flags: BindFlags) -> Self {
        // SAFETY: the buffers are this UMEM's, and nobody else has them.
        unsafe { fill.produce(&buffers) };
        Self { rx, fill, umem, taken: buffers, flags, partial: Vec::new() }
    }

    pub fn buffers(&self) -> u32 {
        self.taken.len() as u32
    }

    pub fn is_zero_copy(&self) -> bool {
        self.flags.contains(BindFlags::XDP_ZEROCOPY)
    }

    pub fn descriptor(&self) -> RawFd {
        self.rx.fd().as_raw_fd()
    }

    pub fn drops(&self) -> io::Result<Drops> {
        let counts = self.rx.fd().xdp_statistics()?;
        Ok(Drops { ring_full: counts.rx_ring_full(), no_buffer: counts.rx_dropped() })
    }

    /// How many buffers are full.
    pub fn waiting(&mut self) -> usize {
        self.rx.nb_avail_exact() as usize
    }

    /// Takes up to `buffers` of those waiting, shows `each` the frames they complete, and returns how many it took.
    #[inline]
    pub fn receive(&mut self, buffers: usize, mut each: impl FnMut(&[u8])) -> usize {
        let Self { umem, taken: free, rx, fill, .. } = self;
        let buffers = buffers.min(free.len());
        // SAFETY: the ring and the descriptors belong to the same UMEM.
        let taken = unsafe { rx.consume(&mut free[..buffers]) };
        // SAFETY: the kernel has handed the first `taken` buffers over, and gets them back only below.
        let contents = |index: usize| free[..taken].get(index).map(|buffer| unsafe { umem.data(buffer) }.contents());
        for (index, buffer) in free[..taken].iter().enumerate() {
            if let Some(coming) = contents(index + READ_AHEAD) {
                prefetch_index(coming, 0);
                prefetch_index(coming, 64);
            }
            let data = contents(index).unwrap_or_default();
            if self.partial.is_empty() && !buffer.has_more_frames() {
                each(data);
                continue;
            }
            self.partial.extend_from_slice(data);
            if !buffer.has_more_frames() {
                each(&self.partial);
                self.partial.clear();
            }
        }
        // SAFETY: the buffers are this UMEM's, and nothing refers to them any more.
        unsafe { fill.produce(&free[..taken]) };
        taken
    }
}
