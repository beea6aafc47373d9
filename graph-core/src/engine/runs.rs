//! What callers can do with runs that have been accepted: read, await, stop and forget them.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::sync::watch;

use super::accepted::AcceptedRun;
use super::job::{Job, Subject};
use super::queue::{Draft, Queue, QueueChange};
use super::run_state::{RunEvent, Stop};
use super::setup::Engine;
use crate::checkpoint::{Phase, Query, check_thread_id};
use crate::error::{Error, ErrorKind, Result};
use crate::log::{LogState, internal_name};

/// How often `join` reads a run when nothing would tell it of a change in another process.
const JOIN_POLL_INTERVAL: Duration = Duration::from_millis(250);

impl Engine {
    /// The thread's runs that have not ended or are still remembered, in the order of acceptance.
    pub async fn runs(&self, thread: &str) -> Result<Vec<AcceptedRun>> {
        let now = self.now();
        self.read_runs(thread, |queue| {
            let remembered = queue.runs.values().filter(|run| !run.has_expired(now));
            remembered
                .map(|run| AcceptedRun::new(thread, run))
                .collect()
        })
        .await
    }

    /// The runs that have not ended, of all threads whose ids begin with `prefix`.
    pub async fn open_runs(&self, prefix: &str) -> Result<Vec<AcceptedRun>> {
        let mut threads = BTreeSet::new();
        for graph in self.settings.graphs.keys() {
            for phase in [Phase::Queued, Phase::Paused, Phase::Running] {
                let query = Query::new().graph(Queue::graph_name(graph)).phase(phase);
                let queues = self.checkpointer().list(&query).await?;
                let ids = queues.iter().filter_map(|queue| internal_name(queue.id()));
                threads.extend(ids.filter(|id| id.starts_with(prefix)).map(String::from));
            }
        }
        let mut open = Vec::new();
        for thread in threads {
            let runs = self.runs(&thread).await?.into_iter();
            open.extend(runs.filter(|run| run.ended_at().is_none()));
        }
        Ok(open)
    }

    /// One of the thread's runs, or `None` if there never was one with this id or it is forgotten.
    pub async fn find_run(&self, thread: &str, id: &str) -> Result<Option<AcceptedRun>> {
        let now = self.now();
        self.read_runs(thread, |queue| {
            let run = queue.runs.get(id).filter(|run| !run.has_expired(now))?;
            Some(AcceptedRun::new(thread, run))
        })
        .await
    }

    /// Waits until a run has ended, whichever engine carries it out. A run that failed is no error
    /// here; see [`AcceptedRun::status`].
    pub async fn join(&self, thread: &str, id: &str) -> Result<AcceptedRun> {
        let mut joiner = Joiner::new(self, thread);
        loop {
            let run = self.existing_run(thread, id).await?;
            if run.ended_at().is_some() {
                return Ok(run);
            }
            let interval = match self.board() {
                Some(board) if board.is_notified => self.settings.poll_interval,
                _ => JOIN_POLL_INTERVAL,
            };
            // Whether it was told of a change or tired of waiting, it reads the run again.
            let _ = tokio::time::timeout(interval, joiner.changes.changed()).await;
        }
    }

    /// Stops a run, and returns it as it stands then.
    ///
    /// A run that waits has ended when this returns, and has written nothing to its thread. One
    /// that is under way keeps its finished supersteps, and ends a moment later; see
    /// [`join`](Self::join). One that has ended stays as it is.
    pub async fn cancel(&self, thread: &str, id: &str) -> Result<AcceptedRun> {
        self.stop_run(thread, id, Stop::Cancel).await
    }

    /// Stops a run as [`cancel`](Self::cancel) does, and then puts the thread back as it was before
    /// the run. What the run's nodes did elsewhere stays.
    pub async fn roll_back(&self, thread: &str, id: &str) -> Result<AcceptedRun> {
        self.stop_run(thread, id, Stop::RollBack).await
    }

    /// Forgets a run that has ended, before its lifetime is over. Its id can then be used again.
    pub async fn forget(&self, thread: &str, id: &str) -> Result<()> {
        let forget = |draft: &mut Draft| match draft.queue.runs.get(id) {
            None => Ok(()),
            Some(run) if run.has_ended() => {
                draft.push(QueueChange::Forgotten(id.into()));
                Ok(())
            }
            Some(_) => Err(Error::new(
                ErrorKind::Busy,
                format!("the run `{id}` has not ended"),
            )),
        };
        let job = self.job_of_run(thread, id).await?;
        self.change_queue(&job, forget).await.map(drop)
    }

    async fn stop_run(&self, thread: &str, id: &str, stop: Stop) -> Result<AcceptedRun> {
        let job = self.job_of_run(thread, id).await?;
        let change = |draft: &mut Draft| Ok(draft.apply_event(id, RunEvent::Stop(stop)));
        let (queue, _) = self.change_queue(&job, change).await?;
        let run = queue.runs.get(id).ok_or_else(|| no_run(thread, id))?;
        Ok(AcceptedRun::new(thread, run))
    }

    async fn job_of_run(&self, thread: &str, id: &str) -> Result<Job> {
        let run = self.existing_run(thread, id).await?;
        Ok(Job::new(Subject::Thread, run.graph(), thread))
    }

    async fn existing_run(&self, thread: &str, id: &str) -> Result<AcceptedRun> {
        self.find_run(thread, id)
            .await?
            .ok_or_else(|| no_run(thread, id))
    }

    async fn read_runs<R>(&self, thread: &str, read: impl FnOnce(&Queue) -> R) -> Result<R> {
        self.check_graph_names()?;
        check_thread_id(thread)?;
        self.shared.logs.read(thread, read).await
    }
}

fn no_run(thread: &str, id: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("has no run `{id}`")).in_thread(thread)
}

/// Hears of changes to one thread's queue until it is dropped.
struct Joiner<'a> {
    engine: &'a Engine,
    thread: &'a str,
    changes: watch::Receiver<()>,
}

impl<'a> Joiner<'a> {
    fn new(engine: &'a Engine, thread: &'a str) -> Self {
        let mut joiners = engine.shared.joiners.lock();
        let changes = joiners.entry(thread.into()).or_default().subscribe();
        Self {
            engine,
            thread,
            changes,
        }
    }
}

impl Drop for Joiner<'_> {
    fn drop(&mut self) {
        let mut joiners = self.engine.shared.joiners.lock();
        // The receiver goes under the lock, so that of two who leave at once one is the last.
        self.changes = watch::channel(()).1;
        if joiners
            .get(self.thread)
            .is_some_and(watch::Sender::is_closed)
        {
            joiners.remove(self.thread);
        }
    }
}
