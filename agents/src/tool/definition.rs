//! A tool: how it is made, and how it is run as a recorded step.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use stepgraph::{
    Builder, Callable, Context, Declarations, Error, ErrorKind, Goto, Key, NodeResult, Question,
    Result, Route, Signal, State,
};
use tracing::Instrument;

use super::arguments;
use super::context::{Invocation, NoState, ToolContext};
use super::output::{IntoToolOutput, ToolOutput};
use crate::conversation::AgentState;
use crate::model::trace::ToolSpan;
use crate::model::{ToolCall, ToolSpec};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// A function with a name, a description and typed arguments. Make one with [`#[tool]`](macro@super::tool)
/// or [`from_fn`](Self::from_fn).
///
/// A plain `Tool` fits any agent. A `Tool<S>` reads or updates the state `S`.
///
/// ```
/// use stepgraph_agents::tool::{Tool, ToolContext};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Refund {
///     /// The amount in cents.
///     cents: u64,
/// }
///
/// let bank = String::from("any client that can be cloned");
/// let refund = Tool::from_fn("refund", "Pays money back", |Refund { cents }, _: ToolContext| async move {
///     Ok(format!("{cents} cents were paid through {bank}"))
/// });
/// ```
#[derive(Clone)]
#[must_use]
pub struct Tool<S: State = NoState> {
    spec: ToolSpec,
    body: Arc<Body<S>>,
    /// What is wrong with these arguments, if that can be told without a call.
    pub(crate) argument_problem: fn(&Json) -> Option<String>,
    pub(crate) needs_approval: bool,
    timeout: Option<Duration>,
    pub(crate) declarations: Declarations,
    pub(crate) add_exits: Option<fn(&mut Builder<S>) -> Exits>,
}

type Body<S> =
    dyn Fn(ToolContext<S>) -> BoxFuture<'static, NodeResult<ToolOutput<S>>> + Send + Sync;

/// The exits of an agent's graph, by the names of their routes.
pub(crate) type Exits = Vec<(&'static str, Goto)>;

impl<S: State> Tool<S> {
    /// A tool whose arguments are a struct, whose doc comments the model reads.
    ///
    /// The closure is cloned for each call, so its `async move` block can take what it has captured.
    pub fn from_fn<A, R, F>(
        name: &str,
        description: &str,
        body: impl FnOnce(A, ToolContext<S>) -> F + Clone + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: IntoToolOutput<S>,
        F: Future<Output = NodeResult<R>> + Send + 'static,
    {
        let typed_body = move |arguments: Json, call| {
            let running = arguments::parse(&arguments).map(|arguments| body(arguments, call));
            async move {
                let running = running.map_err(|error| format!("invalid arguments: {error}"))?;
                running.await
            }
        };
        Self {
            argument_problem: |arguments| Some(arguments::parse::<A>(arguments).err()?.to_string()),
            ..Self::from_schema(name, description, arguments::schema::<A>(), typed_body)
        }
    }

    /// A tool whose schema is known only at run time. It has to check its own arguments.
    pub fn from_schema<R, F>(
        name: &str,
        description: &str,
        parameters: Json,
        body: impl FnOnce(Json, ToolContext<S>) -> F + Clone + Send + Sync + 'static,
    ) -> Self
    where
        R: IntoToolOutput<S>,
        F: Future<Output = NodeResult<R>> + Send + 'static,
    {
        Self {
            spec: ToolSpec::new(name, description, parameters),
            body: Arc::new(move |call| {
                let running = body.clone()(call.call.args.clone(), call);
                Box::pin(async move { running.await?.into_tool_output() })
            }),
            argument_problem: |_| None,
            needs_approval: false,
            timeout: Some(DEFAULT_TIMEOUT),
            declarations: Declarations::new(),
            add_exits: None,
        }
    }

    /// Makes an [`Agent`](crate::agent::Agent) ask a person before each call.
    pub fn needs_approval(self) -> Self {
        Self {
            needs_approval: true,
            ..self
        }
    }

    /// The limit for one call; five minutes by default. Time spent paused does not count.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self {
            timeout: Some(timeout),
            ..self
        }
    }

    /// Lets a call take as long as it needs.
    pub fn without_timeout(self) -> Self {
        Self {
            timeout: None,
            ..self
        }
    }

    /// Declares a question that the tool asks, so that it can be answered as JSON.
    pub fn asks<Q: Question>(mut self) -> Self {
        self.declarations = self.declarations.asks::<Q>();
        self
    }

    /// Declares a signal that the tool waits for, so that it can be sent as JSON.
    pub fn receives<T: Signal>(mut self) -> Self {
        self.declarations = self.declarations.receives::<T>();
        self
    }

    /// Declares the questions and signals of a graph that the tool calls.
    pub fn calls(mut self, callee: &impl Callable) -> Self {
        self.declarations = self.declarations.calls(callee);
        self
    }

    /// What a model is told of it.
    pub fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    /// Runs the tool as the compound step `key` of the call's context. `guard` runs first, unless the result is recorded.
    pub(crate) async fn run(
        &self,
        key: Key,
        call: ToolContext<S>,
        guard: impl FnOnce(&Context) -> Result<()> + Send,
    ) -> Result<ToolOutput<S>> {
        // The record leaves out the state's `skip` fields, so a call that runs keeps its own output.
        let mut fresh_output = None;
        let outer = call.ctx.clone();
        let trace = ToolSpan::default();
        let mut step = outer.compound_step(key, async |ctx| {
            guard(&ctx)?;
            let span = trace.begin(&call.call, &ctx);
            let running = async move { (self.body)(ToolContext { ctx, ..call }).await };
            // Caught inside the step, a panic is recorded and undone like any other failure.
            let caught = AssertUnwindSafe(running.instrument(span)).catch_unwind();
            let output = caught.await.map_err(|_| "the tool crashed")??;
            if output.is_error {
                trace.fail_by_result();
            }
            Ok(fresh_output.insert(output).to_record()?)
        });
        if let Some(timeout) = self.timeout {
            step = step.timeout(timeout);
        }
        let recorded = step.await.inspect_err(|error| trace.fail(error))?;
        fresh_output.map_or_else(|| ToolOutput::from_record(recorded), Ok)
    }
}

impl<S: AgentState> Tool<S> {
    /// Declares that the tool may [hand over](ToolOutput::hand_over) to routes of this type, which
    /// become the exits of the agent's graph.
    pub fn hands_over<R: Route>(self) -> Self {
        Self {
            add_exits: Some(|graph| {
                let exit = |route: R| (R::NAMES[route.index()], graph.exit(route));
                R::all().into_iter().map(exit).collect()
            }),
            ..self
        }
    }
}

impl Tool {
    /// Prefer [`#[tool]`](macro@super::tool) or [`from_fn`](Self::from_fn), which can also use the state
    /// and return files. This does the same for a closure that cannot be cloned.
    pub fn new<A, R, F>(
        name: &str,
        description: &str,
        body: impl Fn(A, Invocation) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: Serialize,
        F: Future<Output = NodeResult<R>> + Send + 'static,
    {
        let body = Arc::new(body);
        Self::from_fn(name, description, move |arguments, call| {
            body(arguments, Invocation(call))
        })
    }

    /// Prefer [`from_schema`](Self::from_schema). This does the same for a closure that cannot be cloned.
    pub fn untyped<F: Future<Output = NodeResult<String>> + Send + 'static>(
        name: &str,
        description: &str,
        parameters: Json,
        body: impl Fn(Json, Invocation) -> F + Send + Sync + 'static,
    ) -> Self {
        let body = Arc::new(body);
        Self::from_schema(name, description, parameters, move |arguments, call| {
            body(arguments, Invocation(call))
        })
    }

    /// Calls the tool as a recorded step of your own node, and returns the text of its result. No
    /// approval is asked for.
    pub async fn call(
        &self,
        ctx: &Context,
        key: impl Into<stepgraph::Key>,
        arguments: &Json,
    ) -> stepgraph::Result<String> {
        let output = self.call_for_output(ctx, key, arguments).await?;
        if output.is_error {
            return Err(Error::new(ErrorKind::Node, output.content));
        }
        Ok(output.content)
    }

    /// As [`call`](Self::call), but returns the whole result, with its images and files.
    pub async fn call_for_output(
        &self,
        ctx: &Context,
        key: impl Into<Key>,
        arguments: &Json,
    ) -> Result<ToolOutput> {
        let key = key.into();
        let call = ToolContext {
            ctx: ctx.clone(),
            state: Arc::new(NoState),
            call: ToolCall::new(&self.spec.name, arguments.clone()),
            idempotency_key: ctx.idempotency_key(key.clone()),
        };
        self.run(key, call, |_| Ok(())).await
    }
}

impl<S: State> std::fmt::Debug for Tool<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Tool").field(&self.spec.name).finish()
    }
}

/// What an agent over the state `S` can use as a tool.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tool for an agent over `{S}`",
    note = "a tool's `ToolContext` names the agent's state or none; a `#[tool]` function is called, as in `refund()`"
)]
pub trait IntoTool<S: AgentState> {
    /// The tool.
    fn into_tool(self) -> Tool<S>;
}

impl<S: AgentState> IntoTool<S> for Tool<S> {
    fn into_tool(self) -> Self {
        self
    }
}

impl<S: AgentState> IntoTool<S> for Tool {
    fn into_tool(self) -> Tool<S> {
        let body = self.body;
        Tool {
            spec: self.spec,
            body: Arc::new(move |call| {
                let running = body(call.without_state());
                Box::pin(async move { Ok(running.await?.for_state()) })
            }),
            argument_problem: self.argument_problem,
            needs_approval: self.needs_approval,
            timeout: self.timeout,
            declarations: self.declarations,
            add_exits: None,
        }
    }
}
