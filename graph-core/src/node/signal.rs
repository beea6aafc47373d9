//! The type of a signal.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::error::{Error, ErrorKind, Result};
use crate::value::Value;

/// A message from outside that a node can wait for. Derive it, or:
///
/// ```
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Paid {
///     cents: u64,
/// }
///
/// impl stepgraph::Signal for Paid {
///     const NAME: &str = "Paid";
/// }
/// ```
///
/// Send one with [`Thread::signal`](crate::Thread::signal), and take it with
/// [`Context::signal`](crate::Context::signal) or [`Context::first`](crate::Context::first).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a signal",
    note = "add `#[derive(Signal, Serialize, Deserialize)]` to it"
)]
pub trait Signal: Serialize + DeserializeOwned + Send + 'static {
    /// The name under which it is sent and stored, unique within a graph.
    const NAME: &str;
}

/// What a graph knows of a signal that it has declared.
#[derive(Clone, Copy)]
pub(crate) struct SignalType {
    /// Checks JSON against the type, and encodes it as a typed signal would be.
    pub from_json: fn(&Json) -> Result<Value>,
    /// Checks a value that another type of the same name may have written.
    pub check: fn(&Value) -> Result<()>,
}

impl SignalType {
    pub(crate) fn of<T: Signal>() -> Self {
        Self {
            from_json: |json| match crate::value::from_json::<T>(json.clone()) {
                Ok(signal) => Value::encode_checked(&signal),
                Err(cause) => Err(Error::new(ErrorKind::InvalidValue, "").caused_by(cause)),
            },
            check: |value| value.decode::<T>().map(drop),
        }
    }
}
