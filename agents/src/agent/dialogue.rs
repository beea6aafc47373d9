//! The state of an agent that needs none of its own.

use stepgraph::State;

use crate::conversation::{AgentState, Slots};
use crate::model::{Message, Usage};

/// The state of an [`Agent::new`](super::Agent::new).
#[derive(State, AgentState, Clone, Debug, Default)]
#[non_exhaustive]
pub struct Dialogue {
    /// The conversation, tool calls and results included.
    #[state(upsert)]
    pub messages: Vec<Message>,
    /// The tokens of the agent's own replies. [`Spent`](crate::model::Spent) also counts those of its
    /// tools, middleware and sub-agents.
    #[state(reduce = Usage::include)]
    pub usage: Usage,
    /// The model calls since the last input.
    #[state(add, per_run)]
    pub rounds: u32,
    /// What middleware keeps.
    #[state(merge)]
    pub slots: Slots,
}

impl Dialogue {
    /// A dialogue that begins with these messages, as when the agent is a subgraph of your own state.
    pub fn new(messages: impl IntoIterator<Item = Message>) -> Self {
        Self {
            messages: messages.into_iter().collect(),
            ..Self::default()
        }
    }
}
