//! Trying other models when one fails.

use std::error::Error as StdError;

use async_trait::async_trait;
use stepgraph::{Context, NodeResult};

use super::{Middleware, ModelCall, ModelOutput, NextModel};
use crate::conversation::AgentState;
use crate::fall_back;
use crate::model::{Chat, ModelErrorKind};

/// Sends a request to other models, in order, when the agent's has failed after its own attempts.
///
/// Each round begins with the agent's model again. Each change of model emits the event `fallback`.
/// If all fail, the run fails with the last error.
///
/// ```
/// # use stepgraph_agents::agent::Agent;
/// # use stepgraph_agents::model::{Chat, Scripted};
/// use stepgraph_agents::middleware::Fallback;
/// use stepgraph_agents::model::ModelErrorKind;
///
/// # let chat = Chat::new(Scripted::new([]));
/// # let spare = chat.clone();
/// let agent = Agent::new(chat).with(Fallback::to(spare).on([ModelErrorKind::Unavailable]));
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Fallback {
    chats: Vec<Chat>,
    /// `None` stands for every kind.
    kinds: Option<Vec<ModelErrorKind>>,
}

impl Fallback {
    /// Falls back to this model, whatever the model's error.
    pub fn to(chat: Chat) -> Self {
        Self {
            chats: vec![chat],
            kinds: None,
        }
    }

    /// Adds a model for when the earlier ones have failed too.
    pub fn then(mut self, chat: Chat) -> Self {
        self.chats.push(chat);
        self
    }

    /// Falls back only after errors of these kinds. A timeout counts as `Unavailable`.
    pub fn on(self, kinds: impl IntoIterator<Item = ModelErrorKind>) -> Self {
        Self {
            kinds: Some(kinds.into_iter().collect()),
            ..self
        }
    }

    fn applies_to(&self, error: &(dyn StdError + 'static)) -> bool {
        let Some(kind) = ModelErrorKind::of(error) else {
            return false;
        };
        self.kinds
            .as_ref()
            .is_none_or(|kinds| kinds.contains(&kind))
    }
}

#[async_trait]
impl<S: AgentState> Middleware<S> for Fallback {
    async fn around_model(
        &self,
        mut call: ModelCall<S>,
        _: &S,
        ctx: &Context,
        next: &NextModel<'_, S>,
    ) -> NodeResult<ModelOutput<S>> {
        for (position, chat) in self.chats.iter().enumerate() {
            let error = match next.run(call.clone()).await {
                Err(error) if self.applies_to(&*error) => error,
                result => return result,
            };
            let to = format!("model {}", position + 2);
            fall_back(ctx, "model", &to, error).await?;
            call.chat = chat.clone();
        }
        next.run(call).await
    }
}
