//! Going on with threads that nobody is calling: after a crash, and when their time comes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use super::graph::Graph;
use super::outcome::Outcome;
use super::request::RunKind;
use super::run::Run;
use crate::checkpoint::{Phase, Query, Summary, Tip};
use crate::clock::Time;
use crate::control::{Control, StopRequest};
use crate::error::{ErrorKind, Result};
use crate::state::State;

/// How often to look for timers that other processes have set.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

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
    /// Returns a [`Background`], which recovers and wakes this graph's threads.
    pub fn background(&self) -> Background<S> {
        Background {
            graph: self.clone(),
            control: Control::new(),
            concurrency: 64,
            prepare: Box::new(|run, _| run),
            report: Arc::new(|_, outcome| {
                if let Err(error) = outcome {
                    tracing::warn!(%error, "a run failed");
                }
            }),
        }
    }
}

/// The runs that are under way, and what has become of the earlier ones.
#[derive(Default)]
struct Runs {
    running: JoinSet<EndedRun>,
    /// How many were carried out, successfully or not.
    carried_out: usize,
    /// The threads that could not be loaded, with their tips. They are left alone until they change.
    unloadable: HashMap<String, Tip>,
}

struct EndedRun {
    thread: Summary,
    /// The kind of error with which the run was refused before any node ran.
    refusal: Option<ErrorKind>,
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
        Ok(self.run_all(threads, RunKind::Recover).await)
    }

    /// Runs every thread whose timer or deadline is due now, and counts them.
    pub async fn wake_due(&self) -> Result<usize> {
        let threads = self
            .list(Query::new().due_by(self.graph.services.clock.now()))
            .await?;
        Ok(self.run_all(threads, RunKind::Wake).await)
    }

    /// Wakes threads as they fall due, until drained or cancelled. It outlasts database errors.
    pub async fn keep_waking(&self) -> Result<()> {
        self.graph.checkpointer()?;
        let services = &self.graph.services;
        let mut runs = Runs::default();
        while !self.control.is_requested(StopRequest::Drain) {
            let timer_set = services.timer_set.notified();
            let next_look = self.launch_due(&mut runs).await;
            tokio::select! {
                () = services.clock.sleep_until(next_look.into()) => {}
                () = timer_set => {}
                () = self.control.until_requested(StopRequest::Drain) => {}
            }
        }
        runs.wait_until_at_most(0).await;
        Ok(())
    }

    /// Wakes the threads that are due, and returns the time at which to look again.
    async fn launch_due(&self, runs: &mut Runs) -> Time {
        let now = Time::from(self.graph.services.clock.now());
        let mut next_look = now.after(POLL_INTERVAL);
        let threads = match self.list(Query::new().due_by(next_look.into())).await {
            Ok(threads) => threads,
            Err(error) => {
                tracing::warn!(%error, "cannot look for due threads");
                return next_look;
            }
        };
        for thread in threads {
            match thread.wake {
                Some(time) if time > now => next_look = next_look.min(time),
                _ => self.launch(runs, thread, RunKind::Wake).await,
            }
        }
        next_look
    }

    async fn list(&self, query: Query) -> Result<Vec<Summary>> {
        let query = query.graph(self.graph.name());
        self.graph.checkpointer()?.list(&query).await
    }

    async fn run_all(&self, threads: Vec<Summary>, kind: RunKind<S>) -> usize {
        let mut runs = Runs::default();
        for thread in threads {
            self.launch(&mut runs, thread, kind.clone()).await;
        }
        runs.wait_until_at_most(0).await;
        runs.carried_out
    }

    /// Spawns a run on `thread`, once there is room for one.
    async fn launch(&self, runs: &mut Runs, thread: Summary, kind: RunKind<S>) {
        runs.wait_until_at_most(self.concurrency - 1).await;
        let is_unloadable = runs.unloadable.get(thread.id()) == Some(&thread.tip);
        if is_unloadable || self.control.is_requested(StopRequest::Drain) {
            return;
        }
        let run = self.graph.thread(thread.id()).run(kind);
        let run = (self.prepare)(run.control(&self.control), &thread);
        let report = self.report.clone();
        runs.running.spawn(async move {
            let outcome = run.await;
            let refusal = match &outcome {
                Err(error) if error.node().is_none() => Some(error.kind()),
                _ => None,
            };
            if !refusal.is_some_and(another_run_came_first) {
                report(thread.id(), outcome);
            }
            EndedRun { thread, refusal }
        });
    }
}

/// Whether a refusal says that another run has the thread, or has already done the work.
fn another_run_came_first(refusal: ErrorKind) -> bool {
    matches!(refusal, ErrorKind::Busy | ErrorKind::NotFound)
}

impl Runs {
    /// Takes note of the runs that have ended, and waits until at most `count` are left.
    async fn wait_until_at_most(&mut self, count: usize) {
        loop {
            let joined = if self.running.len() > count {
                self.running.join_next().await
            } else {
                self.running.try_join_next()
            };
            match joined {
                Some(Ok(ended)) => self.note(ended),
                // The user's `on_outcome` has panicked.
                Some(Err(_)) => {}
                None => return,
            }
        }
    }

    fn note(&mut self, ended: EndedRun) {
        match ended.refusal {
            None => self.carried_out += 1,
            Some(ErrorKind::Storage) => {}
            Some(refusal) if another_run_came_first(refusal) => {}
            Some(_) => {
                let thread = ended.thread;
                self.unloadable.insert(thread.id().into(), thread.tip);
            }
        }
    }
}
