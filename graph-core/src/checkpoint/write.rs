//! One change to a thread, and the rule that decides whether it may be stored.

use super::records::Records;
use super::summary::{Summary, Tip};
use crate::error::{Error, ErrorKind, Result};

/// The source under which accepted runs give their input [once](crate::Run::once). It is stored.
pub(crate) const INPUT_SOURCE: &str = "stepgraph-engine";

/// One atomic change to a thread: the records to store, the new summary, and the tip that the
/// writer expects to find.
///
/// The runtime builds it, and lends it to a [`Checkpointer`](crate::Checkpointer) for one call.
#[derive(Clone, Copy, Debug)]
pub struct Write<'a> {
    pub(crate) expected_tip: Option<Tip>,
    pub(crate) records: &'a Records,
    pub(crate) summary: &'a Summary,
}

/// What a write does with the records that the thread already has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WriteMode {
    /// They stay, and the write's records follow them.
    Append,
    /// The write's records replace them.
    Rewrite,
}

impl<'a> Write<'a> {
    /// Returns the id of the thread to change.
    pub fn thread(&self) -> &'a str {
        self.summary.id()
    }

    /// Returns the tip that the stored summary must have, or `None` if the thread must not exist.
    pub fn after(&self) -> Option<Tip> {
        self.expected_tip
    }

    /// Returns the records to store.
    pub fn records(&self) -> &'a Records {
        self.records
    }

    /// Returns the summary to store.
    pub fn summary(&self) -> &'a Summary {
        self.summary
    }

    /// Returns this write with `records` in place of its own, for a checkpointer that compresses or
    /// encrypts the records and passes them on to another.
    pub fn with_records<'b>(&self, records: &'b Records) -> Write<'b>
    where
        'a: 'b,
    {
        Write { records, ..*self }
    }

    /// If an accepted run creates its thread with this append, returns the id of the thread's queue.
    ///
    /// No tip fences such a write: a process that wakes after another has finished the run and
    /// deleted the thread finds the thread missing, as it expects. A shared database therefore
    /// stores the write only while that queue is running.
    #[cfg(feature = "postgres")]
    pub(crate) fn required_queue(&self) -> Option<String> {
        let is_accepted = self.summary.last_input(INPUT_SOURCE).is_some();
        let creates_thread = self.expected_tip.is_none();
        (creates_thread && is_accepted).then(|| super::internal_ids::queue_id(self.thread()))
    }

    /// Decides whether to store this write, given the tip that is `stored` now.
    ///
    /// - `Ok(true)` means that the thread is as the writer expects, so the write must be stored.
    /// - `Ok(false)` means that this very write is stored already, and only its acknowledgement was
    ///   lost. Change nothing and report success.
    /// - An [`ErrorKind::Busy`] error means that another writer came first.
    pub fn admit(&self, stored: Option<Tip>) -> Result<bool> {
        if stored == self.expected_tip {
            return Ok(true);
        }
        if stored == Some(self.summary.tip()) {
            return Ok(false);
        }
        let error = Error::new(ErrorKind::Busy, "another run has taken the thread over");
        Err(error.in_thread(self.thread()))
    }
}
