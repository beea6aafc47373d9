//! What a run tells the one who watches it.

use std::any::Any;

use serde_json::Value as Json;
use tokio::sync::mpsc;

use crate::error::Error;

/// A kind of [`Event`](crate::Event) to watch for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Topic {
    /// The state after each superstep. While you hold one, the next superstep has to copy it.
    States,
    /// Each task's update, once it is committed.
    Updates,
    /// The start and end of each attempt at a task.
    Tasks,
    /// Each new checkpoint's id.
    Checkpoints,
    /// Pieces of text from [`Context::token`](crate::Context::token).
    Tokens,
    /// Whatever nodes [`emit`](crate::Context::emit).
    Custom,
    /// States and updates from inside subgraphs too. Their other events always come.
    Subgraphs,
}

impl Topic {
    /// Every topic.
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
}

/// How an attempt at a task ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum TaskEnd {
    /// It returned an update.
    Finished,
    /// Its update came from the cache.
    Cached,
    /// It waits for an answer, a timer or a breakpoint.
    Paused,
    /// It failed. A retry or a handler may follow.
    Failed(Error),
}

/// An event without the state's type, which nodes and subgraphs do not know.
pub(crate) enum Signal {
    Started(TaskInfo),
    Ended(TaskInfo, TaskEnd),
    Token {
        task: TaskInfo,
        message: String,
        text: String,
    },
    Custom {
        task: TaskInfo,
        name: String,
        data: Json,
    },
    /// An event that a driver made whole, for the stream to downcast.
    Committed(Box<dyn Any + Send>),
}

#[derive(Clone)]
pub(crate) struct Watcher {
    sender: mpsc::Sender<Signal>,
    topics: u8,
}

impl Watcher {
    /// A slow reader holds the run up once this many events wait.
    const CAPACITY: usize = 256;

    pub(crate) fn new(topics: &[Topic]) -> (Self, mpsc::Receiver<Signal>) {
        let (sender, receiver) = mpsc::channel(Self::CAPACITY);
        (
            Self {
                sender,
                topics: topics.iter().fold(0, |all, &topic| all | 1 << topic as u8),
            },
            receiver,
        )
    }

    #[inline]
    pub(crate) fn wants(&self, topic: Topic) -> bool {
        self.topics & 1 << topic as u8 != 0
    }

    pub(crate) async fn send(&self, signal: Signal) {
        // With the reader gone, the run is being dropped anyway.
        let _ = self.sender.send(signal).await;
    }
}
