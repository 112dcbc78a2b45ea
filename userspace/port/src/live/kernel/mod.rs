//! One file for each kernel interface, behind safe types. A socket stays in the namespace where it was opened.

pub mod ethtool;
pub mod events;
pub mod hook;
pub mod interface;
pub mod netlink;
pub mod privilege;
pub mod programs;
pub mod promiscuous;
pub mod xsk;
