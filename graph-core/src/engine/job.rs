//! The unit of an engine's work.

use std::sync::Arc;

use crate::checkpoint::Summary;
use crate::error::{Error, ErrorKind};
use crate::log::internal_name;

/// Doing whatever one thread or one schedule needs. A job says where to look and not what to do, so
/// doing it twice, or in two processes, does no harm.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Job {
    pub subject: Subject,
    pub graph: Arc<str>,
    pub id: Arc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    /// A thread, with its inbox and its queue.
    Thread,
    Schedule,
}

impl Job {
    /// Takes the graph and id of a thread or of one of the internal logs that serve it.
    pub(super) fn new(subject: Subject, graph: &str, id: &str) -> Self {
        Self {
            subject,
            graph: internal_name(graph).unwrap_or(graph).into(),
            id: internal_name(id).unwrap_or(id).into(),
        }
    }

    pub(super) fn for_thread(summary: &Summary) -> Self {
        Self::new(Subject::Thread, summary.graph(), summary.id())
    }
}

/// What came of a job.
#[derive(Debug, Default)]
pub(super) struct Report {
    /// How many runs it carried out, successfully or not.
    pub runs: usize,
    /// Why it has to be tried again.
    pub error: Option<Error>,
    /// Whether it has more to do when its thread next stops.
    pub awaits_stop: bool,
}

/// Whether an error says something of the moment, and nothing of the run or the thread.
pub(super) fn is_transient(error: &Error) -> bool {
    let kind = error.kind();
    error.node().is_none()
        && matches!(
            kind,
            ErrorKind::Storage | ErrorKind::Busy | ErrorKind::Duplicate | ErrorKind::Full
        )
}
