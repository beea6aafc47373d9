//! The record of one superstep: what became of the state, and which tasks are due next.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::names::{Name, Path};
use crate::clock::Time;
use crate::value::Value;

/// Ends a superstep, an input or an edit. A commit of the root graph is a checkpoint.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Commit {
    /// The graph that commits.
    pub scope: Path,
    /// The number of the record at which the latest snapshot begins.
    pub base: u64,
    pub time: Time,
    pub cause: CommitCause,
    /// The update, if there was only one task. Parallel tasks have each recorded their own.
    pub writes: Option<Writes>,
    /// What became of the state. It is empty in a subgraph, whose updates reach the thread's state
    /// as the result of the task that runs it.
    pub ops: Vec<Op>,
    /// The tasks of the next superstep.
    pub due: Vec<DueTask>,
    #[serde(rename = "marks")]
    pub frontier_changes: Vec<FrontierChange>,
    /// The nodes of this superstep that have a breakpoint after them.
    pub pause_after: Vec<Name>,
}

impl Commit {
    /// A commit that changes nothing, for the driver to fill in.
    pub(crate) fn empty(scope: Path) -> Self {
        Self {
            scope,
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CommitCause {
    Input,
    #[default]
    Step,
    /// An edit that acts as if this node had returned the update.
    EditAs(Name),
    /// An edit that leaves the due tasks and their progress as they are.
    Edit,
    /// A cancel, which keeps the updates that had finished and makes the clean-up node due.
    Cancel,
}

/// An update, before any reducer has seen it.
pub(crate) type Writes = Vec<Write>;

/// An update's change to one field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Write {
    pub field: Name,
    /// Replaces the field before the inputs apply.
    pub set: Option<Value>,
    pub inputs: Vec<Input>,
}

/// What a reducer is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Input {
    Apply(Value),
    /// A list of the ids of the items to remove.
    Remove(Value),
}

/// A change to one field that can be redone without the reducer that decided it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Op {
    pub field: Name,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Set(Value),
    /// Sets the field to the value in this task's [`Write::set`].
    Adopt {
        task: u32,
    },
    Append(Source),
    Merge(Source),
    /// Puts each item at its position. The position just past the end appends.
    Upsert(Source, Vec<u32>),
    /// Removes the items at these ascending positions.
    Remove(Vec<u32>),
}

/// Points at one of a task's [`Write::inputs`], so that an operation need not store the value again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Source {
    pub task: u32,
    pub input: u32,
}

/// A task that is to run: its node, and the input that a fan-out sent to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct DueTask {
    pub node: Name,
    pub input: Option<Value>,
}

/// A join: the node that it leads to, and its position among the joins that lead there.
pub(crate) type JoinName = (Name, u32);

/// A change to the parts of a [`Frontier`] other than its due tasks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FrontierChange {
    /// This node has arrived at the join.
    Arrived(JoinName, Name),
    /// The join was full, and its target became due.
    Emptied(JoinName),
    /// This node waits until no other task is due.
    Deferred(Name),
    /// The deferred nodes became due.
    Released,
    /// The subgraph was left by this exit.
    Exited(Name),
}

/// The work that a graph has ahead of it. This is the stored form of the machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Frontier {
    pub due: Vec<DueTask>,
    /// Each join that is not full yet, paired with each node that has arrived at it.
    pub arrivals: BTreeSet<(JoinName, Name)>,
    pub deferred: BTreeSet<Name>,
    /// The exits by which a subgraph was left.
    pub exits: Vec<Name>,
    /// The graph was cancelled, and the due tasks are those of its clean-up.
    pub is_cleaning_up: bool,
}

impl Frontier {
    /// Becomes the frontier that follows `commit`.
    pub(crate) fn advance(&mut self, commit: &Commit) {
        match commit.cause {
            CommitCause::Edit => return,
            CommitCause::Input => *self = Self::default(),
            CommitCause::Cancel => {
                *self = Self::default();
                self.is_cleaning_up = true;
            }
            CommitCause::EditAs(_) => {
                self.exits.clear();
                self.is_cleaning_up = false;
            }
            CommitCause::Step => self.exits.clear(),
        }
        self.due.clone_from(&commit.due);
        for change in commit.frontier_changes.iter().cloned() {
            match change {
                FrontierChange::Arrived(join, node) => {
                    self.arrivals.insert((join, node));
                }
                FrontierChange::Emptied(join) => self.arrivals.retain(|(other, _)| *other != join),
                FrontierChange::Deferred(node) => {
                    self.deferred.insert(node);
                }
                FrontierChange::Released => self.deferred.clear(),
                FrontierChange::Exited(exit) => self.exits.push(exit),
            }
        }
    }
}
