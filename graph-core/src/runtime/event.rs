//! What a streamed run reports.

use std::sync::Arc;

use serde_json::Value as Json;

use super::outcome::Outcome;
use crate::log::CheckpointId;
use crate::node::{RawEvent, TaskEnd, TaskInfo, UnreadWork};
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
        /// The number of its superstep, as in [`Checkpoint::superstep`](crate::Checkpoint::superstep).
        superstep: u64,
        /// The node of each task that is due after it.
        next: Vec<String>,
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
    /// A task has finished without asking for all that it had recorded.
    #[non_exhaustive]
    Unread {
        /// The task, and the keys that it left unread.
        work: UnreadWork,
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
    /// A piece of a message that is not text, such as a part of a tool call.
    #[non_exhaustive]
    Chunk {
        /// The task that sent it.
        task: TaskInfo,
        /// The id of the message that it belongs to.
        message: String,
        /// The piece.
        data: Json,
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
    /// The state of a subgraph or a called graph, after one of its supersteps.
    #[non_exhaustive]
    SubgraphState {
        /// The path of the subgraph's node.
        node: String,
        /// Names this [visit](TaskInfo::visit) to the subgraph.
        visit: String,
        /// Its state.
        values: Values,
    },
    /// The update of a task in a subgraph or a called graph.
    #[non_exhaustive]
    SubgraphUpdate {
        /// The path of the task's node.
        node: String,
        /// Names this [visit](TaskInfo::visit) to the subgraph.
        visit: String,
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
            RawEvent::Chunk {
                task,
                message,
                data,
            } => Self::Chunk {
                task,
                message,
                data,
            },
            RawEvent::Custom { task, name, data } => Self::Custom { task, name, data },
            RawEvent::Unread(work) => Self::Unread { work },
            RawEvent::SubgraphState {
                node,
                visit,
                values,
            } => Self::SubgraphState {
                node,
                visit,
                values,
            },
            RawEvent::SubgraphUpdate {
                node,
                visit,
                update,
            } => Self::SubgraphUpdate {
                node,
                visit,
                update,
            },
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
            Self::Checkpoint { id, .. } => write!(f, "Checkpoint({id})"),
            Self::TaskStarted { task } => write!(f, "TaskStarted({})", task.node),
            Self::TaskEnded { task, end } => write!(f, "TaskEnded({}, {end:?})", task.node),
            Self::Token { task, text, .. } => write!(f, "Token({}, {text:?})", task.node),
            Self::Chunk { task, data, .. } => write!(f, "Chunk({}, {data})", task.node),
            Self::Custom { task, name, data } => write!(f, "Custom({}, {name}, {data})", task.node),
            Self::Unread { work } => write!(f, "Unread({}, {:?})", work.task.node, work.keys),
            Self::SubgraphState { node, values, .. } => {
                write!(f, "SubgraphState({node}, {})", values.to_json())
            }
            Self::SubgraphUpdate { node, update, .. } => {
                write!(f, "SubgraphUpdate({node}, {update})")
            }
            Self::End(outcome) => write!(f, "End({})", outcome.status().phase()),
        }
    }
}
