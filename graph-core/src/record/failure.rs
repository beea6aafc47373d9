//! Errors as they are stored: that of a step, which a rerun is given again, and that of a run.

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

pub(crate) fn name_of_kind(kind: ErrorKind) -> &'static str {
    let found = KIND_NAMES.into_iter().find(|(listed, _)| *listed == kind);
    found.unwrap_or(KIND_NAMES[0]).1
}

pub(crate) fn kind_named(name: &str) -> ErrorKind {
    let found = KIND_NAMES.into_iter().find(|(_, listed)| *listed == name);
    found.unwrap_or(KIND_NAMES[0]).0
}

/// A longer message is cut, so that storing a failure cannot itself fail.
const MAX_MESSAGE: usize = 64 << 10;

/// The error of a step, a call or a task.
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
        let mut message = error.reason();
        message.truncate(message.floor_char_boundary(MAX_MESSAGE));
        Self {
            kind: name_of_kind(error.kind()).into(),
            message,
            node: error.node().map(String::from),
            superstep: error.superstep(),
            cause: None,
        }
    }

    /// An error with the same kind, message and place. `cause` is the decoded [`Self::cause`].
    pub(crate) fn to_error(&self, cause: Option<NodeError>) -> Error {
        let replayed = Replayed {
            message: self.message.clone(),
            cause,
        };
        let error = Error::new(kind_named(&self.kind), "").caused_by(replayed);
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

/// The error that ended a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "ExportedFailure")]
pub(crate) struct RunFailure {
    /// The error as it is displayed, with the place where it happened.
    pub message: String,
    /// The path of the node that failed, unless the error is the run's own.
    pub node: Option<String>,
}

impl RunFailure {
    pub(crate) fn new(error: &Error) -> Self {
        Self {
            message: error.to_string(),
            node: error.node().map(String::from),
        }
    }

    /// Format 1 stored only the message, which begins "node `path`, step 3: " if a node failed. The
    /// thread may be named before that.
    pub(crate) fn from_format_1(message: String) -> Self {
        let mut place = message.as_str();
        if let Some(rest) = place.strip_prefix("thread `") {
            place = rest.split_once("`, ").map_or("", |(_thread, rest)| rest);
        }
        let mut node = None;
        if let Some(rest) = place.strip_prefix("node `")
            && let Some((path, _)) = rest.split_once("`, step ")
        {
            node = Some(path.to_owned());
        }
        Self { message, node }
    }
}

/// The forms that a [`RunFailure`] has in exports.
#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum ExportedFailure {
    Format1(String),
    Format2 {
        message: String,
        node: Option<String>,
    },
}

impl From<ExportedFailure> for RunFailure {
    fn from(exported: ExportedFailure) -> Self {
        match exported {
            ExportedFailure::Format1(message) => Self::from_format_1(message),
            ExportedFailure::Format2 { message, node } => Self { message, node },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_of_format_1_has_the_node_that_its_message_begins_with() {
        for (message, node) in [
            ("node `a/b`, step 2: node `c` is down", Some("a/b")),
            ("thread `t`, node `a`, step 2: declined", Some("a")),
            ("step 2: the graph has no node `a`", None),
            ("thread `t`: the graph has no node `a`", None),
        ] {
            let exported: RunFailure = serde_json::from_value(message.into()).unwrap();
            assert_eq!(exported.message, message);
            assert_eq!(exported.node.as_deref(), node);
        }
    }
}
