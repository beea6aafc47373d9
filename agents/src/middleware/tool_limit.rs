//! A limit on how often tools are called.

use async_trait::async_trait;
use stepgraph::{Context, Error, ErrorKind, NodeResult};

use super::notice::end_turn;
use super::{Middleware, ModelCall, ModelOutput, NextModel, NextTool, ToolRequest};
use crate::conversation::{HasSlots, Slot};
use crate::model::{Guards, Role};
use crate::tool::ToolOutput;

/// Refuses tool calls past a number, those of sub-agents at any depth included.
///
/// The limit is exact, also for parallel calls. A call that a person rejects does not count, and one
/// that is retried counts once. The model gets an error as a refused call's result and goes on, unless
/// the limit [ends the turn](Self::ends_turn) or [fails](Self::fails).
///
/// ```
/// # use stepgraph_agents::agent::Agent;
/// # use stepgraph_agents::model::{Chat, Scripted};
/// use stepgraph_agents::middleware::ToolLimit;
///
/// # let chat = Chat::new(Scripted::new([]));
/// let agent = Agent::new(chat).with(ToolLimit::of("search", 10).per_turn());
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ToolLimit {
    /// `None` stands for all tools together.
    tool: Option<String>,
    limit: u64,
    is_per_turn: bool,
    after_refusal: AfterRefusal,
}

#[derive(Clone, Copy, Debug)]
enum AfterRefusal {
    GoOn,
    EndTurn,
    Fail,
}

impl ToolLimit {
    /// Allows a thread this many calls of all tools together.
    pub fn total(calls: u64) -> Self {
        Self {
            tool: None,
            limit: calls,
            is_per_turn: false,
            after_refusal: AfterRefusal::GoOn,
        }
    }

    /// Allows a thread this many calls of one tool.
    pub fn of(tool: impl Into<String>, calls: u64) -> Self {
        Self {
            tool: Some(tool.into()),
            ..Self::total(calls)
        }
    }

    /// Allows that many for each input, and not for the whole thread.
    pub fn per_turn(self) -> Self {
        Self {
            is_per_turn: true,
            ..self
        }
    }

    /// Once one of the agent's own calls has been refused, ends the turn with a reply that says so.
    pub fn ends_turn(self) -> Self {
        Self {
            after_refusal: AfterRefusal::EndTurn,
            ..self
        }
    }

    /// Once one of the agent's own calls has been refused, fails the run with `ErrorKind::StepLimit`.
    pub fn fails(self) -> Self {
        Self {
            after_refusal: AfterRefusal::Fail,
            ..self
        }
    }

    /// Holds the thread's count at the start of the turn.
    fn slot(&self) -> Slot<u64> {
        let all = Slot::new("tool_limit");
        match &self.tool {
            Some(tool) => all.at(tool),
            None => all,
        }
    }

    fn count(&self, ctx: &Context) -> u64 {
        Guards::admitted_calls(ctx, self.tool.as_deref())
    }

    fn reason(&self) -> String {
        let tools = self
            .tool
            .as_ref()
            .map_or("tools".into(), |tool| format!("`{tool}`"));
        let period = if self.is_per_turn {
            "turn"
        } else {
            "conversation"
        };
        format!(
            "the limit for calls of {tools} in this {period}, which is {}, is reached",
            self.limit
        )
    }

    fn refusal(&self) -> String {
        format!(
            "The call was not made, because {}. Do without it.",
            self.reason()
        )
    }
}

#[async_trait]
impl<S: HasSlots> Middleware<S> for ToolLimit {
    async fn around_model(
        &self,
        mut call: ModelCall<S>,
        state: &S,
        ctx: &Context,
        next: &NextModel<'_, S>,
    ) -> NodeResult<ModelOutput<S>> {
        if self.is_per_turn && call.is_first {
            let count = ctx.step("count", |_| async { Ok(self.count(ctx)) }).await?;
            self.slot().set(&mut call.update, &count)?;
        }
        let refusal = self.refusal();
        let latest = state.messages().iter().rev();
        let mut results = latest.take_while(|message| message.role == Role::Tool);
        let has_refused = results.any(|result| result.is_error && result.content == refusal);
        match self.after_refusal {
            AfterRefusal::EndTurn if has_refused => {
                let text = format!("I have stopped, because {}.", self.reason());
                Ok(end_turn(call, "tool_limit", text, ctx).await)
            }
            AfterRefusal::Fail if has_refused => {
                Err(Error::new(ErrorKind::StepLimit, self.reason()).into())
            }
            _ => next.run(call).await,
        }
    }

    async fn around_tool(
        &self,
        request: ToolRequest,
        state: &S,
        ctx: &Context,
        next: &NextTool<'_, S>,
    ) -> NodeResult<ToolOutput<S>> {
        let start = if self.is_per_turn {
            self.slot().get(state)?
        } else {
            None
        };
        let ceiling = start.unwrap_or(0).saturating_add(self.limit);
        let limit = self.clone();
        let guards = Guards::of(ctx).tool(move |call, ctx| {
            let applies = limit.tool.as_ref().is_none_or(|tool| *tool == call.name);
            if applies && limit.count(ctx) >= ceiling {
                return Err(limit.refusal());
            }
            Ok(())
        });
        next.run_with(request, guards).await
    }
}
