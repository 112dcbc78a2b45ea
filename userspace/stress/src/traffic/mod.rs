//! The frames of a load test: streams from the contract language, made into templates of one size.

mod builder;
mod ends;
mod stamp;
mod template;

use wirejudge_model::stress::SizeResult;

pub use builder::Kit;
pub use ends::{End, describe_router};
pub use stamp::Stamp;
pub use template::Template;

/// What is sent at one frame size.
#[derive(Clone, Debug, Default)]
pub struct Traffic {
    /// In bytes, with the FCS. For IMIX, the mean.
    pub size: f64,
    pub imix: bool,
    /// The name of each stream. One that goes both ways is two streams.
    pub streams: Vec<String>,
    /// A stamp's `template` is an index in here.
    pub patterns: Vec<Pattern>,
    /// The patterns of the measured load, in the order that they take turns.
    pub rota: Vec<u16>,
    /// The patterns for the control plane, each of which has a stream and a pace of its own.
    pub beside: Vec<u16>,
    /// The router may rewrite headers.
    pub middlebox: bool,
}

/// One stream's frames of one size.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub stream: usize,
    /// The side at which it enters the router. It should leave at the other.
    pub side: usize,
    pub measured: bool,
    pub sent: Template,
    pub expected: Template,
}

impl Traffic {
    /// The preamble and the gap that go with each frame.
    const OVERHEAD: f64 = 20.0;

    /// The result at this size, before anything is measured.
    pub fn blank_result(&self) -> SizeResult {
        SizeResult { size: self.size.round() as u32, imix: self.imix, ..SizeResult::default() }
    }

    /// How many frames a second the links can carry, all directions together.
    pub fn line_rate(&self, bits_per_second: u64) -> u64 {
        let is_used = |side| self.patterns.iter().any(|pattern| pattern.measured && pattern.side == side);
        let directions = (0..2).filter(|&side| is_used(side)).count() as u64;
        directions * (bits_per_second as f64 / 8.0 / (self.size + Self::OVERHEAD)) as u64
    }
}

/// Which combination of its fields' values a frame has. Workers take turns, so that together they use each once.
#[inline]
pub fn turn(stamp: Stamp, workers: usize) -> u64 {
    stamp.sequence * workers as u64 + u64::from(stamp.worker)
}
