//! The sending side of a run's event stream.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value as Json;
use tokio::sync::mpsc;

use crate::error::Error;
use crate::state::Values;

/// A kind of [`Event`](crate::Event) to watch for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Topic {
    /// The state after each superstep. While you hold one, the next superstep has to copy it.
    States,
    /// Each task's update, once it is committed.
    Updates,
    /// The start and end of each attempt at a task, and what it left unread.
    Tasks,
    /// Each new checkpoint's id.
    Checkpoints,
    /// Pieces of messages, from [`Context::token`](crate::Context::token) and
    /// [`Context::chunk`](crate::Context::chunk).
    Tokens,
    /// Whatever nodes [`emit`](crate::Context::emit).
    Custom,
    /// States and updates from inside subgraphs too. Their other events always come.
    Subgraphs,
    /// The state from which a run goes on that brings no input or edit, as its first event. It is no
    /// news to whoever has followed the thread, so [`ALL`](Self::ALL) leaves it out.
    StartingState,
}

impl Topic {
    /// Every topic that tells of what the run does.
    pub const ALL: &[Self] = &[
        Self::States,
        Self::Updates,
        Self::Tasks,
        Self::Checkpoints,
        Self::Tokens,
        Self::Custom,
        Self::Subgraphs,
    ];
}

/// The task that an event comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TaskInfo {
    /// The node's name, after those of the subgraphs around it: `research/fetch`.
    pub node: String,
    /// 32 hexadecimal digits, the same for all attempts at the task.
    pub id: String,
    /// The number of the superstep, in the node's own graph.
    pub superstep: u64,
    /// The attempt, from 1.
    pub attempt: u32,
    /// In a subgraph or a called graph: 32 hexadecimal digits that name this visit to it. For a
    /// subgraph they are the `id` of the task that runs it.
    pub visit: Option<String>,
    /// The key of the [scope](crate::Context::scope) whose context sent the event.
    pub scope: Option<String>,
}

/// Recorded work that a task did not ask for when it ran again, because it took another way.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UnreadWork {
    /// The task.
    pub task: TaskInfo,
    /// The keys of the steps, answers and calls that it left unread.
    pub keys: Vec<String>,
}

/// How an attempt at a task ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum TaskEnd {
    /// It returned an update.
    Finished,
    /// Its update came from the cache.
    Cached,
    /// It waits for something, or stands at a breakpoint.
    Paused,
    /// It failed. A retry or a handler may follow.
    Failed(Error),
}

/// An event on its way to the stream, which turns it into an [`Event`](crate::Event).
///
/// `Event` is generic over the root graph's state type, which nodes and subgraphs do not know.
pub(crate) enum RawEvent {
    TaskStarted(TaskInfo),
    TaskEnded(TaskInfo, TaskEnd),
    Unread(UnreadWork),
    Token {
        task: TaskInfo,
        message: String,
        text: String,
    },
    Chunk {
        task: TaskInfo,
        message: String,
        data: Json,
    },
    Custom {
        task: TaskInfo,
        name: String,
        data: Json,
    },
    SubgraphState {
        node: String,
        visit: String,
        values: Values,
    },
    SubgraphUpdate {
        node: String,
        visit: String,
        update: Json,
    },
    /// An `Event` from the root graph's driver, which does know the type. The stream downcasts it.
    Typed(Box<dyn Any + Send>),
}

/// Sends a streamed run's events, and knows which topics its reader wants.
#[derive(Clone)]
pub(crate) struct EventSender {
    sender: mpsc::Sender<RawEvent>,
    /// One bit for each wanted topic.
    topics: u8,
    /// Once it is set, an event that finds the channel full is dropped.
    is_lossy: Arc<AtomicBool>,
}

impl EventSender {
    /// The run waits for its reader once this many events are unread.
    const CAPACITY: usize = 256;

    pub(crate) fn channel(wanted: &[Topic]) -> (Self, mpsc::Receiver<RawEvent>) {
        let (sender, receiver) = mpsc::channel(Self::CAPACITY);
        let mut topics = 0;
        for &topic in wanted {
            topics |= bit(topic);
        }
        let is_lossy = Arc::default();
        (
            Self {
                sender,
                topics,
                is_lossy,
            },
            receiver,
        )
    }

    #[inline]
    pub(crate) fn wants(&self, topic: Topic) -> bool {
        self.topics & bit(topic) != 0
    }

    pub(crate) async fn send(&self, event: RawEvent) {
        // Otherwise sending fails only if the stream has been dropped, which stops the run anyway.
        if self.is_lossy.load(Ordering::Relaxed) {
            let _ = self.sender.try_send(event);
        } else {
            let _ = self.sender.send(event).await;
        }
    }

    /// From now on, a reader that is far behind loses events in place of holding up the run.
    pub(crate) fn stop_waiting_for_reader(&self) {
        self.is_lossy.store(true, Ordering::Relaxed);
    }
}

#[inline]
fn bit(topic: Topic) -> u8 {
    1 << topic as u8
}
