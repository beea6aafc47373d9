//! What an operator or an engine can change in a thread's record without its graph.

use super::claims::is_claimed;
use super::internal::InternalLogs;
use crate::checkpoint::{Phase, Summary};
use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Progress, Record, RunFailure, Stop, TaskRecord};

impl InternalLogs {
    /// Ends a run that was cut off as failed, and tells the thread's parent. Nothing is undone, so
    /// the thread can still proceed. A thread that is not cut off is left as it is.
    pub(crate) async fn fail_cut_off(
        &self,
        summary: Summary,
        error: &Error,
        now: Time,
    ) -> Result<()> {
        let thread = summary.id().to_owned();
        let (position, snapshot) = self.reader(&thread).head(summary).await?;
        let summary = &position.summary;
        if summary.phase != Phase::Running || is_claimed(&**self.checkpointer(), summary).await? {
            return Ok(());
        }
        let journal = self.open_journal(position, snapshot.execution);
        journal.append_stop(Stop::Failed(RunFailure::new(error)), || now)?;
        journal.flush().await?;
        let (position, _) = journal.close();
        self.report_end(&position.summary, now).await
    }

    /// Clears the failure that stands under `key`, in every task that has one. The thread keeps its
    /// phase.
    pub(crate) async fn clear_failure(&self, summary: Summary, key: &str) -> Result<()> {
        if is_claimed(&**self.checkpointer(), &summary).await? {
            return Err(Error::new(ErrorKind::Busy, "a run is under way"));
        }
        let thread = summary.id().to_owned();
        let (position, snapshot) = self.reader(&thread).head(summary).await?;
        let records = records_that_clear(&snapshot.execution.progress, key)?;
        let journal = self.open_journal(position, snapshot.execution);
        for record in records {
            journal.append(record)?;
        }
        journal.flush().await
    }
}

fn records_that_clear(progress: &Progress, key: &str) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for (path, task) in &progress.tasks {
        if !task.failures.contains_key(key) {
            continue;
        }
        if task.unwinding.is_some() {
            let message =
                format!("the steps beside `{key}` have been undone; replay it to start over");
            return Err(Error::usage(message));
        }
        let entry = TaskRecord::FailureCleared { key: key.into() };
        records.push(Record::Task {
            path: path.clone(),
            entry,
        });
    }
    if records.is_empty() {
        let message = format!("no failure stands under the key `{key}`");
        return Err(Error::new(ErrorKind::NotFound, message));
    }
    Ok(records)
}
