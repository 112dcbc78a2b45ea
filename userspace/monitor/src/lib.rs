//! Workers: ports in, engine, reports out.
//!
//! ```text
//! sources ─► merge ─► decode ─► every worker's engine ─► ledger ─► outputs, each on a thread of its own
//! ```
//!
//! Files and live links take the same path. A `worker` does every step up to the ledger, and workers meet in the `hub`.

mod addition;
mod archive;
mod controls;
mod hub;
pub mod merge;
mod monitor;
mod output;
mod pause;
mod seating;
mod window;
mod worker;

use wirejudge_model::lock;

pub use addition::add_earlier;
pub use controls::Controls;
pub use monitor::{Ending, Monitor};
pub use output::{OutputError, OutputHealth, Outputs};

/// Who sets the speed of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// Files wait for us, so we can wait for a slow output.
    Files,
    /// A link waits for nobody, so a slow output misses what it cannot take.
    Live,
}
