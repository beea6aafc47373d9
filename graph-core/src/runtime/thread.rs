//! One conversation or job, and all that can be done with it.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::execute::execute;
use super::loaded::Loaded;
use super::request::{Entry, Request};
use super::{Graph, Run, Status};

use crate::error::{Error, ErrorKind, Result};
use crate::log::{CheckpointId, History, LiveRun, Reader};
use crate::node::Answer;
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
        self.run(Entry::Start(input))
    }

    /// Answers a question and goes on. A stale, repeated, late or ill-typed answer changes nothing.
    pub fn resume(&self, answer: Answer) -> Run<S> {
        self.resume_all([answer])
    }

    /// Answers several questions, all or none, and goes on.
    pub fn resume_all(&self, answers: impl IntoIterator<Item = Answer>) -> Run<S> {
        self.run(Entry::Resume(answers.into_iter().collect()))
    }

    /// Goes on with no input: after a breakpoint, a failure, an edit, a crash or a deadline.
    pub fn proceed(&self) -> Run<S> {
        self.run(Entry::Proceed)
    }

    /// Runs again from an earlier checkpoint, with no results or answers, on a new branch.
    pub fn replay(&self, checkpoint: CheckpointId) -> Run<S> {
        self.proceed().at(checkpoint)
    }

    /// Finishes a run that a crash or a drain cut off, with its settings and remaining supersteps.
    ///
    /// If there is none, the error is [`ErrorKind::NotFound`].
    pub fn recover(&self) -> Run<S> {
        self.run(Entry::Recover)
    }

    /// Goes on because a timer or deadline is due, and passes no breakpoint. [`Background`](crate::Background)
    /// calls this for you.
    ///
    /// If nothing is due, the error is [`ErrorKind::NotFound`].
    pub fn wake(&self) -> Run<S> {
        self.run(Entry::Wake)
    }

    /// Changes the state and runs nothing.
    pub fn edit(&self, update: S::Update) -> StateEdit<S> {
        StateEdit(self.request(Entry::Edit {
            update,
            as_node: None,
        }))
    }

    /// Makes an earlier checkpoint the head of a new branch, and runs nothing.
    pub async fn fork(&self, checkpoint: CheckpointId) -> Result<Status<S>> {
        let mut request = self.request(Entry::Fork);
        request.options.at = Some(checkpoint);
        execute(request).await
    }

    /// Stops the thread's unfinished run, and returns whether there was one.
    ///
    /// If the run is in this process, none of its tasks is left when this returns. One in another
    /// process stops at its next write, which is refused.
    pub async fn cancel(&self) -> Result<bool> {
        let Some(summary) = self.reader()?.summary().await? else {
            return Ok(false);
        };
        if !summary.phase.is_open() {
            return Ok(false);
        }
        if let Some(ended) = LiveRun::cancel(summary.tip.writer) {
            ended.await;
            // It may have been draining or dropped instead, which recovery would undo.
            if self
                .reader()?
                .summary()
                .await?
                .is_none_or(|now| now.tip.writer != summary.tip.writer || !now.phase.is_open())
            {
                return Ok(true);
            }
        }
        let mut request = self.request(Entry::Cancel);
        request.options.take_over = true;
        match execute(request).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            result => result.map(|_| true),
        }
    }

    /// Where the thread stands. One that does not exist yet has the default state and no checkpoint.
    pub async fn status(&self) -> Result<Status<S>> {
        let (reader, topology) = (self.reader()?, &self.graph.topology);
        let loaded = match reader.summary().await? {
            None => Ok(Loaded::new(
                topology,
                &self.id,
                self.graph.services.clock.now().into(),
            )),
            Some(summary) => match self.graph.cache.peek(&self.id, summary.tip) {
                Some(cached) => Ok(cached),
                None => Loaded::read(topology, reader, summary, None).await,
            },
        };
        loaded
            .and_then(|loaded| Status::new(topology, loaded))
            .map_err(|error| error.in_thread(&self.id))
    }

    /// Its checkpoints, newest first.
    pub fn history(&self) -> History {
        History::new(self.graph.checkpointer().cloned(), &self.id)
    }

    pub(super) fn run(&self, entry: Entry<S>) -> Run<S> {
        Run::new(&self.graph, Some(self.id.clone()), entry)
    }

    fn request(&self, entry: Entry<S>) -> Request<S> {
        Request::new(&self.graph, Some(self.id.clone()), entry)
    }

    fn reader(&self) -> Result<Reader<'_>, Error> {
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
pub struct StateEdit<S: State>(Request<S>);

debug_by_name!(StateEdit<S>, [S: State]);

impl<S: State> StateEdit<S> {
    /// Acts as if this node had just returned the update: the due tasks are dropped, and the
    /// node's edges, conditional edges and joins decide what is due instead.
    pub fn as_node(mut self, name: impl Into<String>) -> Self {
        if let Entry::Edit { as_node, .. } = &mut self.0.entry {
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
