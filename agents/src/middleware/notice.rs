//! Ending a turn without the model.

use stepgraph::Context;

use super::{ModelCall, ModelOutput};
use crate::conversation::AgentState;
use crate::model::{Guards, Message, Reply, Usage};

/// The key in a reply's metadata that names the middleware which has ended the turn.
pub(super) const STOPPED_BY: &str = "stopped_by";

/// Answers `call` with `text`, which is streamed as a model's reply would be. The message's metadata
/// has `cause` under `stopped_by`.
pub(super) async fn end_turn<S: AgentState>(
    call: ModelCall<S>,
    cause: &str,
    text: String,
    ctx: &Context,
) -> ModelOutput<S> {
    let mut message = Message::assistant(text).with_id(ctx.idempotency_key("notice"));
    message.metadata.insert(STOPPED_BY.into(), cause.into());
    stream(&message, ctx).await;
    call.answer(Reply::new(message, Usage::default()))
}

/// Streams a whole message, unless middleware further out has to check it first.
pub(super) async fn stream(message: &Message, ctx: &Context) {
    if !message.content.is_empty() && !Guards::of(ctx).is_quiet() {
        ctx.token(&message.id, &message.content).await;
    }
}
