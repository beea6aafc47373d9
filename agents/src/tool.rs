//! Functions that a model can call.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use stepgraph::{Context, NodeResult, Step};

use crate::model::{ToolSpec, schema};

/// A function with a name, a description and typed arguments.
///
/// ```
/// use stepgraph_agents::tool::Tool;
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Refund {
///     /// The amount in cents.
///     cents: u64,
/// }
///
/// let refund = Tool::new("refund", "Pays money back", |Refund { cents }, _| async move { Ok(cents) }).needs_approval();
/// ```
#[derive(Clone)]
#[must_use]
pub struct Tool {
    spec: ToolSpec,
    body: Arc<Body>,
    /// What is wrong with these arguments, if that can be told without a call.
    pub(crate) problem: fn(&Json) -> Option<String>,
    pub(crate) needs_approval: bool,
    pub(crate) timeout: Duration,
}

type Body = dyn Fn(Json, Invocation) -> BoxFuture<'static, NodeResult<String>> + Send + Sync;

/// What a tool is told besides its arguments. A call is a recorded step, so it cannot ask or sleep.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub(crate) ctx: Context,
    pub(crate) step: Step,
}

impl Invocation {
    /// For the run's context values, the store and events.
    pub fn context(&self) -> &Context {
        &self.ctx
    }

    /// The same for every attempt at this call. See [`Step::idempotency_key`].
    pub fn idempotency_key(&self) -> String {
        self.step.idempotency_key()
    }
}

impl Tool {
    /// A tool whose arguments are a struct. The model reads its doc comments, and gets the result
    /// as JSON or, if it is a string, as that text.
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
        let tool = Self::untyped(
            name,
            description,
            schema::<A>(),
            move |arguments, invocation| {
                let call =
                    serde_json::from_value(arguments).map(|arguments| body(arguments, invocation));
                async move {
                    let call = call.map_err(|error| format!("invalid arguments: {error}"))?;
                    Ok(match serde_json::to_value(call.await?)? {
                        Json::String(text) => text,
                        other => other.to_string(),
                    })
                }
            },
        );
        Self {
            problem: |arguments| {
                A::deserialize(arguments)
                    .err()
                    .map(|error| error.to_string())
            },
            ..tool
        }
    }

    /// A tool whose schema is known only at run time. It has to check its own arguments.
    pub fn untyped<F: Future<Output = NodeResult<String>> + Send + 'static>(
        name: &str,
        description: &str,
        parameters: Json,
        body: impl Fn(Json, Invocation) -> F + Send + Sync + 'static,
    ) -> Self {
        Self {
            spec: ToolSpec {
                name: name.into(),
                description: description.into(),
                parameters,
            },
            body: Arc::new(move |arguments, invocation| Box::pin(body(arguments, invocation))),
            problem: |_| None,
            needs_approval: false,
            timeout: Duration::from_secs(300),
        }
    }

    /// Makes an [`Agent`](crate::agent::Agent) ask a person before each call.
    pub fn needs_approval(self) -> Self {
        Self {
            needs_approval: true,
            ..self
        }
    }

    /// The limit for one call; five minutes by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// What a model is told of it.
    pub fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    /// Calls the tool as a recorded step.
    pub async fn call(
        &self,
        ctx: &Context,
        key: impl Into<stepgraph::Key>,
        arguments: &Json,
    ) -> stepgraph::Result<String> {
        ctx.step(key, |step| {
            (self.body)(
                arguments.clone(),
                Invocation {
                    ctx: ctx.clone(),
                    step,
                },
            )
        })
        .timeout(self.timeout)
        .await
    }
}

impl std::fmt::Debug for Tool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Tool").field(&self.spec.name).finish()
    }
}
