//! AF_XDP sockets, each with buffers of its own.

#![allow(unsafe_code)]

mod receiver;
mod sender;

use std::error::Error;
use std::num::NonZeroU32;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::{Errno, FdFlags, fcntl_setfd};
use xsk_rs::config::{BindFlags, FrameSize, LibxdpFlags, QueueSize, SocketConfig, UmemConfig};
use xsk_rs::{CompQueue, FillQueue, FrameDesc, RxQueue, Socket, TxQueue, Umem};

pub use receiver::{Drops, Receiver};
pub use sender::Sender;

use super::interface::Interface;
use crate::live::LiveError;
use crate::live::error::Doing;

pub const BUFFER_BYTES: u32 = 2048;
/// What the kernel's headroom leaves of a buffer.
pub const BUFFER_ROOM: u32 = BUFFER_BYTES - 256;
/// An Ethernet header with two tags.
const LINK_OVERHEAD: u32 = 22;
const FEWEST_BUFFERS: u32 = 64;
/// The kernel frees a closed socket's queue and locked memory a little later. A stuck driver gets as long.
const PATIENCE: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_millis(10);
const COPY: BindFlags = BindFlags::XDP_COPY.union(BindFlags::XDP_USE_SG);

/// One socket that both sends and receives, since a queue can have no second one.
pub fn bind_both(
    interface: &Interface,
    queue: u32,
    buffers: u32,
    try_zero_copy: bool,
) -> Result<(Sender, Receiver), LiveError> {
    let choices = choices(interface, try_zero_copy);
    let Bound { umem, mut free, rx, fill, tx, done, flags, capacity } =
        Bound::new(interface, queue, buffers.saturating_add(Sender::BUFFERS), &choices)?;
    let for_sending = free.split_off(free.len() - (Sender::BUFFERS as usize).min(free.len() / 2));
    Ok((Sender::new(umem.clone(), for_sending, tx, done, capacity), Receiver::new(umem, free, rx, fill, flags)))
}

/// The ways to bind, the fastest first.
fn choices(interface: &Interface, try_zero_copy: bool) -> Vec<BindFlags> {
    let mut choices = Vec::new();
    if try_zero_copy {
        choices.push(BindFlags::XDP_ZEROCOPY | BindFlags::XDP_USE_SG);
        // Many drivers have zero-copy only for frames that fit one buffer.
        choices.extend((interface.mtu + LINK_OVERHEAD <= BUFFER_ROOM).then_some(BindFlags::XDP_ZEROCOPY));
    }
    choices.push(COPY);
    choices
}

/// A bound socket. Every descriptor that passes through its rings is one of `umem`'s.
struct Bound {
    umem: Umem,
    free: Vec<FrameDesc>,
    rx: RxQueue,
    fill: FillQueue,
    tx: TxQueue,
    done: CompQueue,
    flags: BindFlags,
    /// How many descriptors each ring holds.
    capacity: u32,
}

impl Bound {
    /// Binds with the first of `choices` that the driver takes. Each ring can hold all the buffers.
    fn new(interface: &Interface, queue: u32, buffers: u32, choices: &[BindFlags]) -> Result<Self, LiveError> {
        let action = format!("bind an AF_XDP socket to queue {queue} of {}", interface.name);
        let (umem, free) = allocate(interface, buffers)?;
        let name = interface.name.parse().doing(&action)?;
        let size = ring_size(free.len() as u32);
        let (start, mut choices) = (Instant::now(), choices);
        loop {
            let flags = choices[0];
            let mut config = SocketConfig::builder();
            config.libxdp_flags(LibxdpFlags::XSK_LIBXDP_FLAGS_INHIBIT_PROG_LOAD).bind_flags(flags);
            config.rx_queue_size(size).tx_queue_size(size);
            // SAFETY: the UMEM is not shared, and libxdp is told to load no program that it could later detach.
            match unsafe { Socket::new(config.build(), &umem, &name, queue) } {
                Ok((tx, rx, rings)) => {
                    let (fill, done) = rings.expect("the first socket of a UMEM gets its rings");
                    let bound = Self { umem, free, rx, fill, tx, done, flags, capacity: size.get() };
                    // libxdp leaves the socket to child processes, which would keep the queue busy.
                    fcntl_setfd(descriptor(&bound.tx), FdFlags::CLOEXEC).doing(action)?;
                    return Ok(bound);
                }
                Err(error) if errno(&error) == Some(Errno::BUSY) && start.elapsed() < PATIENCE => thread::sleep(PAUSE),
                Err(_) if choices.len() > 1 => choices = &choices[1..],
                Err(error) => return Err(error).doing(action),
            }
        }
    }
}

fn descriptor(queue: &TxQueue) -> BorrowedFd<'_> {
    // SAFETY: the socket is open for as long as one of its queues exists.
    unsafe { BorrowedFd::borrow_raw(queue.fd().as_raw_fd()) }
}

/// Settles for fewer buffers if the user's other sockets have locked too much memory.
fn allocate(interface: &Interface, buffers: u32) -> Result<(Umem, Vec<FrameDesc>), LiveError> {
    let action = "allocate AF_XDP buffers";
    // Whole pages only.
    let mut buffers = buffers / FEWEST_BUFFERS * FEWEST_BUFFERS;
    while let Some(count) = NonZeroU32::new(buffers) {
        let mut config = UmemConfig::builder();
        config.frame_size(FrameSize::new(BUFFER_BYTES).doing(action)?);
        config.fill_queue_size(ring_size(buffers)).comp_queue_size(ring_size(buffers));
        match Umem::new(config.build().doing(action)?, count, false) {
            Err(error) if errno(&error) == Some(Errno::NOBUFS) => thread::sleep(PAUSE * 5),
            result => return result.doing(action),
        }
        buffers = buffers * 3 / 4 / FEWEST_BUFFERS * FEWEST_BUFFERS;
    }
    Err(LiveError::LockedMemory(interface.name.clone()))
}

fn ring_size(buffers: u32) -> QueueSize {
    QueueSize::new(buffers.next_power_of_two()).expect("it is a power of two")
}

fn errno(error: &dyn Error) -> Option<Errno> {
    Errno::from_io_error(error.source()?.downcast_ref()?)
}
