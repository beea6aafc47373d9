//! A run that has not begun, and its options.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::Serialize;

use super::execute::execute;
use super::request::{Entry, Request};
use super::{Events, Graph, Outcome};
use crate::checkpoint::Tip;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::log::CheckpointId;
use crate::node::Topic;
use crate::record::Durability;
use crate::state::State;
use crate::store::Store;
use crate::value::Value;

/// A run that begins when it is awaited or streamed.
///
/// Dropping its future stops all its tasks and leaves the thread as a crash would.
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
/// let outcome = graph.thread("ada").start(Tally::update()).step_limit(50).pause_before("count").await?;
/// assert_eq!(outcome.status().next(), ["count"]);
/// # Ok(()) }
/// ```
#[must_use = "a run does nothing until it is awaited or streamed"]
pub struct Run<S: State>(Request<S>);

debug_by_name!(Run<S>, [S: State]);

impl<S: State> Graph<S> {
    /// Runs the graph once, from the default state plus `input`, and stores nothing.
    pub fn run(&self, input: S::Update) -> Run<S> {
        Run::new(self, None, Entry::Start(input))
    }
}

impl<S: State> Run<S> {
    pub(super) fn new(graph: &Graph<S>, thread: Option<Arc<str>>, entry: Entry<S>) -> Self {
        Self(Request::new(graph, thread, entry))
    }

    /// Fails the run if work is left after this many supersteps; 10,000 by default.
    pub fn step_limit(mut self, supersteps: u64) -> Self {
        self.0.options.settings.step_limit = supersteps;
        self
    }

    /// The limit for each visit to a subgraph, if it is to differ from the step limit.
    pub fn subgraph_step_limit(mut self, supersteps: u64) -> Self {
        self.0.options.subgraph_step_limit = Some(supersteps);
        self
    }

    /// Runs at most this many nodes at a time, those in subgraphs included. There is no limit by default.
    pub fn concurrency(mut self, nodes: usize) -> Self {
        self.0.options.settings.concurrency = Some(nodes.clamp(1, 1 << 24) as u32);
        self
    }

    /// When the run waits for its writes.
    pub fn durability(mut self, durability: Durability) -> Self {
        self.0.options.settings.durability = durability;
        self
    }

    /// Gives the nodes a value for [`Context::get`](crate::Context::get). It is never stored.
    pub fn context<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.0.options.extensions.insert(value);
        self
    }

    /// Gives the nodes this store in place of the graph's. Like the context, it is not stored.
    pub fn store(mut self, store: Store) -> Self {
        self.0.options.store = Some(store.on(self.0.graph.services.clock.clone()));
        self
    }

    /// Edits the state before going on, in the same write as the answers: both happen or neither.
    pub fn edit(mut self, update: S::Update) -> Self {
        self.0.edit = Some(update);
        self
    }

    /// Goes on at this node in place of the due tasks. Call it again to add more.
    pub fn go_to(mut self, node: impl Into<String>) -> Self {
        self.0.options.go_to.push(node.into());
        self
    }

    /// Is refused as [`Busy`](crate::ErrorKind::Busy) unless the thread still has the
    /// [tip](crate::Summary::tip) that you saw; with `None`, unless it still does not exist.
    pub fn if_unchanged(mut self, tip: Option<Tip>) -> Self {
        self.0.options.unchanged = Some(tip);
        self
    }

    /// Lets `control` cancel or drain the run.
    pub fn control(mut self, control: &Control) -> Self {
        self.0.options.control = Some(control.clone());
        self
    }

    /// Stops before a node: `"ship"`, `"research/fetch"` in a subgraph, or `"*"` for each node.
    pub fn pause_before(mut self, node: impl Into<String>) -> Self {
        self.0.options.settings.before.push(node.into());
        self
    }

    /// Stops after a node, if anything is left to do.
    pub fn pause_after(mut self, node: impl Into<String>) -> Self {
        self.0.options.settings.after.push(node.into());
        self
    }

    /// Attaches an entry to the run's checkpoints.
    pub fn metadata<T: Serialize + ?Sized>(mut self, key: &str, value: &T) -> Self {
        let options = &mut self.0.options;
        insert(
            &mut options.settings.metadata,
            key,
            value,
            &mut options.invalid,
        );
        self
    }

    /// Attaches an entry to the thread, for [`Query::metadata`](crate::Query::metadata).
    ///
    /// A thread's metadata takes at most 16 kB, and is not encrypted.
    pub fn thread_metadata<T: Serialize + ?Sized>(mut self, key: &str, value: &T) -> Self {
        let options = &mut self.0.options;
        insert(
            &mut options.thread_metadata,
            key,
            value,
            &mut options.invalid,
        );
        self
    }

    /// Begins at an earlier checkpoint, on a new branch of the history.
    pub fn at(mut self, checkpoint: CheckpointId) -> Self {
        self.0.options.at = Some(checkpoint);
        self
    }

    /// Lets new input drop pending questions and timers, as LangGraph does. Otherwise it is refused.
    pub fn discard_pending(mut self) -> Self {
        self.0.options.discard_pending = true;
        self
    }

    /// Passes a breakpoint at the run's first superstep even if no run has stopped at it, as LangGraph does.
    pub fn pass_breakpoints(mut self) -> Self {
        self.0.options.pass_breakpoints = true;
        self
    }

    /// Takes the thread from a run that is still under way, which can then commit nothing more.
    pub fn take_over(mut self) -> Self {
        self.0.options.take_over = true;
        self
    }

    /// Begins the run, and streams its events on the given topics, such as [`Topic::ALL`].
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn stream(self, topics: &[Topic]) -> Events<S> {
        Events::spawn(self.0, topics)
    }
}

fn insert<T: Serialize + ?Sized>(
    map: &mut BTreeMap<String, Value>,
    key: &str,
    value: &T,
    invalid: &mut Option<Error>,
) {
    match Value::encode(value) {
        Ok(value) => drop(map.insert(key.into(), value)),
        Err(error) => *invalid = Some(error.about(format_args!("metadata `{key}`"))),
    }
}

impl<S: State> IntoFuture for Run<S> {
    type Output = Result<Outcome<S>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { execute(self.0).await.map(Outcome::from_status) })
    }
}
