//! A thread's records, and the snapshot that sums them up.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::child::ChildLink;
use super::commit::{Commit, CommitCause, Frontier};
use super::failure::RunFailure;
use super::names::{Fields, Id, Name, Path};
use super::progress::Progress;
use super::run::{Claim, Stop};
use super::task::TaskRecord;
use crate::clock::Time;

/// One item of a thread's log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record {
    Snapshot(Box<Snapshot>),
    /// A piece of a snapshot that is too large for one record.
    Part {
        #[serde(with = "hex::serde")]
        bytes: Vec<u8>,
        last: bool,
    },
    Claim(Claim),
    Commit(Commit),
    /// Something that the task at `path` did in a superstep that has not been committed yet.
    Task {
        path: Path,
        entry: TaskRecord,
    },
    /// The graph at `scope` has reached a breakpoint. `before` names the due nodes that have one
    /// before them. It is empty if the graph stops only for a breakpoint after a node.
    Breakpoint {
        scope: Path,
        before: Vec<Name>,
    },
    Stop(Stop),
    /// The work from here on has idempotency keys that no earlier work had.
    Branch(Id),
    /// The step `key` of the task at `path` has used these amounts.
    Usage {
        path: Path,
        key: String,
        amounts: Usage,
    },
    /// The thread was cancelled at this time. Its waits are withdrawn, and its clean-up is due.
    Cancel(Time),
    /// The thread's parent has been told that the thread has ended.
    Reported,
    /// A called graph was fitted to a newer program. This replaces all progress at and under `path`.
    Migrated {
        path: Path,
        progress: Progress,
    },
}

/// Amounts by name, such as the tokens that a model was paid for.
pub(crate) type Usage = BTreeMap<String, u64>;

/// All that is known of a thread, so that no earlier record has to be read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Snapshot {
    /// The number of the record at which the previous snapshot begins.
    pub previous: Option<u64>,
    #[serde(rename = "ledger")]
    pub execution: Execution,
    pub frontier: Frontier,
    pub values: Fields,
}

/// How far a thread has run: all that its records say besides its state and its due tasks.
///
/// A running thread's journal holds one, and so does a reader's fold. Both change it only through
/// [`Execution::apply`], so a thread that is read back is the same as the one that was running.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Execution {
    /// The version of the state type.
    pub version: u32,
    /// Drawn anew for each input and each fork, so that their idempotency keys differ.
    pub branch: Id,
    /// The number of supersteps on the way to the head. An input counts as one.
    pub step: u64,
    /// The latest checkpoint.
    pub head: Option<Head>,
    /// The claim of the latest run.
    #[serde(rename = "run")]
    pub claim: Option<Claim>,
    /// The supersteps that the latest run has committed, which count against its step limit.
    #[serde(rename = "used")]
    pub steps_used: u64,
    /// `None` while the latest run is under way, and after a crash has cut it off.
    pub stop: Option<Stop>,
    pub progress: Progress,
    /// What the thread's steps have used, on all its branches.
    pub usage: Usage,
    /// The children that a cancel would cancel too, by id.
    pub children: BTreeMap<String, ChildLink>,
    /// The thread was cancelled, and has not finished cleaning up.
    pub is_cancelling: bool,
    /// The children that it had when it was cancelled. Its clean-up may start others.
    pub children_to_cancel: Vec<ChildLink>,
}

impl Execution {
    /// The message of the error that ended the latest run.
    pub(crate) fn error(&self) -> Option<&str> {
        Some(&self.failure()?.message)
    }

    /// The error that ended the latest run.
    pub(crate) fn failure(&self) -> Option<&RunFailure> {
        match &self.stop {
            Some(Stop::Failed(failure)) => Some(failure),
            _ => None,
        }
    }
}

/// The checkpoint at which a thread stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Head {
    /// The number of the record that committed it.
    pub id: u64,
    pub parent: Option<u64>,
    pub time: Time,
    pub cause: CommitCause,
}
