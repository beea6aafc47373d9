//! A task, and what can become of it.
//!
//! Nodes are referred to by their index in the graph, where `START` is 0. Tasks are referred to by
//! their position among the due tasks of their superstep.

use crate::error::Error;
use crate::node::{Goto, Jump, Next, Pause, Payload, START};
use crate::state::State;

/// One run of a node within a superstep. A fan-out makes several tasks of one node.
#[derive(Clone)]
pub(crate) struct Task {
    pub node: u32,
    /// What a fan-out sent to it. A task that came by an edge has no input.
    pub input: Option<Payload>,
}

/// What a finished task returned.
pub(crate) struct TaskResult<S: State> {
    /// The task's position among the due tasks.
    pub task: u32,
    pub node: u32,
    pub update: S::Update,
    /// The successors that the node chose itself.
    pub next: Next,
    /// Only `next` is followed, and not the node's edges and joins. This is set when the node has
    /// failed and `next` is its error handler, and when a caller has named the next nodes.
    pub skips_edges: bool,
}

impl<S: State> TaskResult<S> {
    /// Presents an input or an edit as the result of a superstep's only task, a task of `node`.
    pub(crate) fn from_update(node: u32, update: S::Update) -> Self {
        Self {
            task: 0,
            node,
            update,
            next: Next::NoChoice,
            skips_edges: false,
        }
    }

    /// Presents an update as the result of a task of `START` that leads to `jumps` and nowhere else.
    pub(crate) fn jumping(update: S::Update, jumps: Vec<Jump>) -> Self {
        Self {
            task: 0,
            node: START.index,
            update,
            next: Next::Resolved(Goto(jumps)),
            skips_edges: true,
        }
    }
}

/// How a task ended, after all its attempts.
pub(crate) enum TaskOutcome<S: State> {
    Finished(TaskResult<S>),
    Paused(Pause),
    Failed(Error),
    /// It was still waiting for its turn when another task failed or the run was drained.
    Skipped,
}
