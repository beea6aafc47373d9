//! What the records of an uncommitted superstep add up to. A snapshot stores these types, and the
//! module `progress` has the rules by which they change.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::child::ChildLink;
use super::commit::{Frontier, Writes};
use super::failure::StoredError;
use super::names::{Fields, Name, Path};
use super::task::{Attempts, StoredResult};
use super::wait::Wait;
use crate::value::Value;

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
