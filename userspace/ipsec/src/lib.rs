//! Key files, and the cryptography of AH and ESP.
//!
//! [`Keyring::open`] verifies and decrypts a packet and says what it found; contracts say whether that is allowed.
//! Nothing here can print a key: only [`Keyring`] has a `Debug`, and errors never quote the file.

mod ah;
mod annex;
mod association;
mod cipher;
mod esp;
mod inner;
mod integrity;
mod keyfile;
mod keyring;
mod open;
mod seal;

pub use annex::{Annex, Part};
pub use keyring::Keyring;
