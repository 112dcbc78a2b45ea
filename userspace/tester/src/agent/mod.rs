//! The upper tester: it makes socket calls on the device, and shows what is delivered. `docs/agent.md` has its protocol.

mod protocol;
mod remote;
mod serve;
mod socket;

pub use protocol::{Action, Order, Report, SocketEvent};
pub(crate) use remote::{Remote, Word};
pub use serve::serve;

/// How the tester reaches the sockets of a device, in the terms of ISO 9646.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Method {
    /// Not at all: the wire is all there is.
    Remote,
    /// Through an agent, call by call.
    Coordinated,
    /// Through an agent that is given its whole part beforehand, and whose log is merged afterwards.
    Distributed,
    /// In the tester's own process, which takes a lab.
    Local,
}
