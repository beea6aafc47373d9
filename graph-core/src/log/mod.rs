//! A thread's log: writing it, reading it back, and what its records add up to.
//!
//! A run writes through its [`Journal`]. A [`Reader`] fetches records from the latest snapshot on,
//! and a [`Fold`] replays them into the thread as it stood. None of them knows the graph or the
//! state's Rust type, so tools can read any thread.

mod arrivals;
mod cancel;
mod checkpoint;
mod claims;
mod details;
mod fold;
mod history;
mod inbox;
mod internal;
mod journal;
mod notify;
mod read;
mod repair;
mod segment;
mod snapshot;
mod span;
mod span_fold;
mod span_read;
mod tail;

pub(crate) use arrivals::Wanted;
pub(crate) use cancel::Cancelled;
pub use checkpoint::{Checkpoint, CheckpointId, Origin};
pub(crate) use claims::{DroppedRun, LiveRun, is_claimed};
pub use details::Details;
pub(crate) use details::{StoredDetails, details_id};
pub use history::{History, HistoryStream};
pub(crate) use inbox::Inbox;
pub(crate) use internal::{InternalLogs, LogState, QUEUE_KIND, internal_name, queue_id};
pub(crate) use journal::Journal;
pub(crate) use read::{Reader, no_thread};
pub(crate) use snapshot::{join_parts, snapshot_records};
pub use span::{Span, SpanKind};
pub(crate) use tail::LogPosition;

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
mod snapshot_tests;
#[cfg(test)]
mod test_thread;
#[cfg(test)]
pub(crate) mod tests;
