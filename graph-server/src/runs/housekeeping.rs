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
    let mut has_cleared_leftovers = false;
    let work = async {
        loop {
            app.feeds.expire();
            let tidied = async {
                if !has_cleared_leftovers {
                    temporary::delete_leftovers(&app).await?;
                    #[cfg(feature = "webhooks")]
                    super::webhook::delete_leftovers(&app).await?;
                    has_cleared_leftovers = true;
                }
                recount_open_runs(&app).await?;
                app.store.sweep().await
            };
            if let Err(error) = tidied.await {
                tracing::warn!(%error, "cannot remove what has expired");
            }
            tokio::time::sleep(INTERVAL).await;
        }
    };
    app.draining
        .run_until_cancelled::<_>(work)
        .await
        .unwrap_or(Ok(()))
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
