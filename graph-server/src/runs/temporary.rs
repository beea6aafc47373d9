//! Deletes the threads of runs that were given none.

use std::time::Duration;

use stepgraph::{Query, Result};

use super::record::{RunRecord, find_any};
use super::result::read_values;
use crate::app::App;
use crate::run_data::{Mark, TEMPORARY_KEY};

/// How long such a run and its result can be read after its thread has gone.
const RESULT_LIFETIME: Duration = Duration::from_secs(600);

/// The engine's record goes with the thread, so one with the run's values is stored first.
pub(super) async fn delete_thread(app: &App, thread: &str, record: &RunRecord) -> Result<()> {
    record.save(app, thread, RESULT_LIFETIME).await?;
    app.archive.delete(thread).await.map(drop)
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
            None => drop(app.archive.delete(thread).await?),
        }
    }
    Ok(())
}
