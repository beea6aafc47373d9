//! A thread's log: writing it, reading it back, and what its records add up to.

mod claims;
mod fold;
mod history;
mod journal;
mod ledger;
mod read;

pub(crate) use claims::{LiveRun, is_claimed};
pub(crate) use fold::Fold;
pub use history::{Checkpoint, CheckpointId, History, Origin};
pub(crate) use journal::{Book, Journal, Position, snapshot_records};
pub(crate) use read::{Reader, no_thread};

#[cfg(test)]
mod tests;
