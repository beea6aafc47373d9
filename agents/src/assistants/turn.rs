//! The checks on a turn's input that both assistants make.

use stepgraph::{Error, ErrorKind, Migration, NodeError, Result};

use crate::model::{Message, Role};

/// The most bytes in the id of a user.
///
/// It becomes part of a key in the store.
const MAX_USER: usize = 128;

/// The error for input that the assistant does not take.
pub(crate) fn refusal(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::Usage, why)
}

/// The error for an assistant's data that cannot be read.
pub(crate) fn bad_data(cause: NodeError) -> Error {
    Error::new(ErrorKind::InvalidValue, cause.to_string())
}

/// The last thing that the person said.
pub(crate) fn question(messages: &[Message]) -> &str {
    messages
        .iter()
        .rfind(|message| message.role == Role::User)
        .map_or("", |message| &message.content)
}

/// Refuses a message of more than `limit` characters.
pub(crate) fn within(text: &str, limit: usize) -> Result<()> {
    if text.chars().count() > limit {
        return Err(refusal(format!(
            "the message is longer than {limit} characters"
        )));
    }
    Ok(())
}

/// The question, if it is new, and neither empty nor too long.
pub(crate) fn checked(messages: &[Message], limit: usize) -> Result<&str> {
    match messages.last().filter(|message| message.role == Role::User) {
        None => Err(refusal(
            "the input must end with a message from the person, in `messages`",
        )),
        Some(message) if message.content.trim().is_empty() => Err(refusal("the message is empty")),
        Some(message) => within(&message.content, limit).map(|()| message.content.as_str()),
    }
}

/// The thread's user after a turn that was `given` this one.
///
/// A thread holds what its user has said, so it cannot pass to another.
pub(crate) fn user(stored: Option<&str>, given: Option<&str>) -> Result<Option<String>> {
    match (stored, given) {
        (Some(stored), Some(given)) if stored != given => {
            Err(refusal("the thread belongs to another user"))
        }
        (_, Some(given))
            if given.is_empty() || given.len() > MAX_USER || given.contains(char::is_control) =>
        {
            Err(refusal(format!(
                "a user's id has 1 to {MAX_USER} bytes and no control characters"
            )))
        }
        _ => Ok(stored.or(given).map(String::from)),
    }
}

/// Threads of version 1 have no `first_user`, and new input could replace their `user` unseen.
pub(crate) fn migrations() -> Vec<Migration> {
    let copy_user = Migration::to(2).state(|values| {
        let user: Option<String> = match values.get("user") {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            user => user?,
        };
        Ok(values.set("first_user", &user)?)
    });
    vec![copy_user]
}
