//! The default mode: tcx programs copy frames into a ring buffer for each CPU.

use std::os::fd::{AsRawFd, RawFd};
use std::sync::Arc;

use aya::maps::{MapData, RingBuf};
use prefetch_index::prefetch_index;
use wirejudge_model::{Frame, FrameFlags, GapCause, Time};

use super::attachment::{Parts, Plan};
use super::clock::{self, MILLISECOND};
use super::error::{Doing, LiveError};
use super::feed::{Feed, Timeline};
use super::kernel::hook::{Hook, Link};
use super::kernel::interface::Interface;
use super::kernel::programs::{LossCounters, Programs};
use super::shared::Header;

/// The rings of one interface share this many bytes, within the limits below.
const BUDGET: u32 = 256 << 20;
/// Past this many interfaces, the budget of each shrinks.
const FULLY_FUNDED: usize = 4;
const SMALLEST_RING: u32 = 2 << 20;
const QUIET_RING: u32 = 512 << 10;
/// Holds 320,000 small frames.
const LARGEST_RING: u32 = 32 << 20;

/// A frame is stamped a moment before it shows in the ring, so the watermark trails the clock.
const LAG: u64 = MILLISECOND / 2;
/// Only a full ring loses frames, so one that has been empty for this long is spared the system call that asks.
const QUIET: u64 = 1000 * MILLISECOND;
/// Keeps a batch of large frames within the cache.
const BATCH_BYTES: usize = 1 << 20;
/// Another core wrote the records, and each one's place follows from the one before. So the ring is fetched this many
/// bytes ahead.
const READ_AHEAD: usize = 2048;

const LINKTYPE_RAW: u16 = 101;
const TAG_OFFSET: usize = 12;

pub fn attach(plan: &Plan, interface: &Interface) -> Result<Parts, LiveError> {
    let cpus = aya::util::online_cpus().map_err(|(_, error)| error).doing("count the CPUs")?.len() as u32;
    let budget = BUDGET / plan.interfaces.div_ceil(FULLY_FUNDED) as u32;
    let ring_bytes =
        if plan.quiet { QUIET_RING } else { 1 << (budget / cpus).clamp(SMALLEST_RING, LARGEST_RING).ilog2() };
    let link_type = if interface.has_ethernet_header() { Frame::ETHERNET } else { LINKTYPE_RAW };

    let mut programs = Programs::load(interface, cpus, &plan.filter)?;
    let rings = (0..cpus).map(|index| programs.add_ring(index, ring_bytes)).collect::<Result<Vec<_>, _>>()?;
    // All that loopback receives, it has sent.
    let hooks: &[Hook] = if interface.is_loopback() { &[Hook::Egress] } else { &[Hook::Ingress, Hook::Egress] };
    let links = hooks.iter().map(|&hook| {
        Link::new(programs.for_hook(hook)?, interface.index, hook).doing(format!("attach to {} with tcx", plan.name))
    });
    let links = links.collect::<Result<_, _>>()?;

    let (filter, counters) = (programs.take_filter(), Arc::new(programs.into_loss_counters()?));
    let feeds = (0..).zip(rings).map(|(index, records)| {
        let losses = Losses { counters: counters.clone(), index, counted: 0 };
        Box::new(Ring { records, losses, link_type, last_active: Time::default(), retagged: Vec::new() }) as _
    });
    Ok(Parts {
        links,
        feeds: feeds.collect(),
        strays: None,
        filter,
        description: format!("tcx copies both directions into {cpus} × {} MiB of ring buffer", ring_bytes >> 20),
    })
}

struct Ring {
    records: RingBuf<MapData>,
    losses: Losses,
    link_type: u16,
    last_active: Time,
    retagged: Vec<u8>,
}

impl Feed for Ring {
    fn drain(&mut self, now: Time, limit: usize, timeline: &mut Timeline) -> Option<Time> {
        for _ in 0..limit {
            let Some(record) = self.records.next() else {
                if now.0 < self.last_active.0 + QUIET {
                    self.losses.catch_up(timeline);
                }
                return Some(Time(now.0 - LAG));
            };
            self.last_active = now;
            for line in [0, 64, 128] {
                prefetch_index(&*record, READ_AHEAD + line);
            }
            let (header, rest) = record.split_at(size_of::<Header>());
            let header: Header = bytemuck::pod_read_unaligned(header);
            let time = clock::from_monotonic(header.time);
            self.losses.reach(header.lost, time, timeline);

            let has = |flag| header.flags & flag != 0;
            let flags = FrameFlags { outgoing: has(Header::OUTGOING), coalesced: has(Header::COALESCED) };
            let mut frame = Frame { length: header.length, link_type: self.link_type, flags, ..Frame::default() };
            let mut data = &rest[..header.captured as usize];
            if has(Header::TAGGED) && self.link_type == Frame::ETHERNET && data.len() >= TAG_OFFSET {
                self.retagged.clear();
                for part in [&data[..TAG_OFFSET], &header.tag, &data[TAG_OFFSET..]] {
                    self.retagged.extend_from_slice(part);
                }
                frame.length += header.tag.len() as u32;
                data = &self.retagged;
            }
            timeline.frame(time, frame, data);
            if timeline.batch.bytes.len() >= BATCH_BYTES {
                break;
            }
        }
        None
    }

    fn descriptor(&self) -> RawFd {
        self.records.as_raw_fd()
    }
}

/// Follows the kernel's count of what one ring lost. Records carry its low half, so the arithmetic wraps.
struct Losses {
    counters: Arc<LossCounters>,
    index: u32,
    counted: u32,
}

impl Losses {
    #[inline]
    fn reach(&mut self, count: u32, until: Time, timeline: &mut Timeline) {
        // A record's count is behind ours if `catch_up` ran after the record was written.
        let lost = count.wrapping_sub(self.counted);
        if lost.cast_signed() > 0 {
            timeline.gap(GapCause::RingFull, until, lost);
            self.counted = count;
        }
    }

    /// Counts the losses that no record has followed yet.
    fn catch_up(&mut self, timeline: &mut Timeline) {
        if let Some(count) = self.counters.get(self.index) {
            self.reach(count as u32, clock::now(), timeline);
        }
    }
}
