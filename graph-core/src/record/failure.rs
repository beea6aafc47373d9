//! An error as it is stored, so that a task which runs again can be given it again.

use std::error::Error as StdError;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, NodeError};
use crate::value::Value;

/// The stored name of each kind. A kind that is not listed is stored as that of a node's own error.
const KIND_NAMES: [(ErrorKind, &str); 22] = [
    (ErrorKind::Node, "node"),
    (ErrorKind::InvalidGraph, "invalid_graph"),
    (ErrorKind::Usage, "usage"),
    (ErrorKind::Timeout, "timeout"),
    (ErrorKind::Conflict, "conflict"),
    (ErrorKind::StepLimit, "step_limit"),
    (ErrorKind::Busy, "busy"),
    (ErrorKind::Pending, "pending"),
    (ErrorKind::NotAsked, "not_asked"),
    (ErrorKind::Expired, "expired"),
    (ErrorKind::InvalidValue, "invalid_value"),
    (ErrorKind::TooLarge, "too_large"),
    (ErrorKind::NotFound, "not_found"),
    (ErrorKind::Incompatible, "incompatible"),
    (ErrorKind::Damaged, "damaged"),
    (ErrorKind::NewerFormat, "newer_format"),
    (ErrorKind::Storage, "storage"),
    (ErrorKind::Diverged, "diverged"),
    (ErrorKind::Undo, "undo"),
    (ErrorKind::Cancelled, "cancelled"),
    (ErrorKind::Duplicate, "duplicate"),
    (ErrorKind::Full, "full"),
];

/// A longer message is cut, so that storing a failure cannot itself fail.
const MAX_MESSAGE: usize = 64 << 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StoredError {
    pub kind: String,
    /// The error's message with that of its cause, but without the place where it happened.
    pub message: String,
    pub node: Option<String>,
    pub superstep: Option<u64>,
    /// The user's own error, if the step named its type.
    pub cause: Option<Value>,
}

impl StoredError {
    pub(crate) fn new(error: &Error) -> Self {
        let mut kinds = KIND_NAMES.into_iter();
        let found = kinds.find(|(kind, _)| *kind == error.kind());
        let (_, kind) = found.unwrap_or(KIND_NAMES[0]);
        let mut message = error.reason();
        message.truncate(message.floor_char_boundary(MAX_MESSAGE));
        Self {
            kind: kind.into(),
            message,
            node: error.node().map(String::from),
            superstep: error.superstep(),
            cause: None,
        }
    }

    /// An error with the same kind, message and place. `cause` is the decoded [`Self::cause`].
    pub(crate) fn to_error(&self, cause: Option<NodeError>) -> Error {
        let mut kinds = KIND_NAMES.into_iter();
        let found = kinds.find(|(_, name)| *name == self.kind);
        let (kind, _) = found.unwrap_or(KIND_NAMES[0]);
        let replayed = Replayed {
            message: self.message.clone(),
            cause,
        };
        let error = Error::new(kind, "").caused_by(replayed);
        match (&self.node, self.superstep) {
            (Some(node), Some(superstep)) => error.in_node(node.clone(), superstep),
            _ => error,
        }
    }
}

/// Shows the stored message, and lets `downcast_ref` find the user's own error behind it.
#[derive(Debug)]
struct Replayed {
    message: String,
    cause: Option<NodeError>,
}

impl fmt::Display for Replayed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl StdError for Replayed {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(self.cause.as_deref()?)
    }
}
