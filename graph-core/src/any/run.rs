//! A run in JSON that has not begun, and its options.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::Value as Json;
use tracing::Instrument;

use super::erased::GraphHandle;
use super::event::{AnyEvent, AnyEvents};
use super::request::{Action, LocalOptions, Observer, Options, Request};
use super::status::AnyStatus;
use crate::checkpoint::Tip;
use crate::control::Control;
use crate::error::Result;
use crate::log::CheckpointId;
use crate::node::Topic;
use crate::record::Durability;
use crate::store::Store;

/// A [`Run`](crate::Run) in JSON, with the same options. It begins when it is awaited or streamed.
///
/// Awaiting it gives the thread as the run left it, whose [phase](AnyStatus::phase) says why the
/// run stopped. Dropping its future stops all its tasks and leaves the thread as a crash would.
#[must_use = "a run does nothing until it is awaited or streamed"]
pub struct AnyRun {
    handle: GraphHandle,
    pub(crate) request: Request,
}

debug_by_name!(AnyRun);

impl AnyRun {
    pub(super) fn new(handle: GraphHandle, thread: Option<Arc<str>>, action: Action) -> Self {
        let request = Request {
            thread,
            action,
            options: Options::default(),
            local: LocalOptions::default(),
            invalid: None,
        };
        Self { handle, request }
    }

    /// Fails the run if work is left after this many supersteps; 10,000 by default.
    pub fn step_limit(mut self, supersteps: u64) -> Self {
        self.request.options.step_limit = Some(supersteps);
        self
    }

    /// The limit for each visit to a subgraph, if it is to differ from the step limit.
    pub fn subgraph_step_limit(mut self, supersteps: u64) -> Self {
        self.request.options.subgraph_step_limit = Some(supersteps);
        self
    }

    /// Runs at most this many nodes at a time, those in subgraphs included. There is no limit by default.
    pub fn concurrency(mut self, nodes: usize) -> Self {
        self.request.options.concurrency = Some(nodes);
        self
    }

    /// When the run waits for its writes.
    pub fn durability(mut self, durability: Durability) -> Self {
        self.request.options.durability = Some(durability);
        self
    }

    /// Edits the state before going on, in the same write as the answers: both happen or neither.
    pub fn edit(mut self, update: Json) -> Self {
        self.request.options.edit = Some(update);
        self
    }

    /// Goes on at this node in place of the due tasks. Call it again to add more. With `"END"`
    /// alone, nothing is left to do.
    pub fn go_to(mut self, node: impl Into<String>) -> Self {
        self.request.options.go_to.push(node.into());
        self
    }

    /// Stops before a node: `"ship"`, `"research/fetch"` in a subgraph, or `"*"` for each node.
    pub fn pause_before(mut self, node: impl Into<String>) -> Self {
        self.request.options.pause_before.push(node.into());
        self
    }

    /// Stops after a node, if anything is left to do.
    pub fn pause_after(mut self, node: impl Into<String>) -> Self {
        self.request.options.pause_after.push(node.into());
        self
    }

    /// Attaches an entry to the run's checkpoints.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Json>) -> Self {
        let metadata = &mut self.request.options.metadata;
        metadata.insert(key.into(), value.into());
        self
    }

    /// Attaches an entry to the thread. See [`Run::thread_metadata`](crate::Run::thread_metadata).
    pub fn thread_metadata(mut self, key: impl Into<String>, value: impl Into<Json>) -> Self {
        let metadata = &mut self.request.options.thread_metadata;
        metadata.insert(key.into(), value.into());
        self
    }

    /// Begins at an earlier checkpoint, on a new branch of the history.
    pub fn at(mut self, checkpoint: CheckpointId) -> Self {
        self.request.options.at = Some(checkpoint);
        self
    }

    /// Lets new input drop pending questions and timers, as LangGraph does. Otherwise it is refused.
    pub fn discard_pending(mut self) -> Self {
        self.request.options.discard_pending = true;
        self
    }

    /// Passes a breakpoint at the run's first superstep even if no run has stopped at it, as LangGraph does.
    pub fn pass_breakpoints(mut self) -> Self {
        self.request.options.pass_breakpoints = true;
        self
    }

    /// Parks the thread for any wait that is longer. See [`Run::park_after`](crate::Run::park_after).
    pub fn park_after(mut self, longest: Duration) -> Self {
        self.request.options.park_after = Some(longest);
        self
    }

    /// Gives the run's input or answers only once. See [`Run::once`](crate::Run::once).
    pub fn once(mut self, source: impl Into<String>, number: u64) -> Self {
        self.request.local.once = Some((source.into(), number));
        self
    }

    /// Gives the nodes a value for [`Context::get`](crate::Context::get). It is never stored.
    pub fn context<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        let context = &mut self.request.local.context;
        context.push(Box::new(|extensions| extensions.insert(value)));
        self
    }

    /// Gives the nodes this store in place of the graph's. Like the context, it is not stored.
    pub fn store(mut self, store: Store) -> Self {
        self.request.local.store = Some(store);
        self
    }

    /// Lets `control` cancel or drain the run.
    pub fn control(mut self, control: &Control) -> Self {
        self.request.local.control = Some(control.clone());
        self
    }

    /// Refuses the run as [`Busy`](crate::ErrorKind::Busy) unless the thread still has the
    /// [tip](crate::Summary::tip) that you saw. `None` means that the thread must not exist yet.
    pub fn if_unchanged(mut self, tip: Option<Tip>) -> Self {
        self.request.local.if_unchanged = Some(tip);
        self
    }

    /// Takes the thread from a run that is still under way, which can then commit nothing more.
    pub fn take_over(mut self) -> Self {
        self.request.local.take_over = true;
        self
    }

    /// Calls `on_event` with each event on the given topics while the run is awaited. This is how
    /// to watch a run that someone else awaits, such as an engine.
    ///
    /// The run waits for each call, so it must not block. It gets an error in place of an event
    /// that cannot be converted to JSON, and it never gets [`AnyEvent::End`].
    pub fn on_event(
        mut self,
        topics: &[Topic],
        on_event: impl FnMut(Result<AnyEvent>) + Send + 'static,
    ) -> Self {
        self.request.local.observer = Some(Observer {
            topics: topics.to_vec(),
            on_event: Box::new(on_event),
        });
        self
    }

    /// Makes `span` the parent of the run's own spans, when an engine awaits the run.
    ///
    /// It is for `stepgraph-server`, and no part of the stable API, since it names a type of `tracing`.
    #[doc(hidden)]
    pub fn in_span(mut self, span: tracing::Span) -> Self {
        self.request.local.span = Some(span);
        self
    }

    /// Streams the run's events on the given topics, such as [`Topic::ALL`]. The run begins when
    /// the stream is first polled.
    pub fn stream(self, topics: &[Topic]) -> AnyEvents {
        let GraphHandle { graph, schemas } = &self.handle;
        graph.stream(self.request, topics, schemas)
    }

    pub(crate) fn graph_name(&self) -> &str {
        &self.handle.graph.diagram().name
    }

    /// Refuses what is wrong with the run whatever its thread holds, and runs nothing.
    pub(crate) fn check(self) -> Result<()> {
        self.handle.graph.check(self.request, &self.handle.schemas)
    }
}

impl IntoFuture for AnyRun {
    type Output = Result<AnyStatus>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(mut self) -> Self::IntoFuture {
        let GraphHandle { graph, schemas } = self.handle;
        let span = self.request.local.span.take();
        let run = async move { graph.execute(self.request, &schemas).await };
        Box::pin(run.instrument(span.unwrap_or_else(tracing::Span::none)))
    }
}
