//! The sending half of a socket.

use std::io::{self, Write};
use std::mem;
use std::time::Instant;

use rustix::io::Errno;
use rustix::net::SendFlags;
use xsk_rs::{CompQueue, FrameDesc, TxQueue, Umem};

use super::{BUFFER_ROOM, Bound, COPY, PATIENCE, descriptor};
use crate::live::LiveError;
use crate::live::kernel::interface::Interface;

pub struct Sender {
    tx: TxQueue,
    done: CompQueue,
    umem: Umem,
    /// The buffers that the kernel does not hold.
    free: Vec<FrameDesc>,
    /// How many descriptors the ring holds.
    capacity: u32,
    burst: Vec<FrameDesc>,
    returned: [FrameDesc; Self::BURST],
    dropped: usize,
}

impl Sender {
    pub(super) const BUFFERS: u32 = 512;
    const BURST: usize = 64;
    /// The kernel chains at least this many buffers into a frame.
    pub const LONGEST_FRAME: usize = 17 * BUFFER_ROOM as usize;
    const CONTINUED: u32 = 1;

    /// Binds in copy mode, the only one in which the kernel tells of each frame that the driver drops.
    pub fn bind(interface: &Interface, queue: u32) -> Result<Self, LiveError> {
        let Bound { umem, free, tx, done, capacity, .. } = Bound::new(interface, queue, Self::BUFFERS, &[COPY])?;
        Ok(Self::new(umem, free, tx, done, capacity))
    }

    /// The rings and the buffers must be those of `umem`.
    pub(super) fn new(umem: Umem, free: Vec<FrameDesc>, tx: TxQueue, done: CompQueue, capacity: u32) -> Self {
        let returned = [FrameDesc::default(); Self::BURST];
        Self { tx, done, umem, free, capacity, burst: Vec::new(), returned, dropped: 0 }
    }

    /// Queues a copy of `frame`, after `edit` has changed that part of it which lies in the first buffer.
    #[inline]
    pub fn queue(&mut self, frame: &[u8], edit: impl FnOnce(&mut [u8])) -> io::Result<()> {
        let parts = frame.chunks(BUFFER_ROOM as usize);
        let count = parts.len();
        if self.burst.len() + count > Self::BURST || self.free.len() < count {
            self.flush(count)?;
        }
        let mut edit = Some(edit);
        for (number, part) in (1..).zip(parts) {
            let mut buffer = self.free.pop().expect("enough buffers were waited for");
            // SAFETY: the buffer is this UMEM's, and the kernel does not hold it.
            let mut data = unsafe { self.umem.data_mut(&mut buffer) };
            data.cursor().write_all(part)?;
            if let Some(edit) = edit.take() {
                edit(data.contents_mut());
            }
            buffer.set_options(if number < count { Self::CONTINUED } else { 0 });
            self.burst.push(buffer);
        }
        Ok(())
    }

    /// Sends all that is queued, and returns how many frames the driver dropped since the last call.
    pub fn finish(&mut self) -> io::Result<usize> {
        if !self.burst.is_empty() {
            self.flush(0)?;
        }
        Ok(mem::take(&mut self.dropped))
    }

    /// Returns once the driver has been offered every frame, and `wanted` buffers are free.
    fn flush(&mut self, wanted: usize) -> io::Result<()> {
        // SAFETY: the buffers are this UMEM's, and are not touched again until the kernel returns them.
        unsafe { self.tx.produce(&self.burst) };
        self.burst.clear();
        let start = Instant::now();
        loop {
            // xsk-rs's `wakeup` would hide EBUSY, which means that exactly one frame was dropped.
            match rustix::net::send(descriptor(&self.tx), &[], SendFlags::DONTWAIT) {
                Ok(_) | Err(Errno::AGAIN | Errno::NOBUFS | Errno::INTR) => {}
                Err(Errno::BUSY) => self.dropped += 1,
                Err(error) => return Err(error.into()),
            }
            // SAFETY: the ring belongs to this UMEM.
            let count = unsafe { self.done.consume(&mut self.returned) };
            self.free.extend(&self.returned[..count]);
            if self.tx.nb_free_exact() == self.capacity && self.free.len() >= wanted {
                return Ok(());
            }
            if count == 0 && start.elapsed() > PATIENCE {
                return Err(io::ErrorKind::TimedOut.into());
            }
        }
    }
}
