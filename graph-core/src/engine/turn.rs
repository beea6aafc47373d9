//! A thread's turn in the engine: all that the thread and its queue need now.
//!
//! A turn looks, makes one move, and looks again. It reads the thread before the queue, and claims the
//! thread only if that is unchanged. So a turn that has been overtaken can give no input, and a turn
//! that is cut off anywhere leaves what the next one needs.

use super::accepted::{AcceptedRun, RunInfo};
use super::agenda::Assignment;
use super::crashes::{CrashVerdict, try_again};
use super::job::{Job, Report, is_transient};
use super::launch::Launch;
use super::plan::{Availability, PlanInput, plan};
use super::queue::{Draft, Queue, QueuedRun};
use super::run_state::{RunEvent, RunState};
use super::setup::Engine;
use crate::any::AnyGraph;
use crate::checkpoint::{Phase, Summary};
use crate::control::StopRequest;
use crate::error::{Error, ErrorKind, Result};
use crate::log::is_claimed;

/// A thread and its queue, read in that order.
pub(super) struct ThreadAndQueue {
    pub thread: Option<Summary>,
    pub queue: Queue,
}

/// What a turn does after a move.
pub(super) enum AfterMove {
    LookAgain,
    Finish,
}

/// One job on one thread. No other job of this engine touches the thread while it lasts.
pub(super) struct Turn<'a> {
    pub engine: &'a Engine,
    pub graph: &'a AnyGraph,
    pub assignment: &'a Assignment,
    pub job: &'a Job,
    /// The thread's timers, signals and recovery have yet to be seen to.
    pub should_attend: bool,
    /// The thread is cut off and cannot go on, so it must not hold up its queue.
    pub is_stuck: bool,
    /// The number of the run for whose sake this turn has cancelled the thread.
    pub cancelled_for: Option<u64>,
    /// The number of the run that was taken up from a dead process.
    pub orphaned_run: Option<u64>,
    /// What the agenda is told when the turn ends.
    pub report: Report,
}

impl Engine {
    /// Takes a thread's turn. A caller that has just written to the queue passes what it has `seen`.
    pub(super) async fn take_turn(
        &self,
        graph: &AnyGraph,
        assignment: &Assignment,
        seen: Option<ThreadAndQueue>,
    ) -> Report {
        let has_started_run = seen
            .as_ref()
            .is_some_and(|seen| seen.queue.started().is_some());
        let mut turn = Turn {
            engine: self,
            graph,
            assignment,
            job: &assignment.job,
            should_attend: !has_started_run,
            is_stuck: false,
            cancelled_for: None,
            orphaned_run: None,
            report: Report::default(),
        };
        if let Err(error) = turn.run(seen).await {
            turn.report.error = Some(error);
        }
        turn.report
    }
}

impl Turn<'_> {
    async fn run(&mut self, mut known: Option<ThreadAndQueue>) -> Result<()> {
        loop {
            let ThreadAndQueue { thread, queue } = match known.take() {
                Some(seen) => seen,
                None => self.look().await?,
            };
            self.report.awaits_stop = queue.phase() == Phase::Paused;
            if let AfterMove::Finish = self.make_move(thread.as_ref(), &queue).await? {
                return Ok(());
            }
        }
    }

    async fn look(&self) -> Result<ThreadAndQueue> {
        let thread = self.engine.checkpointer().summary(&self.job.id).await?;
        let queue = self.engine.read_queue(&self.job.id).await?;
        Ok(ThreadAndQueue { thread, queue })
    }

    async fn make_move(&mut self, thread: Option<&Summary>, queue: &Queue) -> Result<AfterMove> {
        let by = self.engine.shared.me;
        let control = &self.engine.settings.control;
        if control.is_requested(StopRequest::Drain) {
            if let Some((run, _)) = queue.started() {
                self.write_event(run, RunEvent::Release { by }).await?;
            }
            return Ok(AfterMove::Finish);
        }
        let may_attend =
            queue.started().is_none() && !queue.is_about_to_interrupt(self.engine.now());
        if self.should_attend && may_attend && self.attend(thread, queue).await? {
            let has_open_runs = queue.open().next().is_some();
            return Ok(if has_open_runs {
                AfterMove::LookAgain
            } else {
                AfterMove::Finish
            });
        }
        if self.replan(thread, queue).await? {
            return Ok(AfterMove::LookAgain);
        }
        self.advance_started_run(thread, queue).await
    }

    /// Recovers or wakes the thread if it needs that, and returns whether anything was tried.
    async fn attend(&mut self, thread: Option<&Summary>, queue: &Queue) -> Result<bool> {
        self.should_attend = false;
        let engine = self.engine;
        let mut info = RunInfo::new(self.job, thread, None);
        info.continued = self.last_to_run(queue);
        let mut verdict = CrashVerdict::TryAgain(None);
        if self.was_cut_off_by_crash(thread).await? {
            verdict = engine.count_crash(self.job, queue, thread, None).await?;
        }
        let outcome = match verdict {
            CrashVerdict::TryAgain(permit) => {
                let work =
                    Launch::new(engine, self.assignment).attend(self.graph, info.continued());
                match try_again(permit, work).await {
                    Ok(None) => return Ok(false),
                    Ok(Some(outcome)) => outcome,
                    Err(error) => Err(error),
                }
            }
            CrashVerdict::GiveUp(error) => self.give_up(&error).await.and(Err(error)),
            CrashVerdict::LeaveAlone(error) => Err(error),
        };
        match &outcome {
            Err(error) if is_transient(error) => return Err(error.clone()),
            Err(error) if error.node().is_none() => {
                let latest = engine.checkpointer().summary(&self.job.id).await?;
                // If nothing was written, the thread cannot be loaded. A later program may load it.
                if latest.map(|latest| latest.tip) == thread.map(Summary::tip) {
                    self.is_stuck = true;
                    self.report.error = Some(error.clone());
                    if !self.assignment.is_known_broken {
                        engine.call_on_outcome(&info, outcome);
                    }
                    return Ok(true);
                }
                // A panic outside a node leaves the thread cut off, and would happen again.
                self.give_up(error).await?;
            }
            _ => {}
        }
        self.report.runs += 1;
        engine.call_on_outcome(&info, outcome);
        Ok(true)
    }

    /// Of the ended runs that reached the thread, the one that ended last.
    fn last_to_run(&self, queue: &Queue) -> Option<AcceptedRun> {
        let ended = queue.runs.values().filter_map(|run| match &run.state {
            RunState::Ended(end) if end.checkpoint.is_some() => Some((end.time, run)),
            _ => None,
        });
        let (_, last) = ended.max_by_key(|(time, _)| *time)?;
        Some(AcceptedRun::new(&self.job.id, last))
    }

    /// Applies the rules of the queue, and returns whether that changed it.
    async fn replan(&self, thread: Option<&Summary>, queue: &Queue) -> Result<bool> {
        let plan_input = PlanInput {
            thread,
            availability: self.availability(thread),
            starter: Some(self.engine.shared.me),
            watches_thread: true,
        };
        let mut trial = Draft::new(queue, self.engine.now());
        plan(&mut trial, plan_input);
        if trial.changes.is_empty() {
            return Ok(false);
        }
        let replan = |draft: &mut Draft| {
            plan(draft, plan_input);
            Ok(())
        };
        self.engine.change_queue(self.job, replan).await?;
        Ok(true)
    }

    /// Applies `event` to `run` in the stored queue. An event that no longer applies changes nothing.
    pub(super) async fn write_event(&self, run: &QueuedRun, event: RunEvent) -> Result<()> {
        let change = |draft: &mut Draft| Ok(draft.apply_event(&run.ticket.id, event.clone()));
        self.engine.change_queue(self.job, change).await.map(drop)
    }

    pub(super) async fn cancel_thread(&self) -> Result<()> {
        self.graph.thread(&self.job.id).request_cancel().await
    }

    pub(super) fn availability(&self, thread: Option<&Summary>) -> Availability {
        match Availability::of(thread) {
            Availability::Busy if self.is_stuck => Availability::Idle,
            availability => availability,
        }
    }

    pub(super) async fn refuse_if_claimed(&self, thread: Option<&Summary>) -> Result<()> {
        match thread {
            Some(thread) if is_claimed(&**self.engine.checkpointer(), thread).await? => {
                Err(Error::new(ErrorKind::Busy, "another run is under way"))
            }
            _ => Ok(()),
        }
    }

    pub(super) async fn was_cut_off_by_crash(&self, thread: Option<&Summary>) -> Result<bool> {
        match thread {
            Some(thread) if thread.phase == Phase::Running => {
                Ok(!self.engine.is_alive(thread.owner).await?)
            }
            _ => Ok(false),
        }
    }

    /// Fails the thread if it is cut off. Whether it goes on or is cancelled is left to an operator.
    pub(super) async fn give_up(&self, error: &Error) -> Result<()> {
        let engine = self.engine;
        match engine.checkpointer().summary(&self.job.id).await? {
            Some(thread) if thread.phase == Phase::Running => {
                let logs = &engine.shared.logs;
                logs.fail_cut_off(thread, error, engine.now()).await
            }
            _ => Ok(()),
        }
    }
}
