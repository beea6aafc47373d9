//! The loop that finds due work and starts it. `Engine` and `Background` differ only in their
//! [`Worker`].

use std::convert::Infallible;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::Notify;
use tokio::sync::broadcast::error::RecvError;
use tokio::time::{Instant, sleep, sleep_until};

use super::agenda::{Assignment, DueEntry};
use super::board::Board;
use super::job::{Job, Report, Subject};
use super::queue::Queue;
use crate::checkpoint::{Checkpointer, Phase, Query, Summary, ThreadChange, ThreadChanges};
use crate::clock::{Clock, Time};
use crate::control::{Control, StopRequest};
use crate::error::Result;
use crate::log::{DroppedRun, LogState, internal_name};

/// How often to look for what no notification tells: dead processes, and their last writes.
pub(super) const DEFAULT_POLL_INTERVAL: Duration = Duration::from_secs(5);

/// How often to list when the checkpointer gives no notifications, or the database has failed.
const SHORT_POLL_INTERVAL: Duration = Duration::from_secs(1);

/// With notifications, only one poll in this many also looks at runs that wait for their threads.
const THOROUGH_POLL_EVERY: u64 = 12;

/// How many queues whose runs wait for their threads are read at a time.
const SWEEP_PAGE: usize = 256;

/// Each listing reads again the entries that cannot be started, such as those of a full group. A
/// pause for each of them keeps that from taking all of the time.
const REST_PER_SKIPPED: Duration = Duration::from_micros(10);

/// A long sleep is cut into pieces, since the clock may be set or the machine suspended meanwhile.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

/// Says what there is to do, and does it.
#[async_trait]
pub(super) trait Worker: Send + Sync + 'static {
    /// The graphs whose entries in the index of wake times are jobs, internal ones included.
    fn listed_graphs(&self) -> Vec<(String, Subject)>;

    /// Finds the jobs that a crash or a drain cut off, which have no wake time.
    async fn find_stranded(&self) -> Result<Vec<Job>> {
        Ok(Vec::new())
    }

    /// The graphs of the queues. A paused one waits for its thread, which may have stopped unnoticed.
    fn queue_graphs(&self) -> Vec<String> {
        Vec::new()
    }

    /// Is told that the queue of `thread` has changed, or with `None` that any may have.
    fn queue_changed(&self, _thread: Option<&str>) {}

    async fn work(&self, assignment: Assignment) -> Report;
}

/// How the loops of a running dispatcher wake each other.
#[derive(Default)]
struct Wakeups {
    /// Notifications have been missed.
    missed: Notify,
    /// A poll asks for a look at the runs that wait for their threads.
    sweep: Notify,
    /// A swept job has been taken from its page.
    swept: Notify,
}

/// Lists the index of wake times, tells the agenda what it finds, and gives the worker each job that
/// the agenda starts.
///
/// It owns the jobs that it starts: dropping it drops them, as a crash would.
pub(super) struct Dispatcher<W> {
    pub worker: Arc<W>,
    pub board: Arc<Board>,
    pub checkpointer: Arc<dyn Checkpointer>,
    pub clock: Arc<dyn Clock>,
    pub control: Control,
    /// What the worker's `listed_graphs` returned. If it is empty, only offered jobs are done.
    pub graphs: Vec<(String, Subject)>,
}

impl<W> Drop for Dispatcher<W> {
    fn drop(&mut self) {
        self.board.abandoned.cancel();
    }
}

impl<W: Worker> Dispatcher<W> {
    /// Does `jobs` and all that is due, until nothing is left or it is drained. An error is that of
    /// a listing. Those of jobs are in the agenda.
    pub(super) async fn run_until_idle(&self, jobs: Vec<Job>) -> Result<()> {
        self.board.change(|agenda| {
            for job in jobs {
                agenda.offer(job);
            }
            agenda.list_now();
        });
        let mut result = Ok(());
        while result.is_ok() && !self.control.is_requested(StopRequest::Drain) {
            // This is read first, since a job that ends later may leave more to do.
            let was_idle = self.board.agenda.lock().is_running_nothing();
            let has_started = self.start_jobs();
            match self.list_if_due(None).await {
                Ok(true) => {}
                Ok(false) if was_idle && !has_started => break,
                Ok(false) => self.board.changed.notified().await,
                Err(error) => result = Err(error),
            }
        }
        self.wait_for_jobs().await;
        result
    }

    /// Does work as it falls due, until drained. It outlasts database errors.
    pub(super) async fn run(&self, changes: Option<ThreadChanges>, poll_interval: Duration) {
        let wakeups = Wakeups::default();
        let dispatch = async {
            tokio::select! {
                biased;
                () = self.control.until_requested(StopRequest::Drain) => {}
                never = self.dispatch(&wakeups) => match never {},
                never = self.watch_dropped_runs(&wakeups.missed) => match never {},
                never = self.poll(&wakeups, poll_interval) => match never {},
                never = self.sweep(&wakeups) => match never {},
            }
            self.wait_for_jobs().await;
        };
        // Listening goes on while jobs drain, so that they can still be cancelled.
        tokio::select! {
            () = dispatch => {}
            never = self.listen(changes, &wakeups.missed, poll_interval) => match never {},
        }
    }

    /// Starts jobs and lists more by turns, and sleeps when neither is possible.
    async fn dispatch(&self, wakeups: &Wakeups) -> Infallible {
        loop {
            self.start_jobs();
            // A checkpointer without notifications may have no index either. It is asked only for
            // what falls due before the next poll.
            let horizon = (!self.board.is_notified).then(|| self.now().after(SHORT_POLL_INTERVAL));
            match self.list_if_due(horizon).await {
                Ok(true) => self.rest().await,
                Ok(false) if self.board.agenda.lock().offer_swept() => {
                    self.start_jobs();
                    wakeups.swept.notify_one();
                    tokio::task::yield_now().await;
                }
                Ok(false) => self.sleep().await,
                Err(error) => {
                    tracing::warn!(%error, "cannot look for due work");
                    let again = Instant::now() + SHORT_POLL_INTERVAL;
                    self.board.agenda.lock().retry_by(again);
                }
            }
        }
    }

    /// Starts what a listing has found, and lets it run. A checkpointer in memory never waits.
    async fn rest(&self) {
        self.start_jobs();
        let skipped = self.board.agenda.lock().skipped();
        let rest = REST_PER_SKIPPED * skipped.min(1 << 20) as u32;
        if rest < Duration::from_millis(1) {
            tokio::task::yield_now().await;
        } else {
            sleep(rest).await;
        }
    }

    /// Returns when there may be something to start or to list.
    async fn sleep(&self) {
        let (next_listing, next_retry) = {
            let agenda = self.board.agenda.lock();
            (agenda.next_listing(), agenda.next_retry())
        };
        let listing = async {
            let Some(time) = next_listing else {
                return pending().await;
            };
            let time = time.min(self.now().after(LONGEST_SLEEP));
            self.clock.sleep_until(time.into()).await;
        };
        let retry = async {
            let Some(instant) = next_retry else {
                return pending().await;
            };
            sleep_until(instant).await;
        };
        tokio::select! {
            biased;
            () = retry => self.board.agenda.lock().retry(Instant::now()),
            () = listing => {}
            () = self.board.changed.notified() => {}
        }
    }

    /// Starts as many jobs as there is room for, and returns whether there were any.
    fn start_jobs(&self) -> bool {
        let mut has_started = false;
        loop {
            let Some(assignment) = self.board.agenda.lock().start_next() else {
                return has_started;
            };
            has_started = true;
            let worker = self.worker.clone();
            self.board.spawn(assignment, |assignment| async move {
                worker.work(assignment).await
            });
        }
    }

    /// Reads the index of wake times if the agenda wants that, and returns whether it did.
    async fn list_if_due(&self, horizon: Option<Time>) -> Result<bool> {
        let Some(limit) = self.board.agenda.lock().begin_listing(self.now()) else {
            return Ok(false);
        };
        let summaries = self.list_due(horizon, limit).await?;
        let mut entries = Vec::new();
        for summary in &summaries {
            if let (Some(job), Some(wake)) =
                (self.job_for(summary.graph(), summary.id()), summary.wake)
            {
                entries.push(DueEntry {
                    should_poke: is_queue(summary.id()),
                    job,
                    tip: summary.tip,
                    wake,
                });
            }
        }
        let is_full = summaries.len() >= limit;
        let now = self.now();
        self.board
            .agenda
            .lock()
            .end_listing(entries, is_full, now, Instant::now());
        Ok(true)
    }

    async fn list_due(&self, horizon: Option<Time>, limit: usize) -> Result<Vec<Summary>> {
        let names: Vec<String> = self.graphs.iter().map(|(name, _)| name.clone()).collect();
        let Some(horizon) = horizon else {
            return self.checkpointer.list_due(&names, limit).await;
        };
        let mut due = Vec::new();
        for name in names {
            let query = Query::new().graph(name).due_by(horizon.into());
            due.extend(self.checkpointer.list(&query).await?);
        }
        due.sort_by_key(|summary| summary.wake);
        due.truncate(limit);
        Ok(due)
    }

    /// Repeats the jobs that were held up by a run of this process whose future has been dropped.
    async fn watch_dropped_runs(&self, missed: &Notify) -> Infallible {
        let mut dropped = DroppedRun::subscribe();
        loop {
            match dropped.recv().await {
                Ok(run) if run.owner == self.checkpointer.owner() => self.board.change(|agenda| {
                    for (graph, _) in &self.graphs {
                        agenda.thread_stopped(&Job::new(Subject::Thread, graph, &run.thread));
                    }
                }),
                Ok(_) => {}
                Err(RecvError::Lagged(_)) => missed.notify_one(),
                Err(RecvError::Closed) => return pending().await,
            }
        }
    }

    /// Goes through the jobs that wait for their threads, whenever a poll asks for that.
    async fn sweep(&self, wakeups: &Wakeups) -> Infallible {
        loop {
            wakeups.sweep.notified().await;
            self.sweep_pages(&wakeups.swept).await;
        }
    }

    async fn sweep_pages(&self, swept: &Notify) {
        let graphs = self.worker.queue_graphs();
        let mut after = String::new();
        loop {
            let checkpointer = &self.checkpointer;
            let listing = checkpointer.list_in_phase(&graphs, Phase::Paused, &after, SWEEP_PAGE);
            let page = match listing.await {
                Ok(page) => page,
                Err(error) => {
                    tracing::warn!(%error, "cannot look for runs that wait");
                    sleep(SHORT_POLL_INTERVAL).await;
                    continue;
                }
            };
            let jobs = page.iter().map(Job::for_thread).collect();
            self.board.change(|agenda| agenda.set_swept(jobs));
            while self.board.agenda.lock().has_swept() {
                swept.notified().await;
            }
            match page.last() {
                Some(last) if page.len() >= SWEEP_PAGE => after = last.id().into(),
                _ => return,
            }
        }
    }

    /// Passes the checkpointer's notifications on to the agenda, or polls in their place.
    async fn listen(
        &self,
        changes: Option<ThreadChanges>,
        missed: &Notify,
        poll_interval: Duration,
    ) -> Infallible {
        let Some(mut changes) = changes else {
            loop {
                sleep(poll_interval.min(SHORT_POLL_INTERVAL)).await;
                self.board.change(|agenda| agenda.list_now());
            }
        };
        loop {
            match changes.next().await {
                ThreadChange::Written {
                    graph,
                    thread,
                    phase,
                    wake_at,
                } => self.note_write(&graph, &thread, phase, wake_at.map(Time::from)),
                ThreadChange::Deleted { thread } if is_queue(&thread) => {
                    self.worker.queue_changed(internal_name(&thread));
                    // The notification names no graph, and the thread's run must not go on.
                    let agenda = self.board.agenda.lock();
                    for (graph, _) in &self.graphs {
                        agenda.poke(&Job::new(Subject::Thread, graph, &thread));
                    }
                }
                ThreadChange::Deleted { .. } => {}
                ThreadChange::Missed => {
                    self.worker.queue_changed(None);
                    missed.notify_one();
                }
            }
        }
    }

    fn note_write(&self, graph: &str, id: &str, phase: Phase, wake: Option<Time>) {
        let Some(job) = self.job_for(graph, id) else {
            return;
        };
        let is_due = wake.is_some_and(|time| time <= self.now());
        if is_queue(id) {
            self.worker.queue_changed(Some(&job.id));
        }
        self.board.change(|agenda| {
            if let Some(time) = wake {
                agenda.list_by(time);
            }
            if is_queue(id) && is_due {
                agenda.poke(&job);
            }
            if internal_name(id).is_none() && phase != Phase::Running {
                agenda.thread_stopped(&job);
            }
        });
    }

    /// Looks for stranded work at the start, after missed notifications, and now and then if other
    /// processes share the database.
    async fn poll(&self, wakeups: &Wakeups, interval: Duration) -> Infallible {
        let mut polls: u64 = 0;
        loop {
            self.board.change(|agenda| agenda.list_now());
            match self.worker.find_stranded().await {
                Ok(mut jobs) => {
                    fastrand::shuffle(&mut jobs);
                    self.board.change(|agenda| {
                        for job in jobs {
                            agenda.offer(job);
                        }
                    });
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot look for runs to recover");
                    sleep(interval.min(SHORT_POLL_INTERVAL)).await;
                    continue;
                }
            }
            if !self.board.is_notified || polls.is_multiple_of(THOROUGH_POLL_EVERY) {
                wakeups.sweep.notify_one();
            }
            let must_poll = self.checkpointer.is_shared() || !self.board.is_notified;
            tokio::select! {
                () = sleep(interval), if must_poll => polls += 1,
                () = wakeups.missed.notified() => polls = 0,
            }
        }
    }

    async fn wait_for_jobs(&self) {
        while !self.board.agenda.lock().is_running_nothing() {
            self.board.changed.notified().await;
        }
    }

    fn job_for(&self, graph: &str, id: &str) -> Option<Job> {
        let (_, subject) = self.graphs.iter().find(|(name, _)| name == graph)?;
        Some(Job::new(*subject, graph, id))
    }

    fn now(&self) -> Time {
        self.clock.now().into()
    }
}

fn is_queue(id: &str) -> bool {
    id.starts_with(&Queue::log_id(""))
}
