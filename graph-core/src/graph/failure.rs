//! What an error handler is told about the error that it handles.

use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind};

/// The input of an error handler. See [`Builder::on_error`](crate::Builder::on_error).
// This is stored as the input of the handler's task, so its field names are part of the format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// The path of the node that failed.
    pub node: String,
    /// The error's message, without the thread, the node and the superstep.
    pub message: String,
    /// Whether the error was a timeout.
    pub timed_out: bool,
}

impl Failure {
    /// Makes the input that a handler would be given for this error. Use it to test a handler.
    pub fn new(error: &Error) -> Self {
        Self {
            node: error.node().unwrap_or_default().into(),
            message: error.reason(),
            timed_out: error.kind() == ErrorKind::Timeout,
        }
    }
}
