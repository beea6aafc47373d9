//! Reads and writes a thread's queue, and tells this process of each write.

use super::accepted::{AcceptedRun, RunInfo};
use super::job::Job;
use super::queue::{Draft, Queue};
use super::run_state::RunState;
use super::setup::Engine;
use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::log::LogState;

/// What one write to a queue has done.
struct QueueWrite<R> {
    /// The queue after the write.
    queue: Queue,
    has_changed: bool,
    /// The runs that the write has cancelled or rejected before they were started.
    never_started: Vec<AcceptedRun>,
    /// What the caller's function returned.
    result: R,
}

impl Engine {
    pub(super) async fn read_queue(&self, thread: &str) -> Result<Queue> {
        self.shared.logs.read(thread, Queue::clone).await
    }

    /// Makes one atomic write to the queue of the job's thread, and tells those in this process whom
    /// it concerns. Returns the queue after it. `change` may be called several times.
    pub(super) async fn change_queue<R>(
        &self,
        job: &Job,
        mut change: impl FnMut(&mut Draft) -> Result<R>,
    ) -> Result<(Queue, R)> {
        let now = self.now();
        let decide = |before: &Queue| {
            let mut draft = Draft::new(before, now);
            let result = change(&mut draft)?;
            let write = QueueWrite {
                never_started: ended_before_start(before, &draft.queue, &job.id),
                has_changed: !draft.changes.is_empty(),
                queue: draft.queue,
                result,
            };
            Ok((draft.changes, write))
        };
        let logs = &self.shared.logs;
        let written = logs.update(&job.id, &job.graph, now, decide).await;
        let written = written.map_err(|error| error.in_thread(&job.id))?;

        if written.has_changed {
            self.announce(job, &written.queue, now);
        }
        // No turn will end these runs, so their outcomes are given here.
        for run in written.never_started {
            let error = run.error().unwrap_or_else(cancelled_before_start);
            let info = RunInfo::new(job, None, Some(run));
            self.call_on_outcome(&info, Err(error.in_thread(&job.id)));
        }
        Ok((written.queue, written.result))
    }

    /// Tells the callers of `join`, the dispatcher and the thread's job that the queue has changed.
    fn announce(&self, job: &Job, queue: &Queue, now: Time) {
        self.wake_joiners(Some(&job.id));
        if let (Some(board), Some(time)) = (self.board(), queue.wake_at()) {
            board.change(|agenda| {
                agenda.list_by(time);
                if time <= now {
                    agenda.poke(job);
                }
            });
        }
    }

    /// Has those who wait for a run of `thread`, or with `None` of any thread, read it again.
    pub(super) fn wake_joiners(&self, thread: Option<&str>) {
        let joiners = self.shared.joiners.lock();
        match thread {
            Some(thread) => {
                if let Some(sender) = joiners.get(thread) {
                    sender.send_replace(());
                }
            }
            None => {
                for sender in joiners.values() {
                    sender.send_replace(());
                }
            }
        }
    }
}

/// The runs that one write has taken from waiting to their end.
fn ended_before_start(before: &Queue, after: &Queue, thread: &str) -> Vec<AcceptedRun> {
    let mut ended = Vec::new();
    for earlier in before.open() {
        if !matches!(earlier.state, RunState::Started(_))
            && let Some(run) = after.runs.get(&earlier.ticket.id)
            && run.has_ended()
        {
            ended.push(AcceptedRun::new(thread, run));
        }
    }
    ended
}

fn cancelled_before_start() -> Error {
    let message = "the run was cancelled before it began";
    Error::new(ErrorKind::Cancelled, message)
}
