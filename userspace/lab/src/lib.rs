//! Throw-away network namespaces, and the devices under test in them.
//!
//! ```no_run
//! use wirejudge_lab::{Namespace, Veth};
//!
//! # fn main() -> anyhow::Result<()> {
//! let (near, far) = (Namespace::new()?, Namespace::new()?);
//! near.veth("near0", &far, "far0", Veth::default())?;
//! near.run("ip address add 192.0.2.1/24 dev near0")?;
//! far.run("ip address add 192.0.2.2/24 dev far0")?;
//! near.run("ping -c 1 192.0.2.2")?;
//! # Ok(())
//! # }
//! ```
//!
//! `/sys/class/net` keeps showing the machine's own interfaces inside these namespaces.

mod device;
mod guest;
mod namespace;
mod privilege;
mod setup;
mod skipping;

pub use device::{Lab, Plan};
pub use namespace::Namespace;
pub use privilege::privileged;
pub use setup::Veth;
pub use skipping::{installed_or_skip, privileged_or_skip, say_skipped};
