//! Cancelling a thread without its graph.
//!
//! A cancel is one write, which fences any run that is under way and withdraws all waits. If there
//! is nothing more to do, the same write ends the thread. Otherwise it leaves the thread queued, and
//! whichever run comes next cancels its children, undoes its steps and runs its clean-up node.

use std::sync::Arc;

use super::claims::LiveRun;
use super::internal::InternalLogs;
use super::tail::LogPosition;
use crate::checkpoint::{Phase, Summary};
use crate::clock::Time;
use crate::error::{ErrorKind, Result};
use crate::record::{ChildLink, Execution, Parent, Record, Stop};

/// The state in which [`InternalLogs::cancel`] has left a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cancelled {
    /// The thread had no work left.
    Nothing,
    /// It has stopped, or its clean-up is under way.
    Stopped,
    /// It is queued for its clean-up.
    Queued,
}

impl InternalLogs {
    /// Cancels the thread that had `summary`. `cleans_up` is true if its graph is known to have a
    /// clean-up node, which the thread's own records may be too old to say.
    pub(crate) async fn cancel(
        &self,
        mut summary: Summary,
        cleans_up: bool,
        now: Time,
    ) -> Result<Cancelled> {
        let thread = summary.id().to_owned();
        let mut result = Cancelled::Nothing;
        while !matches!(summary.phase, Phase::Done | Phase::Cancelled) {
            // A run in this process cancels itself, and has the context that its clean-up needs.
            let live_run = LiveRun::cancel(summary.tip.writer);
            if let Some(ended) = live_run {
                ended.await;
                result = Cancelled::Stopped;
            } else {
                match self.write_cancel(summary, cleans_up, now).await {
                    Err(error) if error.kind() == ErrorKind::Busy => {}
                    written => return written,
                }
            }
            match self.reader(&thread).summary().await? {
                Some(latest) => summary = latest,
                None => break,
            }
        }
        Ok(result)
    }

    /// Cancels a child of `parent`, unless its id has gone to another thread.
    pub(crate) async fn cancel_child(
        &self,
        parent: Parent,
        child: &ChildLink,
        now: Time,
    ) -> Result<()> {
        loop {
            let Some(summary) = self.reader(&child.id).summary().await? else {
                match self.create_cancelled(parent.clone(), child, now).await {
                    Err(error) if error.kind() == ErrorKind::Busy => continue,
                    created => return created,
                }
            };
            if summary.header.parent.as_ref() == Some(&parent) {
                self.cancel(summary, false, now).await?;
            }
            return Ok(());
        }
    }

    /// Fails as `Busy` if another writer changes the thread first.
    async fn write_cancel(
        &self,
        summary: Summary,
        cleans_up: bool,
        now: Time,
    ) -> Result<Cancelled> {
        let thread = summary.id().to_owned();
        let (position, snapshot) = self.reader(&thread).head(summary).await?;
        let execution = snapshot.execution;
        match position.summary.phase {
            Phase::Done | Phase::Cancelled => return Ok(Cancelled::Nothing),
            // Another cancel would withdraw the clean-up's own waits.
            Phase::Paused if execution.is_cancelling => return Ok(Cancelled::Stopped),
            _ => {}
        }
        let was_cancelling = execution.is_cancelling;
        if was_cancelling && position.summary.phase.is_unfinished() {
            return Ok(Cancelled::Queued);
        }
        let has_more_to_do = was_cancelling
            || cleans_up
            || execution.needs_cleanup()
            || !execution.children.is_empty();

        let journal = self.open_journal(position, execution);
        if !was_cancelling {
            journal.append(Record::Cancel(now))?;
        }
        let stop = if has_more_to_do {
            Stop::Queued
        } else {
            Stop::Cancelled
        };
        journal.append(Record::Stop(stop))?;
        journal.flush().await?;
        if has_more_to_do {
            return Ok(Cancelled::Queued);
        }
        let (position, _) = journal.close();
        self.report_end(&position.summary, now).await?;
        Ok(Cancelled::Stopped)
    }

    /// Takes the id of a child that does not exist. The write that would create it may still be on
    /// its way, from a run that has been dropped or fenced.
    async fn create_cancelled(&self, parent: Parent, child: &ChildLink, now: Time) -> Result<()> {
        let mut summary = Summary::new(&child.id, &child.graph, now);
        Arc::make_mut(&mut summary.header).parent = Some(parent);
        let position = LogPosition {
            summary,
            read_cost: Default::default(),
        };
        let execution = Execution {
            version: child.version,
            ..Execution::default()
        };
        let journal = self.open_journal(position, execution);
        journal.append_snapshot(Default::default(), Default::default())?;
        journal.append(Record::Stop(Stop::Cancelled))?;
        journal.append(Record::Reported)?;
        journal.flush().await
    }
}
