//! Spreads a superstep's tasks over tokio's worker threads.
//!
//! Spawning costs more than running a quick node does. So in a wide superstep a few workers take the
//! tasks from a queue and poll each once, and a task is spawned only if it then has to wait.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::task::Poll;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;
use tracing::Instrument;

use super::read_back;
use super::task::TaskRunner;
use super::time_slice::TimeSlice;
use crate::error::Result;
use crate::graph::Topology;
use crate::machine::{TaskOutcome, TaskResult};
use crate::node::{Attempt, Context, GraphScope, Payload, TaskPosition};
use crate::record::TaskRecord;
use crate::state::State;

/// In a superstep of up to this many tasks, each task gets a worker of its own. A node that blocks
/// its thread then holds back no other task.
const MAX_OWN_WORKERS: usize = 64;

/// Outcomes, each with the position of its task.
type Outcomes<S> = Vec<(u32, TaskOutcome<S>)>;

/// The tasks that are to run, and all that they need.
pub(super) struct ParallelTasks<S: State> {
    pub graph: Arc<Topology<S>>,
    pub state: Arc<S>,
    pub scope: Arc<GraphScope>,
    pub tasks: Vec<QueuedTask>,
    /// False if the tasks are known to have recorded nothing.
    pub may_have_progress: bool,
    /// Whether each task appends its result to the journal as soon as it has finished.
    pub record_results: bool,
}

pub(super) struct QueuedTask {
    pub position: TaskPosition,
    pub input: Option<Payload>,
}

/// The driver's handle to the running tasks. Dropping it stops them all.
pub(super) struct Workers<S: State> {
    _workers: JoinSet<()>,
    outcomes: UnboundedReceiver<Outcomes<S>>,
}

/// What the workers share.
struct TaskQueue<S: State> {
    work: ParallelTasks<S>,
    /// The index of the first task that no worker has taken.
    next: AtomicUsize,
    any_failed: AtomicBool,
}

impl<S: State> ParallelTasks<S> {
    pub(super) fn spawn(self) -> Workers<S> {
        let task_count = self.tasks.len();
        let (worker_count, tasks_per_worker) = if task_count > MAX_OWN_WORKERS {
            let threads = tokio::runtime::Handle::current().metrics().num_workers();
            (threads, task_count)
        } else {
            (task_count, 1)
        };
        let queue = Arc::new(TaskQueue {
            work: self,
            next: AtomicUsize::new(0),
            any_failed: AtomicBool::new(false),
        });
        let (sender, outcomes) = unbounded_channel();
        let mut workers = JoinSet::new();
        for _ in 0..worker_count {
            let worker = queue.clone().run_worker(tasks_per_worker, sender.clone());
            workers.spawn(queue.tracked(worker));
        }
        Workers {
            _workers: workers,
            outcomes,
        }
    }
}

impl<S: State> Workers<S> {
    /// Waits until some task has ended, and returns the outcomes of all that have.
    ///
    /// It returns `None` only when no task holds the state any more, so that the commit can change
    /// the state without copying it.
    pub(super) async fn next_outcomes(&mut self) -> Option<Outcomes<S>> {
        let mut outcomes = self.outcomes.recv().await?;
        while let Ok(more) = self.outcomes.try_recv() {
            outcomes.extend(more);
        }
        Some(outcomes)
    }
}

impl<S: State> TaskQueue<S> {
    /// Wraps a future that is about to be spawned, so that the run does not end before it.
    fn tracked<F: Future>(&self, future: F) -> impl Future<Output = F::Output> + use<S, F> {
        let spawned = &self.work.scope.env.spawned;
        spawned.track_future(future.in_current_span())
    }

    /// One worker, which takes up to `max_tasks` tasks from the queue.
    async fn run_worker(self: Arc<Self>, max_tasks: usize, driver: UnboundedSender<Outcomes<S>>) {
        let mut waiting = JoinSet::new();
        let mut ended = Vec::new();
        let mut time_slice = TimeSlice::begin();
        for _ in 0..max_tasks {
            let index = self.next.fetch_add(1, Ordering::Relaxed);
            if index >= self.work.tasks.len() {
                break;
            }
            let mut task = Box::pin(self.clone().run_task(index));
            if let Poll::Ready(outcome) = futures_util::poll!(&mut task) {
                ended.push(outcome);
            } else {
                let driver = driver.clone();
                waiting.spawn(self.tracked(async move { report(&driver, vec![task.await]) }));
            }
            if max_tasks > 1 && time_slice.is_used_up() {
                report(&driver, std::mem::take(&mut ended));
                time_slice.yield_now().await;
            }
        }
        // The queue holds the state, so it has to go before the channel closes.
        drop(self);
        report(&driver, ended);
        drop(driver);
        // The spawned tasks are aborted when `waiting` is dropped, so the worker stays until they end.
        while waiting.join_next().await.is_some() {}
    }

    async fn run_task(self: Arc<Self>, index: usize) -> (u32, TaskOutcome<S>) {
        let work = &self.work;
        let task = &work.tasks[index];
        let mut ctx = Context::new(work.scope.clone(), task.position);
        let runner = TaskRunner {
            graph: &work.graph,
            state: &work.state,
            input: task.input.as_ref(),
            may_have_progress: work.may_have_progress,
            sibling_failed: Some(&self.any_failed),
        };
        let mut outcome = runner.run(&mut ctx).await;
        // The record is also what keeps a cancel from undoing the steps of a finished task.
        if (work.record_results || ctx.attempt.has_undo())
            && let TaskOutcome::Finished(result) = &outcome
            && let Err(error) = self.record_result(&ctx.attempt, result)
        {
            self.any_failed.store(true, Ordering::Relaxed);
            outcome = TaskOutcome::Failed(ctx.attempt.locate(error));
        }
        (task.position.task, outcome)
    }

    fn record_result(&self, attempt: &Attempt, result: &TaskResult<S>) -> Result<()> {
        let mut stored = result.store(&self.work.graph)?;
        stored.finished_at = attempt.env().now();
        if attempt.env().reads_back {
            read_back::check_result(&self.work.graph, &stored)?;
        }
        attempt.record_after_end(TaskRecord::Done(stored))
    }
}

fn report<S: State>(driver: &UnboundedSender<Outcomes<S>>, outcomes: Outcomes<S>) {
    if !outcomes.is_empty() {
        // Sending fails only if the driver has been dropped, which aborts the workers too.
        let _ = driver.send(outcomes);
    }
}
