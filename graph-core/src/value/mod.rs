//! The codec for users' values: MessagePack with field names.
//!
//! Every value of a user's type that a thread stores is first encoded as a [`Value`]. The layers
//! below the typed API handle only those bytes. They can still split a list, join two maps or show
//! a value as JSON, because MessagePack describes its own structure.
//!
//! The records around the values use bincode, which cannot do this job. It does not read
//! `serde_json::Value`, tagged or untagged enums or `flatten`, and it decodes a reordered enum as
//! the wrong variant.

// `encoded` defines `Value`. `canonical` and `json` give it the methods for one job each.
mod canonical;
mod encoded;
mod json;
mod shared;

// Between serde and the bytes.
mod decoder;
mod encoder;
mod scan;
mod token;

mod blob;
mod from_json;

pub use blob::Blob;
pub use encoded::Data;
pub(crate) use encoded::Value;
pub(crate) use from_json::from_json;
pub(crate) use shared::{Pool, SharedValue};

#[cfg(test)]
mod tests;
