//! Language models. Implement [`Model`] for a provider, and call it from a node through [`Chat`].

mod chat;
mod message;
#[cfg(feature = "providers")]
mod provider;
mod scripted;

use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use stepgraph::Context;
#[doc(no_inline)]
pub use stepgraph::store::Embedder;

pub use chat::Chat;
pub use message::{Message, Reply, Request, Role, ToolCall, ToolSpec, Usage};
#[cfg(feature = "providers")]
pub use provider::Provider;
pub use scripted::Scripted;

/// A language model. Implement it with `#[stepgraph::async_trait]`.
#[async_trait]
pub trait Model: Send + Sync + 'static {
    /// Makes one attempt at a reply, and hands its text to `tokens` as it comes.
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Reply, ModelError>;
}

/// Takes a reply's text piece by piece. The default drops it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tokens<'a>(Option<(&'a Context, &'a str)>);

impl Tokens<'_> {
    /// Passes on the next piece.
    pub async fn send(&self, text: &str) {
        if let Some((ctx, message)) = self.0.filter(|_| !text.is_empty()) {
            ctx.token(message, text).await;
        }
    }
}

/// A failed attempt at a reply. Its message may be stored, so it must hold no key.
#[derive(Clone, Debug)]
pub struct ModelError {
    message: String,
    transient: bool,
    retry_after: Option<Duration>,
}

impl ModelError {
    /// A failure that another attempt cannot cure.
    pub fn permanent(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            transient: false,
            retry_after: None,
        }
    }

    /// A failure that may pass, with the wait that the server asked for.
    pub fn transient(message: impl Into<String>, retry_after: Option<Duration>) -> Self {
        Self {
            message: message.into(),
            transient: true,
            retry_after,
        }
    }

    /// Whether another attempt may succeed.
    pub fn is_transient(&self) -> bool {
        self.transient
    }

    /// The wait that the server asked for.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ModelError {}

/// A schema without references, which several providers do not follow.
pub(crate) fn schema<T: schemars::JsonSchema>() -> serde_json::Value {
    let settings = schemars::generate::SchemaSettings::draft07()
        .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    settings.into_generator().into_root_schema_for::<T>().into()
}
