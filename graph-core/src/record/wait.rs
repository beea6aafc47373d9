//! What a task waits for.

use serde::{Deserialize, Serialize};

use super::child::Ending;
use super::names::Id;
use crate::clock::Time;
use crate::value::Value;

/// A wait for an answer, for something [`Awaited`] or, with neither, for a timer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Wait {
    /// What an answer is addressed to.
    pub id: Id,
    /// The path of the node that waits, such as `research/fetch`.
    pub node: String,
    pub question: Option<StoredQuestion>,
    pub deadline: Option<Deadline>,
    /// The answer or the signal. `None` while the wait is pending.
    pub answer: Option<Value>,
    pub awaited: Option<Awaited>,
    /// The key of the `first` that this is an alternative of. When one ends, the others go.
    pub group: Option<String>,
    /// When the task first waited here. Format 1 did not store it.
    pub since: Time,
    /// `answer` is a signal whose sender could not check its type.
    pub is_unchecked: bool,
    /// How the awaited child ended.
    pub ending: Option<Ending>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Awaited {
    /// The next signal of this name.
    Signal(String),
    /// The end of the thread with this id.
    Child(String),
    /// The deadline, at which an attempt that failed with this message is repeated.
    Retry(String),
    /// The deadline, at which the limit of this name is asked again.
    Limit(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "(String, Value)", into = "(String, Value)")]
pub(crate) struct StoredQuestion {
    /// The name of the question's type.
    pub name: String,
    pub payload: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "(Time, Value)", into = "(Time, Value)")]
pub(crate) struct Deadline {
    pub time: Time,
    /// The answer that holds from `time` on.
    pub default: Value,
}

/// A signal, in a thread's inbox or in the record of the task that took it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StoredSignal {
    pub name: String,
    /// Rises with each signal to the thread, whatever its name.
    pub number: u64,
    /// When it was sent. It is never earlier than that of the signal before it.
    pub time: Time,
    pub value: Value,
    /// Its sender did not know the type, so the node that takes it may have to refuse it.
    pub is_unchecked: bool,
}

// Exports hold these two structs as pairs.

impl From<(String, Value)> for StoredQuestion {
    fn from((name, payload): (String, Value)) -> Self {
        Self { name, payload }
    }
}

impl From<StoredQuestion> for (String, Value) {
    fn from(question: StoredQuestion) -> Self {
        (question.name, question.payload)
    }
}

impl From<(Time, Value)> for Deadline {
    fn from((time, default): (Time, Value)) -> Self {
        Self { time, default }
    }
}

impl From<Deadline> for (Time, Value) {
    fn from(deadline: Deadline) -> Self {
        (deadline.time, deadline.default)
    }
}
