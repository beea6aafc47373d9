//! Tells a run that is under way from one that a crash cut off.
//!
//! In the log the two look the same: a claim with no stop after it. For a claim made through this
//! process's database handle, the registry here knows. For any other, the checkpointer does.

use std::sync::LazyLock;

use dashmap::DashMap;
use tokio::sync::broadcast;
use tokio_util::sync::CancellationToken;

use crate::checkpoint::{Checkpointer, Phase, Summary};
use crate::control::Control;
use crate::error::Result;

/// This process's runs, by the writer id in their tips. It is global, because two graphs or two
/// handles to one database must see each other's runs.
static LIVE_RUNS: LazyLock<DashMap<u64, RunHandle>> = LazyLock::new(DashMap::new);

/// Tells this process's engines of runs whose futures were dropped, since no write does.
static DROPPED_RUNS: LazyLock<broadcast::Sender<DroppedRun>> =
    LazyLock::new(|| broadcast::Sender::new(1024));

/// A run that was dropped before its end, and may have left its thread cut off.
#[derive(Clone)]
pub(crate) struct DroppedRun {
    /// The [`owner`](Checkpointer::owner) of its checkpointer.
    pub owner: u64,
    pub thread: String,
}

impl DroppedRun {
    pub(crate) fn subscribe() -> broadcast::Receiver<Self> {
        DROPPED_RUNS.subscribe()
    }

    pub(crate) fn announce(self) {
        // It fails only if no engine is listening.
        let _ = DROPPED_RUNS.send(self);
    }
}

#[derive(Clone)]
struct RunHandle {
    control: Control,
    /// Fires when the run has ended.
    ended: CancellationToken,
}

/// Marks a run as alive until this is dropped.
pub(crate) struct LiveRun {
    writer: u64,
}

impl LiveRun {
    pub(crate) fn register(writer: u64, control: Control) -> Self {
        let ended = CancellationToken::new();
        LIVE_RUNS.insert(writer, RunHandle { control, ended });
        Self { writer }
    }

    /// Cancels a run of this process, and returns a future that waits for its end.
    pub(crate) fn cancel(writer: u64) -> Option<impl Future<Output = ()>> {
        let run = LIVE_RUNS.get(&writer)?.clone();
        run.control.cancel();
        Some(run.ended.cancelled_owned())
    }

    /// Counts a run as ended from now on, even if its task has yet to notice.
    pub(crate) fn unregister(writer: u64) {
        if let Some((_, run)) = LIVE_RUNS.remove(&writer) {
            run.ended.cancel();
        }
    }
}

impl Drop for LiveRun {
    fn drop(&mut self) {
        Self::unregister(self.writer);
    }
}

/// Whether a run is under way on the thread. One that a crash cut off does not count.
pub(crate) async fn is_claimed(checkpointer: &dyn Checkpointer, summary: &Summary) -> Result<bool> {
    if summary.phase != Phase::Running {
        Ok(false)
    } else if summary.owner == checkpointer.owner() {
        Ok(LIVE_RUNS.contains_key(&summary.tip.writer))
    } else {
        checkpointer.is_alive(summary.owner).await
    }
}
