//! What is stored. A thread is an append-only list of [`Record`]s, numbered from 0.
//!
//! A run appends a [`Claim`] when it starts, a [`Commit`] for each superstep and a [`Stop`] when it
//! ends. Between two commits, [`TaskRecord`]s note what the running tasks have done. From time to
//! time a [`Snapshot`] repeats all that is known, so that a reader need not start at record 0.
//!
//! These are the types that the runtime works with. `stored` says how each format lays them out in
//! bytes. Exports hold them as JSON under their serde names, which therefore may not change.

mod child;
mod commit;
mod failure;
mod names;
mod progress;
mod run;
#[macro_use]
mod stored;
mod task;
mod thread;
mod wait;

pub(crate) use child::*;
pub(crate) use commit::*;
pub(crate) use failure::*;
pub(crate) use names::*;
pub(crate) use progress::*;
pub use run::Durability;
pub(crate) use run::{Claim, RunSettings, Stop};
pub(crate) use stored::*;
pub(crate) use task::*;
pub(crate) use thread::*;
pub(crate) use wait::*;
