//! One conversation or job, and all that can be done with it.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value as Json;

use super::execute::execute;
use super::graph::Graph;
use super::loaded::LoadedThread;
use super::request::{RunKind, RunRequest};
use super::run::Run;
use super::signal::SendSignal;
use super::status::Status;
use crate::clock::Time;
use crate::error::{ErrorKind, Result};
use crate::log::{Cancelled, CheckpointId, History, Reader};
use crate::node::{Answer, Key, Signal};
use crate::record::Id;
use crate::state::State;

/// A handle to one thread of a graph. It holds nothing but the id, and the first run creates the thread.
///
/// ```
/// # use stepgraph::*;
/// # #[derive(State, Clone, Default)] struct Tally { #[state(add)] total: u64 }
/// # #[tokio::main] async fn main() -> Result<()> {
/// # let mut graph = Graph::<Tally>::builder("tally");
/// # let count = graph.node_fn("count", |_, _| async { Ok(Tally::update().total(1)) });
/// # graph.edge(START, count);
/// # let database = MemoryCheckpointer::new();
/// # let graph = graph.build()?.with_checkpointer(database.clone());
/// let thread = graph.thread("ada");
/// thread.start(Tally::update()).await?;
/// thread.edit(Tally::update().total(10)).await?;
/// assert_eq!(thread.status().await?.state().total, 11);
/// assert_eq!(thread.history().await?.len(), 3);
/// # Ok(()) }
/// ```
pub struct Thread<S: State> {
    pub(super) graph: Graph<S>,
    id: Arc<str>,
}

impl<S: State> Graph<S> {
    /// The thread with this id: 1 to 255 bytes, no control characters, unique in its database.
    pub fn thread(&self, id: impl AsRef<str>) -> Thread<S> {
        Thread {
            graph: self.clone(),
            id: id.as_ref().into(),
        }
    }
}

impl<S: State> Thread<S> {
    /// The thread's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Merges `input` into the state and runs from `START`. Unfinished tasks are dropped.
    ///
    /// It is refused while a wait is pending or a step could be undone, unless told to
    /// [discard](Run::discard_pending) them. After a cancel, the updates that had finished are
    /// committed first.
    pub fn start(&self, input: S::Update) -> Run<S> {
        self.run(RunKind::Start(input))
    }

    /// Answers a question and goes on. A stale, repeated, late or ill-typed answer changes nothing.
    pub fn resume(&self, answer: Answer) -> Run<S> {
        self.resume_all([answer])
    }

    /// Answers several questions, all or none, and goes on.
    pub fn resume_all(&self, answers: impl IntoIterator<Item = Answer>) -> Run<S> {
        self.run(RunKind::Resume(answers.into_iter().collect()))
    }

    /// Goes on with no input: after a breakpoint, a failure, an edit, a crash or a deadline.
    pub fn proceed(&self) -> Run<S> {
        self.run(RunKind::Proceed)
    }

    /// Runs again from an earlier checkpoint, with no results or answers, on a new branch.
    pub fn replay(&self, checkpoint: CheckpointId) -> Run<S> {
        self.proceed().at(checkpoint)
    }

    /// Finishes a run that a crash or a drain cut off, with its settings and remaining supersteps, or
    /// begins one that is [queued](crate::Phase::Queued).
    ///
    /// If there is none, the error is [`ErrorKind::NotFound`].
    pub fn recover(&self) -> Run<S> {
        self.run(RunKind::Recover)
    }

    /// Goes on because a timer is due, a signal has come or a child has ended, and passes no
    /// breakpoint. An engine or a [`Background`](crate::Background) calls this for you.
    ///
    /// If nothing is due, the error is [`ErrorKind::NotFound`].
    pub fn wake(&self) -> Run<S> {
        self.run(RunKind::Wake)
    }

    /// Changes the state and runs nothing.
    pub fn edit(&self, update: S::Update) -> StateEdit<S> {
        StateEdit(self.request(RunKind::Edit {
            update,
            as_node: None,
        }))
    }

    /// Makes an earlier checkpoint the head of a new branch, and runs nothing.
    pub async fn fork(&self, checkpoint: CheckpointId) -> Result<Status<S>> {
        let mut request = self.request(RunKind::Fork);
        request.options.at = Some(checkpoint);
        execute(request).await
    }

    /// Sends the thread a signal. It may be in any phase, or not exist yet, and a run that is under
    /// way is not disturbed. The signal waits until a node takes it.
    pub fn signal<T: Signal>(&self, signal: T) -> SendSignal {
        let graph = &self.graph;
        SendSignal::typed(
            graph.logs(),
            graph.name(),
            &self.id,
            &graph.services.clock,
            &signal,
        )
        .checked_against(&graph.topology.outline)
    }

    /// Sends a signal from outside Rust. To check its type, the graph must have declared it with
    /// [`Builder::receives`](crate::Builder::receives).
    pub fn signal_json(&self, name: &str, signal: Json) -> SendSignal {
        let graph = &self.graph;
        let clock = &graph.services.clock;
        SendSignal::unchecked(
            graph.logs(),
            graph.name(),
            &self.id,
            clock,
            name,
            &Json::Null,
        )
        .decoded_by(&graph.topology.outline, &signal)
    }

    /// Stops the thread, whether it runs, waits or has failed, and returns whether it had work left.
    ///
    /// Its waits and timers are withdrawn, its children are cancelled, the steps of its unfinished
    /// tasks are [undone](crate::StepCall::undo), and its [clean-up node](crate::Builder::on_cancel)
    /// runs. If any of that fails, the error is returned, and cancelling again goes on from there.
    ///
    /// If the thread's run is in this process, none of its tasks is left when this returns. One in
    /// another process stops at its next write, which is refused.
    pub async fn cancel(&self) -> Result<bool> {
        let cancelled = self.request_cancel().await?;
        if cancelled == Cancelled::Queued
            && let Err(error) = self.recover().await
        {
            let is_taken = matches!(error.kind(), ErrorKind::Busy | ErrorKind::NotFound);
            // An engine may have come first, and then sees the clean-up through.
            if !is_taken || error.node().is_some() {
                return Err(error);
            }
        }
        Ok(cancelled != Cancelled::Nothing)
    }

    /// Cancels the thread, but leaves any clean-up to the next run, which may have another context.
    pub(crate) async fn request_cancel(&self) -> Result<Cancelled> {
        let logs = self.graph.logs()?;
        let Some(summary) = self.reader()?.summary().await? else {
            return Ok(Cancelled::Nothing);
        };
        let checked = summary.check_graph(self.graph.name());
        checked.map_err(|error| error.in_thread(&self.id))?;
        let cleans_up = self.graph.topology.cleanup_node.is_some();
        logs.cancel(summary, cleans_up, self.now()).await
    }

    /// Lets the step or call whose [failure stands](Status::failures) under `key` be tried again, and
    /// runs nothing. Its node may then take another way, even if it is strict.
    pub async fn clear_failure(&self, key: impl Into<Key>) -> Result<()> {
        let summary = self.reader()?.existing_summary().await?;
        let cleared = self
            .graph
            .logs()?
            .clear_failure(summary, &key.into().0)
            .await;
        cleared.map_err(|error| error.in_thread(&self.id))
    }

    /// Where the thread stands. One that does not exist yet has the default state and no checkpoint.
    pub async fn status(&self) -> Result<Status<S>> {
        let reader = self.reader()?;
        let topology = &self.graph.topology;
        let thread = match reader.summary().await? {
            Some(summary) => match self.graph.cache.get(&self.id, summary.tip) {
                Some(cached) => Ok(cached),
                None => LoadedThread::read(topology, reader, summary).await,
            },
            None => Ok(LoadedThread::new(
                topology,
                &self.id,
                Id::default(),
                self.now(),
            )),
        };
        thread
            .and_then(|thread| Status::new(topology, thread))
            .map_err(|error| error.in_thread(&self.id))
    }

    /// Its checkpoints, newest first.
    pub fn history(&self) -> History {
        History::new(self.graph.checkpointer().cloned(), &self.id)
    }

    pub(super) fn run(&self, kind: RunKind<S>) -> Run<S> {
        Run::new(&self.graph, Some(self.id.clone()), kind)
    }

    fn request(&self, kind: RunKind<S>) -> RunRequest<S> {
        RunRequest::new(&self.graph, Some(self.id.clone()), kind)
    }

    pub(super) fn now(&self) -> Time {
        self.graph.services.clock.now().into()
    }

    fn reader(&self) -> Result<Reader<'_>> {
        Ok(self.graph.logs()?.reader(&self.id))
    }
}

impl<S: State> Clone for Thread<S> {
    fn clone(&self) -> Self {
        Self {
            graph: self.graph.clone(),
            id: self.id.clone(),
        }
    }
}

impl<S: State> std::fmt::Debug for Thread<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Thread").field(&self.id).finish()
    }
}

/// A change to a thread's state, made when it is awaited. It adds a checkpoint.
///
/// By default the due tasks stay, with their progress and questions.
#[must_use = "an edit does nothing until it is awaited"]
pub struct StateEdit<S: State>(RunRequest<S>);

debug_by_name!(StateEdit<S>, [S: State]);

impl<S: State> StateEdit<S> {
    /// Acts as if this node had just returned the update: the due tasks are dropped, and the
    /// node's edges, conditional edges and joins decide what is due instead.
    pub fn as_node(mut self, name: impl Into<String>) -> Self {
        if let RunKind::Edit { as_node, .. } = &mut self.0.kind {
            *as_node = Some(name.into());
        }
        self
    }

    /// Edits an earlier checkpoint, on a new branch of the history.
    pub fn at(mut self, checkpoint: CheckpointId) -> Self {
        self.0.options.at = Some(checkpoint);
        self
    }
}

impl<S: State> IntoFuture for StateEdit<S> {
    type Output = Result<Status<S>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(execute(self.0))
    }
}
