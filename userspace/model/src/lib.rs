//! The shared vocabulary: events, verdicts, findings and the profile.

pub mod campaign;
mod coverage;
mod device;
mod difference;
mod equipment;
mod event;
mod finding;
mod link;
mod node;
mod profile;
pub mod stress;
mod summary;
mod text;
mod time;
mod timeline;
mod verdict;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use coverage::{Condition, Coverage, Decision, DecisionKind, MachineCoverage, Transition, Truths, Wording};
pub use device::{Device, DevicePort, Role};
pub use difference::{Difference, Differences, Shift};
pub use equipment::{Equipment, Instance, Operation, ParameterType, is_plain_word};
pub use event::{Batch, Event, Frame, FrameFlags, Gap, GapCause, Record};
pub use finding::{Exhibit, Finding, Sighting};
pub use link::{Link, Port, Ports, Tunnel};
pub use node::{Mac, Node, NodePattern, NodePatternError, NodeSet};
pub use profile::{Profile, Waiver};
pub use summary::{Observation, Offender, PortTally, Standing, Summary, TableFill};
pub use text::{Mistake, TextError, TextFile};
pub use time::Time;
pub use timeline::{Stretch, Timeline};
pub use verdict::{Level, Reason, Requirement, Verdict};

/// Locks even after another thread's panic, so that what was judged before it can still be reported.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
