//! What the macros' code refers to. It is not part of the API.

use stepgraph::{NodeError, NodeResult};
pub use {schemars, serde};

/// Lets a `#[tool]` function fail with any error.
pub fn box_error<T>(result: Result<T, impl Into<NodeError>>) -> NodeResult<T> {
    result.map_err(Into::into)
}
