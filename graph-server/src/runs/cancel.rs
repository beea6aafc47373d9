//! Stopping runs.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use stepgraph::{ErrorKind, Result};

use super::record::{RunRecord, find_any, open_runs};
use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::feed::END;
use crate::owner::ThreadId;

/// How often a wait reads the record of a run that the engine began by itself, since the end of such a
/// run on another replica may not be announced here.
const END_POLL_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CancelAction {
    /// Keep the finished steps.
    #[default]
    Interrupt,
    /// Undo them, and delete the run.
    Rollback,
}

/// Asks a run to stop. One that was pending has ended when this returns.
pub(crate) async fn cancel(
    app: &App,
    thread: &ThreadId,
    record: &RunRecord,
    action: CancelAction,
) -> ApiResult<()> {
    let key = thread.key();
    let id = &record.run.run_id;
    let stopped = match (action, record.is_accepted) {
        (CancelAction::Interrupt, _) if !record.run.status.is_open() => Ok(()),
        (CancelAction::Rollback, _) if !record.run.status.is_open() => {
            return Err(ApiError::conflict(
                "the run has ended, and can no longer be rolled back",
            ));
        }
        (CancelAction::Interrupt, true) => app.engine.cancel(&key, id).await.map(drop),
        (CancelAction::Rollback, true) => app.engine.roll_back(&key, id).await.map(drop),
        (CancelAction::Interrupt, false) => app.archive.cancel(&key).await.map(drop),
        (CancelAction::Rollback, false) => {
            return Err(ApiError::conflict(
                "a run that the server began by itself cannot be rolled back",
            ));
        }
    };
    Ok(ignore_not_found(stopped)?)
}

/// Stops all runs of a thread, and returns when they have ended.
pub(crate) async fn cancel_all(app: &Arc<App>, thread: &ThreadId) -> ApiResult<()> {
    let open = open_runs(app, thread).await?;
    // The newest goes first, so that none begins because the one before it has stopped.
    for record in open.iter().rev() {
        cancel(app, thread, record, CancelAction::Interrupt).await?;
    }
    for record in &open {
        until_ended(app, thread, &record.run.run_id).await?;
    }
    Ok(())
}

/// Waits for a run's end, unless the server stops first.
pub(crate) async fn until_ended(app: &App, thread: &ThreadId, id: &str) -> ApiResult<()> {
    let key = thread.key();
    match app.stopped.run_until_cancelled(join(app, &key, id)).await {
        Some(joined) => Ok(joined?),
        None => Err(ApiError::unavailable(
            "the server stopped before the run did",
        )),
    }
}

/// Returns when the run has ended or is gone, on whichever replica.
pub(super) async fn join(app: &App, thread: &str, id: &str) -> Result<()> {
    match app.engine.join(thread, id).await {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        joined => return joined.map(drop),
    }
    let mut frames = app.feeds.read(thread);
    while is_open(app, thread, id).await? {
        let ended = async {
            while !frames.take().iter().any(|frame| frame.event == END) {
                frames.changed().await;
            }
        };
        let _ = tokio::time::timeout(END_POLL_INTERVAL, ended).await;
    }
    Ok(())
}

pub(super) async fn is_open(app: &App, thread: &str, id: &str) -> Result<bool> {
    let record = find_any(app, thread, id).await?;
    Ok(record.is_some_and(|record| record.run.status.is_open()))
}

/// A run with a temporary thread is gone as soon as it has ended.
fn ignore_not_found(result: Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}
