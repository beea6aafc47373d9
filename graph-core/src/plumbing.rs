//! The items that the macros' output refers to.
//!
//! They are `pub` because that output is compiled in the user's crate. None of them is part of the
//! public API.

use std::fmt;

use crate::error::{NodeError, NodeResult};
use crate::state::Update;

/// The return type of a node's function: a `Result` whose error converts to a [`NodeError`].
///
/// A macro sees only the tokens of a type, so it cannot look through an alias such as `NodeResult`.
/// This trait lets the compiler find the success type, and gives a clear error for other types.
#[diagnostic::on_unimplemented(
    message = "a node must return a `Result`, not `{Self}`",
    note = "return `NodeResult<OrderUpdate>` for the state `Order`"
)]
pub trait NodeReturn {
    /// The type that the function returns on success.
    type Output;

    /// Converts the error to a [`NodeError`].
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

/// The return type of a workflow's function, as [`NodeReturn`] is of a node's.
#[diagnostic::on_unimplemented(
    message = "a workflow must return a `Result`, not `{Self}`",
    note = "return `NodeResult<{Self}>`"
)]
pub trait WorkflowReturn {
    /// The type that the function returns on success.
    type Output;

    /// Converts the error to a [`NodeError`].
    fn into_result(self) -> NodeResult<Self::Output>;
}

#[diagnostic::do_not_recommend]
impl<T, E: Into<NodeError>> WorkflowReturn for Result<T, E> {
    type Output = T;

    fn into_result(self) -> NodeResult<T> {
        self.map_err(Into::into)
    }
}

/// What one round of a workflow that repeats returns on success.
#[diagnostic::on_unimplemented(
    message = "a workflow that repeats returns a `ControlFlow`, not `{Self}`",
    note = "return `NodeResult<ControlFlow<Output, Input>>`"
)]
pub trait Round {
    /// The workflow's output.
    type Output;
}

#[diagnostic::do_not_recommend]
impl<O, I> Round for std::ops::ControlFlow<O, I> {
    type Output = O;
}

/// Formats an update as its type's name and its JSON form, so its fields need not have `Debug`.
pub fn debug_update(update: &impl Update, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match update.to_json() {
        Ok(json) => write!(f, "{name} {json}"),
        Err(error) => write!(f, "{name} <{error}>"),
    }
}

/// The bound on the type parameters of a generic question or signal. The derive uses it in place of serde's
/// traits, since it cannot know the name under which the user's crate imports serde.
pub trait Storable: serde::Serialize + serde::de::DeserializeOwned + Send + 'static {}

impl<T: serde::Serialize + serde::de::DeserializeOwned + Send + 'static> Storable for T {}
