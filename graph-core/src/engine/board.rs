//! The meeting place of a dispatcher, its jobs, and callers who bring it work.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::agenda::{Agenda, Assignment};
use super::job::{Report, is_transient};
use crate::error::{Error, ErrorKind};

/// An [`Agenda`] that several tasks share, and the means to run its jobs.
pub(super) struct Board {
    pub agenda: Mutex<Agenda>,
    /// Wakes the dispatcher.
    pub changed: Notify,
    /// Fires when the dispatcher is dropped, which drops its jobs as a crash would.
    pub abandoned: CancellationToken,
    /// Whether the dispatcher hears of writes. If not, it lists again after each job.
    pub is_notified: bool,
    runtime: Handle,
}

impl Board {
    pub(super) fn new(agenda: Agenda, is_notified: bool) -> Arc<Self> {
        Arc::new(Self {
            agenda: Mutex::new(agenda),
            changed: Notify::new(),
            abandoned: CancellationToken::new(),
            is_notified,
            runtime: Handle::current(),
        })
    }

    /// Changes the agenda, and has the dispatcher look at it.
    pub(super) fn change(&self, change: impl FnOnce(&mut Agenda)) {
        change(&mut self.agenda.lock());
        self.changed.notify_one();
    }

    /// Carries out a job that the agenda has started, on a task of its own.
    pub(super) fn spawn<F>(
        self: &Arc<Self>,
        assignment: Assignment,
        work: impl FnOnce(Assignment) -> F,
    ) where
        F: Future<Output = Report> + Send + 'static,
    {
        let board = self.clone();
        let job = assignment.job.clone();
        let work = AssertUnwindSafe(work(assignment)).catch_unwind();
        self.runtime.spawn(async move {
            let finished = tokio::select! {
                biased;
                () = board.abandoned.cancelled() => return,
                finished = work => finished,
            };
            let report = finished.unwrap_or_else(|panic| Report {
                error: Some(Error::from_panic(panic)),
                ..Report::default()
            });
            if let Some(error) = &report.error
                && (error.kind() == ErrorKind::Storage || !is_transient(error))
            {
                tracing::warn!(%error, graph = &*job.graph, id = &*job.id, "work is put off");
            }
            board.change(|agenda| {
                agenda.finish(&job, report, Instant::now());
                if !board.is_notified {
                    agenda.list_now();
                }
            });
        });
    }
}
