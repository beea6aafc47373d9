//! A thread for the tests of this module, on a checkpointer whose writes they can hold up.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::fold::Fold;
use super::snapshot::ReadCost;
use super::{CheckpointId, History, Journal, LogPosition, Reader};
use crate::backend::MemoryCheckpointer;
use crate::checkpoint::{Checkpointer, Query, Records, Summary, Write};
use crate::clock::Time;
use crate::error::Result;
use crate::record::{
    self, Action, CommitCause, Durability, Execution, Fields, Frontier, MAX_RECORD, Op, Record,
    Snapshot,
};
use crate::test_support::records::{commit, value};

pub(super) const THREAD: &str = "t";

/// The one other process that [`Database`] takes to be alive.
pub(super) const LIVE_OWNER: u64 = 7;

/// Keeps threads in memory, and notes each write.
#[derive(Default)]
pub(super) struct Database {
    memory: MemoryCheckpointer,
    writes: Mutex<Vec<Vec<u64>>>,
    /// While a test holds this lock, an append is stored but does not return.
    pub acknowledgement: tokio::sync::Mutex<()>,
}

impl Database {
    pub(super) fn new() -> Arc<Self> {
        Arc::default()
    }

    /// The numbers of the records in each append so far, refused ones included.
    pub(super) fn writes(&self) -> Vec<Vec<u64>> {
        self.writes.lock().clone()
    }

    pub(super) fn reader(&self) -> Reader<'_> {
        Reader {
            checkpointer: self,
            thread: THREAD,
        }
    }

    pub(super) fn history(self: &Arc<Self>) -> History {
        History::new(Ok(self.clone()), THREAD)
    }

    pub(super) async fn stored_summary(&self) -> Summary {
        self.reader().existing_summary().await.unwrap()
    }

    pub(super) async fn head(&self) -> Result<(LogPosition, Snapshot)> {
        self.reader().head(self.stored_summary().await).await
    }

    /// Begins the thread with a snapshot, which is not sent yet.
    pub(super) fn begin(self: &Arc<Self>, durability: Durability) -> Arc<Journal> {
        let execution = Execution::default();
        let journal = Journal::new(Some(self.clone()), no_records(), execution, 1, durability);
        journal
            .append_snapshot(count_of(0), Frontier::default())
            .unwrap();
        Arc::new(journal)
    }

    /// Continues the stored thread as another run.
    pub(super) async fn take_over(self: &Arc<Self>) -> Journal {
        let (position, head) = self.head().await.unwrap();
        let durability = Durability::EveryStep;
        Journal::new(Some(self.clone()), position, head.execution, 2, durability)
    }

    /// Replaces the thread with `records`, whose latest snapshot begins at the number `base`.
    pub(super) async fn replace(&self, base: u64, records: &[(u64, Record)]) {
        let mut sealed = Records::new();
        let mut summary = no_records().summary;
        summary.base = base;
        for (number, record) in records {
            let seal = |out: &mut _| record::seal(record, *number, MAX_RECORD, out);
            sealed.push_with(*number, seal).unwrap();
            summary.tip.next = number + 1;
        }
        self.delete(THREAD).await.unwrap();
        let write = Write {
            expected_tip: None,
            records: &sealed,
            summary: &summary,
        };
        self.rewrite(write).await.unwrap();
    }
}

#[async_trait]
impl Checkpointer for Database {
    async fn append(&self, write: Write<'_>) -> Result<()> {
        let numbers = write.records().iter().map(|(number, _)| number).collect();
        self.writes.lock().push(numbers);
        self.memory.append(write).await?;
        drop(self.acknowledgement.lock().await);
        Ok(())
    }

    async fn rewrite(&self, write: Write<'_>) -> Result<()> {
        self.memory.rewrite(write).await
    }

    async fn summary(&self, thread: &str) -> Result<Option<Summary>> {
        self.memory.summary(thread).await
    }

    async fn read(&self, thread: &str, range: Range<u64>) -> Result<Records> {
        self.memory.read(thread, range).await
    }

    async fn list(&self, query: &Query) -> Result<Vec<Summary>> {
        self.memory.list(query).await
    }

    async fn delete(&self, thread: &str) -> Result<bool> {
        self.memory.delete(thread).await
    }

    async fn is_alive(&self, owner: u64) -> Result<bool> {
        Ok(owner == LIVE_OWNER)
    }
}

pub(super) fn no_records() -> LogPosition {
    LogPosition {
        summary: Summary::new(THREAD, "graph", Time(0)),
        read_cost: ReadCost::default(),
    }
}

/// A state whose only field is `count`.
pub(super) fn count_of(count: u64) -> Fields {
    Fields::from([("count".into(), value(count))])
}

pub(super) fn snapshot_of(values: Fields) -> Snapshot {
    Snapshot {
        values,
        ..Fold::default().into_snapshot()
    }
}

/// Appends a superstep that sets `count`.
pub(super) fn count_to(journal: &Journal, count: u64) -> CheckpointId {
    let mut commit = commit(CommitCause::Step);
    commit.ops.push(Op {
        field: "count".into(),
        action: Action::Set(value(count)),
    });
    journal.append_root_commit(&mut commit).unwrap().checkpoint
}
