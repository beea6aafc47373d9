//! One point in a thread's history, as users see it.

use std::collections::BTreeMap;
use std::fmt;
use std::mem::take;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::fold::Fold;
use crate::error::{Error, Result};
use crate::record::{CommitCause, Head, Name, Writes};
use crate::state::{Schema, State, Values, writes_to_json};
use crate::value::{Pool, SharedValue};

/// Names a checkpoint within its thread. Later checkpoints have higher ids, with gaps between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CheckpointId(pub(crate) u64);

impl CheckpointId {
    /// Names the thread as it was before its first input: the default state, with nothing due.
    ///
    /// A history does not list it, but a run or an edit can begin a branch there, unless the thread
    /// has been pruned.
    pub const EMPTY: Self = Self(0);
}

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
    /// A cancel, in a graph that has a node to clean up.
    Cancel,
}

/// One entry of a thread's history.
///
/// The checkpoints of one reading share the parts of the state that they have in common.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    head: Head,
    step: u64,
    /// The version of the state type that wrote it.
    version: u32,
    metadata: Arc<BTreeMap<String, Json>>,
    changes: Vec<TaskChange>,
    next: Vec<Name>,
    values: Values,
}

/// One task's node and update.
#[derive(Clone, Debug)]
struct TaskChange {
    node: Name,
    /// The update, without the values that replace fields.
    writes: Writes,
    /// For each write, the value that replaces its field. The state holds the same bytes.
    replacements: Vec<Option<SharedValue>>,
}

impl TaskChange {
    fn new(node: Name, mut writes: Writes, pool: &mut Pool) -> Self {
        let mut replacements = Vec::new();
        for write in &mut writes {
            replacements.push(write.set.take().map(|value| pool.share(value, None)));
        }
        Self {
            node,
            writes,
            replacements,
        }
    }

    fn to_json(&self) -> Json {
        let mut writes = self.writes.clone();
        for (write, replacement) in writes.iter_mut().zip(&self.replacements) {
            write.set = replacement.clone().map(SharedValue::into_value);
        }
        // Without the state's type, no field is known to have a reducer.
        writes_to_json(&writes, |_| false)
    }
}

impl Checkpoint {
    /// Its id.
    pub fn id(&self) -> CheckpointId {
        CheckpointId(self.head.id)
    }

    /// The checkpoint that it follows, which may have been pruned.
    pub fn parent(&self) -> Option<CheckpointId> {
        self.head.parent.map(CheckpointId)
    }

    /// How many supersteps and inputs lead to it, its own included.
    pub fn superstep(&self) -> u64 {
        self.step
    }

    /// When it was committed.
    pub fn time(&self) -> SystemTime {
        self.head.time.into()
    }

    /// What made it.
    pub fn origin(&self) -> Origin {
        match self.head.cause {
            CommitCause::Input => Origin::Input,
            CommitCause::Step => Origin::Step,
            CommitCause::Edit | CommitCause::EditAs(_) => Origin::Edit,
            CommitCause::Cancel => Origin::Cancel,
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
            .map(|change| (&*change.node, change.to_json()))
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
        Schema::new().upgrade(self.version, &mut self.values.clone().into_fields())
    }

    /// Removes from the state and the changes every field for which `keep` is false.
    pub(super) fn retain_fields(&mut self, keep: impl Fn(&str) -> bool) {
        self.values.retain(&keep);
        for change in &mut self.changes {
            let writes = take(&mut change.writes).into_iter();
            let pairs = writes.zip(take(&mut change.replacements));
            (change.writes, change.replacements) =
                pairs.filter(|(write, _)| keep(&write.field)).unzip();
        }
    }

    /// The checkpoint at the head of `fold`, or `None` if the thread has none yet.
    pub(crate) fn at_head(fold: &Fold, changes: Vec<(Name, Writes)>) -> Option<Self> {
        Self::sharing(fold, changes, &mut Pool::default(), None)
    }

    /// Makes the checkpoint as [`at_head`](Self::at_head) does. It shares memory with others from
    /// `pool`, of which `earlier` is the nearest.
    pub(super) fn sharing(
        fold: &Fold,
        changes: Vec<(Name, Writes)>,
        pool: &mut Pool,
        earlier: Option<&Self>,
    ) -> Option<Self> {
        let execution = &fold.execution;
        let mut metadata = BTreeMap::new();
        if let Some(claim) = &execution.claim {
            for (key, value) in &claim.settings.metadata {
                metadata.insert(key.clone(), value.to_json());
            }
        }
        let metadata = match earlier {
            Some(earlier) if *earlier.metadata == metadata => earlier.metadata.clone(),
            _ => Arc::new(metadata),
        };
        let changes = changes
            .into_iter()
            .map(|(node, writes)| TaskChange::new(node, writes, pool))
            .collect();
        let earlier_values = earlier.map(Self::values);
        let due = fold.frontier.due.iter();
        Some(Self {
            head: execution.head.clone()?,
            step: execution.step,
            version: execution.version,
            metadata,
            changes,
            next: due.map(|task| task.node.clone()).collect(),
            values: Values::shared(fold.values(), pool, earlier_values),
        })
    }
}
