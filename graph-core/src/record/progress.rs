//! The records of a superstep that is under way, and what they add up to.

use std::collections::BTreeMap;

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use super::{Due, Fields, Frontier, Id, Name, Path, Writes};
use crate::clock::Time;
use crate::value::Value;

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Done(Done),
    Step {
        key: String,
        value: Value,
    },
    Wait {
        key: String,
        wait: Box<Wait>,
    },
    /// Ends a wait. With no value, its deadline passed and its default holds.
    Answer {
        key: String,
        value: Option<Value>,
    },
    /// A failed attempt at the node or, with a key, at one of its steps.
    Failed {
        key: Option<String>,
        attempts: Attempts,
    },
    /// A subgraph begins, from `values` or else from its parent's state.
    Enter {
        version: u32,
        values: Option<Fields>,
    },
}

/// A finished task's result.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Done {
    pub writes: Writes,
    pub goto: Vec<Due>,
    pub exits: Vec<Name>,
    /// The node failed and `goto` is its handler, so its own edges do not apply.
    pub handled: bool,
}

/// A question or, with no `question`, a timer.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Wait {
    pub id: Id,
    /// The node's path when it asked.
    pub node: String,
    /// The name of the question's type, and its payload.
    pub question: Option<(String, Value)>,
    /// The deadline, and the answer from then on.
    pub deadline: Option<(Time, Value)>,
    pub answer: Option<Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Attempts {
    pub failed: u32,
    pub retry_at: Time,
}

/// Keyed by path and not nested, so that decoding it needs no recursion.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Progress {
    #[serde(with = "pairs")]
    pub tasks: BTreeMap<Path, TaskProgress>,
    #[serde(with = "pairs")]
    pub gates: BTreeMap<Path, Gate>,
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct TaskProgress {
    pub done: Option<Done>,
    pub steps: BTreeMap<String, Value>,
    pub waits: BTreeMap<String, Wait>,
    /// The task stopped at a wait, and none has ended since.
    pub parked: bool,
    pub attempts: Attempts,
    pub step_attempts: BTreeMap<String, Attempts>,
    pub subgraph: Option<Box<Subgraph>>,
}

/// How far a subgraph has come.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Subgraph {
    pub version: u32,
    pub start: Option<Fields>,
    /// Its committed updates, as one.
    pub writes: Writes,
    pub step: u64,
    pub frontier: Frontier,
}

/// The breakpoints ahead of one superstep.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Gate {
    pub before: Vec<Name>,
    pub after: Vec<Name>,
    /// A run has stopped here and said so, or was told to pass.
    pub open: bool,
}

/// JSON has no lists as keys, so exports hold these maps as lists of pairs.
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
