//! The trait of middleware, and the chain that passes a call through each in turn.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use stepgraph::{Context, Declarations, NodeResult};

use super::calls::{ModelCall, ModelOutput, ToolRequest};
use crate::conversation::AgentState;
use crate::model::Message;
use crate::tool::{Tool, ToolOutput};

/// Code that runs before, around and after an agent's model calls and tool calls. Implement it with
/// `#[stepgraph::async_trait]`, and add it with [`Agent::with`](crate::agent::Agent::with).
///
/// The middleware that was added first is outermost: its `before` hook runs first and its `after` hook
/// last. Hooks run inside the agent's nodes, so they run again after a pause or a crash. Each
/// middleware's context has its own space of keys, in which it may step, ask and call. An error from
/// a hook fails the run.
///
/// ```
/// use stepgraph::{Context, NodeResult, async_trait};
/// use stepgraph_agents::conversation::AgentState;
/// use stepgraph_agents::middleware::{Middleware, ToolRequest};
///
/// struct LargeRefunds;
///
/// #[async_trait]
/// impl<S: AgentState> Middleware<S> for LargeRefunds {
///     async fn before_tool(&self, request: &mut ToolRequest, _: &S, _: &Context) -> NodeResult<()> {
///         request.needs_approval |= request.call.args["cents"].as_u64() > Some(10_000);
///         Ok(())
///     }
/// }
/// ```
#[async_trait]
#[expect(unused_variables, reason = "the names are documentation")]
pub trait Middleware<S: AgentState>: Send + Sync + 'static {
    /// The name under which its steps and questions are recorded; by default, its type's. Keep it
    /// when you rename the type while threads are paused.
    fn name(&self) -> &str {
        let path = std::any::type_name::<Self>();
        let path = path.split_once('<').map_or(path, |(path, _)| path);
        path.rsplit_once("::").map_or(path, |(_, name)| name)
    }

    /// The tools that it gives the agent.
    fn tools(&self) -> Vec<Tool<S>> {
        Vec::new()
    }

    /// The questions that it asks and the signals that it takes, so that they can be given as JSON.
    fn declarations(&self) -> Declarations {
        Declarations::new()
    }

    /// Messages from outside, which are committed to the thread before the model is next called. So
    /// they are kept whatever becomes of that call. It is asked again until it returns none.
    async fn new_messages(&self, state: &S, ctx: &Context) -> NodeResult<Vec<Message>> {
        Ok(Vec::new())
    }

    /// Changes a call to the model.
    async fn before_model(
        &self,
        call: &mut ModelCall<S>,
        state: &S,
        ctx: &Context,
    ) -> NodeResult<()> {
        Ok(())
    }

    /// Makes the call with `next`, as often as it likes, or [answers](ModelCall::answer) it itself.
    async fn around_model(
        &self,
        call: ModelCall<S>,
        state: &S,
        ctx: &Context,
        next: &NextModel<'_, S>,
    ) -> NodeResult<ModelOutput<S>> {
        next.run(call).await
    }

    /// Changes the reply before it is stored. Its text has been streamed by then.
    async fn after_model(
        &self,
        output: &mut ModelOutput<S>,
        state: &S,
        ctx: &Context,
    ) -> NodeResult<()> {
        Ok(())
    }

    /// Changes a call to a tool.
    async fn before_tool(
        &self,
        request: &mut ToolRequest,
        state: &S,
        ctx: &Context,
    ) -> NodeResult<()> {
        Ok(())
    }

    /// Makes the call with `next`, as often as it likes, or gives a result itself. A tool's failure
    /// comes back as an output with `is_error`.
    async fn around_tool(
        &self,
        request: ToolRequest,
        state: &S,
        ctx: &Context,
        next: &NextTool<'_, S>,
    ) -> NodeResult<ToolOutput<S>> {
        next.run(request).await
    }

    /// Changes a tool's result before it is stored.
    async fn after_tool(
        &self,
        request: &ToolRequest,
        output: &mut ToolOutput<S>,
        state: &S,
        ctx: &Context,
    ) -> NodeResult<()> {
        Ok(())
    }
}

/// One middleware of an agent.
#[derive(Clone)]
pub(crate) struct Layer<S: AgentState> {
    /// The scope of its keys, which no other layer of the agent has.
    pub name: String,
    pub middleware: Arc<dyn Middleware<S>>,
}

/// What calls the model once all middleware has been passed.
type LastModelStep<'a, S> =
    dyn Fn(ModelCall<S>, Context) -> BoxFuture<'a, NodeResult<ModelOutput<S>>> + Sync + 'a;

/// What calls the tool once all middleware has been passed.
pub(crate) type LastToolStep<'a, S> =
    dyn Fn(ToolRequest, Context) -> BoxFuture<'a, NodeResult<ToolOutput<S>>> + Sync + 'a;

/// The part of the chain that lies inside one middleware, which may run it several times.
struct Rest<'a, S: AgentState> {
    /// The name of that middleware.
    caller: &'a str,
    layers: &'a [Layer<S>],
    state: &'a S,
    ctx: Context,
    runs: AtomicU32,
}

impl<'a, S: AgentState> Rest<'a, S> {
    fn new(caller: &'a str, layers: &'a [Layer<S>], state: &'a S, ctx: Context) -> Self {
        let runs = AtomicU32::new(0);
        Self {
            caller,
            layers,
            state,
            ctx,
            runs,
        }
    }

    /// The context for one more run. The first has no scope of its own, so that adding or removing
    /// middleware leaves the keys of the model's and the tool's steps as they are.
    fn begin_run(&self) -> Context {
        match self.runs.fetch_add(1, Ordering::Relaxed) + 1 {
            1 => self.ctx.clone(),
            run => self.ctx.scope((self.caller, "run", run)),
        }
    }
}

/// A call that is under way. It is spelled out so that no public signature names a dependency.
type Running<'a, T> = Pin<Box<dyn Future<Output = NodeResult<T>> + Send + 'a>>;

/// The middleware further in, and then the model.
pub struct NextModel<'a, S: AgentState> {
    rest: Rest<'a, S>,
    last: &'a LastModelStep<'a, S>,
}

impl<'a, S: AgentState> NextModel<'a, S> {
    pub(crate) fn new(
        layers: &'a [Layer<S>],
        state: &'a S,
        ctx: Context,
        last: &'a LastModelStep<'a, S>,
    ) -> Self {
        let rest = Rest::new("", layers, state, ctx);
        Self { rest, last }
    }

    /// Makes the call. Each run is recorded apart from the others, by its place in their order.
    pub fn run(&self, call: ModelCall<S>) -> Running<'a, ModelOutput<S>> {
        self.run_in(call, self.rest.begin_run())
    }

    /// Makes the call with one more [value](Context::with_value) in the contexts further in, such as
    /// [`Guards`](crate::model::Guards).
    pub fn run_with(
        &self,
        call: ModelCall<S>,
        value: impl Send + Sync + 'static,
    ) -> Running<'a, ModelOutput<S>> {
        self.run_in(call, self.rest.begin_run().with_value(value))
    }

    fn run_in(&self, mut call: ModelCall<S>, ctx: Context) -> Running<'a, ModelOutput<S>> {
        let Some((Layer { name, middleware }, layers)) = self.rest.layers.split_first() else {
            return (self.last)(call, ctx);
        };
        let state = self.rest.state;
        let own = ctx.scope(name.as_str());
        let next = Self {
            rest: Rest::new(name, layers, state, ctx),
            last: self.last,
        };
        Box::pin(async move {
            middleware.before_model(&mut call, state, &own).await?;
            let mut output = middleware.around_model(call, state, &own, &next).await?;
            middleware.after_model(&mut output, state, &own).await?;
            Ok(output)
        })
    }
}

/// The middleware further in, and then the approval and the tool.
pub struct NextTool<'a, S: AgentState> {
    rest: Rest<'a, S>,
    last: &'a LastToolStep<'a, S>,
}

impl<'a, S: AgentState> NextTool<'a, S> {
    pub(crate) fn new(
        layers: &'a [Layer<S>],
        state: &'a S,
        ctx: Context,
        last: &'a LastToolStep<'a, S>,
    ) -> Self {
        let rest = Rest::new("", layers, state, ctx);
        Self { rest, last }
    }

    /// Makes the call. Each run is recorded apart from the others, by its place in their order. Runs
    /// with the same tool and arguments share one approval and one idempotency key.
    pub fn run(&self, request: ToolRequest) -> Running<'a, ToolOutput<S>> {
        self.run_in(request, self.rest.begin_run())
    }

    /// Makes the call with one more [value](Context::with_value) in the contexts further in. The tool
    /// finds it in its own, and so does every graph and sub-agent that the tool calls.
    pub fn run_with(
        &self,
        request: ToolRequest,
        value: impl Send + Sync + 'static,
    ) -> Running<'a, ToolOutput<S>> {
        self.run_in(request, self.rest.begin_run().with_value(value))
    }

    fn run_in(&self, mut request: ToolRequest, ctx: Context) -> Running<'a, ToolOutput<S>> {
        let Some((Layer { name, middleware }, layers)) = self.rest.layers.split_first() else {
            return (self.last)(request, ctx);
        };
        let state = self.rest.state;
        let own = ctx.scope(name.as_str());
        let next = Self {
            rest: Rest::new(name, layers, state, ctx),
            last: self.last,
        };
        Box::pin(async move {
            middleware.before_tool(&mut request, state, &own).await?;
            let mut output = middleware
                .around_tool(request.clone(), state, &own, &next)
                .await?;
            middleware
                .after_tool(&request, &mut output, state, &own)
                .await?;
            Ok(output)
        })
    }
}

impl<S: AgentState> std::fmt::Debug for NextModel<'_, S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("NextModel").finish_non_exhaustive()
    }
}

impl<S: AgentState> std::fmt::Debug for NextTool<'_, S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("NextTool").finish_non_exhaustive()
    }
}
