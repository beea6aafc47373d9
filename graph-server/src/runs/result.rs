//! What a run gives when it has ended.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use serde_json::{Value as Json, json};
use stepgraph::any::{AnyStatus, AnyThread};
use stepgraph::{CheckpointId, Error, ErrorKind, Result};

use super::record::{RunRecord, find_stored};
use crate::app::App;

/// Loading a thread calls the graph's migrations and reducers, which may panic.
pub(super) async fn read_status(thread: &AnyThread) -> Result<AnyStatus> {
    let loaded = AssertUnwindSafe(thread.status()).catch_unwind().await;
    let message = "a migration or a reducer panicked while the thread was loaded";
    loaded.map_err(|_| Error::new(ErrorKind::Incompatible, message))?
}

/// A thread's values, with the questions that it waits for.
pub(super) fn values_of(app: &App, status: &AnyStatus) -> Result<Json> {
    let mut values = status.preview()?;
    let questions = status.questions();
    if !questions.is_empty() {
        values["__interrupt__"] = json!(app.interrupts(&questions));
    }
    Ok(values)
}

/// Reads the values with which a run has ended. They are empty if nothing is left of them.
pub(super) async fn read_values(app: &App, thread: &str, record: &RunRecord) -> Result<Json> {
    if let Some(values) = &record.values {
        return Ok(values.clone());
    }
    let values = read_thread(app, thread, record.checkpoint).await?;
    // A temporary thread may have been deleted meanwhile, after its values were stored.
    let stored = find_stored(app, thread, &record.run.run_id).await?;
    Ok(stored
        .and_then(|record| record.values)
        .or(values)
        .unwrap_or(json!({})))
}

async fn read_thread(app: &App, key: &str, at: Option<CheckpointId>) -> Result<Option<Json>> {
    let summary = app.checkpointer.summary(key).await?;
    let Some(graph) = summary.and_then(|summary| app.engine.get(summary.graph()).ok()) else {
        return Ok(None);
    };
    let thread = graph.thread(key);
    let head = read_status(&thread).await?;
    let Some(earlier) = at.filter(|_| at != head.checkpoint()) else {
        return values_of(app, &head).map(Some);
    };
    match thread.history().up_to(earlier).limit(1).await {
        Ok(found) => Ok(found
            .first()
            .map(|checkpoint| checkpoint.values().to_json())),
        Err(pruned) if pruned.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}
