//! Which claims are alive.

use std::sync::LazyLock;

use dashmap::DashMap;
use tokio_util::sync::CancellationToken;

use crate::checkpoint::{Checkpointer, Phase, Summary};
use crate::control::Control;
use crate::error::Result;

/// This process's runs, by the writer in their tips. It is global, since two graphs or two handles
/// to one database must see each other's runs.
static LIVE: LazyLock<DashMap<u64, (Control, CancellationToken)>> = LazyLock::new(DashMap::new);

/// Marks a run as alive until this is dropped.
pub(crate) struct LiveRun(u64);

impl LiveRun {
    pub(crate) fn new(writer: u64, control: Control) -> Self {
        LIVE.insert(writer, (control, CancellationToken::new()));
        Self(writer)
    }

    /// Cancels a run of this process, and returns a future for its end.
    pub(crate) fn cancel(writer: u64) -> Option<impl Future<Output = ()>> {
        let (control, ended) = LIVE.get(&writer)?.clone();
        control.cancel();
        Some(ended.cancelled_owned())
    }

    /// Counts a run as dead from now on, though its task has yet to notice.
    pub(crate) fn forget(writer: u64) {
        if let Some((_, (_, ended))) = LIVE.remove(&writer) {
            ended.cancel();
        }
    }
}

impl Drop for LiveRun {
    fn drop(&mut self) {
        Self::forget(self.0);
    }
}

/// Whether a run is under way on the thread, as against one that was cut off.
pub(crate) async fn is_claimed(checkpointer: &dyn Checkpointer, summary: &Summary) -> Result<bool> {
    if summary.phase != Phase::Running {
        Ok(false)
    } else if summary.owner == checkpointer.owner() {
        Ok(LIVE.contains_key(&summary.tip.writer))
    } else {
        checkpointer.is_alive(summary.owner).await
    }
}
