//! Calling a tool again when it fails.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use stepgraph::{Context, NodeResult, Result, Retry, Step};

use super::{Middleware, NextTool, ToolRequest};
use crate::conversation::AgentState;
use crate::tool::ToolOutput;

const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Calls a tool again after an error, a timeout or a panic. The model gets only the last result.
///
/// All attempts have one idempotency key and one approval, and their count survives a restart. A call
/// that a person or a limit has refused is not tried again.
///
/// ```
/// # use stepgraph_agents::agent::Agent;
/// # use stepgraph_agents::model::{Chat, Scripted};
/// use stepgraph_agents::middleware::RetryTools;
///
/// # let chat = Chat::new(Scripted::new([]));
/// let agent = Agent::new(chat).with(RetryTools::attempts(3).only(["search"]));
/// ```
#[derive(Clone)]
#[must_use]
pub struct RetryTools {
    attempts: u32,
    /// `None` stands for every tool.
    tools: Option<BTreeSet<String>>,
    when: Arc<dyn Fn(&str) -> bool + Send + Sync>,
    first_wait: Duration,
    factor: f64,
}

impl RetryTools {
    /// Makes at most this many attempts at each call, the first included.
    pub fn attempts(attempts: u32) -> Self {
        Self {
            attempts,
            tools: None,
            when: Arc::new(|_| true),
            first_wait: Duration::from_millis(500),
            factor: 2.0,
        }
    }

    /// Retries only these tools.
    pub fn only(self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            tools: Some(tools.into_iter().map(Into::into).collect()),
            ..self
        }
    }

    /// Retries only the errors whose text passes `test`.
    pub fn when(self, test: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        Self {
            when: Arc::new(test),
            ..self
        }
    }

    /// The first wait, and the factor from each wait to the next; 500 ms and 2 by default. Waits stop
    /// growing at a minute, unless the first is longer, and a random part of up to half is taken off.
    pub fn backoff(self, first_wait: Duration, factor: f64) -> Self {
        Self {
            first_wait,
            factor,
            ..self
        }
    }

    fn applies_to(&self, tool: &str) -> bool {
        self.tools.as_ref().is_none_or(|tools| tools.contains(tool))
    }

    /// Waits as the runtime does between a step's attempts: in place, unless an engine can wake the
    /// thread. `Context::sleep` would always stop the run.
    async fn wait(&self, failures: u32, ctx: &Context) -> Result<()> {
        let seconds = self.first_wait.as_secs_f64() * self.factor.powf(f64::from(failures - 1));
        let wait = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        let wait = if self.first_wait > LONGEST_WAIT {
            wait
        } else {
            wait.min(LONGEST_WAIT)
        };
        let fail_once = |step: Step| async move {
            match step.attempt() {
                1 => Err("the tool has failed".into()),
                _ => Ok(()),
            }
        };
        ctx.step(("wait", failures), fail_once)
            .retry(Retry::attempts(2).backoff(wait, 1.0))
            .await
    }
}

#[async_trait]
impl<S: AgentState> Middleware<S> for RetryTools {
    async fn around_tool(
        &self,
        request: ToolRequest,
        _: &S,
        ctx: &Context,
        next: &NextTool<'_, S>,
    ) -> NodeResult<ToolOutput<S>> {
        if !self.applies_to(&request.call.name) {
            return next.run(request).await;
        }
        for failures in 1..self.attempts {
            let output = next.run(request.clone()).await?;
            let is_final = !output.is_error || output.is_rejected() || output.is_refused();
            if is_final || !(self.when)(&output.content) {
                return Ok(output);
            }
            self.wait(failures, ctx).await?;
        }
        next.run(request).await
    }
}

impl std::fmt::Debug for RetryTools {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RetryTools")
            .field("attempts", &self.attempts)
            .finish_non_exhaustive()
    }
}
