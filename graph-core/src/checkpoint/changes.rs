//! How a checkpointer tells its subscribers that a thread may need attention.

use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use tokio::sync::broadcast;

use super::phase::Phase;
use super::summary::Summary;

/// How many changes a subscriber may fall behind before it gets [`ThreadChange::Missed`].
const BACKLOG: usize = 4096;

/// Something that has happened to a thread, and is durable.
///
/// A change is a reason to look, and not the thread's present state: a later write may have
/// followed it, it may be reported twice, and changes from different writers may come in any order.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ThreadChange {
    /// A write left a thread with a wake time, or in a phase other than [`Phase::Running`].
    #[non_exhaustive]
    Written {
        /// The name of the thread's graph.
        graph: String,
        /// The thread's id.
        thread: String,
        /// The thread's phase after the write.
        phase: Phase,
        /// The thread's wake time after the write.
        wake_at: Option<SystemTime>,
    },
    /// A thread was deleted.
    #[non_exhaustive]
    Deleted {
        /// The thread's id.
        thread: String,
    },
    /// Changes may have gone unreported, because the subscriber fell behind or a connection was
    /// down. Read again whatever you were following.
    Missed,
}

impl ThreadChange {
    /// Returns whether subscribers hear of a write that stores `summary`.
    #[inline]
    pub(crate) fn is_reported(summary: &Summary) -> bool {
        summary.wake.is_some() || summary.phase() != Phase::Running
    }

    /// Describes a write that stored `summary`.
    pub(crate) fn written(summary: &Summary) -> Self {
        Self::Written {
            graph: summary.graph().into(),
            thread: summary.id().into(),
            phase: summary.phase(),
            wake_at: summary.wake_at(),
        }
    }
}

/// A subscription to the changes of a checkpointer's threads, from
/// [`Checkpointer::subscribe`](crate::Checkpointer::subscribe).
///
/// Subscribe first and read afterwards, so that no write falls between the two.
#[derive(Debug)]
pub struct ThreadChanges {
    receiver: broadcast::Receiver<ThreadChange>,
    /// Keeps the channel open, so that `next` waits instead of failing once the notifier is gone.
    _sender: broadcast::Sender<ThreadChange>,
}

impl ThreadChanges {
    /// Waits for the next change. Dropping the future loses none, so it can be used in `select!`.
    pub async fn next(&mut self) -> ThreadChange {
        self.receiver.recv().await.unwrap_or(ThreadChange::Missed)
    }
}

/// Sends changes to the subscribers in this process. Clones share the subscribers.
///
/// A checkpointer owns one, and calls it after each write and delete has become durable. No call
/// waits for a subscriber, and until the first one subscribes a call costs one atomic load.
///
/// ```
/// # #[tokio::main] async fn main() {
/// use stepgraph::checkpoint::{Notifier, ThreadChange};
///
/// let notifier = Notifier::new();
/// let mut changes = notifier.subscribe();
/// notifier.deleted("order-17");
/// assert!(matches!(changes.next().await, ThreadChange::Deleted { thread, .. } if thread == "order-17"));
/// # }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Notifier {
    /// The first subscriber creates the channel, which allocates its whole backlog at once.
    sender: Arc<OnceLock<broadcast::Sender<ThreadChange>>>,
}

impl Notifier {
    /// Creates a notifier with no subscribers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns a subscription to the changes that are sent from now on.
    pub fn subscribe(&self) -> ThreadChanges {
        let sender = self.sender.get_or_init(|| broadcast::Sender::new(BACKLOG));
        ThreadChanges {
            receiver: sender.subscribe(),
            _sender: sender.clone(),
        }
    }

    /// Reports a write that stored `summary`, unless the thread is running and has no wake time.
    #[inline]
    pub fn written(&self, summary: &Summary) {
        if ThreadChange::is_reported(summary) {
            self.send_with(|| ThreadChange::written(summary));
        }
    }

    /// Reports that a thread was deleted.
    pub fn deleted(&self, thread: &str) {
        self.send_with(|| ThreadChange::Deleted {
            thread: thread.into(),
        });
    }

    /// Reports that changes may have been missed, as they are while a connection is down.
    pub fn missed(&self) {
        self.send_with(|| ThreadChange::Missed);
    }

    /// Sends the change that `describe` returns. It is called only if there is a subscriber.
    pub(crate) fn send_with(&self, describe: impl FnOnce() -> ThreadChange) {
        if let Some(sender) = self.sender.get()
            && sender.receiver_count() > 0
        {
            // Sending fails only if the last subscriber has just gone.
            let _ = sender.send(describe());
        }
    }
}
