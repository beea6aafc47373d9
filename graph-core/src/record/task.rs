//! What tasks record while a superstep is under way.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::child::{ChildLink, Ending};
use super::commit::{DueTask, Writes};
use super::failure::StoredError;
use super::names::{Fields, Name};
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
