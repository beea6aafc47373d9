//! Reads a page of a thread's checkpoints, without its Rust types.

use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value as Json;

use super::checkpoint::{Checkpoint, CheckpointId};
use super::fold::{Fold, TaskWrites};
use super::read::Reader;
use super::segment::{CheckpointEntry, Segment};
use crate::checkpoint::Checkpointer;
use crate::error::Result;
use crate::record::{Commit, CommitCause, Name, Record, Writes};

/// A page of a thread's history, with every fork in it. Await it for the checkpoints, newest first.
#[must_use = "history is not read until it is awaited"]
pub struct History {
    /// An error if the graph has no checkpointer. It is reported when the history is awaited.
    checkpointer: Result<Arc<dyn Checkpointer>>,
    thread: String,
    newest: Bound<CheckpointId>,
    limit: usize,
    metadata: Vec<(String, Json)>,
}

debug_by_name!(History);

impl History {
    pub(crate) fn new(checkpointer: Result<Arc<dyn Checkpointer>>, thread: &str) -> Self {
        Self {
            checkpointer,
            thread: thread.into(),
            newest: Bound::Unbounded,
            limit: 100,
            metadata: Vec::new(),
        }
    }

    /// Reads only the checkpoints that are older than this one. Use it to get the next page.
    pub fn before(mut self, id: CheckpointId) -> Self {
        self.newest = Bound::Excluded(id);
        self
    }

    /// Reads only this checkpoint and older ones.
    pub fn up_to(mut self, id: CheckpointId) -> Self {
        self.newest = Bound::Included(id);
        self
    }

    /// Reads at most this many checkpoints; 100 by default. Each holds a copy of the state.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = limit;
        self
    }

    /// Reads only the checkpoints of runs that have this metadata entry.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Json>) -> Self {
        self.metadata.push((key.into(), value.into()));
        self
    }

    /// Goes back one segment at a time, until the page is full.
    async fn read(self) -> Result<Vec<Checkpoint>> {
        let checkpointer = self.checkpointer.clone()?;
        let reader = Reader {
            checkpointer: &*checkpointer,
            thread: &self.thread,
        };
        let mut page = Vec::new();
        let Some(summary) = reader.summary().await? else {
            return Ok(page);
        };
        let mut range = match self.newest {
            Bound::Unbounded => summary.base..summary.tip.next,
            Bound::Included(id) | Bound::Excluded(id) => reader.base_of(id).await?..id.0 + 1,
        };
        while page.len() < self.limit {
            let segment = reader.segment(range.clone()).await?;
            let previous = segment.previous;
            let ids = self.newest_wanted(&segment, self.limit - page.len());
            let checkpoints =
                checkpoints_at(segment, &ids).map_err(|error| error.in_thread(&self.thread))?;
            page.extend(checkpoints.into_iter().rev());
            match previous {
                Some(start) => range = start..range.start,
                None => break,
            }
        }
        Ok(page)
    }

    /// The ids of the segment's newest `count` checkpoints that pass the filters, oldest first.
    fn newest_wanted(&self, segment: &Segment, count: usize) -> Vec<u64> {
        let mut ids: Vec<u64> = segment
            .checkpoints()
            .iter()
            .filter(|entry| self.wants(entry))
            .map(|entry| entry.id)
            .collect();
        ids.split_off(ids.len().saturating_sub(count))
    }

    fn wants(&self, entry: &CheckpointEntry<'_>) -> bool {
        if !(Bound::Unbounded, self.newest).contains(&CheckpointId(entry.id)) {
            return false;
        }
        self.metadata.iter().all(|(key, wanted)| {
            let stored = entry
                .claim
                .and_then(|claim| claim.settings.metadata.get(key));
            stored.is_some_and(|value| value.to_json() == *wanted)
        })
    }
}

impl IntoFuture for History {
    type Output = Result<Vec<Checkpoint>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.read())
    }
}

/// Folds the segment, and copies the state at each of the ascending `ids`.
fn checkpoints_at(segment: Segment, ids: &[u64]) -> Result<Vec<Checkpoint>> {
    let mut fold = Fold::default();
    let mut checkpoints = Vec::new();
    let mut records = segment.records.into_iter();
    for &id in ids {
        for (number, record) in records.by_ref() {
            if number < id {
                fold.apply(number, record)?;
                continue;
            }
            let changes = match &record {
                Record::Commit(commit) => changes_of(commit, &fold),
                _ => Vec::new(),
            };
            fold.apply(number, record)?;
            checkpoints.extend(Checkpoint::at_head(&fold, changes));
            break;
        }
    }
    Ok(checkpoints)
}

/// The node and update of each task of `commit`, given the thread just before it.
fn changes_of(commit: &Commit, before: &Fold) -> Vec<(Name, Writes)> {
    let nodes = match &commit.cause {
        CommitCause::Step => {
            let due = before.frontier.due.iter();
            due.map(|task| task.node.clone()).collect()
        }
        CommitCause::EditAs(node) => vec![node.clone()],
        CommitCause::Input | CommitCause::Edit => vec!["START".into()],
    };
    let writes = TaskWrites {
        commit,
        progress: &before.execution.progress,
    };
    (0..)
        .zip(nodes)
        .map(|(task, node)| (node, writes.of_task(task).cloned().unwrap_or_default()))
        .collect()
}
