//! Messages for an agent that is at work.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use stepgraph::{Context, Declarations, NodeResult, Signal};

use super::{Middleware, ModelOutput};
use crate::conversation::AgentState;
use crate::model::Message;

/// Lets a message that is sent with `thread.signal(Steer::new(text))` reach the agent's next model call.
///
/// One that arrives while the model writes its answer gets a further reply. One that arrives after the
/// turn has ended waits for the next turn. All agents of a thread share its signals, so give this to
/// the agent that the person talks to, and not to its sub-agents.
///
/// ```
/// # use stepgraph::MemoryCheckpointer;
/// # use stepgraph_agents::agent::Agent;
/// # use stepgraph_agents::model::{Chat, Scripted};
/// use stepgraph_agents::middleware::{Steer, Steering};
///
/// # async fn example(chat: Chat) -> stepgraph::Result<()> {
/// let graph = Agent::new(chat).with(Steering).build("helper")?;
/// let thread = graph.with_checkpointer(MemoryCheckpointer::new()).thread("ada");
/// thread.signal(Steer::new("Use euros.")).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Steering;

/// A message for an agent with [`Steering`]. Its JSON is a message's, or just the text.
#[derive(Signal, Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Steer(Message);

impl Steer {
    /// What the person says.
    pub fn new(text: impl Into<String>) -> Self {
        Self(Message::user(text))
    }
}

impl From<Message> for Steer {
    fn from(message: Message) -> Self {
        Self(message)
    }
}

#[async_trait]
impl<S: AgentState> Middleware<S> for Steering {
    fn declarations(&self) -> Declarations {
        Declarations::new().receives::<Steer>()
    }

    async fn new_messages(&self, _: &S, ctx: &Context) -> NodeResult<Vec<Message>> {
        let signals = ctx.take_signals("before").await?;
        Ok(signals.into_iter().map(|Steer(message)| message).collect())
    }

    async fn after_model(
        &self,
        output: &mut ModelOutput<S>,
        _: &S,
        ctx: &Context,
    ) -> NodeResult<()> {
        // After a reply with calls the model is called again anyway.
        if output.reply.message.tool_calls.is_empty() {
            for Steer(message) in ctx.take_signals("after").await? {
                output.ask_again(message);
            }
        }
        Ok(())
    }
}
