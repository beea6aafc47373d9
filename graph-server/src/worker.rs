//! Carries out an accepted run exactly once, however often and wherever it is tried.
//!
//! Each try reads the thread's tip first, then the queue, and claims the thread only if the tip is
//! unchanged. So a try that has been overtaken can neither give the input again nor commit a step.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use futures_util::StreamExt;
use serde_json::{Value as Json, json};
use stepgraph::{Control, Error, ErrorKind, Phase, Result, Summary};

use crate::app::{App, Live};
use crate::feed::{END, Feed};
use crate::frames::{Framer, failure, result};
use crate::ledger::{Cancel, Ended, Entry, Mark, Order};
use crate::objects::{Run, RunStatus, timestamp};
use crate::relay;
use crate::served::{Happening, Launch, Served, Standing};

/// How long to wait when someone else holds the thread, or the database fails.
const PAUSE: Duration = Duration::from_millis(250);

/// Has the run worked on, here or by another replica. Asking twice does no harm.
pub(crate) async fn dispatch(app: &Arc<App>, thread: &str, run: &str) {
    if let Some(queue) = app.queue.get() {
        // The upkeep adds it again.
        return drop(
            queue.add(thread, run).await.inspect_err(|error| tracing::warn!(%error, "cannot queue a run")),
        );
    }
    spawn(app.clone(), thread.into(), run.into());
}

fn spawn(app: Arc<App>, thread: String, run: String) {
    app.tasks.clone().spawn(async move { work(&app, &thread, &run).await });
}

/// Returns when the run has ended, has to wait for an earlier one, or the server drains.
pub(crate) async fn work(app: &Arc<App>, thread: &str, run: &str) {
    let control = match app.live.lock().entry(run.into()) {
        std::collections::hash_map::Entry::Occupied(live) => return live.into_mut().look_again = true,
        std::collections::hash_map::Entry::Vacant(free) => free.insert(Live::default()).control.clone(),
    };
    let mut worker = Worker { app, thread, run, control, may_take_over: true };
    loop {
        let next = if app.draining.is_cancelled() { Ok(Next::Leave) } else { worker.attempt().await };
        match next.inspect_err(|error| tracing::warn!(%error, run, "a run has to wait")) {
            Ok(Next::Leave) => {
                let mut live = app.live.lock();
                if !live.get_mut(run).is_some_and(|live| std::mem::take(&mut live.look_again)) {
                    return drop(live.remove(run));
                }
            }
            Ok(Next::Retry) | Err(_) => tokio::time::sleep(PAUSE).await,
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
    /// has been fenced out itself waits instead.
    may_take_over: bool,
}

/// How a run ended: its result, or its error.
type Outcome = (RunStatus, Result<Json, Json>);

impl Worker<'_> {
    async fn attempt(&mut self) -> Result<Next> {
        let app = self.app;
        let summary = app.checkpointer.summary(self.thread).await?;
        let queue = app.ledger.queue(Some(self.thread)).await?;
        let Some(order) = queue.iter().find(|order| order.run.run_id == self.run) else {
            return Ok(Next::Leave);
        };
        let mark = summary.as_ref().and_then(Mark::of);
        // A run that has begun goes first, whatever the replicas' clocks say.
        let begun = queue.iter().find(|order| mark.as_ref().is_some_and(|mark| mark.run == order.run.run_id));
        let mark = mark.filter(|mark| mark.run == self.run);
        let cancel = app.ledger.cancelled(self.run).await?;
        if cancel.is_none() && begun.or(queue.first()).is_some_and(|first| first.run.run_id != self.run) {
            return Ok(Next::Leave);
        }
        let (feed, began) = (app.feeds.open(self.run), Instant::now());
        if feed.is_empty() && mark.is_none() {
            feed.push("metadata".into(), &json!({ "run_id": self.run, "thread_id": order.thread.id }));
        }
        let work = async {
            let outcome = match app.graphs.get(&order.run.assistant_id) {
                Some(graph) => self.carry_out(&**graph, order, &feed, summary.as_ref(), mark, cancel).await,
                None => Err(Error::new(ErrorKind::Usage, "this server does not have the run's graph")),
            };
            match outcome {
                Ok(None) => Ok(Next::Leave),
                Ok(Some(outcome)) => self.end(order, &feed, outcome, began).await,
                // A program that uses the library on the same database is at work on it.
                Err(error) if error.kind() == ErrorKind::Busy && matches!(order.entry, Entry::Recover) => {
                    self.end(order, &feed, (RunStatus::Error, Err(failure(&error))), began).await
                }
                Err(error) if error.kind() == ErrorKind::Busy && error.node().is_none() => Ok(Next::Retry),
                Err(error) if error.kind() == ErrorKind::Storage && error.node().is_none() => Err(error),
                Err(error) => {
                    let status = if error.kind() == ErrorKind::Timeout {
                        RunStatus::Timeout
                    } else {
                        RunStatus::Error
                    };
                    self.end(order, &feed, (status, Err(failure(&error))), began).await
                }
            }
        };
        if app.is_shared() {
            let work = async {
                let next = work.await;
                app.feeds.close(&order.run.run_id, false);
                next
            };
            tokio::join!(work, relay::publish(&app.ledger, &order.run.run_id, &feed)).0
        } else {
            work.await
        }
    }

    /// `None` if it was drained.
    async fn carry_out(
        &mut self,
        graph: &dyn Served,
        order: &Order,
        feed: &Feed,
        summary: Option<&Summary>,
        mark: Option<Mark>,
        cancel: Option<Cancel>,
    ) -> Result<Option<Outcome>> {
        let app = self.app;
        let is_open =
            summary.is_some_and(|summary| matches!(summary.phase(), Phase::Running | Phase::Drained));
        if cancel.is_some() && mark.is_some() {
            graph.cancel(self.thread).await?;
        }
        let mut framer = Framer::new(&order.options, feed);
        let standing = if cancel.is_some() || (mark.is_some() && !is_open) {
            graph.standing(self.thread).await?
        } else {
            let _slot = app.slots.acquire().await;
            let launch = Launch {
                order,
                tip: summary.map(Summary::tip),
                is_recovery: mark.is_some(),
                take_over: std::mem::take(&mut self.may_take_over) && mark.is_some(),
                step_limit: order.options.step_limit.unwrap_or(app.limits.steps),
                topics: &framer.topics(),
                control: &self.control,
                store: order.thread.owner.store(&app.store)?,
            };
            app.metrics.running.inc();
            let standing = self.follow(graph, launch, &mut framer).await;
            app.metrics.running.dec();
            standing?
        };
        framer.finish(app, &standing);
        let values = Ok(result(app, &standing));
        Ok(match (standing.phase, standing.error) {
            _ if cancel.is_some() => Some((RunStatus::Interrupted, values)),
            (Phase::Drained, _) => None,
            (Phase::Cancelled, _) => Some((RunStatus::Interrupted, values)),
            (_, Some(message)) => {
                Some((RunStatus::Error, Err(failure(&Error::new(ErrorKind::Node, message)))))
            }
            _ => Some((RunStatus::Success, values)),
        })
    }

    async fn follow(
        &self,
        graph: &dyn Served,
        launch: Launch<'_>,
        framer: &mut Framer<'_>,
    ) -> Result<Standing> {
        let (name, metrics) = (&launch.order.run.assistant_id, &self.app.metrics);
        if self.app.draining.is_cancelled() {
            self.control.drain();
        }
        let mut events = graph.launch(launch).await?;
        while let Some(happening) = events.next().await {
            match happening? {
                Happening::End(standing) => return Ok(*standing),
                Happening::Step => metrics.step(name),
                happening => {
                    if let Happening::Custom { name: event, data, .. } = &happening {
                        metrics.event(name, event, data);
                    }
                    framer.take(happening);
                }
            }
        }
        Err(Error::new(ErrorKind::Node, "the run was lost"))
    }

    /// Stores the end before any client hears of it, since they fetch the run as its stream closes.
    async fn end(
        &self,
        order: &Order,
        feed: &Feed,
        (status, outcome): Outcome,
        began: Instant,
    ) -> Result<Next> {
        let app = self.app;
        let cancel = app.ledger.cancelled(self.run).await?;
        if cancel == Some(Cancel::Rollback) {
            self.roll_back(order).await?;
        }
        let run = Run { status, updated_at: timestamp(SystemTime::now()), ..order.run.clone() };
        let values = outcome.as_ref().ok().filter(|_| order.options.temporary).cloned();
        let ended = Ended { run, error: outcome.as_ref().err().cloned(), values };
        app.ledger.close(order, Some(&ended).filter(|_| cancel != Some(Cancel::Rollback))).await?;
        app.metrics.open.dec();
        app.metrics.ended(&order.run.assistant_id, status, began.elapsed());
        if order.options.temporary {
            app.archive.delete(self.thread).await?;
        }
        outcome.as_ref().err().inspect(|error| feed.push("error".into(), error));
        feed.push(END.into(), &outcome.unwrap_or_else(|error| json!({ "__error__": error })));
        app.feeds.close(self.run, !app.is_shared());
        if cancel.is_some() {
            app.ledger.forget_cancel(self.run).await?;
        }
        if let Some(next) = app.ledger.queue(Some(self.thread)).await?.first() {
            dispatch(app, self.thread, &next.run.run_id).await;
        }
        Ok(Next::Leave)
    }

    async fn roll_back(&self, order: &Order) -> Result<()> {
        let app = self.app;
        let mark = app.checkpointer.summary(self.thread).await?.as_ref().and_then(Mark::of);
        match mark.filter(|mark| mark.run == self.run).map(|mark| mark.before) {
            None => Ok(()),
            Some(Some(tip)) => match app.archive.rewind(self.thread, tip).await {
                Err(pruned) if pruned.kind() == ErrorKind::NotFound => Ok(()),
                result => result,
            },
            // The run began the thread, which stays, empty.
            Some(None) => {
                if app.ledger.created(&order.thread).await?.is_none() {
                    app.ledger.create_thread(&order.thread, &Default::default()).await?;
                }
                app.archive.delete(self.thread).await.map(drop)
            }
        }
    }
}

/// Stops a run wherever it is, or keeps it from beginning.
pub(crate) async fn cancel(app: &Arc<App>, thread: &str, run: &str, how: Cancel) -> Result<()> {
    app.ledger.ask_to_cancel(run, how).await?;
    app.live.lock().get(run).inspect(|live| live.control.cancel());
    dispatch(app, thread, run).await;
    Ok(())
}
