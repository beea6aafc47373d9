//! The errors that go back to the model as a result, and do not fail the run.

use stepgraph::{Error, ErrorKind, Result};

/// An error that the model, or the caller, can mend by asking for something else.
pub(crate) fn refusal(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidValue, message)
}

/// Takes a [`refusal`] out of the errors, so that its words reach the model without a step's key.
pub(crate) fn catch_refusal<T>(result: Result<T>) -> Result<std::result::Result<T, String>> {
    match result {
        Err(error) if error.kind() == ErrorKind::InvalidValue => Ok(Err(error.to_string())),
        other => other.map(Ok),
    }
}
