//! Reads a thread's checkpoints, without its Rust types.

use std::collections::BTreeSet;
use std::ops::{Bound, Range, RangeBounds};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream, Stream, StreamExt, TryStreamExt};
use serde_json::Value as Json;

use super::checkpoint::{Checkpoint, CheckpointId};
use super::fold::{Fold, TaskWrites};
use super::read::Reader;
use super::segment::{CheckpointEntry, Segment};
use super::span::Span;
use super::span_read::read_spans;
use crate::checkpoint::Checkpointer;
use crate::error::{Error, Result};
use crate::record::{Commit, CommitCause, Name, Record, Writes};
use crate::value::Pool;

/// How many checkpoints a stream makes from one reading of a segment. A segment can only be folded
/// forwards, so a smaller number means less memory and more readings.
const STREAM_BATCH: usize = 256;

/// A page of a thread's history, with every fork in it. Await it for the checkpoints, newest first.
///
/// The checkpoints of a page share what their states have in common, so a page takes memory for one
/// state and the changes to it. Use [`stream`](Self::stream) if those changes may be large.
#[must_use = "history is not read until it is awaited"]
pub struct History {
    /// An error if the graph has no checkpointer. It is reported when the history is awaited.
    checkpointer: Result<Arc<dyn Checkpointer>>,
    thread: String,
    newest: Bound<CheckpointId>,
    limit: usize,
    metadata: Vec<(String, Json)>,
    /// The only fields to show, if there are any to hide.
    fields: Option<BTreeSet<String>>,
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
            fields: None,
        }
    }

    /// Leaves all other fields out of the checkpoints' states and changes.
    pub(crate) fn only_fields(mut self, fields: BTreeSet<String>) -> Self {
        self.fields = Some(fields);
        self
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

    /// Reads at most this many checkpoints; 100 by default.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = limit;
        self
    }

    /// Reads only the checkpoints of runs that have this metadata entry.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Json>) -> Self {
        self.metadata.push((key.into(), value.into()));
        self
    }

    /// Reads the checkpoints as they are asked for, newest first. Its memory follows the size of
    /// the state, whatever the limit.
    ///
    /// ```
    /// # use stepgraph::*;
    /// # #[derive(State, Clone, Default)] struct Tally { #[state(add)] total: u64 }
    /// # #[tokio::main] async fn main() -> Result<()> {
    /// # let mut graph = Graph::<Tally>::builder("tally");
    /// # let count = graph.node_fn("count", |_, _| async { Ok(Tally::update().total(1)) });
    /// # graph.edge(START, count);
    /// # let thread = graph.build()?.with_checkpointer(MemoryCheckpointer::new()).thread("t");
    /// thread.start(Tally::update().total(5)).await?;
    /// let mut checkpoints = thread.history().limit(usize::MAX).stream();
    /// let mut totals = Vec::new();
    /// while let Some(checkpoint) = checkpoints.next().await {
    ///     totals.push(checkpoint?.state::<Tally>()?.total);
    /// }
    /// assert_eq!(totals, [6, 5]);
    /// # Ok(()) }
    /// ```
    pub fn stream(self) -> HistoryStream {
        let batches = stream::try_unfold(Cursor::new(self), |mut cursor| async move {
            let batch = cursor.read(STREAM_BATCH, &mut Pool::default()).await?;
            let Some(batch) = batch else {
                return Ok::<_, Error>(None);
            };
            Ok(Some((stream::iter(batch).map(Ok), cursor)))
        });
        HistoryStream(batches.try_flatten().fuse().boxed())
    }

    /// Reads what the tasks did on the way to the newest checkpoint, in place of the checkpoints.
    ///
    /// It follows one branch back for as many supersteps as the [`limit`](Self::limit), but not past
    /// an input. With no [`up_to`](Self::up_to), the last superstep is the one that is under way.
    /// [`before`](Self::before) and [`metadata`](Self::metadata) are refused.
    ///
    /// ```
    /// # use stepgraph::*;
    /// # #[tokio::main] async fn main() -> Result<()> {
    /// let workflow = Workflow::new("double", |n: u32, ctx: Context| async move {
    ///     Ok(ctx.step("multiply", |_| async move { Ok(2 * n) }).await?)
    /// })?;
    /// let workflow = workflow.with_checkpointer(MemoryCheckpointer::new());
    /// workflow.start("t", 21).await?;
    /// let spans = workflow.thread("t").history().spans().await?;
    /// let names: Vec<_> = spans.iter().map(|span| &span.name).collect();
    /// assert_eq!(names, ["double", "multiply"]);
    /// # Ok(()) }
    /// ```
    pub async fn spans(self) -> Result<Vec<Span>> {
        let last_commit = match self.newest {
            Bound::Included(id) if self.metadata.is_empty() => Some(id.0),
            Bound::Unbounded if self.metadata.is_empty() => None,
            _ => return Err(Error::usage("spans take only `up_to` and `limit`")),
        };
        let checkpointer = self.checkpointer.clone()?;
        let reader = Reader {
            checkpointer: &*checkpointer,
            thread: &self.thread,
        };
        match self.newest_records(reader).await? {
            Some(newest) => read_spans(reader, newest, last_commit, self.limit).await,
            None => Ok(Vec::new()),
        }
    }

    async fn read_page(self) -> Result<Vec<Checkpoint>> {
        let mut cursor = Cursor::new(self);
        let mut pool = Pool::default();
        let mut page = Vec::new();
        while let Some(batch) = cursor.read(usize::MAX, &mut pool).await? {
            page.extend(batch);
        }
        Ok(page)
    }

    /// The records from the last snapshot up to the newest checkpoint that is wanted. Returns `None`
    /// if the thread does not exist.
    async fn newest_records(&self, reader: Reader<'_>) -> Result<Option<Range<u64>>> {
        let Some(summary) = reader.summary().await? else {
            return Ok(None);
        };
        Ok(Some(match self.newest {
            Bound::Unbounded => summary.base..summary.tip.next,
            Bound::Included(id) | Bound::Excluded(id) => reader.base_of(id).await?..id.0 + 1,
        }))
    }

    /// The ids of the segment's checkpoints that pass the filters, oldest first.
    fn wanted_ids(&self, segment: &Segment) -> Vec<u64> {
        segment
            .checkpoints()
            .iter()
            .filter(|entry| self.wants(entry))
            .map(|entry| entry.id)
            .collect()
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
        Box::pin(self.read_page())
    }
}

/// A thread's checkpoints as a [`Stream`], newest first. It ends after its first error.
#[must_use = "history is not read until it is polled"]
pub struct HistoryStream(BoxStream<'static, Result<Checkpoint>>);

debug_by_name!(HistoryStream);

impl HistoryStream {
    /// The next checkpoint, without importing a stream extension trait.
    pub async fn next(&mut self) -> Option<Result<Checkpoint>> {
        self.0.next().await
    }
}

impl Stream for HistoryStream {
    type Item = Result<Checkpoint>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(cx)
    }
}

/// Walks back through a thread's log, at most one segment at a time.
struct Cursor {
    /// Its limit is the number of checkpoints that are still wanted.
    history: History,
    position: Position,
}

enum Position {
    Start,
    /// These records, which begin with a snapshot, are read next.
    At(Range<u64>),
    End,
}

impl Cursor {
    fn new(history: History) -> Self {
        Self {
            history,
            position: Position::Start,
        }
    }

    /// Reads up to `count` more checkpoints, newest first. Returns `None` at the end.
    async fn read(&mut self, count: usize, pool: &mut Pool) -> Result<Option<Vec<Checkpoint>>> {
        let history = &mut self.history;
        let checkpointer = history.checkpointer.clone()?;
        let reader = Reader {
            checkpointer: &*checkpointer,
            thread: &history.thread,
        };
        let range = match &self.position {
            Position::Start => history.newest_records(reader).await?,
            Position::At(range) => Some(range.clone()),
            Position::End => None,
        };
        let Some(range) = range else {
            return Ok(None);
        };
        if history.limit == 0 {
            return Ok(None);
        }

        let segment = reader.segment(range.clone()).await?;
        let wanted = history.wanted_ids(&segment);
        let count = count.min(history.limit).min(wanted.len());
        let (older, ids) = wanted.split_at(wanted.len() - count);
        history.limit -= count;
        self.position = match (older.last(), segment.previous) {
            (Some(id), _) => Position::At(range.start..id + 1),
            (None, Some(start)) => Position::At(start..range.start),
            (None, None) => Position::End,
        };
        let mut batch =
            checkpoints_at(segment, ids, pool).map_err(|error| error.in_thread(&history.thread))?;
        if let Some(fields) = &history.fields {
            for checkpoint in &mut batch {
                checkpoint.retain_fields(|name| fields.contains(name));
            }
        }
        batch.reverse();
        Ok(Some(batch))
    }
}

/// Folds the segment, and makes the checkpoint at each of the ascending `ids`.
fn checkpoints_at(segment: Segment, ids: &[u64], pool: &mut Pool) -> Result<Vec<Checkpoint>> {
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
            let checkpoint = Checkpoint::sharing(&fold, changes, pool, checkpoints.last());
            checkpoints.extend(checkpoint);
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
        CommitCause::Input | CommitCause::Edit | CommitCause::Cancel => vec!["START".into()],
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
