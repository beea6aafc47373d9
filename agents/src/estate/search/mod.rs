//! The deals, loans and statutes as one [`Source`](crate::reuse::Source) for the reuse nodes.
//!
//! `sources` holds the data and searches it. `compare` says when earlier evidence serves a need, and
//! `public` which needs may be shared. `source` is the trait's implementation, which calls them.

mod compare;
mod public;
mod source;
mod sources;

pub(super) use sources::Sources;
