//! Acting on a live thread without its graph: signalling it, cancelling it and clearing a failure.

use serde_json::Value as Json;

use super::threads::Archive;
use crate::error::Result;
use crate::log::Cancelled;
use crate::node::Key;
use crate::runtime::SendSignal;

impl Archive {
    /// Sends a signal to a thread of `graph`, which need not exist yet.
    ///
    /// Its type cannot be checked here. If it does not fit, the node that takes it sets it aside,
    /// says so in [`ThreadView::refused_signals`](crate::ThreadView::refused_signals) and waits on.
    pub fn signal_json(&self, graph: &str, thread: &str, name: &str, signal: Json) -> SendSignal {
        SendSignal::unchecked(Ok(&self.logs), graph, thread, &self.clock, name, &signal)
    }

    /// Cancels a thread as [`Thread::cancel`](crate::Thread::cancel) does, and returns whether it had
    /// work left.
    ///
    /// Its waits are withdrawn at once. If it has children, undos or a clean-up node, it is left
    /// [queued](crate::Phase::Queued), and an engine that has its graph does the rest.
    pub async fn cancel(&self, thread: &str) -> Result<bool> {
        let summary = self.reader(thread).existing_summary().await?;
        let cancelled = self.logs.cancel(summary, false, self.now()).await?;
        Ok(cancelled != Cancelled::Nothing)
    }

    /// Clears a failure as [`Thread::clear_failure`](crate::Thread::clear_failure) does.
    pub async fn clear_failure(&self, thread: &str, key: impl Into<Key>) -> Result<()> {
        let key = key.into();
        let summary = self.reader(thread).existing_summary().await?;
        let cleared = self.logs.clear_failure(summary, &key.0).await;
        cleared.map_err(|error| error.in_thread(thread))
    }
}
