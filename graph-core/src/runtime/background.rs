//! Going on with threads that nobody is calling: after a crash, and when their time comes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use super::request::Entry;
use super::{Graph, Outcome, Run};
use crate::checkpoint::{Phase, Query, Summary, Tip};
use crate::clock::Time;
use crate::control::{Control, Request};
use crate::error::{ErrorKind, Result};
use crate::state::State;

/// How often to look for timers that other processes have set.
const POLL: Duration = Duration::from_secs(1);

/// Runs a graph's threads that a crash cut off, or whose timers and deadlines are due.
///
/// Several processes may do this at once: each thread goes to one of them.
///
/// ```no_run
/// # async fn serve<S: stepgraph::State>(graph: stepgraph::Graph<S>) -> stepgraph::Result<()> {
/// let background = graph.background();
/// background.recover().await?;
/// background.keep_waking().await
/// # }
/// ```
#[must_use]
pub struct Background<S: State> {
    graph: Graph<S>,
    control: Control,
    concurrency: usize,
    prepare: Box<Prepare<S>>,
    report: Arc<Report<S>>,
}

debug_by_name!(Background<S>, [S: State]);

type Prepare<S> = dyn Fn(Run<S>, &Summary) -> Run<S> + Send + Sync;
type Report<S> = dyn Fn(&str, Result<Outcome<S>>) + Send + Sync;

impl<S: State> Graph<S> {
    /// The means to recover and wake this graph's threads.
    pub fn background(&self) -> Background<S> {
        let report = |_: &str, outcome: Result<_>| {
            _ = outcome.inspect_err(|error| tracing::warn!(%error, "a run failed"))
        };
        let (graph, control) = (self.clone(), Control::new());
        Background {
            graph,
            control,
            concurrency: 64,
            prepare: Box::new(|run, _| run),
            report: Arc::new(report),
        }
    }
}

/// The runs under way, and what has become of the others.
#[derive(Default)]
struct Runs {
    running: JoinSet<(Summary, Option<ErrorKind>)>,
    count: usize,
    /// Threads that cannot be loaded are left alone until they change.
    refused: HashMap<String, Tip>,
}

impl<S: State> Background<S> {
    /// Lets `control` drain or cancel the runs, which also ends [`keep_waking`](Self::keep_waking).
    pub fn control(self, control: &Control) -> Self {
        Self {
            control: control.clone(),
            ..self
        }
    }

    /// Runs at most this many threads at a time; 64 by default.
    pub fn concurrency(self, threads: usize) -> Self {
        Self {
            concurrency: threads.max(1),
            ..self
        }
    }

    /// Gives each run its [context](Run::context), which was not stored. Its other settings were.
    pub fn prepare(
        self,
        prepare: impl Fn(Run<S>, &Summary) -> Run<S> + Send + Sync + 'static,
    ) -> Self {
        Self {
            prepare: Box::new(prepare),
            ..self
        }
    }

    /// Is told each thread's id and outcome. By default, errors go to `tracing`.
    pub fn on_outcome(
        self,
        report: impl Fn(&str, Result<Outcome<S>>) + Send + Sync + 'static,
    ) -> Self {
        Self {
            report: Arc::new(report),
            ..self
        }
    }

    /// Finishes every run that a crash or a drain cut off, and counts them.
    pub async fn recover(&self) -> Result<usize> {
        let mut threads = self.list(Query::new().phase(Phase::Running)).await?;
        threads.extend(self.list(Query::new().phase(Phase::Drained)).await?);
        Ok(self.run_all(threads, Entry::Recover).await)
    }

    /// Runs every thread whose timer or deadline is due now, and counts them.
    pub async fn wake_due(&self) -> Result<usize> {
        let threads = self
            .list(Query::new().due_by(self.graph.services.clock.now()))
            .await?;
        Ok(self.run_all(threads, Entry::Wake).await)
    }

    /// Wakes threads as they fall due, until drained or cancelled. It outlasts database errors.
    pub async fn keep_waking(&self) -> Result<()> {
        self.graph.checkpointer()?;
        let (services, mut runs) = (&self.graph.services, Runs::default());
        while !self.control.has(Request::Drain) {
            let alarm = services.alarm.notified();
            let now = Time::from(services.clock.now());
            let soon = self
                .list(Query::new().due_by(now.after(POLL).into()))
                .await
                .unwrap_or_else(|error| {
                    tracing::warn!(%error, "cannot look for due threads");
                    Vec::new()
                });
            let (due, later): (Vec<_>, Vec<_>) = soon
                .into_iter()
                .partition(|thread| thread.wake <= Some(now));
            self.launch(&mut runs, due, &Entry::Wake).await;
            let next = later
                .iter()
                .filter_map(|thread| thread.wake)
                .min()
                .unwrap_or(now.after(POLL));
            tokio::select! {
                () = services.clock.sleep_until(next.into()) => {}
                () = alarm => {}
                () = self.control.until(Request::Drain) => {}
            }
        }
        runs.reap(0).await;
        Ok(())
    }

    async fn list(&self, query: Query) -> Result<Vec<Summary>> {
        self.graph
            .checkpointer()?
            .list(&query.graph(self.graph.name()))
            .await
    }

    async fn run_all(&self, threads: Vec<Summary>, entry: Entry<S>) -> usize {
        let mut runs = Runs::default();
        self.launch(&mut runs, threads, &entry).await;
        runs.reap(0).await;
        runs.count
    }

    async fn launch(&self, runs: &mut Runs, threads: Vec<Summary>, entry: &Entry<S>) {
        for summary in threads {
            runs.reap(self.concurrency - 1).await;
            if self.control.has(Request::Drain)
                || runs.refused.get(summary.id()) == Some(&summary.tip)
            {
                continue;
            }
            let run = self
                .graph
                .thread(summary.id())
                .run(entry.clone())
                .control(&self.control);
            let (run, report) = ((self.prepare)(run, &summary), self.report.clone());
            runs.running.spawn(async move {
                let outcome = run.await;
                // One that names no node was refused before it began.
                let refusal = outcome
                    .as_ref()
                    .err()
                    .filter(|error| error.node().is_none())
                    .map(|error| error.kind());
                if !refusal.is_some_and(is_taken) {
                    report(summary.id(), outcome);
                }
                (summary, refusal)
            });
        }
    }
}

/// Another run has the thread, or has already done the work.
fn is_taken(refusal: ErrorKind) -> bool {
    matches!(refusal, ErrorKind::Busy | ErrorKind::NotFound)
}

impl Runs {
    /// Takes note of runs that have ended, and waits until at most `most` are left.
    async fn reap(&mut self, most: usize) {
        loop {
            let ended = if self.running.len() > most {
                self.running.join_next().await
            } else {
                self.running.try_join_next()
            };
            match ended {
                None => return,
                Some(Ok((_, None))) => self.count += 1,
                Some(Ok((summary, Some(refusal))))
                    if !is_taken(refusal) && refusal != ErrorKind::Storage =>
                {
                    self.refused.insert(summary.id().into(), summary.tip);
                }
                Some(_) => {}
            }
        }
    }
}
