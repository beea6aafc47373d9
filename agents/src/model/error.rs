//! Why a model gave no reply.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::reply::Reply;
use super::usage::Usage;

/// What went wrong in a call of a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// There were too many requests for now.
    Rate,
    /// The account's credit or quota is used up.
    Quota,
    /// The key is missing, wrong or not allowed to do this.
    Auth,
    /// The request does not fit the model's context.
    ContextLength,
    /// The model declined to answer.
    Refusal,
    /// The provider's content filter blocked the request or the reply.
    Filter,
    /// The reply reached its limit of tokens.
    Length,
    /// The server is overloaded or out of reach, or its reply broke off.
    Unavailable,
    /// The provider does not accept the request.
    InvalidRequest,
    /// Anything else.
    Other,
}

impl ModelErrorKind {
    /// The kind of a [`Chat`](super::Chat)'s error, also when it has been passed on as a node's error.
    /// A timeout is `Unavailable`. It is `None` for an error that is not a model's.
    pub fn of(error: &(dyn std::error::Error + 'static)) -> Option<Self> {
        let error = error.downcast_ref::<stepgraph::Error>()?;
        match error.downcast_ref::<ModelError>() {
            Some(cause) => Some(cause.kind),
            None => (error.kind() == stepgraph::ErrorKind::Timeout).then_some(Self::Unavailable),
        }
    }
}

/// A failed attempt at a reply. Its message may be stored, so it must hold no key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelError {
    pub(super) kind: ModelErrorKind,
    pub(super) message: String,
    pub(super) retry_after: Option<Duration>,
    pub(super) usage: Option<Usage>,
    pub(super) reply: Option<Box<Reply>>,
}

impl ModelError {
    /// A failure of this kind. Those of the kinds `Rate` and `Unavailable` are transient.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            retry_after: None,
            usage: None,
            reply: None,
        }
    }

    /// A failure that another attempt cannot cure, of the kind `Other`.
    pub fn permanent(message: impl Into<String>) -> Self {
        Self::new(ModelErrorKind::Other, message)
    }

    /// A failure that may pass, of the kind `Unavailable`, with the wait that the server asked for.
    pub fn transient(message: impl Into<String>, retry_after: Option<Duration>) -> Self {
        Self::new(ModelErrorKind::Unavailable, message).with_retry_after(retry_after)
    }

    /// Sets the wait that the server asked for.
    #[must_use]
    pub fn with_retry_after(self, retry_after: Option<Duration>) -> Self {
        Self {
            retry_after,
            ..self
        }
    }

    /// Says that the attempt has to be paid for although it failed.
    #[must_use]
    pub fn with_usage(self, usage: Usage) -> Self {
        Self {
            usage: Some(usage),
            ..self
        }
    }

    /// What went wrong.
    pub fn kind(&self) -> ModelErrorKind {
        self.kind
    }

    /// Whether another attempt may succeed.
    pub fn is_transient(&self) -> bool {
        matches!(
            self.kind,
            ModelErrorKind::Rate | ModelErrorKind::Unavailable
        )
    }

    /// The wait that the server asked for.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    /// The tokens that the attempt used, if the provider said.
    pub fn usage(&self) -> Option<Usage> {
        self.usage
    }

    /// The reply as far as it came, if it ended by length, filter or refusal.
    pub fn partial_reply(&self) -> Option<&Reply> {
        self.reply.as_deref()
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ModelError {}
