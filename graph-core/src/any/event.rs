//! What a run reports, as JSON.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt};
use serde_json::Value as Json;

use super::schemas::Schemas;
use super::status::AnyStatus;
use crate::error::Result;
use crate::log::CheckpointId;
use crate::node::{TaskEnd, TaskInfo, UnreadWork};
use crate::runtime::Event;
use crate::state::{State, Update};

/// An [`Event`] without its state's type. States and updates have the fields of the output schema.
#[derive(Debug)]
#[non_exhaustive]
pub enum AnyEvent {
    /// The state after the input or a superstep.
    #[non_exhaustive]
    State {
        /// The whole state.
        values: Json,
    },
    /// A task's update.
    #[non_exhaustive]
    Update {
        /// The task's node.
        node: String,
        /// The update's JSON form.
        update: Json,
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
    /// A subgraph's state after one of its supersteps.
    #[non_exhaustive]
    SubgraphState {
        /// The path of the subgraph's node.
        node: String,
        /// Names this [visit](TaskInfo::visit) to the subgraph.
        visit: String,
        /// Its state.
        values: Json,
    },
    /// The update of a task in a subgraph.
    #[non_exhaustive]
    SubgraphUpdate {
        /// The path of the task's node.
        node: String,
        /// Names this [visit](TaskInfo::visit) to the subgraph.
        visit: String,
        /// The update's JSON form.
        update: Json,
    },
    /// The last event of a stream whose run does not fail.
    End(AnyStatus),
}

impl AnyEvent {
    pub(super) fn new<S: State>(event: Event<S>, schemas: &Arc<Schemas>) -> Result<Self> {
        Ok(match event {
            Event::State { state } => Self::State {
                values: schemas.shown_state(&*state)?,
            },
            Event::Update { node, update } => Self::Update {
                node,
                update: schemas.shown(update.to_json()?),
            },
            Event::Checkpoint {
                id,
                superstep,
                next,
            } => Self::Checkpoint {
                id,
                superstep,
                next,
            },
            Event::TaskStarted { task } => Self::TaskStarted { task },
            Event::TaskEnded { task, end } => Self::TaskEnded { task, end },
            Event::Token {
                task,
                message,
                text,
            } => Self::Token {
                task,
                message,
                text,
            },
            Event::Chunk {
                task,
                message,
                data,
            } => Self::Chunk {
                task,
                message,
                data,
            },
            Event::Custom { task, name, data } => Self::Custom { task, name, data },
            Event::Unread { work } => Self::Unread { work },
            Event::SubgraphState {
                node,
                visit,
                values,
            } => Self::SubgraphState {
                visit,
                node,
                values: schemas.shown_in_subgraph(values.to_json()),
            },
            Event::SubgraphUpdate {
                node,
                visit,
                update,
            } => Self::SubgraphUpdate {
                visit,
                node,
                update: schemas.shown_in_subgraph(update),
            },
            Event::End(outcome) => Self::End(AnyStatus::new(outcome.status().clone(), schemas)),
        })
    }
}

/// The events of an [`AnyRun`](super::AnyRun), as a [`Stream`]. It ends with [`AnyEvent::End`] or
/// an error.
///
/// The run waits when 256 events are unread. Dropping the stream stops the run, as a crash would.
#[must_use = "dropping the stream stops the run"]
pub struct AnyEvents(pub(super) BoxStream<'static, Result<AnyEvent>>);

debug_by_name!(AnyEvents);

impl AnyEvents {
    /// The next event, without importing a stream extension trait.
    pub async fn next(&mut self) -> Option<Result<AnyEvent>> {
        self.0.next().await
    }
}

impl Stream for AnyEvents {
    type Item = Result<AnyEvent>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(cx)
    }
}
