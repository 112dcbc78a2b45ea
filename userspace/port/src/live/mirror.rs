//! Mirror mode: an XDP program redirects each receive queue into an AF_XDP socket.

use std::os::fd::RawFd;

use wirejudge_model::{Frame, GapCause, Time};

use super::Filter;
use super::attachment::{Parts, Plan};
use super::clock::{self, MILLISECOND};
use super::error::{Doing, LiveError};
use super::feed::{Feed, Timeline};
use super::kernel::hook::{Hook, Link};
use super::kernel::interface::Interface;
use super::kernel::privilege;
use super::kernel::programs::Programs;
use super::kernel::xsk::{BUFFER_BYTES, Drops, Receiver};

/// The queues of one interface share this many buffers (512 MiB), within the limits below.
const BUDGET: u32 = 256 << 10;
const FEWEST_BUFFERS: u32 = 8 << 10;
/// Lasts 200 ms at half a million frames a second.
const MOST_BUFFERS: u32 = 96 << 10;

/// A frame is stamped when it is found. If it may have waited longer than this, its time is not to be trusted.
const STALL: u64 = 50 * MILLISECOND;

pub fn attach(plan: &Plan, interface: &Interface, queues: u32) -> Result<Parts, LiveError> {
    let (mut programs, link, is_native) = redirect(interface, queues, &plan.filter)?;
    let (wished, allowed) = buffers(queues, plan.interfaces);
    let (mut fewest, mut zero_copy) = (wished, true);
    let mut feeds: Vec<Box<dyn Feed>> = Vec::new();
    let mut descriptors = Vec::new();
    for queue in 0..queues {
        let receiver = Receiver::bind(interface, queue, allowed, is_native)?;
        fewest = fewest.min(receiver.buffers());
        zero_copy &= receiver.is_zero_copy();
        descriptors.push(receiver.descriptor());
        feeds.push(Box::new(Queue { receiver, drops: Drops::default(), stamp: clock::now(), stamped: 0 }));
    }
    // Binding is slow, and a queue that started early would fill up with nobody reading it.
    programs.set_sockets(&descriptors)?;

    let description = format!(
        "{} XDP redirects into {queues} × {fewest} AF_XDP buffers, in {} mode{}",
        if is_native { "native" } else { "generic" },
        if zero_copy { "zero-copy" } else { "copy" },
        if fewest < wished { "; CAP_IPC_LOCK would allow more buffers" } else { "" },
    );
    let filter = programs.take_filter();
    Ok(Parts { links: vec![link], feeds, strays: Some(programs.into_loss_counters()?), filter, description })
}

/// Attaches the XDP program, and says whether the driver runs it. It drops every frame until it is given sockets.
pub fn redirect(interface: &Interface, queues: u32, filter: &Filter) -> Result<(Programs, Link, bool), LiveError> {
    let mut programs = Programs::load(interface, queues, filter)?;
    let program = programs.for_hook(Hook::NativeXdp)?;
    let native = Link::new(program, interface.index, Hook::NativeXdp);
    let is_native = native.is_ok();
    let link = native.or_else(|_| Link::new(program, interface.index, Hook::GenericXdp));
    Ok((programs, link.doing(format!("attach to {} with XDP", interface.name))?, is_native))
}

/// How many buffers each queue should have, and how many of those may be locked.
pub fn buffers(queues: u32, interfaces: usize) -> (u32, u32) {
    let wished = (BUDGET / queues).clamp(FEWEST_BUFFERS, MOST_BUFFERS);
    let share = privilege::lockable_bytes() / u64::from(BUFFER_BYTES * queues) / interfaces as u64;
    (wished, share.min(wished.into()) as u32)
}

struct Queue {
    receiver: Receiver,
    drops: Drops,
    /// When the socket was last looked at. All that was waiting then has this time.
    stamp: Time,
    /// How many of the buffers that were waiting then are left.
    stamped: usize,
}

impl Queue {
    fn look(&mut self, now: Time, timeline: &mut Timeline) {
        let drops = self.receiver.drops().unwrap_or(self.drops);
        self.stamped = self.receiver.waiting();
        // This thread may have lost the processor since `now`, and then frames would seem earlier than they were.
        let counted = clock::now().min(timeline.end);
        if self.stamped > 0 && counted.0 > self.stamp.0 + STALL {
            timeline.gap(GapCause::Stall, counted, 0);
        }
        timeline.loss(GapCause::RingFull, now, drops.ring_full - self.drops.ring_full);
        timeline.loss(GapCause::NoBuffer, now, drops.no_buffer - self.drops.no_buffer);
        (self.drops, self.stamp) = (drops, now);
    }
}

impl Feed for Queue {
    fn drain(&mut self, now: Time, limit: usize, timeline: &mut Timeline) -> Option<Time> {
        let caught_up = self.stamped == 0;
        if caught_up {
            self.look(now, timeline);
        }
        let stamp = self.stamp;
        let hand_over = |data: &[u8]| timeline.frame(stamp, Frame::ethernet(data.len()), data);
        self.stamped -= self.receiver.receive(self.stamped.min(limit), hand_over);
        (caught_up && self.stamped == 0).then_some(now)
    }

    fn descriptor(&self) -> RawFd {
        self.receiver.descriptor()
    }
}

#[cfg(test)]
mod tests {
    use std::thread;
    use std::time::Duration;

    use wirejudge_lab::{Namespace, Veth, privileged_or_skip};
    use wirejudge_model::{Batch, Event, Port};

    use super::*;
    use crate::live::kernel::netlink::Netlink;
    use crate::live::{Mode, Transmitter};

    #[test]
    fn a_frame_that_comes_while_the_reader_is_held_up_in_a_read_lies_in_a_stall() {
        if !privileged_or_skip() {
            return;
        }
        let node = Namespace::silent().unwrap();
        node.veth("near0", &node, "far0", Veth::default()).unwrap();
        let (mode, filter) = (Mode::Mirror { force: false }, Filter::default());
        let plan = Plan { name: "near0".into(), mode, filter, interfaces: 1, quiet: false };
        let mut parts = node.enter(|| attach(&plan, &Netlink::open()?.require("near0")?, 1)).unwrap();

        let read_began = clock::now();
        thread::sleep(Duration::from_nanos(STALL));
        let sent = clock::now();
        node.enter(|| Transmitter::open("far0")?.send([[2; 60]])).unwrap();
        let mut batch = Batch::default();
        parts.feeds[0].drain(read_began, 1, &mut Timeline { batch: &mut batch, port: Port::default(), end: Time::END });
        let events: Vec<_> = batch.records.iter().map(|record| record.event).collect();
        assert!(matches!(events[..], [Event::Gap(gap), Event::Frame(_)] if gap.until > sent), "{events:?}");
    }
}
