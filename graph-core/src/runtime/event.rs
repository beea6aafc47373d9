//! What a streamed run reports.

use std::sync::Arc;

use serde_json::Value as Json;

use super::outcome::Outcome;
use crate::log::CheckpointId;
use crate::node::{RawEvent, TaskEnd, TaskInfo};
use crate::state::{State, Update, Values};

/// One thing that happened in a run. A superstep's updates, state and checkpoint come in that
/// order, once it is written.
#[non_exhaustive]
pub enum Event<S: State> {
    /// The state after the input or a superstep.
    #[non_exhaustive]
    State {
        /// The whole state.
        state: Arc<S>,
    },
    /// A task's update.
    #[non_exhaustive]
    Update {
        /// The task's node.
        node: String,
        /// What it returned.
        update: S::Update,
    },
    /// A new checkpoint.
    #[non_exhaustive]
    Checkpoint {
        /// Its id.
        id: CheckpointId,
    },
    /// An attempt at a task began.
    #[non_exhaustive]
    TaskStarted {
        /// The task.
        task: TaskInfo,
    },
    /// An attempt at a task ended.
    #[non_exhaustive]
    TaskEnded {
        /// The task.
        task: TaskInfo,
        /// How it ended.
        end: TaskEnd,
    },
    /// A piece of text.
    #[non_exhaustive]
    Token {
        /// The task that sent it.
        task: TaskInfo,
        /// The id of the text that it belongs to.
        message: String,
        /// The piece.
        text: String,
    },
    /// What a node emitted.
    #[non_exhaustive]
    Custom {
        /// The task that sent it.
        task: TaskInfo,
        /// The name that the node gave it.
        name: String,
        /// Its data.
        data: Json,
    },
    /// A subgraph's state after one of its supersteps.
    #[non_exhaustive]
    SubgraphState {
        /// The path of the subgraph's node.
        node: String,
        /// Its state.
        values: Values,
    },
    /// The update of a task in a subgraph.
    #[non_exhaustive]
    SubgraphUpdate {
        /// The path of the task's node.
        node: String,
        /// The update's JSON form.
        update: Json,
    },
    /// The last event of a run that does not fail.
    End(Outcome<S>),
}

impl<S: State> Event<S> {
    /// Hides the state's type, so that the event can go through the run's channel.
    pub(super) fn into_raw(self) -> RawEvent {
        RawEvent::Typed(Box::new(self))
    }

    pub(crate) fn from_raw(raw: RawEvent) -> Option<Self> {
        let event = match raw {
            RawEvent::TaskStarted(task) => Self::TaskStarted { task },
            RawEvent::TaskEnded(task, end) => Self::TaskEnded { task, end },
            RawEvent::Token {
                task,
                message,
                text,
            } => Self::Token {
                task,
                message,
                text,
            },
            RawEvent::Custom { task, name, data } => Self::Custom { task, name, data },
            RawEvent::SubgraphState { node, values } => Self::SubgraphState { node, values },
            RawEvent::SubgraphUpdate { node, update } => Self::SubgraphUpdate { node, update },
            RawEvent::Typed(event) => *event.downcast().ok()?,
        };
        Some(event)
    }
}

// Written by hand, so that the state need not be `Debug`.
impl<S: State> std::fmt::Debug for Event<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::State { state } => write!(f, "State({})", state.to_json().unwrap_or_default()),
            Self::Update { node, update } => {
                write!(
                    f,
                    "Update({node}, {})",
                    update.to_json().unwrap_or_default()
                )
            }
            Self::Checkpoint { id } => write!(f, "Checkpoint({id})"),
            Self::TaskStarted { task } => write!(f, "TaskStarted({})", task.node),
            Self::TaskEnded { task, end } => write!(f, "TaskEnded({}, {end:?})", task.node),
            Self::Token { task, text, .. } => write!(f, "Token({}, {text:?})", task.node),
            Self::Custom { task, name, data } => write!(f, "Custom({}, {name}, {data})", task.node),
            Self::SubgraphState { node, values } => {
                write!(f, "SubgraphState({node}, {})", values.to_json())
            }
            Self::SubgraphUpdate { node, update } => write!(f, "SubgraphUpdate({node}, {update})"),
            Self::End(outcome) => write!(f, "End({})", outcome.status().phase()),
        }
    }
}
