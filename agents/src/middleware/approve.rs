//! Choosing the calls that a person has to approve.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use stepgraph::{Context, NodeResult};

use super::{Middleware, ToolRequest};
use crate::conversation::AgentState;
use crate::model::ToolCall;

/// Has the agent ask a person before some calls. It never waives an approval that a tool needs anyway.
///
/// ```
/// # use stepgraph_agents::{agent::Agent, middleware::RequireApproval, model::{Chat, Scripted}};
/// # let chat = Chat::new(Scripted::new([]));
/// let large = RequireApproval::when(|call, _| call.args["cents"].as_u64().is_none_or(|cents| cents > 5_000));
/// let agent = Agent::new(chat).with(large);
/// ```
#[must_use]
pub struct RequireApproval<S> {
    test: Arc<Test<S>>,
}

type Test<S> = dyn Fn(&ToolCall, &S) -> bool + Send + Sync;

impl<S> RequireApproval<S> {
    /// Asks before each call of these tools.
    pub fn tools(tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let tools: BTreeSet<String> = tools.into_iter().map(Into::into).collect();
        Self::when(move |call, _| tools.contains(&call.name))
    }

    /// Asks before each call of any tool but these.
    pub fn all_but(tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let tools: BTreeSet<String> = tools.into_iter().map(Into::into).collect();
        Self::when(move |call, _| !tools.contains(&call.name))
    }

    /// Asks before each call that passes `test`, which is also given the state. The arguments are as
    /// the model wrote them, so they may not fit the tool.
    pub fn when(test: impl Fn(&ToolCall, &S) -> bool + Send + Sync + 'static) -> Self {
        Self {
            test: Arc::new(test),
        }
    }
}

#[async_trait]
impl<S: AgentState> Middleware<S> for RequireApproval<S> {
    async fn before_tool(
        &self,
        request: &mut ToolRequest,
        state: &S,
        _: &Context,
    ) -> NodeResult<()> {
        request.needs_approval |= (self.test)(&request.call, state);
        Ok(())
    }
}

impl<S> std::fmt::Debug for RequireApproval<S> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RequireApproval").finish_non_exhaustive()
    }
}
