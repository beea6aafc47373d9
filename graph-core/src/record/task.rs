//! What tasks record while a superstep is under way, and the [`Progress`] that it adds up to.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::child::{ChildLink, Ending};
use super::commit::{DueTask, Frontier, Writes};
use super::failure::StoredError;
use super::names::{Fields, Name, Path};
use super::wait::{StoredSignal, Wait};
use crate::clock::Time;
use crate::value::Value;

/// One thing that a task has done. The `key` is the one that the node gave the step or the wait.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TaskRecord {
    /// The task has finished. A superstep's only task skips this: its result is in the commit.
    Done(StoredResult),
    /// A step has returned `value`.
    Step {
        key: String,
        value: Value,
        #[serde(default)]
        timing: Timing,
    },
    /// The task has begun to wait.
    Wait { key: String, wait: Box<Wait> },
    /// A wait has ended. With no value, its deadline has passed and its default holds.
    Answer { key: String, value: Option<Value> },
    /// An attempt at the node or, with a key, at one of its steps has failed.
    Failed {
        key: Option<String>,
        attempts: Attempts,
    },
    /// A subgraph begins with the state `values` or, without them, with its parent's state.
    Enter {
        version: u32,
        values: Option<Fields>,
    },
    /// The subgraph that has just begun has a node that cleans up after a cancel.
    CleansUp,
    /// A step or a call has failed and the node has gone on, so every rerun gets the same error.
    FailureStands { key: String, error: StoredError },
    /// An operator has let a failed step or call be tried again.
    FailureCleared { key: String },
    /// The task calls the graph of this name.
    Call { key: String, graph: String },
    /// A wait has ended with this signal.
    Received { key: String, signal: StoredSignal },
    /// The task has taken the signals of this name, up to the number `last`. `value` lists them, and
    /// is kept as a step's result.
    Took {
        key: String,
        name: String,
        last: u64,
        value: Value,
    },
    /// A signal that the task received under `key` is not of the right type, and does not count.
    Refused { key: String, reason: String },
    /// The task is about to create a child thread.
    Spawn { key: String, child: ChildLink },
    /// A wait has ended with the end of its child.
    ChildEnded { key: String, ending: Ending },
    /// A step that has an undo is about to run.
    UndoArmed { key: String },
    /// The step has been undone, or has failed and needs no undo.
    UndoDisarmed { key: String },
    /// The task has failed for good, or was cancelled, and its steps are to be undone.
    Unwinding(StoredError),
}

/// When a step ran. Only timelines read it, and format 1 did not store it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Timing {
    pub began: Time,
    pub micros: u64,
}

impl Timing {
    pub(crate) fn between(began: Time, ended: Time) -> Self {
        let micros = ended.0.saturating_sub(began.0);
        Self { began, micros }
    }

    pub(crate) fn ended(self) -> Time {
        self.began.after(Duration::from_micros(self.micros))
    }
}

/// A finished task's update and successors, as they are stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StoredResult {
    pub writes: Writes,
    /// The successors that the node chose itself. Those of its edges are worked out at the commit.
    pub goto: Vec<DueTask>,
    pub exits: Vec<Name>,
    /// Set when the node failed and `goto` is its error handler.
    #[serde(rename = "handled")]
    pub skips_edges: bool,
    /// Only timelines read it.
    #[serde(default)]
    pub finished_at: Time,
}

/// Where the retries of a node or a step stand.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Attempts {
    pub failed: u32,
    pub retry_at: Time,
    /// The message of the latest failure.
    pub last_error: String,
    /// When that was. Only timelines read it.
    pub failed_at: Time,
}

/// What has happened since the latest commit, in the root graph and in the subgraphs under way.
///
/// It lets a task that runs again skip what it has already done. A graph's commit clears the
/// progress of that graph's tasks. The maps are keyed by path and not nested, so that decoding them
/// needs no recursion.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Progress {
    #[serde(with = "pairs")]
    pub tasks: BTreeMap<Path, TaskProgress>,
    /// By the scope of the graph that stands at them.
    #[serde(with = "pairs", rename = "gates")]
    pub breakpoints: BTreeMap<Path, BreakpointHit>,
}

/// What one task's records add up to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TaskProgress {
    #[serde(rename = "done")]
    pub result: Option<StoredResult>,
    /// The results of its finished steps, by key.
    pub steps: BTreeMap<String, Value>,
    pub waits: BTreeMap<String, Wait>,
    /// The task stopped at a wait, and none of its waits has ended since. Running it again would
    /// only bring it back to the same wait.
    pub parked: bool,
    pub attempts: Attempts,
    pub step_attempts: BTreeMap<String, Attempts>,
    pub subgraph: Option<Box<SubgraphProgress>>,
    /// The failures of steps and calls that stand.
    pub failures: BTreeMap<String, StoredError>,
    /// An operator has cleared a failure, so the node is expected to take another way than before.
    pub may_diverge: bool,
    pub calls: BTreeMap<String, Call>,
    pub children: BTreeMap<String, ChildLink>,
    /// Why the latest signals of the wrong type were refused.
    pub refused_signals: Vec<String>,
    /// The keys of the steps that may have to be undone, each with its place in the order of arming.
    pub undos: BTreeMap<String, u64>,
    /// How many times an undo has been armed.
    pub undos_armed: u64,
    /// The error with which the task ends, once its undos have begun. It never does new work again.
    pub unwinding: Option<StoredError>,
}

/// A graph that a task has called.
///
/// It is logged as a subgraph that the calling task's path, followed by `position`, runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Call {
    /// How many calls the task had made before this one.
    pub position: u32,
    pub graph: String,
    /// How often its failure has been cleared.
    pub restarts: u32,
}

/// How far the subgraph that a task runs has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SubgraphProgress {
    /// The version of its state type.
    pub version: u32,
    /// Its first state. `None` stands for its parent's state.
    pub start: Option<Fields>,
    /// All its committed updates, combined into one.
    pub writes: Writes,
    pub step: u64,
    pub frontier: Frontier,
    /// It has a node that cleans up after a cancel.
    pub cleans_up: bool,
}

/// The breakpoints that a graph has reached between two of its supersteps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct BreakpointHit {
    /// The due nodes that have a breakpoint before them.
    pub before: Vec<Name>,
    /// The nodes of the last superstep that have a breakpoint after them.
    pub after: Vec<Name>,
    /// Set once a run has stopped here and told its caller, or a caller has asked to pass.
    #[serde(rename = "open")]
    pub may_pass: bool,
}

/// JSON has no lists as keys, so exports hold maps by path as lists of pairs.
mod pairs {
    use super::{BTreeMap, Deserialize, Path, Serialize};

    pub(super) fn serialize<T: Serialize, S: serde::Serializer>(
        map: &BTreeMap<Path, T>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(map)
    }

    pub(super) fn deserialize<'de, T: Deserialize<'de>, D: serde::Deserializer<'de>>(
        deserializer: D,
    ) -> Result<BTreeMap<Path, T>, D::Error> {
        Vec::deserialize(deserializer).map(BTreeMap::from_iter)
    }
}
