//! Looking after a database without the programs that wrote it.

mod prune;
mod rewind;
mod transfer;

use std::sync::Arc;

use crate::checkpoint::{Checkpointer, Phase, Query, Records, Summary, Tip, Write};
use crate::error::{Error, ErrorKind, Result};
use crate::log::{Checkpoint, History, Reader, is_claimed};
use crate::node::PendingQuestion;
use crate::record::{self, MAX_RECORD, Record, Stop};
use crate::store::Store;
pub use prune::Keep;
pub use transfer::Transferred;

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
    checkpointer: Arc<dyn Checkpointer>,
    store: Option<Store>,
}

/// A thread as it stands, without its types.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ThreadView {
    /// Its summary.
    pub summary: Summary,
    /// The checkpoint at its head, without that checkpoint's changes.
    pub head: Option<Checkpoint>,
    /// The questions that wait for an answer.
    pub questions: Vec<PendingQuestion>,
    /// The message of the error that ended the last run.
    pub error: Option<String>,
}

impl Archive {
    /// Works on the threads in `checkpointer`.
    pub fn new(checkpointer: impl Checkpointer) -> Self {
        Self {
            checkpointer: Arc::new(checkpointer),
            store: None,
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

    /// The threads that match, by id. No record is read.
    pub async fn list(&self, query: &Query) -> Result<Vec<Summary>> {
        self.checkpointer.list(query).await
    }

    /// One thread as it stands.
    pub async fn show(&self, thread: &str) -> Result<ThreadView> {
        let reader = self.reader(thread);
        let summary = reader.existing().await?;
        let fold = reader.fold(reader.segment(summary.base..summary.tip.next).await?)?;
        let pending = fold.ledger.progress.pending();
        Ok(ThreadView {
            summary,
            head: Checkpoint::at(&fold, Vec::new()),
            questions: pending
                .filter_map(|(_, key, wait)| PendingQuestion::new(key, wait))
                .collect(),
            error: if let Some(Stop::Failed(message)) = &fold.ledger.stop {
                Some(message.clone())
            } else {
                None
            },
        })
    }

    /// A thread's checkpoints, newest first.
    pub fn history(&self, thread: &str) -> History {
        History::new(Ok(self.checkpointer.clone()), thread)
    }

    /// Copies a thread, with its history and pending questions, to an id that is not in use.
    ///
    /// Steps that the copy has yet to run get new idempotency keys.
    pub async fn copy(&self, from: &str, to: &str) -> Result<()> {
        let mut summary = self.idle(from).await?;
        let records = self.all_records(&summary).await?;
        Arc::make_mut(&mut summary.about).id = to.into();
        self.create(summary, &encode(records)?).await
    }

    /// Removes a thread, also a damaged one, and returns whether it existed.
    ///
    /// A run on it can commit nothing more. The bytes stay on the disk until it is compacted.
    pub async fn delete(&self, thread: &str) -> Result<bool> {
        crate::checkpoint::check_thread_id(thread)?;
        self.checkpointer.delete(thread).await
    }

    /// Reads and replays all of a thread, and counts its records. The error names the first bad one.
    pub async fn verify(&self, thread: &str) -> Result<u64> {
        let reader = self.reader(thread);
        let mut count = 0;
        for range in reader.segments(&reader.existing().await?).await? {
            count += range.end - range.start;
            reader.fold(reader.segment(range).await?)?;
        }
        Ok(count)
    }

    /// Reads all of the store, and counts its items. The error names the first bad one.
    pub async fn verify_store(&self) -> Result<u64> {
        let mut count = 0;
        if let Some(store) = &self.store {
            let tally = |_| {
                count += 1;
                true
            };
            store.each(Vec::new(), tally).await?;
        }
        Ok(count)
    }

    fn reader<'a>(&'a self, thread: &'a str) -> Reader<'a> {
        Reader {
            checkpointer: &*self.checkpointer,
            thread,
        }
    }

    async fn idle(&self, thread: &str) -> Result<Summary> {
        let summary = self.reader(thread).existing().await?;
        if is_claimed(&*self.checkpointer, &summary).await? {
            return Err(Error::new(ErrorKind::Busy, "a run is under way").in_thread(thread));
        }
        Ok(summary)
    }

    async fn all_records(&self, summary: &Summary) -> Result<Vec<(u64, Record)>> {
        let reader = self.reader(summary.id());
        let first = reader
            .segments(summary)
            .await?
            .first()
            .map_or(0, |range| range.start);
        let records = reader.records(first..summary.tip.next).await?;
        Ok(records
            .into_iter()
            .map(|(number, record, _)| (number, record))
            .collect())
    }

    async fn create(&self, summary: Summary, records: &Records) -> Result<()> {
        summary.about.check()?;
        let id = summary.id().to_owned();
        self.replace(None, summary, records)
            .await
            .map_err(|error| match error.kind() {
                ErrorKind::Busy => Error::usage("already exists").in_thread(&id),
                _ => error,
            })
    }

    /// A new writer voids what processes have cached, and no owner marks an open run as cut off.
    async fn replace(
        &self,
        after: Option<Tip>,
        mut summary: Summary,
        records: &Records,
    ) -> Result<()> {
        (summary.tip.writer, summary.owner) = (crate::random::token(), 0);
        summary.wake = summary.wake.filter(|_| summary.phase == Phase::Paused);
        self.checkpointer
            .rewrite(Write {
                after,
                records,
                summary: &summary,
            })
            .await
    }
}

fn encode(records: impl IntoIterator<Item = (u64, Record)>) -> Result<Records> {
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
