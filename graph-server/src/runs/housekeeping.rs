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
            if has_leftovers {
                has_leftovers = delete_leftovers(&app)
                    .await
                    .inspect_err(log_failure)
                    .is_err();
            }
            if let Err(error) = recount_open_runs(&app).await {
                log_failure(&error);
            }
            if let Err(error) = app.store.sweep().await {
                log_failure(&error);
            }
            tokio::time::sleep(INTERVAL).await;
        }
    };
    app.draining
        .run_until_cancelled(work)
        .await
        .unwrap_or(Ok(()))
}

fn log_failure(error: &stepgraph::Error) {
    tracing::warn!(%error, "cannot remove what has expired");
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
    app.update_open_runs_gauge();
    Ok(())
}
