//! Doing whatever one thread needs of an engine.

use super::outcome::Outcome;
use super::request::RunKind;
use super::run::Run;
use super::thread::Thread;
use crate::checkpoint::{Phase, Summary};
use crate::error::{ErrorKind, Result};
use crate::log::{Inbox, is_claimed};
use crate::state::State;

/// What came of [`Thread::attend`].
pub(crate) enum Attended<S: State> {
    /// A run was made. An error that names no node is a refusal, and has changed nothing.
    Ran(Result<Outcome<S>>),
    /// The thread needed no run.
    Idle,
    /// Another run holds the thread. Its inbox stays due until that run has stopped.
    Busy,
}

impl<S: State> Thread<S> {
    /// Starts, wakes or, if `recover` is set, recovers the thread, as far as it needs any of that.
    /// Then it tells the parent of a thread that has ended, and settles the inbox.
    ///
    /// Any number of processes may call it at any time.
    pub(crate) async fn attend(
        &self,
        recover: bool,
        prepare: impl FnOnce(Run<S>, &Summary) -> Run<S>,
    ) -> Result<Attended<S>> {
        let logs = self.graph.logs()?;
        let reader = logs.reader(self.id());
        // The inbox is read before the thread, so any run from here on sees all that is counted here.
        let arrivals = logs.read(self.id(), Inbox::arrivals_if_due).await?;
        let mut summary = reader.summary().await?;

        let mut attended = Attended::Idle;
        if let Some(found) = &summary
            && found.graph() == self.graph.name()
        {
            let is_due = found.wake.is_some_and(|wake| wake <= self.now());
            let kind = match found.phase {
                Phase::Running if is_claimed(reader.checkpointer, found).await? => {
                    return Ok(Attended::Busy);
                }
                Phase::Running | Phase::Drained if !recover => return Ok(Attended::Busy),
                Phase::Running | Phase::Drained | Phase::Queued => Some(RunKind::Recover),
                Phase::Paused if is_due || arrivals.is_some() => Some(RunKind::Wake),
                _ => None,
            };
            if let Some(kind) = kind {
                attended = Attended::from_run(prepare(self.run(kind), found).await);
            }
        }
        if !attended.leaves_thread_at_rest() {
            return Ok(attended);
        }

        if let Attended::Ran(_) = attended {
            // The run has told its parent itself.
            if arrivals.is_none() {
                return Ok(attended);
            }
            summary = reader.summary().await?;
        }
        if let Some(summary) = &summary {
            logs.report_end(summary, self.now()).await?;
        }
        if let Some(arrivals) = arrivals {
            let graph = self.graph.name();
            logs.settle_inbox(self.id(), graph, summary.as_ref(), arrivals, self.now())
                .await?;
        }
        Ok(attended)
    }
}

impl<S: State> Attended<S> {
    /// A run that was refused because it was not needed, or because another came first, counts as none.
    fn from_run(outcome: Result<Outcome<S>>) -> Self {
        if let Err(error) = &outcome
            && error.node().is_none()
        {
            match error.kind() {
                ErrorKind::Busy => return Self::Busy,
                ErrorKind::NotFound => return Self::Idle,
                _ => {}
            }
        }
        Self::Ran(outcome)
    }

    /// Whether the thread is known to have no run under way, and none that was cut off.
    fn leaves_thread_at_rest(&self) -> bool {
        match self {
            Self::Idle => true,
            Self::Ran(Ok(outcome)) => !outcome.status().phase().is_unfinished(),
            Self::Ran(Err(error)) => error.node().is_some(),
            Self::Busy => false,
        }
    }
}
