//! The record of one superstep.

use std::collections::BTreeSet;

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use super::{Name, Path};
use crate::clock::Time;
use crate::value::Value;

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Commit {
    pub scope: Path,
    /// Where the latest snapshot begins.
    pub base: u64,
    pub time: Time,
    pub cause: Cause,
    /// A lone task's update. Parallel tasks have theirs in [`Entry::Done`](super::Entry::Done).
    pub writes: Option<Writes>,
    /// What became of the state. Empty in a subgraph, whose updates reach the state with its task.
    pub ops: Vec<Op>,
    pub due: Vec<Due>,
    pub marks: Vec<Mark>,
    /// The nodes of this superstep that have a breakpoint after them.
    pub pause_after: Vec<Name>,
}

impl Commit {
    pub(crate) fn blank(scope: Path) -> Self {
        let (time, ops, due, marks, pause_after) = Default::default();
        Self {
            scope,
            base: 0,
            time,
            cause: Cause::Step,
            writes: None,
            ops,
            due,
            marks,
            pause_after,
        }
    }

    /// Encodes as [`Record::Commit`](super::Record::Commit) does, without a move.
    #[inline]
    pub(crate) fn as_record(&self) -> impl Encode {
        const VARIANT: u32 = 3;
        (VARIANT, self)
    }
}

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cause {
    Input,
    Step,
    /// An edit that stands in for a node.
    EditAs(Name),
    /// An edit that leaves the due tasks and their progress as they are.
    Edit,
}

/// An update, before any reducer has seen it.
pub(crate) type Writes = Vec<Write>;

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Write {
    pub field: Name,
    /// Replaces the field before the inputs apply.
    pub set: Option<Value>,
    pub inputs: Vec<Input>,
}

/// What a reducer is given.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Input {
    Apply(Value),
    /// A list of ids.
    Remove(Value),
}

/// A change to one field that can be redone without the reducer that decided it.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Op {
    pub field: Name,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Set(Value),
    /// Takes the value that this task set.
    Adopt {
        task: u32,
    },
    Append(Source),
    Merge(Source),
    /// Puts each item at its position; the position just past the end appends.
    Upsert(Source, Vec<u32>),
    /// Removes the items at these ascending positions.
    Remove(Vec<u32>),
}

/// One of a task's inputs to the operation's field, which is thus not stored twice.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Source {
    pub task: u32,
    pub input: u32,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Due {
    pub node: Name,
    pub input: Option<Value>,
}

/// A join: the node that it leads to, and its position among the joins that lead there.
pub(crate) type JoinName = (Name, u32);

/// A change to what waits beyond the due tasks.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mark {
    Arrived(JoinName, Name),
    Emptied(JoinName),
    Deferred(Name),
    /// The deferred nodes became due.
    Released,
    Exited(Name),
}

/// What is to run.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Frontier {
    pub due: Vec<Due>,
    pub arrivals: BTreeSet<(JoinName, Name)>,
    pub deferred: BTreeSet<Name>,
    /// The exits by which a subgraph was left.
    pub exits: Vec<Name>,
}

impl Frontier {
    pub(crate) fn advance(&mut self, commit: &Commit) {
        match commit.cause {
            Cause::Edit => return,
            Cause::Input => *self = Self::default(),
            Cause::Step | Cause::EditAs(_) => self.exits.clear(),
        }
        self.due.clone_from(&commit.due);
        for mark in commit.marks.iter().cloned() {
            match mark {
                Mark::Arrived(join, node) => drop(self.arrivals.insert((join, node))),
                Mark::Emptied(join) => self.arrivals.retain(|(other, _)| *other != join),
                Mark::Deferred(node) => drop(self.deferred.insert(node)),
                Mark::Released => self.deferred.clear(),
                Mark::Exited(exit) => self.exits.push(exit),
            }
        }
    }
}
