//! What is stored. A thread is an append-only list of [`Record`]s, numbered from 0.
//!
//! A run appends a [`Claim`] when it starts, a [`Commit`] for each superstep and a [`Stop`] when it
//! ends. Between two commits, [`TaskRecord`]s note what the running tasks have done. From time to
//! time a [`Snapshot`] repeats all that is known, so that a reader need not start at record 0.
//!
//! These types are format 1: bincode writes fields and variants by position, and exports name them.
//! Add variants at the end; any other change needs a new format version and a reader for this one.

mod commit;
mod envelope;
mod names;
mod run;
mod task;
mod thread;

pub(crate) use commit::*;
pub(crate) use envelope::*;
pub(crate) use names::*;
pub use run::Durability;
pub(crate) use run::{Claim, RunSettings, Stop};
pub(crate) use task::*;
pub(crate) use thread::*;
