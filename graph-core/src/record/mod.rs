//! What is stored. A thread is a list of [`Record`]s, numbered from 0.
//!
//! These types are format 1: bincode writes fields and variants by position, and exports name them.
//! Add variants at the end; any other change needs a new format version and a reader for this one.

mod commit;
mod envelope;
mod progress;

use std::collections::BTreeMap;
use std::sync::Arc;

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::clock::Time;
use crate::value::Value;
pub(crate) use commit::*;
pub(crate) use envelope::*;
pub(crate) use progress::*;

/// The name of a node or a field.
pub(crate) type Name = Arc<str>;

/// Where a task is: its position among the due tasks, after those of the subgraph tasks around it.
/// The empty path is the root graph.
pub(crate) type Path = Vec<u32>;

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record {
    /// All of the thread, so that nothing earlier has to be read.
    Snapshot(Box<Snapshot>),
    /// A piece of a snapshot that is too large for one record.
    Part {
        #[serde(with = "hex::serde")]
        bytes: Vec<u8>,
        last: bool,
    },
    Claim(Claim),
    Commit(Commit),
    /// Progress of one task in the superstep that has not committed yet.
    Task {
        path: Path,
        entry: Entry,
    },
    /// The graph at `scope` is about to stop at a breakpoint before these nodes.
    Breakpoint {
        scope: Path,
        before: Vec<Name>,
    },
    Stop(Stop),
}

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    /// Where the snapshot before this one begins.
    pub previous: Option<u64>,
    pub ledger: Ledger,
    pub frontier: Frontier,
    pub values: Fields,
}

/// A state, field by field.
pub(crate) type Fields = BTreeMap<Name, Value>;

/// All that is known of a thread besides its state and its due tasks.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Ledger {
    /// The version of the state type.
    pub version: u32,
    /// Drawn anew for each thread and fork, to make idempotency keys differ.
    pub branch: Id,
    /// Supersteps committed on the way to the head, input included.
    pub step: u64,
    pub head: Option<Stamp>,
    /// The latest run.
    pub run: Option<Claim>,
    /// The supersteps that it has committed.
    pub used: u64,
    pub stop: Option<Stop>,
    pub progress: Progress,
}

/// Identifies a checkpoint.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Stamp {
    /// The number of the record that committed it.
    pub id: u64,
    pub parent: Option<u64>,
    pub time: Time,
    pub cause: Cause,
}

/// The start of a run, with what recovery needs to go on in the same way.
#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub time: Time,
    /// The supersteps of the interrupted run that this one finishes.
    pub used: u64,
    /// Opens every breakpoint at which the thread stands, reported or not.
    pub pass: bool,
    /// A timer began the run, so nobody has said to go past a breakpoint.
    pub woken: bool,
    pub settings: Settings,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub step_limit: u64,
    pub subgraph_step_limit: u64,
    pub concurrency: Option<u32>,
    pub durability: Durability,
    /// Breakpoints, as node paths.
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub metadata: BTreeMap<String, Value>,
}

/// When a run waits for its writes. The claim, with the input or answers, and the stop always wait.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Durability {
    /// After every superstep and recorded step. A crash loses only work that had not finished.
    #[default]
    EveryStep,
    /// One write overlaps the work that follows it. A crash can also lose that write, and the work
    /// that finished while it was under way.
    Pipelined,
    /// Only when the run stops, or has 8 MB waiting. A crash can lose all since the claim.
    AtStop,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stop {
    Done,
    /// At a question, a breakpoint or a timer.
    Paused,
    Failed(String),
    Cancelled,
    /// Gives up the claim but leaves the run open, for recovery to finish.
    Drained,
    /// After an edit or a fork, which run nothing.
    Edited,
}

/// A random 128-bit name.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Encode, Decode, Serialize, Deserialize,
)]
pub(crate) struct Id(#[serde(with = "hex::serde")] pub [u8; 16]);

impl Id {
    pub(crate) fn random() -> Self {
        Self(crate::random::bits().to_be_bytes())
    }
}

impl std::fmt::Display for Id {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}
