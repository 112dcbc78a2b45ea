//! Test generation: covering arrays, test sequences from state machines, and the walker.
//!
//! There is no I/O and no clock here. Searches are bounded by the work they do, so a result depends on the input and
//! the seed alone.

pub mod cover;
pub mod data;
mod error;
pub mod fsm;
pub mod walk;

pub use error::{Error, Result};

/// The most bytes that a model's text may have.
pub const MAX_TEXT: usize = 16 << 20;

/// The text without a byte order mark, if it is not too long.
fn admit(text: &str) -> Result<&str> {
    error::at_most(text.len(), MAX_TEXT, "bytes")?;
    Ok(text.trim_start_matches('\u{feff}'))
}

/// A number below `bound`, drawn alike on machines of any word size.
fn below(rng: &mut fastrand::Rng, bound: usize) -> usize {
    rng.u32(..bound as u32) as usize
}
