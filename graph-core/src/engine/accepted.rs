//! Accepted runs, as callers and callbacks see them.

use std::sync::Arc;
use std::time::SystemTime;

use serde_json::Value as Json;

use super::job::Job;
use super::queue::QueuedRun;
use super::run_state::{End, Ending, RunState};
use crate::checkpoint::{Phase, Summary};
use crate::error::Error;
use crate::log::CheckpointId;
use crate::record::kind_named;

/// Where an accepted run stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RunStatus {
    /// It waits for its time, for its thread, or for an engine to have room.
    Waiting,
    /// It has its thread's turn. It is under way, or will be recovered.
    Running,
    /// It has ended, and left nothing due.
    Done,
    /// It has ended, and left the thread waiting. What the thread does later is not part of this run.
    Paused,
    /// It has ended with an [error](AcceptedRun::error).
    Failed,
    /// It was cancelled. The supersteps that it had finished are kept.
    Cancelled,
    /// It was cancelled, and the thread is as it was before.
    RolledBack,
}

/// A run that an [`Engine`](crate::Engine) has accepted, as it stood when it was read.
#[derive(Clone)]
pub struct AcceptedRun {
    thread: Arc<str>,
    run: QueuedRun,
}

impl AcceptedRun {
    pub(super) fn new(thread: &str, run: &QueuedRun) -> Self {
        Self {
            thread: thread.into(),
            run: QueuedRun {
                request: None,
                ..run.clone()
            },
        }
    }

    /// Its id, which is unique within its thread.
    pub fn id(&self) -> &str {
        &self.run.ticket.id
    }

    /// The id of its thread.
    pub fn thread(&self) -> &str {
        &self.thread
    }

    /// The name of its graph.
    pub fn graph(&self) -> &str {
        &self.run.ticket.graph
    }

    /// Where it stands.
    pub fn status(&self) -> RunStatus {
        match &self.run.state {
            RunState::Waiting | RunState::Blocked => RunStatus::Waiting,
            RunState::Started(_) => RunStatus::Running,
            RunState::Ended(end) => match end.ending {
                Ending::Done => RunStatus::Done,
                Ending::Paused => RunStatus::Paused,
                Ending::Failed { .. } => RunStatus::Failed,
                Ending::Cancelled => RunStatus::Cancelled,
                Ending::RolledBack => RunStatus::RolledBack,
            },
        }
    }

    /// What was attached with [`Accept::data`](super::Accept::data), or null.
    pub fn data(&self) -> Json {
        self.run.data.to_json()
    }

    /// The id of the schedule that made it.
    pub fn schedule(&self) -> Option<&str> {
        self.run.ticket.schedule.as_deref()
    }

    /// When it was accepted.
    pub fn accepted_at(&self) -> SystemTime {
        self.run.ticket.accepted.into()
    }

    /// The time for which it was accepted, unless that was at once.
    pub fn not_before(&self) -> Option<SystemTime> {
        self.run.ticket.not_before.map(Into::into)
    }

    /// When it ended, if it has.
    pub fn ended_at(&self) -> Option<SystemTime> {
        self.end().map(|end| end.time.into())
    }

    /// The checkpoint at which it left the thread, if it ran and did not fail.
    pub fn checkpoint(&self) -> Option<CheckpointId> {
        self.end()?.checkpoint
    }

    /// The kind and the message of the error that it failed with.
    pub fn error(&self) -> Option<Error> {
        match &self.end()?.ending {
            Ending::Failed { kind, message } => Some(Error::new(kind_named(kind), message)),
            _ => None,
        }
    }

    fn end(&self) -> Option<&End> {
        match &self.run.state {
            RunState::Ended(end) => Some(end),
            _ => None,
        }
    }
}

impl std::fmt::Debug for AcceptedRun {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("AcceptedRun")
            .field("id", &self.id())
            .field("thread", &self.thread())
            .field("status", &self.status())
            .field("error", &self.error())
            .finish_non_exhaustive()
    }
}

/// Tells an engine's callbacks which run they are called for.
#[derive(Clone, Debug)]
pub struct RunInfo {
    graph: Arc<str>,
    thread: Arc<str>,
    summary: Option<Summary>,
    pub(super) accepted: Option<AcceptedRun>,
    pub(super) continued: Option<AcceptedRun>,
}

impl RunInfo {
    pub(super) fn new(job: &Job, summary: Option<&Summary>, accepted: Option<AcceptedRun>) -> Self {
        Self {
            graph: job.graph.clone(),
            thread: job.id.clone(),
            summary: summary.cloned(),
            accepted,
            continued: None,
        }
    }

    /// The name of the graph.
    pub fn graph(&self) -> &str {
        &self.graph
    }

    /// The id of the thread.
    pub fn thread(&self) -> &str {
        &self.thread
    }

    /// The thread just before the engine took the run up, if the thread existed and the run began.
    pub fn summary(&self) -> Option<&Summary> {
        self.summary.as_ref()
    }

    /// The accepted run. There is none if the engine has woken or recovered the thread by itself.
    pub fn accepted(&self) -> Option<&AcceptedRun> {
        self.accepted.as_ref()
    }

    /// The accepted run whose work goes on, if the engine has woken or recovered the thread by itself.
    /// Its [`data`](AcceptedRun::data) lets `prepare` give this run the same context. There is none
    /// once that run has been [forgotten](crate::Engine::run_lifetime).
    pub fn continued(&self) -> Option<&AcceptedRun> {
        self.continued.as_ref()
    }

    /// Whether the run goes on with work that a crash or a drain cut off.
    pub fn is_recovery(&self) -> bool {
        let summary = self.summary.as_ref();
        summary.is_some_and(|thread| matches!(thread.phase(), Phase::Running | Phase::Drained))
    }
}
