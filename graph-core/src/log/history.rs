//! A thread's checkpoints, read without its Rust types.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::fold::writes_of;
use super::read::Segment;
use super::{Fold, Reader};
use crate::checkpoint::Checkpointer;
use crate::error::{Error, Result};
use crate::record::{Cause, Claim, Commit, Name, Record, Stamp, Writes};
use crate::state::{Schema, State, Values, writes_to_json};

/// Names a checkpoint within its thread. Later checkpoints have higher ids, with gaps between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CheckpointId(pub(crate) u64);

impl fmt::Display for CheckpointId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::str::FromStr for CheckpointId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse()
            .map(Self)
            .map_err(|_| Error::usage(format!("{text:?} is not a checkpoint id")))
    }
}

/// What made a checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Origin {
    /// New input.
    Input,
    /// A superstep.
    Step,
    /// An edit of the state.
    Edit,
}

/// One entry of a thread's history.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    stamp: Stamp,
    step: u64,
    version: u32,
    metadata: BTreeMap<String, Json>,
    changes: Vec<(Name, Writes)>,
    next: Vec<Name>,
    values: Values,
}

impl Checkpoint {
    /// Its id.
    pub fn id(&self) -> CheckpointId {
        CheckpointId(self.stamp.id)
    }

    /// The checkpoint that it follows, which may have been pruned.
    pub fn parent(&self) -> Option<CheckpointId> {
        self.stamp.parent.map(CheckpointId)
    }

    /// How many supersteps and inputs lead to it, its own included.
    pub fn superstep(&self) -> u64 {
        self.step
    }

    /// When it was committed.
    pub fn time(&self) -> SystemTime {
        self.stamp.time.into()
    }

    /// What made it.
    pub fn origin(&self) -> Origin {
        match self.stamp.cause {
            Cause::Input => Origin::Input,
            Cause::Step => Origin::Step,
            Cause::Edit | Cause::EditAs(_) => Origin::Edit,
        }
    }

    /// What its run was given with [`Run::metadata`](crate::Run::metadata).
    pub fn metadata(&self) -> &BTreeMap<String, Json> {
        &self.metadata
    }

    /// Each task's node and update, in merge order. Input and plain edits come from `START`.
    pub fn changes(&self) -> impl Iterator<Item = (&str, Json)> {
        self.changes
            .iter()
            .map(|(node, writes)| (&**node, writes_to_json(writes, |_, value| value)))
    }

    /// The nodes of the tasks that were due after it.
    pub fn next(&self) -> Vec<&str> {
        self.next.iter().map(|node| &**node).collect()
    }

    /// The state as it was stored.
    pub fn values(&self) -> &Values {
        &self.values
    }

    /// The state, migrated to today's type.
    pub fn state<S: State>(&self) -> Result<S> {
        Schema::new().upgrade(self.version, &mut self.values.fields.clone())
    }

    /// `None` if the thread has no checkpoint yet.
    pub(crate) fn at(fold: &Fold, changes: Vec<(Name, Writes)>) -> Option<Self> {
        let metadata = fold
            .ledger
            .run
            .iter()
            .flat_map(|claim| &claim.settings.metadata);
        Some(Self {
            stamp: fold.ledger.head.clone()?,
            step: fold.ledger.step,
            version: fold.ledger.version,
            metadata: metadata
                .map(|(key, value)| (key.clone(), value.to_json()))
                .collect(),
            changes,
            next: fold
                .frontier
                .due
                .iter()
                .map(|due| due.node.clone())
                .collect(),
            values: fold.values().into(),
        })
    }
}

/// A page of a thread's history, with every fork in it. Await it for the checkpoints, newest first.
#[must_use = "history is not read until it is awaited"]
pub struct History {
    checkpointer: Result<Arc<dyn Checkpointer>>,
    thread: String,
    /// The newest checkpoint to look at, and whether it is wanted itself.
    start: Option<(CheckpointId, bool)>,
    limit: usize,
    metadata: Vec<(String, Json)>,
}

debug_by_name!(History);

impl History {
    pub(crate) fn new(checkpointer: Result<Arc<dyn Checkpointer>>, thread: &str) -> Self {
        Self {
            checkpointer,
            thread: thread.into(),
            start: None,
            limit: 100,
            metadata: Vec::new(),
        }
    }

    /// The next page: only checkpoints older than this one.
    pub fn before(self, id: CheckpointId) -> Self {
        Self {
            start: Some((id, false)),
            ..self
        }
    }

    /// This checkpoint and older ones.
    pub fn up_to(self, id: CheckpointId) -> Self {
        Self {
            start: Some((id, true)),
            ..self
        }
    }

    /// At most this many; 100 by default. Each holds a copy of the state.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Only the checkpoints of runs with this metadata entry.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Json>) -> Self {
        self.metadata.push((key.into(), value.into()));
        self
    }

    async fn read(self) -> Result<Vec<Checkpoint>> {
        let checkpointer = self.checkpointer.clone()?;
        let reader = Reader {
            checkpointer: &*checkpointer,
            thread: &self.thread,
        };
        let mut next = match (reader.summary().await?, self.start) {
            (None, _) => None,
            (Some(summary), None) => Some(summary.base..summary.tip.next),
            (Some(_), Some((id, _))) => Some(reader.base_of(id).await?..id.0 + 1),
        };
        let mut found = Vec::new();
        while let Some(range) = next.filter(|_| found.len() < self.limit) {
            let segment = reader.segment(range.clone()).await?;
            next = segment.previous.map(|previous| previous..range.start);
            let ids = segment
                .checkpoints()
                .filter(|&(stamp, claim)| self.wants(stamp.0, claim));
            let ids: Vec<_> = ids.map(|((id, _), _)| id).collect();
            let newest = &ids[ids.len().saturating_sub(self.limit - found.len())..];
            found.extend(
                capture(segment, newest)
                    .map_err(|error| error.in_thread(&self.thread))?
                    .into_iter()
                    .rev(),
            );
        }
        Ok(found)
    }

    fn wants(&self, id: u64, claim: Option<&Claim>) -> bool {
        let stored = |key| Some(claim?.settings.metadata.get(key)?.to_json());
        self.start
            .is_none_or(|(start, wanted)| id < start.0 || wanted)
            && self
                .metadata
                .iter()
                .all(|(key, wanted)| stored(key).as_ref() == Some(wanted))
    }
}

impl IntoFuture for History {
    type Output = Result<Vec<Checkpoint>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.read())
    }
}

impl Segment {
    /// The id and time of each checkpoint, with the run that made it.
    pub(crate) fn checkpoints(&self) -> impl Iterator<Item = ((u64, SystemTime), Option<&Claim>)> {
        let mut run = None;
        self.records.iter().filter_map(move |(number, record)| {
            let time = match record {
                Record::Claim(claim) => {
                    run = Some(claim);
                    None
                }
                Record::Snapshot(snapshot) => {
                    run = snapshot.ledger.run.as_ref();
                    snapshot
                        .ledger
                        .head
                        .as_ref()
                        .filter(|head| head.id == *number)
                        .map(|head| head.time)
                }
                Record::Commit(commit) => commit.scope.is_empty().then_some(commit.time),
                _ => None,
            };
            Some(((*number, time?.into()), run))
        })
    }
}

/// Folds the segment, and copies the state at each of the sorted `ids`.
fn capture(segment: Segment, ids: &[u64]) -> Result<Vec<Checkpoint>> {
    let (mut fold, mut found) = (Fold::default(), Vec::new());
    for (number, record) in segment
        .records
        .into_iter()
        .take_while(|(number, _)| Some(number) <= ids.last())
    {
        let changes = ids.binary_search(&number).is_ok().then(|| match &record {
            Record::Commit(commit) => changes(&fold, commit),
            _ => Vec::new(),
        });
        fold.apply(number, record)?;
        found.extend(changes.and_then(|changes| Checkpoint::at(&fold, changes)));
    }
    Ok(found)
}

fn changes(before: &Fold, commit: &Commit) -> Vec<(Name, Writes)> {
    let nodes = match &commit.cause {
        Cause::Step => before
            .frontier
            .due
            .iter()
            .map(|due| due.node.clone())
            .collect(),
        Cause::EditAs(node) => vec![node.clone()],
        Cause::Input | Cause::Edit => vec!["START".into()],
    };
    let writes = |task| {
        writes_of(&before.ledger, commit, task)
            .cloned()
            .unwrap_or_default()
    };
    (0..)
        .zip(nodes)
        .map(|(task, node)| (node, writes(task)))
        .collect()
}
