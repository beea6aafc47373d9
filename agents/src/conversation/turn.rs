//! Reading from the messages where an agent's turn stands.
//!
//! The messages are the only truth about that. A person may edit them at any pause, so nothing is
//! remembered beside them.

use std::collections::BTreeSet;

use crate::model::{Message, Role, ToolCall};

/// In the metadata of a tool's result: the model is not called again.
pub(crate) const ENDS_TURN: &str = "ends_turn";
/// In the metadata of a tool's result: the name of the route to which the agent hands over.
pub(crate) const HANDOFF: &str = "handoff";
/// In the metadata of a message that middleware added to make the model try again.
pub(crate) const FOLLOW_UP: &str = "follow_up";

/// The model's last reply and the results after it.
pub(crate) struct Round<'a> {
    reply: &'a Message,
    results: &'a [Message],
}

impl<'a> Round<'a> {
    /// The round with which `messages` end. There is none once someone else has spoken.
    pub(crate) fn last(messages: &'a [Message]) -> Option<Self> {
        let position = messages
            .iter()
            .rposition(|message| message.role != Role::Tool)?;
        let reply = &messages[position];
        let results = &messages[position + 1..];
        (reply.role == Role::Assistant).then_some(Self { reply, results })
    }

    /// The calls that have no result. Of several with one id, only the first counts.
    pub(crate) fn open_calls(&self) -> Vec<&'a ToolCall> {
        let answered = self
            .results
            .iter()
            .filter_map(|result| result.tool_call_id.as_ref());
        let mut seen: BTreeSet<&String> = answered.collect();
        let calls = self.reply.tool_calls.iter();
        calls.filter(|call| seen.insert(&call.id)).collect()
    }

    /// The first result that ends the turn.
    pub(crate) fn final_result(&self) -> Option<&'a Message> {
        let mut results = self.results.iter();
        results.find(|result| result.metadata.contains_key(ENDS_TURN))
    }

    /// The message with which the turn has ended, if it has.
    pub(crate) fn answer(&self) -> Option<&'a Message> {
        if self.reply.tool_calls.is_empty() {
            return Some(self.reply);
        }
        self.final_result()
    }

    /// The name of the route to which a result hands over.
    pub(crate) fn handoff(&self) -> Option<&'a str> {
        self.results.iter().find_map(handoff_of)
    }
}

pub(crate) fn handoff_of(message: &Message) -> Option<&str> {
    message.metadata.get(HANDOFF)?.as_str()
}

/// The messages after the last one that a person wrote.
pub(crate) fn since_input(messages: &[Message]) -> &[Message] {
    let is_input =
        |message: &Message| message.role == Role::User && !message.metadata.contains_key(FOLLOW_UP);
    match messages.iter().rposition(is_input) {
        Some(position) => &messages[position + 1..],
        None => messages,
    }
}
