//! The records that begin and end a run.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::failure::RunFailure;
use crate::clock::Time;
use crate::value::Value;

/// The first record of a run. It holds what recovery needs to continue the run in the same way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Claim {
    pub time: Time,
    /// When this run recovers one that was cut off: the supersteps which that run had committed.
    #[serde(rename = "used")]
    pub steps_used: u64,
    /// Lets the run pass every breakpoint at which the thread stands, reported or not.
    #[serde(rename = "pass")]
    pub pass_breakpoints: bool,
    /// A timer began the run. No caller has asked to go on, so the run passes no breakpoint.
    pub woken: bool,
    pub settings: RunSettings,
    /// The graph has a node that cleans up after a cancel.
    pub cleans_up: bool,
}

/// The options of a run that are stored with its claim.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RunSettings {
    pub step_limit: u64,
    pub subgraph_step_limit: u64,
    pub concurrency: Option<u32>,
    pub durability: Durability,
    /// The paths of the nodes to stop before, such as `research/fetch`.
    #[serde(rename = "before")]
    pub pause_before: Vec<String>,
    /// The paths of the nodes to stop after.
    #[serde(rename = "after")]
    pub pause_after: Vec<String>,
    pub metadata: BTreeMap<String, Value>,
    /// A longer wait for a retry or a limit stops the run, in place of holding it.
    pub park_after: Option<Duration>,
}

/// When a run waits for its writes to be durable.
///
/// Whatever the choice, a run waits for its first write, which holds its input or answers, and for
/// its last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Durability {
    /// After every superstep and recorded step. A crash loses only work that had not finished.
    #[default]
    EveryStep,
    /// One write overlaps the work that follows it. A crash can also lose that write, and the work
    /// that finished while it was under way.
    Pipelined,
    /// Only when the run stops, or has 8 MB waiting. A crash can lose all that the run has done.
    AtStop,
}

/// The last record of a run, which says why it ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stop {
    /// No task is due.
    Done,
    /// The thread stands at a breakpoint, or its tasks wait.
    Paused,
    Failed(RunFailure),
    Cancelled,
    /// The process is shutting down. The run stays open, for recovery to finish.
    Drained,
    /// An edit or a fork, which runs no node, has left tasks due.
    Edited,
    /// The thread has work that is left to an engine: it is a new child, or has to clean up.
    Queued,
}
