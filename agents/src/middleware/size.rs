//! Measuring messages, and choosing where a conversation may be cut.

use std::sync::Arc;

use crate::model::{Message, Role};

/// Counts the tokens of one message.
#[derive(Clone)]
pub(super) struct Counter(Arc<dyn Fn(&Message) -> usize + Send + Sync>);

impl Counter {
    pub(super) fn new(count: impl Fn(&Message) -> usize + Send + Sync + 'static) -> Self {
        Self(Arc::new(count))
    }
}

impl Default for Counter {
    fn default() -> Self {
        Self::new(Message::estimated_tokens)
    }
}

impl std::fmt::Debug for Counter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Counter").finish_non_exhaustive()
    }
}

/// An amount of conversation. System messages are no part of it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Size {
    Tokens(usize),
    Messages(usize),
}

impl Size {
    /// Returns the position of the latest message that does not fit, counting from the end, or
    /// `None` if all do. Earlier messages are not measured, so a long history costs nothing.
    pub(super) fn overflow(self, messages: &[Message], counter: &Counter) -> Option<usize> {
        let (Self::Tokens(limit) | Self::Messages(limit)) = self;
        let mut total = 0_usize;
        messages.iter().rposition(|message| {
            total = total.saturating_add(self.of(message, counter));
            total > limit
        })
    }

    /// Returns where the longest tail of `messages` that fits begins.
    ///
    /// It never begins between a call and its result. It holds the last message or, if that is a
    /// result, its whole round, even if they do not fit.
    pub(super) fn start_of_tail(self, messages: &[Message], counter: &Counter) -> usize {
        let Some(overflow) = self.overflow(messages, counter) else {
            return 0;
        };
        let may_begin = |message: &Message| !matches!(message.role, Role::Tool | Role::System);
        match messages[overflow + 1..].iter().position(may_begin) {
            Some(offset) => overflow + 1 + offset,
            None => messages.iter().rposition(may_begin).unwrap_or(0),
        }
    }

    /// What is left of this size beside `message`.
    pub(super) fn less(self, message: &Message, counter: &Counter) -> Self {
        let taken = self.of(message, counter);
        match self {
            Self::Tokens(tokens) => Self::Tokens(tokens.saturating_sub(taken)),
            Self::Messages(count) => Self::Messages(count.saturating_sub(taken)),
        }
    }

    fn of(self, message: &Message, counter: &Counter) -> usize {
        match self {
            _ if message.role == Role::System => 0,
            Self::Tokens(_) => (counter.0)(message),
            Self::Messages(_) => 1,
        }
    }
}

/// Takes the messages before `end` out of `messages`, except for system messages.
pub(super) fn take_before(messages: &mut Vec<Message>, end: usize) -> Vec<Message> {
    let is_conversation = |message: &mut Message| message.role != Role::System;
    messages.extract_if(..end, is_conversation).collect()
}

/// Returns the position after the system messages at the start.
pub(super) fn after_instructions(messages: &[Message]) -> usize {
    messages
        .iter()
        .take_while(|message| message.role == Role::System)
        .count()
}
