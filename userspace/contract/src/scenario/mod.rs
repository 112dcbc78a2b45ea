//! Scenarios: what a tester sends, and in which order. `docs/scenarios.md` is the manual.
//!
//! A [`Suite`] is the scenarios as they read for one device. It first rehearses a test, which finds its mistakes and
//! its needs, and then performs it on a [`Stage`]. There is no clock and no I/O in here.

pub(crate) mod cast;
mod describe;
mod instruction;
mod model;
mod packets;
mod perform;
mod rehearsal;
mod stage;
mod step;
mod suite;
mod variables;
mod walk;

pub use cast::Extra;
pub use describe::Describer;
pub(crate) use packets::mac_at;
pub use perform::{Halt, Performance};
pub use rehearsal::Needs;
pub use stage::{Heard, Instruction, Patience, Phase, Request, Stage};
pub use suite::{Purpose, Scenario, Suite};
