//! What the macros' code refers to. It is not part of the API.

use stepgraph::{NodeError, NodeResult};
pub use {schemars, serde};

/// What a `#[tool]` function returns. It may fail with any error.
#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "a tool returns a `Result`, such as `NodeResult<String>`"
)]
pub trait ToolResult {
    type Output;

    fn box_error(self) -> NodeResult<Self::Output>;
}

#[diagnostic::do_not_recommend]
impl<T, E: Into<NodeError>> ToolResult for Result<T, E> {
    type Output = T;

    fn box_error(self) -> NodeResult<T> {
        self.map_err(Into::into)
    }
}
