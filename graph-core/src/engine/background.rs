//! The engine's dispatcher for one typed graph, without accepted runs or schedules.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use async_trait::async_trait;

use super::agenda::{Agenda, Assignment};
use super::board::Board;
use super::dispatcher::{DEFAULT_POLL_INTERVAL, Dispatcher, Worker};
use super::job::{Job, Report, Subject};
use crate::checkpoint::{Phase, Query, Summary};
use crate::control::Control;
use crate::error::{ErrorKind, Result};
use crate::log::{Inbox, LogState};
use crate::runtime::{Attended, Graph, Outcome, Run};
use crate::state::State;

/// Runs a graph's threads that a crash cut off, or for which a timer, a deadline or a signal is due.
///
/// Several processes may do this at once: each thread goes to one of them. For several graphs,
/// accepted runs or schedules, use an [`Engine`](crate::Engine).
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
    prepare: Arc<Prepare<S>>,
    on_outcome: Arc<OnOutcome<S>>,
}

debug_by_name!(Background<S>, [S: State]);

type Prepare<S> = dyn Fn(Run<S>, &Summary) -> Run<S> + Send + Sync;
type OnOutcome<S> = dyn Fn(&str, Result<Outcome<S>>) + Send + Sync;

impl<S: State> Graph<S> {
    /// Returns a [`Background`], which recovers and wakes this graph's threads.
    pub fn background(&self) -> Background<S> {
        Background {
            graph: self.clone(),
            control: Control::new(),
            concurrency: 64,
            prepare: Arc::new(|run, _| run),
            on_outcome: Arc::new(|_, outcome| {
                if let Err(error) = outcome {
                    tracing::warn!(%error, "a run failed");
                }
            }),
        }
    }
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
            prepare: Arc::new(prepare),
            ..self
        }
    }

    /// Is told each thread's id and outcome. By default, errors go to `tracing`.
    pub fn on_outcome(
        self,
        report: impl Fn(&str, Result<Outcome<S>>) + Send + Sync + 'static,
    ) -> Self {
        Self {
            on_outcome: Arc::new(report),
            ..self
        }
    }

    /// Finishes every run that a crash or a drain cut off, and counts them.
    pub async fn recover(&self) -> Result<usize> {
        let threads = Query::new().graph(self.graph.name());
        let queries = [Phase::Running, Phase::Drained].map(|phase| threads.clone().phase(phase));
        self.attend_to(queries, true).await
    }

    /// Runs every thread for which a timer, a deadline or a signal is due now, and counts them.
    pub async fn wake_due(&self) -> Result<usize> {
        let due = Query::new().due_by(self.graph.clock().now());
        let queries = listed_graphs(&self.graph).map(|name| due.clone().graph(name));
        self.attend_to(queries, false).await
    }

    /// Wakes threads as they fall due, until drained or cancelled. It outlasts database errors.
    pub async fn keep_waking(&self) -> Result<()> {
        let changes = self.graph.checkpointer()?.subscribe();
        let board = Board::new(Agenda::new(self.concurrency), changes.is_some());
        let mut dispatcher = self.dispatcher(board.clone(), false)?;
        dispatcher.graphs = dispatcher.worker.listed_graphs();
        // Even with no notifications, the graph tells of the timers that its own runs have set.
        let own_timers = async {
            loop {
                let timer_set = self.graph.timer_set();
                board.change(Agenda::list_now);
                timer_set.await;
            }
        };
        tokio::select! {
            () = dispatcher.run(changes, DEFAULT_POLL_INTERVAL) => {}
            () = own_timers, if !board.is_notified => {}
        }
        Ok(())
    }

    /// Attends once to each thread that the queries find, and counts the runs.
    async fn attend_to(&self, queries: [Query; 2], recover: bool) -> Result<usize> {
        let mut jobs = Vec::new();
        for query in &queries {
            let found = self.graph.checkpointer()?.list(query).await?;
            jobs.extend(found.iter().map(Job::for_thread));
        }
        let board = Board::new(Agenda::new(self.concurrency).without_retries(), false);
        let dispatcher = self.dispatcher(board.clone(), recover)?;
        dispatcher.run_until_idle(jobs).await?;
        Ok(board.agenda.lock().runs)
    }

    fn dispatcher(
        &self,
        board: Arc<Board>,
        recover: bool,
    ) -> Result<Dispatcher<BackgroundWorker<S>>> {
        let worker = BackgroundWorker {
            graph: self.graph.clone(),
            control: self.control.clone(),
            prepare: self.prepare.clone(),
            on_outcome: self.on_outcome.clone(),
            recover,
        };
        Ok(Dispatcher {
            worker: Arc::new(worker),
            board,
            checkpointer: self.graph.checkpointer()?.clone(),
            clock: self.graph.clock().clone(),
            control: self.control.clone(),
            graphs: Vec::new(),
        })
    }
}

fn listed_graphs<S: State>(graph: &Graph<S>) -> [String; 2] {
    [graph.name().into(), Inbox::graph_name(graph.name())]
}

/// Does the jobs of one call to a [`Background`].
struct BackgroundWorker<S: State> {
    graph: Graph<S>,
    control: Control,
    prepare: Arc<Prepare<S>>,
    on_outcome: Arc<OnOutcome<S>>,
    recover: bool,
}

#[async_trait]
impl<S: State> Worker for BackgroundWorker<S> {
    fn listed_graphs(&self) -> Vec<(String, Subject)> {
        let names = listed_graphs(&self.graph);
        names.map(|name| (name, Subject::Thread)).into()
    }

    async fn work(&self, assignment: Assignment) -> Report {
        let thread = self.graph.thread(&assignment.job.id);
        let prepare =
            |run: Run<S>, summary: &Summary| (self.prepare)(run.control(&self.control), summary);
        let outcome = match thread.attend(self.recover, prepare).await {
            Ok(Attended::Idle | Attended::Busy) => return Report::default(),
            Ok(Attended::Ran(outcome)) => outcome,
            Err(error) => Err(error),
        };
        // An error that names no node is a refusal: the run may not have begun.
        let refusal = match &outcome {
            Err(error) if error.node().is_none() => Some(error.clone()),
            _ => None,
        };
        let is_news = refusal.as_ref().is_none_or(|refusal| {
            let another_came_first =
                matches!(refusal.kind(), ErrorKind::Busy | ErrorKind::NotFound);
            !another_came_first && !assignment.is_known_broken
        });
        if is_news {
            // The panic has been printed, and the run counts all the same.
            let _ = catch_unwind(AssertUnwindSafe(|| (self.on_outcome)(thread.id(), outcome)));
        }
        Report {
            runs: usize::from(refusal.is_none()),
            error: refusal,
            awaits_stop: false,
        }
    }
}
