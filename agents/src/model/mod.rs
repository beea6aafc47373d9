//! Language models. Implement [`Model`] for a provider, and call it from a node through [`Chat`].
//!
//! A [`Model`] makes one attempt at the [`Reply`] to a [`Request`]. [`Chat`] adds all else: it cuts the
//! request to the context window, streams the reply, retries, adds the cost to what the thread has
//! [`Spent`], and records the call as a step. [`Scripted`] is a model for tests, and the feature
//! `providers` adds `Provider` for real ones.

mod attempt;
mod cache;
mod call;
mod chat;
mod error;
mod fit;
mod guards;
mod json;
mod message;
mod part;
#[cfg(feature = "providers")]
mod provider;
mod reply;
mod request;
mod scripted;
mod spent;
mod tokens;
pub(crate) mod trace;
mod traits;
mod usage;

#[doc(no_inline)]
pub use stepgraph::store::Embedder;

pub use call::ToolCall;
pub use chat::Chat;
pub use error::{ModelError, ModelErrorKind};
// For the tests of the providers. `Chat` applies it to every request.
#[doc(hidden)]
pub use fit::{Cuts, Fitted, fit};
pub use guards::Guards;
pub use message::{Message, Role, StopReason};
pub use part::{Media, Part, Reasoning};
#[cfg(feature = "providers")]
pub use provider::Provider;
pub use reply::Reply;
pub use request::{ReasoningEffort, Request, ToolChoice, ToolSpec};
pub use scripted::Scripted;
pub use spent::{Prices, Spent};
pub use tokens::Tokens;
pub use traits::Model;
pub use usage::Usage;

/// A schema without references, which several providers do not follow.
pub(crate) fn schema<T: schemars::JsonSchema>() -> serde_json::Value {
    let mut settings = schemars::generate::SchemaSettings::draft07();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    settings.into_generator().into_root_schema_for::<T>().into()
}
