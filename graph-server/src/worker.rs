//! Carries out an accepted run exactly once, however often and wherever it is tried.
//!
//! Each try reads the thread's tip first, then the queue, and claims the thread only if the tip is
//! unchanged. So a try that has been overtaken can neither give the input again nor commit a step.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use stepgraph::any::AnyEvent;
use stepgraph::{AnyGraph, Control, Error, ErrorKind, Phase, Result, Summary, Topic};
use tracing::Instrument;

use crate::app::{App, Live};
use crate::ending::Ending;
use crate::feed::Feed;
use crate::frames::{Framer, announce, result};
use crate::ledger::{Cancel, Entry, Mark, Order};
use crate::objects::RunStatus;
use crate::relay;
use crate::served::{Launch, Standing};
use crate::trace;

/// How long to wait when someone else holds the thread, or the database fails.
const PAUSE: Duration = Duration::from_millis(250);

/// Has the run worked on, here or by another replica. Asking twice does no harm.
pub(crate) async fn dispatch(app: &Arc<App>, thread: &str, run: &str) {
    if let Some(queue) = app.queue.get() {
        // The upkeep adds it again.
        return drop(
            queue
                .add(thread, run)
                .await
                .inspect_err(|error| tracing::warn!(%error, "cannot queue a run")),
        );
    }
    spawn(app.clone(), thread.into(), run.into());
}

fn spawn(app: Arc<App>, thread: String, run: String) {
    app.tasks
        .clone()
        .spawn(async move { work(&app, &thread, &run).await });
}

/// Returns when the run has ended, has to wait for an earlier one, or the server drains.
pub(crate) async fn work(app: &Arc<App>, thread: &str, run: &str) {
    let control = match app.live.lock().entry(run.into()) {
        std::collections::hash_map::Entry::Occupied(live) => {
            return live.into_mut().look_again = true;
        }
        std::collections::hash_map::Entry::Vacant(free) => {
            free.insert(Live::default()).control.clone()
        }
    };
    let mut worker = Worker {
        app,
        thread,
        run,
        control,
        may_take_over: true,
    };
    loop {
        let next = if app.draining.is_cancelled() {
            Ok(Next::Leave)
        } else {
            worker.attempt().await
        };
        match next.inspect_err(|error| tracing::warn!(%error, run, "a run has to wait")) {
            Ok(Next::Leave) => {
                let mut live = app.live.lock();
                if !live
                    .get_mut(run)
                    .is_some_and(|live| std::mem::take(&mut live.look_again))
                {
                    return drop(live.remove(run));
                }
            }
            Ok(Next::Retry) | Err(_) => {
                tokio::time::sleep(PAUSE).await;
                let is_given_again = app
                    .live
                    .lock()
                    .get_mut(run)
                    .map(|live| std::mem::take(&mut live.look_again));
                worker.may_take_over |= is_given_again == Some(true);
            }
        }
    }
}

enum Next {
    Leave,
    Retry,
}

struct Worker<'a> {
    app: &'a Arc<App>,
    thread: &'a str,
    run: &'a str,
    control: Control,
    /// The queue gives a begun run to a second worker only when the first has gone silent. One that
    /// has been fenced out itself waits instead, until the queue gives it the run again.
    may_take_over: bool,
}

fn is_open(summary: &Summary) -> bool {
    matches!(
        summary.phase(),
        Phase::Running | Phase::Drained | Phase::Queued
    )
}

impl Worker<'_> {
    fn has_begun(&self, summary: &Summary) -> bool {
        Mark::of(summary).is_some_and(|mark| mark.run == self.run)
    }

    async fn attempt(&mut self) -> Result<Next> {
        let (app, run) = (self.app, self.run);
        let summary = app.checkpointer.summary(self.thread).await?;
        let queue = app.ledger.queue(Some(self.thread)).await?;
        let find = |run: &str| queue.iter().find(|order| order.run.run_id == run);
        let Some(order) = find(run) else {
            app.feeds.close(run, false);
            return Ok(Next::Leave);
        };
        // A run that has begun goes first, whatever the replicas' clocks say.
        let first = summary
            .as_ref()
            .and_then(Mark::of)
            .and_then(|mark| find(&mark.run))
            .or(queue.first());
        let is_cancelled = app.ledger.cancelled(run).await?.is_some();
        if !is_cancelled && first.is_some_and(|first| first.run.run_id != run) {
            return Ok(Next::Leave);
        }
        let Some(order) = app.ledger.whole(order).await? else {
            return Ok(Next::Retry);
        };
        let feed = app.feeds.open(run);
        let work = self.see_through(&order, &feed, summary.as_ref(), is_cancelled);
        let work = work.instrument(trace::run_span(run, &order.options.trace));
        if !app.is_shared() {
            return work.await;
        }
        let work = async {
            let next = work.await;
            app.feeds.close(run, false);
            next
        };
        tokio::join!(work, relay::publish(&app.ledger, run, &feed)).0
    }

    async fn see_through(
        &mut self,
        order: &Order,
        feed: &Feed,
        seen: Option<&Summary>,
        is_cancelled: bool,
    ) -> Result<Next> {
        let (app, began) = (self.app, Instant::now());
        let ending = match self.carry_out(order, feed, seen, is_cancelled).await {
            Ok(Some(ending)) => ending,
            Ok(None) => return Ok(Next::Leave),
            Err(error) if self.may_pass(order, &error, seen).await? => {
                return if error.kind() == ErrorKind::Storage {
                    Err(error)
                } else {
                    Ok(Next::Retry)
                };
            }
            Err(error) => Ending::failed(&error),
        };
        let status = ending.status;
        if feed.is_empty() {
            announce(feed, order);
        }
        ending.close(app, order, feed).await?;
        app.metrics
            .ended(&order.run.assistant_id, status, began.elapsed());
        if let Some(next) = app.ledger.queue(Some(self.thread)).await?.first() {
            dispatch(app, self.thread, &next.run.run_id).await;
        }
        Ok(Next::Leave)
    }

    /// Whether the error is that of this try, and not of the run.
    async fn may_pass(&self, order: &Order, error: &Error, seen: Option<&Summary>) -> Result<bool> {
        let now = self.app.checkpointer.summary(self.thread).await?;
        let is_outside = matches!(error.kind(), ErrorKind::Busy | ErrorKind::Storage);
        Ok(match &now {
            // It was fenced out, or its failure could not be written.
            Some(now) if is_outside && is_open(now) && self.has_begun(now) => true,
            _ if error.node().is_some() => false,
            // A program that uses the library is at work on that thread, and will finish it.
            _ if error.kind() == ErrorKind::Busy && matches!(order.entry, Entry::Recover) => false,
            // A refusal counts only if it was of the thread as it still is.
            _ => is_outside || now.as_ref().map(Summary::tip) != seen.map(Summary::tip),
        })
    }

    /// `None` if it was drained, or has ended elsewhere.
    async fn carry_out(
        &mut self,
        order: &Order,
        feed: &Feed,
        seen: Option<&Summary>,
        is_cancelled: bool,
    ) -> Result<Option<Ending>> {
        let app = self.app;
        let graph = app
            .graph(&order.run.assistant_id)
            .map_err(|missing| Error::new(ErrorKind::Usage, missing.message))?;
        let (begun, mut framer) = (
            seen.filter(|seen| self.has_begun(seen)),
            Framer::new(order, feed),
        );
        if is_cancelled && begun.is_some() {
            // A thread that has paused or failed by itself keeps its questions and timers.
            let summary = app.checkpointer.summary(self.thread).await?;
            if let Some(summary) = summary.filter(is_open) {
                self.cancel_thread(graph, order, &summary).await?;
            }
        }
        let standing = if is_cancelled || begun.is_some_and(|seen| !is_open(seen)) {
            Standing::read(graph, self.thread).await?
        } else {
            let _slot = app.slots.acquire().await;
            app.metrics.running.inc();
            let standing = if seen.is_none() && order.options.temporary && app.is_shared() {
                self.create_and_follow(graph, order, &mut framer).await
            } else {
                self.follow(graph, order, seen, &mut framer).await.map(Some)
            };
            app.metrics.running.dec();
            let Some(standing) = standing? else {
                return Ok(None);
            };
            standing
        };
        framer.finish(app, &standing);
        let status = match (standing.phase, &standing.error) {
            _ if is_cancelled => RunStatus::Interrupted,
            (Phase::Drained, _) => return Ok(None),
            (Phase::Cancelled, _) => RunStatus::Interrupted,
            (_, Some(message)) => {
                return Ok(Some(Ending::failed(&Error::new(ErrorKind::Node, message))));
            }
            _ => RunStatus::Success,
        };
        Ok(Some(Ending {
            status,
            result: Ok(result(app, &standing)),
            checkpoint: standing.checkpoint,
        }))
    }

    /// Takes the thread over with a run that is cancelled from the start. Unlike `Thread::cancel`,
    /// that gives the undos and the clean-up node the owner's context and store.
    async fn cancel_thread(&self, graph: &AnyGraph, order: &Order, seen: &Summary) -> Result<()> {
        let control = Control::new();
        control.cancel();
        let launch = Launch {
            control: &control,
            is_recovery: true,
            take_over: true,
            ..self.launch(order, Some(seen))?
        };
        let events = launch.stream(graph).await?;
        match events.try_for_each(async |_| Ok(())).await {
            // This program cannot load the thread, so a plain cancel runs none of its code.
            Err(error) if error.kind() == ErrorKind::Incompatible && error.node().is_none() => {
                graph.thread(self.thread).cancel().await.map(drop)
            }
            result => result,
        }
    }

    /// A temporary thread goes when its run ends, so finding none does not show that the run is new.
    /// This writes the input, which fences the try, and asks the queue again before any node runs.
    async fn create_and_follow(
        &mut self,
        graph: &AnyGraph,
        order: &Order,
        framer: &mut Framer<'_>,
    ) -> Result<Option<Standing>> {
        let (app, control) = (self.app, Control::new());
        control.drain();
        let launch = Launch {
            control: &control,
            ..self.launch(order, None)?
        };
        launch
            .stream(graph)
            .await?
            .try_for_each(async |_| Ok(()))
            .await?;
        self.may_take_over = false;
        let summary = app.checkpointer.summary(self.thread).await?;
        if summary.is_none() || app.ledger.order(self.thread, self.run).await?.is_none() {
            return app.archive.delete(self.thread).await.map(|_| None);
        }
        self.follow(graph, order, summary.as_ref(), framer)
            .await
            .map(Some)
    }

    fn launch<'a>(&'a self, order: &'a Order, seen: Option<&Summary>) -> Result<Launch<'a>> {
        let is_recovery = seen.is_some_and(|seen| self.has_begun(seen));
        Ok(Launch {
            order,
            tip: seen.map(Summary::tip),
            is_recovery,
            take_over: is_recovery && self.may_take_over,
            step_limit: order.options.step_limit.unwrap_or(self.app.limits.steps),
            topics: &[],
            control: &self.control,
            store: order.thread.owner.store(&self.app.store)?,
        })
    }

    async fn follow(
        &mut self,
        graph: &AnyGraph,
        order: &Order,
        seen: Option<&Summary>,
        framer: &mut Framer<'_>,
    ) -> Result<Standing> {
        let (app, name, launch) = (self.app, &order.run.assistant_id, self.launch(order, seen)?);
        if app.draining.is_cancelled() {
            self.control.drain();
        }
        let mut topics = framer.topics();
        if launch.is_recovery {
            framer.resume_from(Standing::read(graph, self.thread).await?.values);
            // A task's start is the first sign that the claim was written.
            topics.push(Topic::Tasks);
        }
        let launch = Launch {
            topics: &topics,
            ..launch
        };
        let mut events = launch.stream(graph).await?;
        while let Some(event) = events.next().await {
            let event = event?;
            self.may_take_over = false;
            match &event {
                AnyEvent::Checkpoint { .. } => app.metrics.step(name),
                AnyEvent::Custom {
                    name: event, data, ..
                } => app.metrics.event(name, event, data),
                AnyEvent::End(status) => return Standing::new(status),
                _ => {}
            }
            framer.take(event);
        }
        Err(Error::new(ErrorKind::Node, "the run was lost"))
    }
}

/// Stops a run wherever it is, or keeps it from beginning.
pub(crate) async fn cancel(app: &Arc<App>, thread: &str, run: &str, how: Cancel) -> Result<()> {
    app.ledger.ask_to_cancel(run, how).await?;
    app.live
        .lock()
        .get(run)
        .inspect(|live| live.control.cancel());
    dispatch(app, thread, run).await;
    Ok(())
}
