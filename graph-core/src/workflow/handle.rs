//! A workflow, and the graph that it is.

use std::ops::ControlFlow;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::state::{WorkflowState, WorkflowUpdate};
use crate::checkpoint::Checkpointer;
use crate::clock::Clock;
use crate::error::{Error, ErrorKind, NodeResult, Result};
use crate::graph::Builder;
use crate::node::{Context, END, Question, START, Signal};
use crate::runtime::{Callable, Graph, Run, Thread};
use crate::store::Store;
use crate::value::Data;

/// A durable function from `I` to `O`. Write one with [`#[workflow]`](macro@crate::workflow).
///
/// Its thread is like any other: it can be signalled, cancelled, listed and served. Whenever the
/// thread goes on, the function runs again from the top over its record. It must then take the same
/// way, or it fails as [`Diverged`](ErrorKind::Diverged), so let only its input and its steps decide.
///
/// A wait of more than five seconds for a retry or a limit parks the thread, and no step limit applies.
///
/// ```
/// use stepgraph::{Context, MemoryCheckpointer, NodeResult, Signal, workflow};
///
/// #[derive(Signal, serde::Serialize, serde::Deserialize)]
/// struct Paid {
///     cents: u64,
/// }
///
/// #[workflow]
/// async fn invoice(owed: u64, ctx: &Context) -> NodeResult<u64> {
///     let paid = ctx.signal::<Paid>("payment").await?;
///     Ok(owed - paid.cents)
/// }
///
/// # #[tokio::main] async fn main() -> stepgraph::Result<()> {
/// let invoices = invoice().with_checkpointer(MemoryCheckpointer::new());
/// invoices.thread("invoice-17").signal(Paid { cents: 200 }).await?;
/// let outcome = invoices.start("invoice-17", 250).await?;
/// assert_eq!(outcome.state().output(), Some(50));
/// # Ok(()) }
/// ```
pub struct Workflow<I: Data, O: Data> {
    graph: Graph<WorkflowState<I, O>>,
    /// All that the graph is built from. A further declaration builds it again.
    body: Body<I, O>,
    declarations: Vec<Declaration<I, O>>,
}

type Body<I, O> =
    Arc<dyn Fn(I, Context) -> BoxFuture<'static, NodeResult<ControlFlow<O, I>>> + Send + Sync>;

type Declaration<I, O> = Arc<dyn Fn(&mut Builder<WorkflowState<I, O>>) + Send + Sync>;

impl<I: Data, O: Data> Workflow<I, O> {
    /// Makes a workflow from a closure, which can hold what it needs. Its threads are stored under
    /// `name`, which must also be valid as a node's name.
    pub fn new<F>(
        name: &str,
        body: impl Fn(I, Context) -> F + Send + Sync + 'static,
    ) -> Result<Self>
    where
        F: Future<Output = NodeResult<O>> + Send + 'static,
    {
        Self::repeating(name, move |input, ctx| {
            let output = body(input, ctx);
            async move { output.await.map(ControlFlow::Break) }
        })
    }

    /// Makes a workflow that starts anew, with an empty record, whenever `body` returns
    /// [`Continue`](ControlFlow::Continue) with its next input. A wake then replays one round, and not
    /// the thread's whole life.
    pub fn repeating<F>(
        name: &str,
        body: impl Fn(I, Context) -> F + Send + Sync + 'static,
    ) -> Result<Self>
    where
        F: Future<Output = NodeResult<ControlFlow<O, I>>> + Send + 'static,
    {
        let body: Body<I, O> = Arc::new(move |input, ctx| Box::pin(body(input, ctx)));
        Ok(Self {
            graph: builder(name, &body).build()?,
            body,
            declarations: Vec::new(),
        })
    }

    /// Says what the workflow is for, as [`Builder::describe`] does.
    #[must_use]
    pub fn describe(self, description: impl Into<String>) -> Self {
        let description = description.into();
        self.declare(move |graph| {
            graph.describe(&description);
        })
    }

    /// Declares a question, as [`Builder::asks`] does.
    #[must_use]
    pub fn asks<Q: Question>(self) -> Self {
        self.declare(|graph| {
            graph.asks::<Q>();
        })
    }

    /// Declares a signal, as [`Builder::receives`] does.
    #[must_use]
    pub fn receives<T: Signal>(self) -> Self {
        self.declare(|graph| {
            graph.receives::<T>();
        })
    }

    /// Declares the questions and signals of a graph that it calls, as [`Builder::calls`] does.
    #[must_use]
    pub fn calls(self, callee: &impl Callable) -> Self {
        let callee = callee.graph().clone();
        self.declare(move |graph| {
            graph.calls(&callee);
        })
    }

    /// Keeps its threads in `checkpointer`.
    #[must_use]
    pub fn with_checkpointer(mut self, checkpointer: impl Checkpointer) -> Self {
        self.graph = self.graph.with_checkpointer(checkpointer);
        self
    }

    /// Gives it a store, through [`Context::store`].
    #[must_use]
    pub fn with_store(mut self, store: Store) -> Self {
        self.graph = self.graph.with_store(store);
        self
    }

    /// Takes all time from `clock`.
    #[must_use]
    pub fn with_clock(mut self, clock: impl Clock) -> Self {
        self.graph = self.graph.with_clock(clock);
        self
    }

    /// Gives every run a value for [`Context::get`].
    #[must_use]
    pub fn with_context<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.graph = self.graph.with_context(value);
        self
    }

    /// The name under which its threads are stored.
    pub fn name(&self) -> &str {
        self.graph.name()
    }

    /// The graph that it is.
    pub fn graph(&self) -> &Graph<WorkflowState<I, O>> {
        &self.graph
    }

    /// The thread with this id.
    pub fn thread(&self, id: impl AsRef<str>) -> Thread<WorkflowState<I, O>> {
        self.graph.thread(id)
    }

    /// Runs the function with `input` on the thread with this id.
    pub fn start(&self, id: impl AsRef<str>, input: I) -> Run<WorkflowState<I, O>> {
        self.thread(id).start(WorkflowUpdate::new(input))
    }

    /// Runs the function once with `input`, and stores nothing.
    pub fn run(&self, input: I) -> Run<WorkflowState<I, O>> {
        self.graph.run(WorkflowUpdate::new(input))
    }

    fn declare(
        mut self,
        declaration: impl Fn(&mut Builder<WorkflowState<I, O>>) + Send + Sync + 'static,
    ) -> Self {
        self.declarations.push(Arc::new(declaration));
        let mut graph = builder(self.name(), &self.body);
        for declare in &self.declarations {
            declare(&mut graph);
        }
        self.graph = self
            .graph
            .rebuilt(graph)
            .expect("declarations cannot make a valid graph invalid");
        self
    }
}

fn builder<I: Data, O: Data>(name: &str, body: &Body<I, O>) -> Builder<WorkflowState<I, O>> {
    let mut graph = Graph::<WorkflowState<I, O>>::builder(name);
    let body = body.clone();
    let function = graph.node_fn(name, move |state, ctx| {
        let round = state.input().map(|input| (input, body.clone()));
        async move {
            let missing =
                || Error::new(ErrorKind::InvalidValue, "the workflow was given no `input`");
            let (input, body) = round.ok_or_else(missing)?;
            Ok(match body(input, ctx).await? {
                ControlFlow::Continue(input) => WorkflowUpdate::new(input),
                ControlFlow::Break(output) => WorkflowUpdate::finish(output),
            })
        }
    });
    graph.configure(function).strict_replay();
    graph.edge(START, function).mark_as_workflow();
    graph.conditional(
        function,
        |state| state.finished,
        |finished| if finished { END } else { function.into() },
    );
    graph
}

impl<I: Data, O: Data> Callable for Workflow<I, O> {
    type State = WorkflowState<I, O>;
    type Input = I;
    type Output = O;

    fn graph(&self) -> &Graph<Self::State> {
        &self.graph
    }

    fn to_update(input: I) -> WorkflowUpdate<I, O> {
        WorkflowUpdate::new(input)
    }

    fn to_output(state: Self::State) -> Result<O> {
        let unfinished = || Error::new(ErrorKind::Cancelled, "the workflow has not returned");
        state.output().ok_or_else(unfinished)
    }
}

impl<I: Data, O: Data> Clone for Workflow<I, O> {
    fn clone(&self) -> Self {
        Self {
            graph: self.graph.clone(),
            body: self.body.clone(),
            declarations: self.declarations.clone(),
        }
    }
}

impl<I: Data, O: Data> std::fmt::Debug for Workflow<I, O> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Workflow").field(&self.name()).finish()
    }
}
