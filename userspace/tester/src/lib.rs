//! Active testing: the tester's nodes, scenarios, equipment and the agent.
//!
//! A [`Candidate`] is a device with its tests. The [`Examiner`] puts it on a `stand` for each, and performs the scenario
//! in a `trial`, which feeds all that is sent and heard to a `judge`. `verdict` then says what its `transcript` amounts to.

pub mod agent;
mod archive;
mod candidate;
mod coordination;
mod distribution;
mod equipment;
mod examiner;
mod generation;
pub mod guard;
mod judge;
mod library;
mod load;
pub mod neighbours;
mod players;
mod recovery;
mod schedule;
mod shrinking;
mod stand;
mod story;
mod transcript;
mod trial;
mod verdict;
mod wiring;

pub use candidate::{Candidate, is_chosen, rehearse};
pub use equipment::Pool;
pub use examiner::{Examination, Examiner};
pub use generation::{GENERATED, Generation};
pub use library::Library;
pub use schedule::{News, Schedule};
pub use shrinking::Culprit;
pub use stand::Target;
pub use wiring::{Arrival, Wiring};
