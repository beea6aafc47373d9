//! Sending only the end of a conversation.

use async_trait::async_trait;
use stepgraph::{Context, NodeResult};

use super::size::{Counter, Size, after_instructions, take_before};
use super::{Middleware, ModelCall};
use crate::conversation::AgentState;
use crate::model::{Message, Role};

/// Leaves the oldest messages out of each request. The thread keeps them.
///
/// System messages are always sent, and do not count. The person's latest message and the last round
/// are sent even if they do not fit. A call is never parted from its result.
///
/// ```
/// # use stepgraph_agents::agent::Agent;
/// # use stepgraph_agents::model::{Chat, Scripted};
/// use stepgraph_agents::middleware::Trim;
///
/// # let chat = Chat::new(Scripted::new([]));
/// let agent = Agent::new(chat).with(Trim::tokens(20_000));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Trim {
    size: Size,
    counter: Counter,
}

impl Trim {
    /// Sends as many of the latest messages as fit in this many tokens.
    pub fn tokens(tokens: usize) -> Self {
        Self::new(Size::Tokens(tokens))
    }

    /// Sends at most this many of the latest messages.
    pub fn messages(count: usize) -> Self {
        Self::new(Size::Messages(count))
    }

    /// Counts a message's tokens with your function, in place of [`Message::estimated_tokens`].
    pub fn counter(self, count: impl Fn(&Message) -> usize + Send + Sync + 'static) -> Self {
        Self {
            counter: Counter::new(count),
            ..self
        }
    }

    fn new(size: Size) -> Self {
        Self {
            size,
            counter: Counter::default(),
        }
    }

    fn trim(&self, messages: &mut Vec<Message>) {
        let start = self.size.start_of_tail(messages, &self.counter);
        let is_from_person = |message: &Message| message.role == Role::User;
        // Some providers refuse a conversation that does not begin with the person.
        if let Some(offset) = messages[start..].iter().position(is_from_person) {
            take_before(messages, start + offset);
            return;
        }
        let Some(position) = messages.iter().rposition(is_from_person) else {
            take_before(messages, start);
            return;
        };
        let task = messages.remove(position);
        let room = self.size.less(&task, &self.counter);
        let start = position + room.start_of_tail(&messages[position..], &self.counter);
        take_before(messages, start);
        messages.insert(after_instructions(messages), task);
    }
}

#[async_trait]
impl<S: AgentState> Middleware<S> for Trim {
    async fn before_model(&self, call: &mut ModelCall<S>, _: &S, _: &Context) -> NodeResult<()> {
        self.trim(&mut call.request.messages);
        Ok(())
    }
}
