//! The [`Archive`] itself: listing and deleting threads, and the reads and writes that its other files
//! share.

use std::sync::Arc;

use crate::checkpoint::{Checkpointer, Query, Records, Summary, Tip, Write, check_thread_id};
use crate::clock::{Clock, SystemClock, Time};
use crate::error::{Error, ErrorKind, Result};
use crate::log::{History, Inbox, InternalLogs, Reader, details_id, is_claimed, queue_id};
use crate::record::{self, MAX_RECORD, Record};
use crate::store::Store;

/// Lists, shows, copies, prunes, exports and checks threads, whatever their graphs and state types.
///
/// ```
/// # use stepgraph::*;
/// # #[derive(State, Clone, Default)] struct Tally { #[state(add)] total: u64 }
/// # #[tokio::main] async fn main() -> Result<()> {
/// # let mut graph = Graph::<Tally>::builder("tally");
/// # let count = graph.node_fn("count", |_, _| async { Ok(Tally::update().total(1)) });
/// # graph.edge(START, count);
/// # let database = MemoryCheckpointer::new();
/// # let graph = graph.build()?.with_checkpointer(database.clone());
/// graph.thread("ada").start(Tally::update()).await?;
/// let archive = Archive::new(database);
/// for thread in archive.list(&Query::new().phase(Phase::Done)).await? {
///     assert_eq!(archive.prune(thread.id(), Keep::Last(1)).await?, 1);
/// }
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Archive {
    pub(super) checkpointer: Arc<dyn Checkpointer>,
    /// The internal logs of the same checkpointer.
    pub(super) logs: InternalLogs,
    pub(super) store: Option<Store>,
    pub(super) clock: Arc<dyn Clock>,
}

impl Archive {
    /// Works on the threads in `checkpointer`.
    pub fn new(checkpointer: impl Checkpointer) -> Self {
        let checkpointer: Arc<dyn Checkpointer> = Arc::new(checkpointer);
        Self {
            logs: InternalLogs::new(checkpointer.clone()),
            checkpointer,
            store: None,
            clock: Arc::new(SystemClock),
        }
    }

    /// Exports, imports and verifies this store too.
    #[must_use]
    pub fn with_store(self, store: Store) -> Self {
        Self {
            store: Some(store),
            ..self
        }
    }

    /// Takes the time of signals and cancels from `clock`. Give it the one that the graphs have.
    #[must_use]
    pub fn with_clock(self, clock: impl Clock) -> Self {
        Self {
            clock: Arc::new(clock),
            ..self
        }
    }

    /// The threads that match, by id. No record is read.
    pub async fn list(&self, query: &Query) -> Result<Vec<Summary>> {
        crate::checkpoint::list_matching(&*self.checkpointer, query).await
    }

    /// A thread's checkpoints, newest first.
    pub fn history(&self, thread: &str) -> History {
        History::new(Ok(self.checkpointer.clone()), thread)
    }

    /// Removes a thread with its details, inbox and accepted runs, also a damaged one, and returns whether it existed.
    ///
    /// A run on it can commit nothing more. The bytes stay on the disk until it is compacted.
    pub async fn delete(&self, thread: &str) -> Result<bool> {
        check_thread_id(thread)?;
        // An engine would make the thread anew for a run that it had accepted, so those go first.
        self.checkpointer.delete(&queue_id(thread)).await?;
        // A damaged summary must not keep the thread from being deleted.
        let summary = self.checkpointer.summary(thread).await.unwrap_or_default();
        // The inbox goes before the thread too. Left behind by a crash, it would offer a new thread
        // the signals that this one has taken.
        self.logs.delete::<Inbox>(thread).await?;
        let had_log = self.checkpointer.delete(thread).await?;
        // The details go last, so that a crash cannot leave the thread's state without its lifetime.
        let had_details = self.checkpointer.delete(&details_id(thread)).await?;
        if let Some(summary) = summary
            && (!summary.phase.has_ended() || summary.wake.is_some())
        {
            self.logs.tell_parent(&summary, self.now()).await?;
        }
        Ok(had_log || had_details)
    }

    pub(crate) fn checkpointer(&self) -> &Arc<dyn Checkpointer> {
        &self.checkpointer
    }

    pub(crate) fn now(&self) -> Time {
        self.clock.now().into()
    }

    pub(super) fn reader<'a>(&'a self, thread: &'a str) -> Reader<'a> {
        Reader {
            checkpointer: &*self.checkpointer,
            thread,
        }
    }

    /// The summary of a thread that must exist and have no run under way.
    pub(super) async fn idle_summary(&self, thread: &str) -> Result<Summary> {
        let summary = self.reader(thread).existing_summary().await?;
        if is_claimed(&*self.checkpointer, &summary).await? {
            return Err(Error::new(ErrorKind::Busy, "a run is under way").in_thread(thread));
        }
        Ok(summary)
    }

    /// The thread's records up to the tip of `summary`. After pruning, the first is not number 0.
    pub(super) async fn all_records(&self, summary: &Summary) -> Result<Vec<(u64, Record)>> {
        let reader = self.reader(summary.id());
        let ranges = reader.segment_ranges(summary).await?;
        let first = ranges.first().map_or(0, |range| range.start);
        let records = reader.records(first..summary.tip.next).await?;
        Ok(records
            .into_iter()
            .map(|stored| (stored.number, stored.record))
            .collect())
    }

    /// Stores a thread whose id must not be in use.
    pub(super) async fn create(&self, summary: Summary, records: &Records) -> Result<()> {
        summary.header.check()?;
        let id = summary.id().to_owned();
        match self.rewrite(None, summary, records).await {
            Err(error) if error.kind() == ErrorKind::Busy => {
                Err(Error::usage("already exists").in_thread(&id))
            }
            result => result,
        }
    }

    /// Replaces all of a thread, provided that its tip is still `stored_tip`.
    pub(super) async fn rewrite(
        &self,
        stored_tip: Option<Tip>,
        mut summary: Summary,
        records: &Records,
    ) -> Result<()> {
        // With a new tip, no process can go on using the copy of the thread that it has cached.
        summary.tip.writer = crate::random::token();
        // With no owner, a run that has no stop counts as cut off.
        summary.owner = 0;
        let write = Write {
            expected_tip: stored_tip,
            records,
            summary: &summary,
        };
        self.checkpointer.rewrite(write).await
    }
}

pub(super) fn encode_records(records: impl IntoIterator<Item = (u64, Record)>) -> Result<Records> {
    let mut encoded = Records::new();
    for (number, record) in records {
        encoded.push_with(number, |out| record::seal(&record, number, MAX_RECORD, out))?;
    }
    Ok(encoded)
}

impl std::fmt::Debug for Archive {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Archive").finish_non_exhaustive()
    }
}
