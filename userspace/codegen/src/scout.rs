//! Looks at a few of the runs that no lane has taken, until there are enough for a better lane.

use wirejudge_contract::ir::{Lane, Routine, Sample};

/// A sample costs as much as sixty compiled runs, and a lane repays its compiling after some ten thousand. Builds with assertions take many, so that short tests reach lanes.
const FIRST_STRIDE: u32 = if cfg!(debug_assertions) { 2 } else { 384 };
const LONGEST_STRIDE: u32 = 16_381;
/// So many new samples are worth compiling for.
const ENOUGH: usize = if cfg!(debug_assertions) { 24 } else { 48 };
const MOST_LANES: usize = 6;

pub struct Scout {
    samples: Vec<Sample>,
    stride: u32,
    countdown: u32,
}

impl Scout {
    pub fn new() -> Self {
        Self { samples: Vec::new(), stride: FIRST_STRIDE, countdown: FIRST_STRIDE }
    }

    /// Counts a run, and says whether the interpreter should do it.
    #[inline(always)]
    pub fn wants_run(&mut self) -> bool {
        self.countdown = self.countdown.wrapping_sub(1);
        self.countdown == 0
    }

    /// Takes such a run, if a lane could, and now and then gives a lane for all that it has taken.
    pub fn observe(&mut self, routine: &Routine, sample: Option<Sample>) -> Option<Lane> {
        if self.samples.len() == MOST_LANES * ENOUGH {
            return None;
        }
        // A stride that changes cannot fall into step with the traffic.
        self.stride = (self.stride + FIRST_STRIDE / 32 + 1).min(LONGEST_STRIDE);
        self.countdown = self.stride;
        self.samples.push(sample?);
        self.samples.len().is_multiple_of(ENOUGH).then(|| Lane::new(routine, &self.samples))
    }
}
