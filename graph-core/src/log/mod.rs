//! A thread's log: writing it, reading it back, and what its records add up to.
//!
//! A run writes through its [`Journal`]. A [`Reader`] fetches records from the latest snapshot on,
//! and a [`Fold`] replays them into the thread as it stood. None of them knows the graph or the
//! state's Rust type, so tools can read any thread.

// Writing a running thread's log, and knowing which runs are alive.
mod claims;
mod journal;
mod snapshot;
mod tail;

// Reading a log back.
mod fold;
mod read;
mod segment;

// A thread's past as users see it: checkpoints, and the spans of a timeline.
mod checkpoint;
mod history;
mod span;
mod span_fold;
mod span_read;

// The logs that the runtime keeps beside threads.
mod details;
mod inbox;
mod internal;
mod log_state;

// Each of these gives `InternalLogs` the methods for one thing that is done to a thread from outside.
mod arrivals;
mod cancel;
mod notify;
mod repair;
mod thread_access;

pub(crate) use arrivals::Wanted;
pub(crate) use cancel::Cancelled;
pub use checkpoint::{Checkpoint, CheckpointId, Origin};
pub(crate) use claims::{DroppedRun, LiveRun, is_claimed};
pub use details::Details;
pub(crate) use details::StoredDetails;
pub use history::{History, HistoryStream};
pub(crate) use inbox::Inbox;
pub(crate) use internal::InternalLogs;
pub(crate) use journal::Journal;
pub(crate) use log_state::LogState;
pub(crate) use read::{Reader, no_thread};
pub(crate) use snapshot::{join_parts, snapshot_records};
pub use span::{Span, SpanKind};
pub(crate) use tail::LogPosition;

pub(crate) use crate::checkpoint::internal_ids::{QUEUE_KIND, details_id, internal_name, queue_id};

#[cfg(test)]
mod claims_tests;
#[cfg(test)]
mod fold_tests;
#[cfg(test)]
pub(crate) mod format_tests;
#[cfg(test)]
mod history_tests;
#[cfg(test)]
mod journal_tests;
#[cfg(test)]
mod read_tests;
#[cfg(test)]
mod sample_records;
#[cfg(test)]
mod snapshot_tests;
#[cfg(test)]
mod test_thread;
#[cfg(test)]
pub(crate) mod tests;
