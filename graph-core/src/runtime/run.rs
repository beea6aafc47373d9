//! A run that has not begun, and its options.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Serialize;

use super::execute::execute;
use super::graph::Graph;
use super::outcome::Outcome;
use super::request::{RunKind, RunRequest};
use super::stream::Events;
use crate::checkpoint::Tip;
use crate::control::Control;
use crate::error::Result;
use crate::log::CheckpointId;
use crate::node::{EventSender, Extensions, Topic};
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
pub struct Run<S: State> {
    request: RunRequest<S>,
}

debug_by_name!(Run<S>, [S: State]);

impl<S: State> Graph<S> {
    /// Runs the graph once, from the default state plus `input`, and stores nothing.
    pub fn run(&self, input: S::Update) -> Run<S> {
        Run::new(self, None, RunKind::Start(input))
    }
}

impl<S: State> Run<S> {
    pub(super) fn new(graph: &Graph<S>, thread: Option<Arc<str>>, kind: RunKind<S>) -> Self {
        let request = RunRequest::new(graph, thread, kind);
        Self { request }
    }

    /// Fails the run if work is left after this many supersteps; 10,000 by default.
    pub fn step_limit(mut self, supersteps: u64) -> Self {
        self.request.options.settings.step_limit = supersteps;
        self
    }

    /// The limit for each visit to a subgraph, if it is to differ from the step limit.
    pub fn subgraph_step_limit(mut self, supersteps: u64) -> Self {
        self.request.options.subgraph_step_limit = Some(supersteps);
        self
    }

    /// Runs at most this many nodes at a time, those in subgraphs included. There is no limit by default.
    pub fn concurrency(mut self, nodes: usize) -> Self {
        self.request.options.settings.concurrency = Some(nodes.clamp(1, 1 << 24) as u32);
        self
    }

    /// When the run waits for its writes.
    pub fn durability(mut self, durability: Durability) -> Self {
        self.request.options.settings.durability = durability;
        self
    }

    /// Gives the nodes a value for [`Context::get`](crate::Context::get). It is never stored.
    pub fn context<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.request.options.extensions.insert(value);
        self.request.options.has_own_context = true;
        self
    }

    /// Gives the nodes this store in place of the graph's. Like the context, it is not stored.
    pub fn store(mut self, store: Store) -> Self {
        self.request.options.store =
            Some(store.with_shared_clock(self.request.graph.services.clock.clone()));
        self.request.options.has_own_store = true;
        self
    }

    /// Edits the state before going on, in the same write as the answers: both happen or neither.
    pub fn edit(mut self, update: S::Update) -> Self {
        self.request.edit = Some(update);
        self
    }

    /// Goes on at this node in place of the due tasks. Call it again to add more. With `"END"`
    /// alone, nothing is left to do.
    pub fn go_to(mut self, node: impl Into<String>) -> Self {
        self.request.options.go_to.push(node.into());
        self
    }

    /// Refuses the run as [`Busy`](crate::ErrorKind::Busy) unless the thread still has the
    /// [tip](crate::Summary::tip) that you saw. `None` means that the thread must not exist yet.
    pub fn if_unchanged(mut self, tip: Option<Tip>) -> Self {
        self.request.options.if_unchanged = Some(tip);
        self
    }

    /// Gives the run's input or answers only once, however often the call is repeated.
    ///
    /// The thread keeps the highest `number` that it has had from each `source`, in the same write as
    /// the input. A run whose number is not higher is refused as
    /// [`Duplicate`](crate::ErrorKind::Duplicate). Use a few sources, since each counts as metadata.
    pub fn once(mut self, source: impl Into<String>, number: u64) -> Self {
        self.request.options.once = Some((source.into(), number));
        self
    }

    /// Stops the run, as a sleep does, for any wait for a retry or a limit that is longer than this.
    /// The thread's [waits](crate::Status::waits) then show the wake time and the last error.
    ///
    /// By default a graph waits in place, and a workflow or a run of an engine parks after 5 s.
    pub fn park_after(mut self, longest: Duration) -> Self {
        self.request.options.settings.park_after = Some(longest);
        self
    }

    /// Lets `control` cancel or drain the run.
    pub fn control(mut self, control: &Control) -> Self {
        self.request.options.control = Some(control.clone());
        self
    }

    /// Stops before a node: `"ship"`, `"research/fetch"` in a subgraph, or `"*"` for each node.
    pub fn pause_before(mut self, node: impl Into<String>) -> Self {
        self.request.options.settings.pause_before.push(node.into());
        self
    }

    /// Stops after a node, if anything is left to do.
    pub fn pause_after(mut self, node: impl Into<String>) -> Self {
        self.request.options.settings.pause_after.push(node.into());
        self
    }

    /// Attaches an entry to the run's checkpoints.
    pub fn metadata<T: Serialize + ?Sized>(mut self, key: &str, value: &T) -> Self {
        let options = &mut self.request.options;
        match encode_metadata(key, value) {
            Ok(value) => {
                options.settings.metadata.insert(key.into(), value);
            }
            Err(error) => options.invalid = Some(error),
        }
        self
    }

    /// Attaches an entry to the thread, for [`Query::metadata`](crate::Query::metadata).
    ///
    /// A thread's metadata takes at most 16 kB, and is not encrypted.
    pub fn thread_metadata<T: Serialize + ?Sized>(mut self, key: &str, value: &T) -> Self {
        let options = &mut self.request.options;
        match encode_metadata(key, value) {
            Ok(value) => {
                options.thread_metadata.insert(key.into(), value);
            }
            Err(error) => options.invalid = Some(error),
        }
        self
    }

    /// Begins at an earlier checkpoint, on a new branch of the history.
    pub fn at(mut self, checkpoint: CheckpointId) -> Self {
        self.request.options.at = Some(checkpoint);
        self
    }

    /// Lets new input drop pending waits, as LangGraph does, and the undos of unfinished tasks.
    /// Otherwise it is refused.
    pub fn discard_pending(mut self) -> Self {
        self.request.options.discard_pending = true;
        self
    }

    /// Passes a breakpoint at the run's first superstep even if no run has stopped at it, as LangGraph does.
    pub fn pass_breakpoints(mut self) -> Self {
        self.request.options.pass_breakpoints = true;
        self
    }

    /// Takes the thread from a run that is still under way, which can then commit nothing more.
    pub fn take_over(mut self) -> Self {
        self.request.options.take_over = true;
        self
    }

    /// Begins the run, and streams its events on the given topics, such as [`Topic::ALL`].
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn stream(self, topics: &[Topic]) -> Events<S> {
        Events::spawn(self.request, topics)
    }

    /// Refuses what is wrong with the run whatever its thread holds, and runs nothing.
    pub(crate) fn check(&self) -> Result<()> {
        self.request.check_options()
    }

    /// All that the run has been told.
    pub(crate) fn into_request(self) -> RunRequest<S> {
        self.request
    }

    /// Has the run send its events while it is awaited. The caller must keep reading them.
    pub(crate) fn send_events_to(mut self, sender: EventSender) -> Self {
        self.request.options.events = Some(sender);
        self
    }

    /// The run's context, for a caller that cannot name the types of its values.
    pub(crate) fn extensions_mut(&mut self) -> &mut Extensions {
        &mut self.request.options.extensions
    }
}

fn encode_metadata<T: Serialize + ?Sized>(key: &str, value: &T) -> Result<Value> {
    Value::encode(value).map_err(|error| error.with_subject(format_args!("metadata `{key}`")))
}

impl<S: State> IntoFuture for Run<S> {
    type Output = Result<Outcome<S>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { execute(self.request).await.map(Outcome::from_status) })
    }
}
