//! Deletes the threads whose lifetimes have ended.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use stepgraph::Result;
use stepgraph::catalog::Sweeper;

use crate::app::App;
use crate::error::ApiResult;
use crate::owner::{Owner, ThreadId};
use crate::{crons, runs};

/// The shortest pause between two sweeps, so that threads which end one after another go together.
const MIN_PAUSE: Duration = Duration::from_millis(500);

/// The longest pause. It matters only if the replica that gave a thread its lifetime has gone since.
const MAX_PAUSE: Duration = Duration::from_secs(60);

/// Sleeps until the next lifetime ends, and outlasts errors of the database.
pub(crate) async fn sweep_until_drained(app: Arc<App>) -> Result<()> {
    let mut sweeper = Sweeper::new(app.catalog.clone(), app.graphs.keys());
    if let Some(lifetime) = app.limits.thread_lifetime {
        sweeper = sweeper.default_lifetime(lifetime);
    }
    let work = async {
        loop {
            let mut deleted = Vec::new();
            let swept = sweeper.sweep(|key| deleted.push(key.to_owned())).await;
            let pause = match swept {
                Ok(Some(next)) => next.duration_since(SystemTime::now()).unwrap_or_default(),
                Ok(None) => MAX_PAUSE,
                Err(error) => {
                    tracing::warn!(%error, "cannot delete the threads that have expired");
                    MAX_PAUSE
                }
            };
            for key in &deleted {
                if let Err(error) = forget(&app, key).await {
                    tracing::warn!(
                        error.message,
                        "cannot delete an expired thread's crons and runs"
                    );
                }
            }
            tokio::time::sleep(MIN_PAUSE).await;
            let rest = pause.min(MAX_PAUSE).saturating_sub(MIN_PAUSE);
            // Whether a new lifetime or the time ends the wait, the next sweep follows.
            let _ = tokio::time::timeout(rest, app.lifetime_given.notified()).await;
        }
    };
    app.draining
        .run_until_cancelled(work)
        .await
        .unwrap_or(Ok(()))
}

/// Removes what the server keeps beside a thread.
async fn forget(app: &App, key: &str) -> ApiResult<()> {
    let owner = match app.authenticator {
        Some(_) => Owner::named_in(key),
        None => Owner::default(),
    };
    let id = key.strip_prefix(&owner.prefix()).unwrap_or(key).into();
    let thread = ThreadId { owner, id };
    crons::delete_of_thread(app, &thread).await?;
    Ok(runs::forget_all(app, &thread).await?)
}
