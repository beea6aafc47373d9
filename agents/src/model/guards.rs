//! Checks that follow a context into tools and sub-agents.

use std::borrow::Cow;
use std::sync::Arc;

use parking_lot::Mutex;
use stepgraph::{Context, NodeResult, Result, Step};

use super::call::ToolCall;
use super::request::Request;
use super::spent::Prices;

/// The name of the thread's total of admitted calls, and the start of that for each tool. It is stored.
const TOOL_CALLS: &str = "tool.calls";

/// Held while a call is checked and counted, so that parallel calls cannot share the last place.
static ADMISSION: Mutex<()> = Mutex::new(());

/// Checks that every model call and every tool call has to pass, if its context has them as a value.
///
/// Called graphs inherit a context's values. That is how a middleware's limit reaches a sub-agent that
/// has no such middleware, and a tool that calls a model itself. The checks run inside steps, so they
/// may read the thread's totals, and a call that has been recorded is not checked again.
///
/// ```
/// # use stepgraph::Context;
/// use stepgraph_agents::model::{Guards, Spent};
///
/// fn frugal(ctx: &Context) -> Context {
///     ctx.with_value(Guards::of(ctx).model(|_, ctx| match Spent::of(ctx).calls {
///         ..100 => Ok(()),
///         _ => Err("that is enough for one thread".into()),
///     }))
/// }
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Guards {
    models: Vec<Arc<ModelCheck>>,
    tools: Vec<Arc<ToolCheck>>,
    rewrites: Vec<Arc<Rewrite>>,
    is_quiet: bool,
}

type ModelCheck = dyn Fn(Option<&Prices>, &Context) -> NodeResult<()> + Send + Sync;
type Rewrite = dyn Fn(&mut Request) + Send + Sync;
type ToolCheck = dyn Fn(&ToolCall, &Context) -> Result<(), String> + Send + Sync;

impl Guards {
    /// The guards that `ctx` has already. Add to them, so that those of the agents around stay in force.
    pub fn of(ctx: &Context) -> Self {
        ctx.find::<Self>().cloned().unwrap_or_default()
    }

    /// Adds a check before each attempt of a [`Chat`](super::Chat), which is given that model's prices.
    /// Its error is the call's.
    pub fn model(
        mut self,
        check: impl Fn(Option<&Prices>, &Context) -> NodeResult<()> + Send + Sync + 'static,
    ) -> Self {
        self.models.push(Arc::new(check));
        self
    }

    /// Adds a check before each tool call of an agent. The model gets its error as the call's result.
    /// Such checks run one at a time, so they must be quick.
    pub fn tool(
        mut self,
        check: impl Fn(&ToolCall, &Context) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        self.tools.push(Arc::new(check));
        self
    }

    /// Adds a change that a [`Chat`](super::Chat) makes to each request before it sends it.
    pub fn rewrite(mut self, rewrite: impl Fn(&mut Request) + Send + Sync + 'static) -> Self {
        self.rewrites.push(Arc::new(rewrite));
        self
    }

    /// Keeps every [`Chat`](super::Chat) from streaming, for text that is checked before anyone sees it.
    pub fn quiet(self) -> Self {
        Self {
            is_quiet: true,
            ..self
        }
    }

    /// Whether replies must not be streamed.
    pub fn is_quiet(&self) -> bool {
        self.is_quiet
    }

    /// How many calls of `tool`, or of any tool, have passed checks in this thread. Calls that were made
    /// under no check are not counted.
    pub fn admitted_calls(ctx: &Context, tool: Option<&str>) -> u64 {
        match tool {
            Some(tool) => ctx.usage(&total_of(tool)),
            None => ctx.usage(TOOL_CALLS),
        }
    }

    pub(super) fn check_model(&self, prices: Option<&Prices>, ctx: &Context) -> NodeResult<()> {
        self.models.iter().try_for_each(|check| check(prices, ctx))
    }

    pub(super) fn rewritten<'a>(&self, request: &'a Request) -> Cow<'a, Request> {
        let mut request = Cow::Borrowed(request);
        for rewrite in &self.rewrites {
            rewrite(request.to_mut());
        }
        request
    }

    /// Returns why `call` may not be made, if it may not, as a step of `ctx`.
    pub(crate) async fn check_tool(
        &self,
        call: &ToolCall,
        ctx: &Context,
    ) -> Result<Option<String>> {
        if self.tools.is_empty() {
            return Ok(None);
        }
        ctx.step("guards", |_| async { Ok(self.refusal(call, ctx)) })
            .await
    }

    /// As `check_tool`, and counts the call if it may be made.
    pub(crate) async fn admit_tool(
        &self,
        call: &ToolCall,
        ctx: &Context,
    ) -> Result<Option<String>> {
        if self.tools.is_empty() {
            return Ok(None);
        }
        let admit = |step: Step| async move {
            let _one_at_a_time = ADMISSION.lock();
            let refusal = self.refusal(call, ctx);
            if refusal.is_none() {
                step.add_usage(TOOL_CALLS, 1)?;
                step.add_usage(&total_of(&call.name), 1)?;
            }
            Ok(refusal)
        };
        ctx.step("admit", admit).await
    }

    fn refusal(&self, call: &ToolCall, ctx: &Context) -> Option<String> {
        self.tools.iter().find_map(|check| check(call, ctx).err())
    }
}

fn total_of(tool: &str) -> String {
    format!("{TOOL_CALLS}.{tool}")
}

impl std::fmt::Debug for Guards {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Guards")
            .field("models", &self.models.len())
            .field("tools", &self.tools.len())
            .finish_non_exhaustive()
    }
}
