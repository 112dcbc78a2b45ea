//! Finds the layers of a frame: link types, tags, tunnels, header chains and checksums.
//!
//! Nothing here keeps state, allocates or judges. [`decode`] says where the layers are and what the capture did to
//! them; contracts say whether that is allowed.

// The path of an ordinary packet must become one straight function, whatever the inliner makes of its size.
#![allow(clippy::inline_always)]

mod address;
mod chain;
mod checksum;
mod conversation;
mod decode;
mod decrypted;
mod glimpse;
mod headers;
mod identity;
mod ip;
mod link;
mod number;
mod offload;
mod packet;
mod plain;
mod quote;
mod read;
mod scope;
mod shape;
mod sum;
mod tunnel;

pub use address::{address, address_bits, address_words};
pub use checksum::{Fill, checksum_field, fill_checksums, fill_header_checksum};
pub use decode::{decode, outermost};
pub use decrypted::{Mode, decode_decrypted};
pub use glimpse::{Glimpse, glimpse};
pub use number::protocol;
pub use packet::{Checksum, Conversation, Endpoint, Packet, flag};
pub use plain::decode_plain;
pub use shape::Shape;
