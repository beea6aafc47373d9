//! One conversation or job, and all that can be done with it.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::execute::execute;
use super::graph::Graph;
use super::loaded::LoadedThread;
use super::request::{RunKind, RunRequest};
use super::run::Run;
use super::status::Status;
use crate::error::{ErrorKind, Result};
use crate::log::{CheckpointId, History, LiveRun, Reader};
use crate::node::Answer;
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
    graph: Graph<S>,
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
    /// It is refused while a question or timer is pending, unless told to [discard](Run::discard_pending) them.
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

    /// Finishes a run that a crash or a drain cut off, with its settings and remaining supersteps.
    ///
    /// If there is none, the error is [`ErrorKind::NotFound`].
    pub fn recover(&self) -> Run<S> {
        self.run(RunKind::Recover)
    }

    /// Goes on because a timer or deadline is due, and passes no breakpoint. [`Background`](crate::Background)
    /// calls this for you.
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

    /// Stops the thread's unfinished run, and returns whether there was one.
    ///
    /// If the run is in this process, none of its tasks is left when this returns. One in another
    /// process stops at its next write, which is refused.
    pub async fn cancel(&self) -> Result<bool> {
        let reader = self.reader()?;
        let writer = match reader.summary().await? {
            Some(summary) if summary.phase.is_unfinished() => summary.tip.writer,
            _ => return Ok(false),
        };
        if let Some(ended) = LiveRun::cancel(writer) {
            ended.await;
            // The run may have been drained or dropped just then, and recovery would continue it.
            let summary = reader.summary().await?;
            let is_still_open =
                summary.is_some_and(|now| now.tip.writer == writer && now.phase.is_unfinished());
            if !is_still_open {
                return Ok(true);
            }
        }
        let mut request = self.request(RunKind::Cancel);
        request.options.take_over = true;
        match execute(request).await {
            Ok(_) => Ok(true),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error),
        }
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
            None => {
                let now = self.graph.services.clock.now().into();
                Ok(LoadedThread::new(topology, &self.id, Id::random(), now))
            }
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

    fn reader(&self) -> Result<Reader<'_>> {
        Ok(Reader {
            checkpointer: &**self.graph.checkpointer()?,
            thread: &self.id,
        })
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
