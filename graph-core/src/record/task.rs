//! What tasks record while a superstep is under way, and the [`Progress`] that it adds up to.

use std::collections::BTreeMap;

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use super::commit::{DueTask, Frontier, Writes};
use super::names::{Fields, Id, Name, Path};
use crate::clock::Time;
use crate::value::Value;

/// One thing that a task has done. The `key` is the one that the node gave the step or the wait.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TaskRecord {
    /// The task has finished. A superstep's only task skips this: its result is in the commit.
    Done(StoredResult),
    /// A step has returned `value`.
    Step { key: String, value: Value },
    /// The task has asked a question or set a timer.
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
}

/// A finished task's update and successors, as they are stored.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct StoredResult {
    pub writes: Writes,
    /// The successors that the node chose itself. Those of its edges are worked out at the commit.
    pub goto: Vec<DueTask>,
    pub exits: Vec<Name>,
    /// Set when the node failed and `goto` is its error handler.
    #[serde(rename = "handled")]
    pub skips_edges: bool,
}

/// A question or, with no `question`, a timer.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Wait {
    /// What an answer is addressed to.
    pub id: Id,
    /// The path of the node that waits, such as `research/fetch`.
    pub node: String,
    pub question: Option<StoredQuestion>,
    pub deadline: Option<Deadline>,
    /// `None` while the wait is pending.
    pub answer: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
#[serde(from = "(String, Value)", into = "(String, Value)")]
pub(crate) struct StoredQuestion {
    /// The name of the question's type.
    pub name: String,
    pub payload: Value,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
#[serde(from = "(Time, Value)", into = "(Time, Value)")]
pub(crate) struct Deadline {
    pub time: Time,
    /// The answer that holds from `time` on.
    pub default: Value,
}

/// Where the retries of a node or a step stand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Attempts {
    pub failed: u32,
    pub retry_at: Time,
}

/// What has happened since the latest commit, in the root graph and in the subgraphs under way.
///
/// It lets a task that runs again skip what it has already done. A graph's commit clears the
/// progress of that graph's tasks. The maps are keyed by path and not nested, so that decoding them
/// needs no recursion.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Progress {
    #[serde(with = "pairs")]
    pub tasks: BTreeMap<Path, TaskProgress>,
    /// By the scope of the graph that stands at them.
    #[serde(with = "pairs", rename = "gates")]
    pub breakpoints: BTreeMap<Path, BreakpointHit>,
}

/// What one task's records add up to.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode, Serialize, Deserialize)]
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
}

/// How far the subgraph that a task runs has come.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct SubgraphProgress {
    /// The version of its state type.
    pub version: u32,
    /// Its first state. `None` stands for its parent's state.
    pub start: Option<Fields>,
    /// All its committed updates, combined into one.
    pub writes: Writes,
    pub step: u64,
    pub frontier: Frontier,
}

/// The breakpoints that a graph has reached between two of its supersteps.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct BreakpointHit {
    /// The due nodes that have a breakpoint before them.
    pub before: Vec<Name>,
    /// The nodes of the last superstep that have a breakpoint after them.
    pub after: Vec<Name>,
    /// Set once a run has stopped here and told its caller, or a caller has asked to pass.
    #[serde(rename = "open")]
    pub may_pass: bool,
}

// Exports hold these two structs as pairs.

impl From<(String, Value)> for StoredQuestion {
    fn from((name, payload): (String, Value)) -> Self {
        Self { name, payload }
    }
}

impl From<StoredQuestion> for (String, Value) {
    fn from(question: StoredQuestion) -> Self {
        (question.name, question.payload)
    }
}

impl From<(Time, Value)> for Deadline {
    fn from((time, default): (Time, Value)) -> Self {
        Self { time, default }
    }
}

impl From<Deadline> for (Time, Value) {
    fn from(deadline: Deadline) -> Self {
        (deadline.time, deadline.default)
    }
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
