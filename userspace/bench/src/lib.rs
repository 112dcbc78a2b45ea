//! A seeded generator of strictly conforming traffic.
//!
//! Its frames are built with etherparse and share no code with the decoder or the contracts, so any failure that
//! wirejudge finds in them is a false alarm.
//!
//! ```
//! use wirejudge_bench::Mix;
//!
//! let mix = Mix { packets: 100, flows: 4, seed: 7 };
//! assert_eq!(mix.traffic().count(), 100);
//! ```

mod file;
mod flood;
mod flow;
mod host;
mod rewrite;
mod tcp;
mod traffic;
mod workload;

pub use file::{write_pcap, write_pcapng};
pub use flood::Flood;
pub use traffic::{Mix, Traffic};
pub use workload::Workload;
