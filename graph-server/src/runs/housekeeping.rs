//! Frees what has expired. No run and no stream waits for any of this.

use std::sync::Arc;
use std::time::Duration;

use stepgraph::Result;

use super::cancel::is_open;
use super::temporary;
use crate::app::App;

const INTERVAL: Duration = Duration::from_secs(60);

/// Runs until the server drains, and outlasts errors of the database.
pub(crate) async fn keep_house(app: Arc<App>) -> Result<()> {
    let work = async {
        let mut has_leftovers = true;
        loop {
            app.feeds.expire();
            has_leftovers = has_leftovers && log_failure(delete_leftovers(&app).await);
            log_failure(recount_open_runs(&app).await);
            log_failure(app.store.sweep().await);
            tokio::time::sleep(INTERVAL).await;
        }
    };
    app.draining
        .run_until_cancelled(work)
        .await
        .unwrap_or(Ok(()))
}

/// Returns whether there was a failure.
fn log_failure<T>(result: Result<T>) -> bool {
    let log = |error: &stepgraph::Error| tracing::warn!(%error, "cannot remove what has expired");
    result.inspect_err(log).is_err()
}

/// Deletes what an earlier process died too soon to delete.
async fn delete_leftovers(app: &App) -> Result<()> {
    #[cfg(feature = "webhooks")]
    super::webhook::delete_leftovers(app).await?;
    temporary::delete_leftovers(app).await
}

/// Stops counting the runs that other replicas have ended.
pub(super) async fn recount_open_runs(app: &App) -> Result<()> {
    if !app.checkpointer.is_shared() {
        return Ok(());
    }
    for (run, thread) in app.open_runs.due_for_check() {
        if !is_open(app, &thread.key(), &run).await? {
            app.open_runs.remove(&run);
        }
    }
    app.metrics.open.set(app.open_runs.count() as i64);
    Ok(())
}
