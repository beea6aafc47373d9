//! Deletes the threads of runs that were given none.

use std::time::Duration;

use stepgraph::{Phase, Query, Result};

use super::record::{RunRecord, find_any};
use super::result::read_values;
use crate::app::App;
use crate::run_data::{Mark, TEMPORARY_KEY};

/// How long such a run and its result can be read after its thread has gone.
const RESULT_LIFETIME: Duration = Duration::from_secs(600);

/// The engine's record goes with the thread, so one with the run's values is stored first. A thread
/// that has work left stays, and the run that ends that work deletes it.
pub(super) async fn delete_thread(app: &App, thread: &str, record: &RunRecord) -> Result<()> {
    record.save(app, thread, RESULT_LIFETIME).await?;
    delete_unless_needed(app, thread).await
}

async fn delete_unless_needed(app: &App, thread: &str) -> Result<()> {
    if !has_work_left(app, thread).await? {
        app.archive.delete(thread).await?;
    }
    Ok(())
}

/// A question does not count, since clients expect a run without a thread to end with it.
async fn has_work_left(app: &App, thread: &str) -> Result<bool> {
    let runs = app.engine.runs(thread).await?;
    if runs.iter().any(|run| run.ended_at().is_none()) {
        return Ok(true);
    }
    let summary = app.checkpointer.summary(thread).await?;
    Ok(match summary.map(|summary| summary.phase()) {
        Some(Phase::Paused) => {
            let view = app.archive.show(thread).await?;
            view.waits.len() > view.questions.len()
        }
        phase => matches!(phase, Some(Phase::Running | Phase::Drained | Phase::Queued)),
    })
}

/// Deletes the threads whose processes died between a run's end and [`delete_thread`].
pub(super) async fn delete_leftovers(app: &App) -> Result<()> {
    for summary in app
        .archive
        .list(&Query::new().metadata(TEMPORARY_KEY, true))
        .await?
    {
        let thread = summary.id();
        let Some(mark) = Mark::of(&summary) else {
            continue;
        };
        match find_any(app, thread, &mark.run).await? {
            Some(record) if record.run.status.is_open() => {}
            Some(mut record) => {
                record.values = Some(read_values(app, thread, &record).await?);
                delete_thread(app, thread, &record).await?;
            }
            None => delete_unless_needed(app, thread).await?,
        }
    }
    Ok(())
}
