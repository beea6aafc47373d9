//! What a thread waits for and which failures stand in it, as those who watch it see them.

use std::fmt;
use std::time::SystemTime;

use super::question::QuestionId;
use crate::clock::Time;
use crate::progress::PendingWait;
use crate::record::{Awaited, Progress, StoredError};

/// One thing that a task waits for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Waiting {
    /// The path of the node that waits.
    pub node: String,
    /// The key that the node gave. The alternatives of one `first` share it, and it is empty if the
    /// node itself waits for a retry or a limit.
    pub key: String,
    /// What would end the wait.
    pub reason: Reason,
    /// When the wait ends by itself.
    pub until: Option<SystemTime>,
}

/// What a task waits for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// An answer to the question with this id.
    Answer(QuestionId),
    /// A signal of this name.
    Signal(String),
    /// The end of the child thread with this id.
    Child(String),
    /// A time.
    Timer,
    /// Another attempt, after one that failed with this message.
    Retry(String),
    /// Room under the limit of this name.
    Limit(String),
}

impl Waiting {
    pub(crate) fn all(progress: &Progress) -> Vec<Self> {
        progress.pending().map(Self::new).collect()
    }

    pub(crate) fn new(pending: PendingWait<'_>) -> Self {
        let wait = pending.wait;
        let reason = match wait.awaited.clone() {
            Some(Awaited::Signal(name)) => Reason::Signal(name),
            Some(Awaited::Child(id)) => Reason::Child(id),
            Some(Awaited::Retry(error)) => Reason::Retry(error),
            Some(Awaited::Limit(name)) => Reason::Limit(name),
            None if wait.question.is_some() => Reason::Answer(QuestionId(wait.id)),
            None => Reason::Timer,
        };
        let mut key = pending.node_key();
        if wait.is_parking() {
            key = key.rsplit_once('#').map_or(key, |(step, _)| step);
        }
        Self {
            node: wait.node.clone(),
            key: key.into(),
            reason,
            until: wait.expires_at().map(Time::into),
        }
    }
}

/// Reads as the object of "waits for".
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Answer(_) => write!(f, "an answer"),
            Self::Signal(name) => write!(f, "the signal `{name}`"),
            Self::Child(id) => write!(f, "the child `{id}`"),
            Self::Timer => write!(f, "a timer"),
            Self::Retry(error) => write!(f, "a retry after \"{error}\""),
            Self::Limit(name) => write!(f, "the limit `{name}`"),
        }
    }
}

/// A step or a call whose failure stands. See [`Thread::clear_failure`](crate::Thread::clear_failure).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StandingFailure {
    /// The key of the step or the call.
    pub key: String,
    /// The error's message.
    pub message: String,
}

impl StandingFailure {
    pub(crate) fn all(progress: &Progress) -> Vec<Self> {
        let failures = progress.tasks.values().flat_map(|task| &task.failures);
        let show = |(key, error): (&String, &StoredError)| Self {
            key: key.clone(),
            message: error.message.clone(),
        };
        failures.map(show).collect()
    }
}
