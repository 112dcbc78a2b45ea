//! What the engine consumes: frames, gaps and the passing of time, in batches.

use crate::{Port, Time};

/// A run of events in the order they are to be judged. Batches are reused, so filling one rarely allocates.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// Backing store of the frames. It may hold other bytes between and after them.
    pub bytes: Vec<u8>,
    pub records: Vec<Record>,
    /// The source's promise that no later batch holds an earlier event. Zero promises nothing, as a file cannot.
    pub watermark: Time,
}

impl Batch {
    /// The captured bytes of one of this batch's frames.
    #[inline]
    pub fn data(&self, frame: &Frame) -> &[u8] {
        &self.bytes[frame.offset as usize..][..frame.captured as usize]
    }

    /// Appends a frame with a copy of its bytes, setting `offset` and `captured`.
    #[inline]
    pub fn push_frame(&mut self, time: Time, port: Port, frame: Frame, data: &[u8]) {
        let frame = Frame { offset: self.bytes.len() as u32, captured: data.len() as u32, ..frame };
        self.bytes.extend_from_slice(data);
        self.records.push(Record { time, port, event: Event::Frame(frame) });
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.records.clear();
        self.watermark = Time::default();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    pub time: Time,
    pub port: Port,
    pub event: Event,
}

impl Record {
    #[inline]
    pub fn frame(&self) -> Option<&Frame> {
        if let Event::Frame(frame) = &self.event { Some(frame) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Frame(Frame),
    /// From the record's time on, the port may have missed frames.
    Gap(Gap),
    /// The capture was running at this time and saw nothing. It lets deadlines pass in a replay as they did live.
    Tick,
    /// A block that is no packet but that Wireshark gives a frame number.
    Numbered,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// Where the frame starts in [`Batch::bytes`].
    pub offset: u32,
    pub captured: u32,
    /// Length before any snap length was applied; never less than `captured`.
    pub length: u32,
    /// A `LINKTYPE_` number, as in pcap files.
    pub link_type: u16,
    pub flags: FrameFlags,
}

impl Frame {
    pub const ETHERNET: u16 = 1;

    /// A whole Ethernet frame of this length.
    pub fn ethernet(length: usize) -> Self {
        Self { length: length as u32, link_type: Self::ETHERNET, ..Self::default() }
    }
}

/// What the capture knows of a frame beyond its bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FrameFlags {
    /// Sent by the capturing host.
    pub outgoing: bool,
    /// The kernel holds several segments as this one frame (GSO or GRO).
    pub coalesced: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    pub until: Time,
    /// Frames known to be lost; zero when the cause does not count them.
    pub lost: u32,
    pub cause: GapCause,
}

/// Where frames were lost, or why they may have been. The names are the `reason` label of the loss metric.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::EnumString, strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum GapCause {
    /// The ring from the kernel to us had no room.
    RingFull,
    /// The AF_XDP socket had no free buffer, or the frame did not fit one.
    NoBuffer,
    /// The driver or the card dropped frames before our program ran.
    Driver,
    /// The program that wrote the capture file reported drops.
    Recorded,
    /// The interface was down or gone.
    LinkDown,
    /// Frames waited so long to be read that their times are not to be trusted.
    Stall,
}
