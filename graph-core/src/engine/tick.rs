//! A schedule's ticks.
//!
//! A tick takes three writes: the schedule chooses it, a queue accepts its run, and the schedule notes
//! that. Any engine can go on from any of them, because a queue accepts each tick only once.

use super::accept::AcceptOptions;
use super::job::is_transient;
use super::plan::Availability;
use super::queue::IfBusy;
use super::schedule::Overlap;
use super::schedule_log::{Definition, Progress, ScheduleChange, ScheduleLog};
use super::setup::Engine;
use super::stored_run::StoredRun;
use crate::any::AnyGraph;
use crate::clock::Time;
use crate::control::StopRequest;
use crate::error::{ErrorKind, Result};

impl Engine {
    /// Makes the runs for a schedule's due ticks.
    pub(super) async fn tick(&self, graph: &AnyGraph, id: &str) -> Result<()> {
        while !self.settings.control.is_requested(StopRequest::Drain) {
            let log = self.choose_tick(graph, id).await?;
            let (Some(definition), Some(tick)) = (&log.definition, log.progress.chosen) else {
                return Ok(());
            };
            let making = self.make_run(graph, id, definition, &log.progress, tick);
            let made = match making.await {
                Err(error) if is_transient(&error) => return Err(error),
                made => made,
            };
            self.note_tick(graph, id, tick, &made).await?;
        }
        Ok(())
    }

    /// Chooses the tick that is to get a run, unless one is chosen already or none is due.
    async fn choose_tick(&self, graph: &AnyGraph, id: &str) -> Result<ScheduleLog> {
        let now = self.now();
        let decide = |stored: &ScheduleLog| {
            let mut log = stored.clone();
            if let Some(definition) = &stored.definition {
                let progress = &mut log.progress;
                while let Some(next) = progress.next.filter(|next| *next <= now)
                    && progress.chosen.is_none()
                {
                    let rules = &definition.rules;
                    (progress.chosen, progress.next) =
                        rules.calendar()?.take_due(next, now, rules.catch_up);
                }
            }
            Ok((changes(&stored.progress, &log.progress), log))
        };
        self.shared.logs.update(id, graph.name(), now, decide).await
    }

    /// Accepts the tick's run and returns its thread, or returns `None` if the tick is skipped.
    async fn make_run(
        &self,
        graph: &AnyGraph,
        id: &str,
        definition: &Definition,
        progress: &Progress,
        tick: Time,
    ) -> Result<Option<String>> {
        let rules = &definition.rules;
        let run: StoredRun = definition.run.decode()?;
        let name = format!("{id}@{}", humantime::format_rfc3339_seconds(tick.into()));
        let thread = rules.thread.clone().unwrap_or_else(|| name.clone());
        // The graph may have changed since the schedule was added.
        run.clone().into_run(graph, &thread).check()?;

        if let (None, Some((_, previous))) = (&rules.thread, &progress.last)
            && *previous != thread
        {
            match rules.overlap {
                Overlap::Skip if self.is_at_work(previous).await? => return Ok(None),
                Overlap::Interrupt => self.interrupt(graph, previous).await?,
                _ => {}
            }
        }
        let options = AcceptOptions {
            id: Some(name),
            not_before: None,
            max_open: None,
            if_busy: match rules.overlap {
                Overlap::Skip => IfBusy::Reject,
                Overlap::Interrupt => IfBusy::Interrupt,
                Overlap::Enqueue | Overlap::Allow => IfBusy::Enqueue,
            },
            data: definition.data.to_json(),
            tick: Some((id.into(), tick)),
        };
        match self.submit(graph, &thread, &run, options).await {
            Ok(_) => Ok(Some(thread)),
            Err(error) if error.kind() == ErrorKind::Busy => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Stores what came of the chosen tick, so that the next one can be chosen.
    async fn note_tick(
        &self,
        graph: &AnyGraph,
        id: &str,
        tick: Time,
        made: &Result<Option<String>>,
    ) -> Result<()> {
        if let Err(error) = made {
            tracing::warn!(%error, schedule = id, "a tick's run was refused");
        }
        let decide = |stored: &ScheduleLog| {
            let mut progress = stored.progress.clone();
            if progress.chosen == Some(tick) {
                progress.chosen = None;
                progress.error = made.as_ref().err().map(ToString::to_string);
            }
            // An engine that skipped this tick may have come first, and the run exists all the same.
            let is_latest = progress.last.as_ref().is_none_or(|(last, _)| *last < tick);
            if let Ok(Some(thread)) = made
                && is_latest
                && stored.definition.is_some()
            {
                progress.last = Some((tick, thread.clone()));
            }
            Ok((changes(&stored.progress, &progress), ()))
        };
        self.shared
            .logs
            .update(id, graph.name(), self.now(), decide)
            .await
    }

    /// Whether a thread has a run that has not ended, or waits for something.
    async fn is_at_work(&self, thread: &str) -> Result<bool> {
        if self.read_queue(thread).await?.open().next().is_some() {
            return Ok(true);
        }
        let summary = self.checkpointer().summary(thread).await?;
        Ok(Availability::of(summary.as_ref()) != Availability::Idle)
    }

    /// Cancels the runs of an earlier tick's thread, and then the thread if it is still at work.
    async fn interrupt(&self, graph: &AnyGraph, thread: &str) -> Result<()> {
        let queue = self.read_queue(thread).await?;
        for run in queue.open() {
            self.cancel(thread, &run.ticket.id).await?;
        }
        let summary = self.checkpointer().summary(thread).await?;
        if Availability::of(summary.as_ref()) == Availability::Idle {
            return Ok(());
        }
        match graph.thread(thread).request_cancel().await {
            Err(error) if is_transient(&error) => Err(error),
            // A thread that cannot be loaded is doing no work, and must not stop the schedule.
            _ => Ok(()),
        }
    }
}

fn changes(before: &Progress, after: &Progress) -> Vec<ScheduleChange> {
    if before == after {
        return Vec::new();
    }
    vec![ScheduleChange::Progressed(after.clone())]
}
