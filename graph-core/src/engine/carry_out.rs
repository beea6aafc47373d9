//! The moves of a turn that take a started run to its end: take it up, begin, recover or stop it.

use std::time::Duration;

use super::accepted::{AcceptedRun, RunInfo};
use super::crashes::{CrashVerdict, try_again};
use super::job::is_transient;
use super::launch::{Launch, catch_panic};
use super::plan::{last_input, unblock_all};
use super::queue::{Draft, Queue, QueuedRun};
use super::run_state::{Ending, RunEvent, Start, Stop};
use super::stored_run::StoredRun;
use super::turn::{AfterMove, Turn};
use crate::any::{AnyGraph, AnyRun, AnyStatus};
use crate::archive::Archive;
use crate::checkpoint::{INPUT_SOURCE, Phase, Summary};
use crate::error::{Error, ErrorKind, Result};
use crate::log::is_claimed;
use crate::record::Execution;

/// How long another living engine is given to begin, end or stop a run that it holds.
const HOLDER_TIMEOUT: Duration = Duration::from_secs(10);

/// The started run of a queue, with what was seen around it.
struct StartedRun<'a> {
    run: &'a QueuedRun,
    start: Start,
    thread: Option<&'a Summary>,
    queue: &'a Queue,
}

impl StartedRun<'_> {
    /// Whether the thread has been given the run's input.
    fn has_begun(&self) -> bool {
        last_input(self.thread) >= self.start.number
    }

    fn phase(&self) -> Phase {
        self.thread.map_or(Phase::Done, Summary::phase)
    }
}

impl Turn<'_> {
    /// Makes the one move that the queue's started run needs, if it has one.
    pub(super) async fn advance_started_run(
        &mut self,
        thread: Option<&Summary>,
        queue: &Queue,
    ) -> Result<AfterMove> {
        let Some((run, start)) = queue.started() else {
            return Ok(AfterMove::Finish);
        };
        let current = StartedRun {
            run,
            start,
            thread,
            queue,
        };
        if start.holder != Some(self.engine.shared.me) {
            self.take_up(&current).await
        } else if let Some(stop) = start.stop {
            self.stop(&current, stop).await
        } else if !current.has_begun() {
            self.begin(&current).await
        } else if current.phase().is_unfinished() {
            self.recover(&current).await
        } else {
            self.end_as_thread_stands(&current).await
        }
    }

    /// Takes the run from another engine, unless that one can be left to see to it.
    async fn take_up(&mut self, current: &StartedRun<'_>) -> Result<AfterMove> {
        let by = self.engine.shared.me;
        let from = current.start.holder;
        if let Some(holder) = from.filter(|holder| holder.process != by.process) {
            if !self.engine.is_alive(holder.process).await? {
                self.orphaned_run = Some(current.start.number);
            } else if self.is_holder_active(current).await? {
                return Ok(AfterMove::Finish);
            }
        } else if from.is_some() && current.start.stop.is_none() {
            self.refuse_if_claimed(current.thread).await?;
        }
        self.write_event(current.run, RunEvent::TakeUp { by, from })
            .await?;
        Ok(AfterMove::LookAgain)
    }

    /// Whether the living engine that holds the run is at work on it, or was a moment ago.
    async fn is_holder_active(&self, current: &StartedRun<'_>) -> Result<bool> {
        let mut last_activity = current.start.since;
        if let (Some(thread), None) = (current.thread, current.start.stop) {
            if is_claimed(&**self.engine.checkpointer(), thread).await? {
                return Ok(true);
            }
            last_activity = last_activity.max(thread.updated);
        }
        Ok(self.engine.now() < last_activity.after(HOLDER_TIMEOUT))
    }

    /// Gives the thread the run's input, once the thread can take it.
    async fn begin(&mut self, current: &StartedRun<'_>) -> Result<AfterMove> {
        let StartedRun {
            run, start, thread, ..
        } = *current;
        let by = self.engine.shared.me;
        if !self.availability(thread).takes(&run.ticket) {
            return self.interrupt_or_put_back(current).await;
        }
        let before = thread.map(Summary::tip);
        if before != start.before {
            self.write_event(run, RunEvent::Rebase { by, before })
                .await?;
            return Ok(AfterMove::LookAgain);
        }
        // A suspect that had to wait was taken up in an earlier turn, and its crash is yet to be counted.
        let is_suspect = current
            .queue
            .crashes
            .is_some_and(|last| last.run == Some(start.number) && last.process != by.process);
        let has_crashed = self.orphaned_run.take() == Some(start.number) || is_suspect;
        let make_run = |graph: &AnyGraph, id: &str| {
            let request = run
                .request
                .as_ref()
                .ok_or_else(|| Error::damaged("the run's input is missing"))?;
            Ok(request.decode::<StoredRun>()?.into_run(graph, id))
        };
        self.execute(current, has_crashed, make_run).await
    }

    /// Interrupts a busy thread if the run may do so, and otherwise puts the run back in line.
    async fn interrupt_or_put_back(&mut self, current: &StartedRun<'_>) -> Result<AfterMove> {
        let number = Some(current.start.number);
        let may_interrupt = current.run.ticket.interrupts();
        if may_interrupt && current.phase() != Phase::Queued && self.cancelled_for != number {
            self.cancelled_for = number;
            match self.cancel_thread().await {
                Err(error) if is_transient(&error) => return Err(error),
                Err(error) => return self.end(current, Err(error), None).await,
                Ok(()) => {}
            }
        } else {
            // The thread may have to clean up or be recovered first.
            self.should_attend = true;
            let by = self.engine.shared.me;
            self.write_event(current.run, RunEvent::PutBack { by })
                .await?;
        }
        Ok(AfterMove::LookAgain)
    }

    async fn recover(&mut self, current: &StartedRun<'_>) -> Result<AfterMove> {
        self.refuse_if_claimed(current.thread).await?;
        let has_crashed = self.was_cut_off_by_crash(current.thread).await?;
        let make_run = |graph: &AnyGraph, id: &str| Ok(graph.thread(id).recover());
        self.execute(current, has_crashed, make_run).await
    }

    /// Runs the thread with what `make_run` returns, unless crashes have used up its tries, and
    /// writes how that went to the queue.
    async fn execute(
        &mut self,
        current: &StartedRun<'_>,
        has_crashed: bool,
        make_run: impl FnOnce(&AnyGraph, &str) -> Result<AnyRun>,
    ) -> Result<AfterMove> {
        let StartedRun {
            run,
            start,
            thread,
            queue,
        } = *current;
        let engine = self.engine;
        let mut verdict = CrashVerdict::TryAgain(None);
        if has_crashed {
            verdict = engine
                .count_crash(self.job, queue, thread, Some(start.number))
                .await?;
        }
        let permit = match verdict {
            CrashVerdict::TryAgain(permit) => permit,
            CrashVerdict::GiveUp(error) | CrashVerdict::LeaveAlone(error) => {
                return self.fail(current, error).await;
            }
        };
        let fence = |run: AnyRun| {
            let run = run.if_unchanged(thread.map(Summary::tip));
            if current.has_begun() {
                run
            } else {
                run.once(INPUT_SOURCE, start.number)
            }
        };
        let info = RunInfo::new(self.job, thread, Some(AcceptedRun::new(&self.job.id, run)));
        let outcome = match make_run(self.graph, &self.job.id) {
            Ok(run) => {
                let work = Launch::new(engine, self.assignment).execute(run, &info, fence);
                try_again(permit, work).await
            }
            Err(error) => Err(error),
        };
        match outcome {
            Ok(status) if status.phase() == Phase::Drained => {
                let by = engine.shared.me;
                self.write_event(run, RunEvent::Release { by }).await?;
                Ok(AfterMove::Finish)
            }
            Err(error) if is_transient(&error) => Err(error),
            Err(error) if error.node().is_none() => self.fail(current, error).await,
            outcome => self.end(current, outcome, None).await,
        }
    }

    /// Ends a run that failed outside its nodes. If it left its thread cut off, recovery would only
    /// fail in the same way, so the thread fails too.
    async fn fail(&mut self, current: &StartedRun<'_>, error: Error) -> Result<AfterMove> {
        // A thread that cannot go on cannot be rolled back either, so no request to stop is left open.
        let next = self
            .end(current, Err(error.clone()), current.start.stop)
            .await?;
        let thread = self.engine.checkpointer().summary(&self.job.id).await?;
        if last_input(thread.as_ref()) == current.start.number {
            self.give_up(&error).await?;
        }
        Ok(next)
    }

    /// Carries out a request to stop a run that is not under way in this turn.
    async fn stop(&mut self, current: &StartedRun<'_>, stop: Stop) -> Result<AfterMove> {
        let number = Some(current.start.number);
        let is_unfinished = current.phase().is_unfinished();
        let stopped = if !current.has_begun() {
            Ok(())
        } else if is_unfinished && self.cancelled_for == number {
            // What is left is the clean-up. It has to come before a rollback forgets what to undo.
            return self.recover(current).await;
        } else if is_unfinished || self.must_undo_first(current, stop).await? {
            self.cancelled_for = number;
            match self.cancel_thread().await {
                Ok(()) => return Ok(AfterMove::LookAgain),
                Err(error) => Err(error),
            }
        } else if stop == Stop::Cancel {
            return self.end_as_thread_stands(current).await;
        } else {
            self.roll_back(current).await
        };
        let error = match stopped {
            Ok(()) => {
                Error::new(ErrorKind::Cancelled, "the run was cancelled").in_thread(&self.job.id)
            }
            Err(error) if is_transient(&error) => return Err(error),
            Err(error) => error,
        };
        self.end(current, Err(error), Some(stop)).await
    }

    /// Whether the thread has stopped by itself, with steps that a rollback has to undo.
    async fn must_undo_first(&self, current: &StartedRun<'_>, stop: Stop) -> Result<bool> {
        let may_cancel = stop == Stop::RollBack && self.cancelled_for != Some(current.start.number);
        if !may_cancel {
            return Ok(false);
        }
        let Some(thread) = current.thread else {
            return Ok(false);
        };
        match self.read_execution(thread).await {
            Ok(head) => Ok(!head.is_cancelling && head.check_nothing_to_undo().is_err()),
            Err(error) if is_transient(&error) => Err(error),
            // The rollback meets the same error, and ends the run with it.
            Err(_) => Ok(false),
        }
    }

    /// Puts the thread back as it was, unless that would forget an undo or a clean-up.
    async fn roll_back(&self, current: &StartedRun<'_>) -> Result<()> {
        let engine = self.engine;
        let id = &self.job.id;
        if let Some(tip) = current.start.before {
            return Archive::new(engine.checkpointer().clone())
                .rewind(id, tip)
                .await;
        }
        if let Some(thread) = current.thread {
            let head = self.read_execution(thread).await?;
            head.check_may_take_back()
                .map_err(|error| error.in_thread(id))?;
            // Only the thread knows which signals it has taken.
            let logs = &engine.shared.logs;
            logs.drop_taken_signals(thread, engine.now()).await?;
        }
        engine.checkpointer().delete(id).await.map(drop)
    }

    async fn read_execution(&self, thread: &Summary) -> Result<Execution> {
        let reader = self.engine.shared.logs.reader(thread.id());
        let (_, snapshot) = reader.head(thread.clone()).await?;
        Ok(snapshot.execution)
    }

    /// Ends a run whose thread has stopped with nobody there to record that.
    async fn end_as_thread_stands(&mut self, current: &StartedRun<'_>) -> Result<AfterMove> {
        let mut outcome = catch_panic(self.graph.thread(&self.job.id).status()).await;
        match &outcome {
            Err(error) if is_transient(error) => return Err(error.clone()),
            Ok(status) if let Some(message) = status.error() => {
                outcome = Err(Error::new(ErrorKind::Node, message));
            }
            _ => {}
        }
        self.end(current, outcome, None).await
    }

    /// Writes the run's end to its queue, and then tells `on_outcome`. `honoured` is the request to
    /// stop that has been carried out, if any.
    async fn end(
        &mut self,
        current: &StartedRun<'_>,
        outcome: Result<AnyStatus>,
        honoured: Option<Stop>,
    ) -> Result<AfterMove> {
        let id = &current.run.ticket.id;
        let event = RunEvent::End {
            by: self.engine.shared.me,
            ending: ending(&outcome, honoured),
            checkpoint: outcome.as_ref().ok().and_then(AnyStatus::checkpoint),
            honoured,
        };
        let end = |draft: &mut Draft| {
            let has_ended = draft.apply_event(id, event.clone());
            if has_ended {
                unblock_all(draft);
            }
            Ok(has_ended)
        };
        let (queue, has_ended) = self.engine.change_queue(self.job, end).await?;
        if !has_ended {
            return Ok(AfterMove::LookAgain);
        }

        self.report.runs += 1;
        self.is_stuck = false;
        let ended = queue.runs.get(id);
        let ended = ended.map(|run| AcceptedRun::new(&self.job.id, run));
        let info = RunInfo::new(self.job, current.thread, ended);
        self.engine.call_on_outcome(&info, outcome);
        // The next run is due like any other, so that one long queue does not keep its room.
        Ok(AfterMove::Finish)
    }
}

fn ending(outcome: &Result<AnyStatus>, honoured: Option<Stop>) -> Ending {
    match (outcome, honoured) {
        (Ok(status), _) => match status.phase() {
            Phase::Done => Ending::Done,
            Phase::Cancelled | Phase::Queued => Ending::Cancelled,
            _ => Ending::Paused,
        },
        (Err(error), Some(Stop::Cancel)) if error.kind() == ErrorKind::Cancelled => {
            Ending::Cancelled
        }
        (Err(error), Some(Stop::RollBack)) if error.kind() == ErrorKind::Cancelled => {
            Ending::RolledBack
        }
        (Err(error), _) => Ending::failed(error),
    }
}
