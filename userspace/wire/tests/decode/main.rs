//! The decoder, through its public functions.

mod build;
mod captures;
mod checksums;
mod identity;
mod invariants;
mod ip;
mod links;
mod properties;
mod tunnels;
