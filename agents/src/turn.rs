//! The checks on a turn's input that both assistants make.

use stepgraph::NodeResult;

use crate::model::{Message, Role};

/// It becomes part of a key in the store.
const MAX_USER: usize = 128;

/// The last thing that the person said.
pub(crate) fn question(messages: &[Message]) -> &str {
    messages.iter().rfind(|message| message.role == Role::User).map_or("", |message| &message.content)
}

pub(crate) fn within(text: &str, limit: usize) -> NodeResult<()> {
    if text.chars().count() > limit {
        return Err(format!("the message is longer than {limit} characters").into());
    }
    Ok(())
}

/// The question, if it is new, and neither empty nor too long.
pub(crate) fn checked(messages: &[Message], limit: usize) -> NodeResult<&str> {
    match messages.last().filter(|message| message.role == Role::User) {
        None => Err("the input must end with a message from the person, in `messages`".into()),
        Some(message) if message.content.trim().is_empty() => Err("the message is empty".into()),
        Some(message) => within(&message.content, limit).map(|()| message.content.as_str()),
    }
}

/// A thread holds what its user has said, so it cannot pass to another.
pub(crate) fn user(stored: Option<&str>, given: Option<&str>) -> NodeResult<Option<String>> {
    match (stored, given) {
        (Some(stored), Some(given)) if stored != given => Err("the thread belongs to another user".into()),
        (_, Some(given))
            if given.is_empty() || given.len() > MAX_USER || given.contains(char::is_control) =>
        {
            Err(format!("a user's id has 1 to {MAX_USER} bytes and no control characters").into())
        }
        _ => Ok(stored.or(given).map(String::from)),
    }
}
