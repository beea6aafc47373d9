//! The bytes in which records are stored, by format version.
//!
//! The types of `record` say nothing of their bytes. Each format is a table that says how it lays
//! them out, so a live type can be renamed, reordered or extended without changing what is stored.
//! Only the current format is written. Every released one is read.

#[macro_use]
mod tables;

mod commit_writer;
mod envelope;
mod formats;
mod shared;
mod v1;
mod v2;

pub(crate) use commit_writer::seal_commit;
pub(crate) use envelope::*;
pub(crate) use formats::{V1, V2};
