//! What the macros expand to. None of it is part of the public API.

use std::fmt;

use crate::error::{NodeError, NodeResult};
use crate::state::Update;

#[diagnostic::on_unimplemented(
    message = "a node must return a `Result`, not `{Self}`",
    note = "return `NodeResult<OrderUpdate>` for the state `Order`"
)]
pub trait NodeReturn {
    type Output;

    fn into_result(self) -> NodeResult<Self::Output>;
}

#[diagnostic::do_not_recommend]
impl<T, E: Into<NodeError>> NodeReturn for Result<T, E> {
    type Output = T;

    #[inline]
    fn into_result(self) -> NodeResult<T> {
        self.map_err(Into::into)
    }
}

pub fn debug_update(update: &impl Update, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match update.to_json() {
        Ok(json) => write!(f, "{name} {json}"),
        Err(error) => write!(f, "{name} <{error}>"),
    }
}

/// The bound on a generic question's parameters. It spares the macro naming serde.
pub trait Storable: serde::Serialize + serde::de::DeserializeOwned + Send + 'static {}

impl<T: serde::Serialize + serde::de::DeserializeOwned + Send + 'static> Storable for T {}
