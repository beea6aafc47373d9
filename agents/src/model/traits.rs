//! The trait that a provider implements.

use async_trait::async_trait;

use super::error::ModelError;
use super::reply::Reply;
use super::request::Request;
use super::tokens::Tokens;

/// A language model. Implement it with `#[stepgraph::async_trait]`.
///
/// ```
/// use stepgraph_agents::model::{Message, Model, ModelError, Reply, Request, Tokens, Usage};
///
/// struct Echo;
///
/// #[stepgraph::async_trait]
/// impl Model for Echo {
///     async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Reply, ModelError> {
///         let last = request.messages.last().ok_or(ModelError::permanent("no message"))?;
///         tokens.send(&last.content).await;
///         Ok(Reply::new(Message::assistant(&last.content), Usage::default()))
///     }
/// }
/// ```
#[async_trait]
pub trait Model: Send + Sync + 'static {
    /// Makes one attempt at a reply, and hands its text to `tokens` as it comes.
    ///
    /// A reply that was cut short is no error here: set its message's `stop_reason`.
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Reply, ModelError>;

    /// The most tokens that a request and its reply can have together, if that is known.
    fn context_window(&self) -> Option<u32> {
        None
    }

    /// The model's name in traces, such as `gpt-5`.
    fn model_name(&self) -> Option<&str> {
        None
    }

    /// Who serves the model, as OpenTelemetry's `gen_ai.provider.name` has it, such as `openai`.
    fn provider_name(&self) -> Option<&str> {
        None
    }
}
