//! The node that reads the message and plans the turn's needs.

use std::sync::Arc;

use serde_json::json;
use stepgraph::{Context, Node, NodeResult};

use super::state::{Conversation, ConversationUpdate, opening};
use crate::assistants::turn;
use crate::estate::domain::month_at;
use crate::estate::lease::checked_text;
use crate::estate::search::Sources;
use crate::estate::understand::{self, Focus, ModelReading, Planned, Setting};
use crate::fall_back;
use crate::memory::{Memory, Remembering};
use crate::model::{Chat, Request};

/// The most characters in a message, which is enough for a pasted lease.
pub(in crate::estate) const MAX_MESSAGE: usize = 100_000;

const READING_TOKENS: u32 = 300;

#[derive(Node)]
#[node(state = Conversation)]
pub(super) struct Understand {
    pub sources: Arc<Sources>,
    pub memory: Memory,
    pub model: Option<Chat>,
}

impl Understand {
    async fn run(&self, state: &Conversation, ctx: &Context) -> NodeResult<ConversationUpdate> {
        let user = turn::user(state.first_user.as_deref(), state.user.as_deref())?;
        let message = checked_text(&state.messages, MAX_MESSAGE)?;
        let gazetteer = self.sources.gazetteer().await;
        if let Err(error) = &gazetteer {
            fall_back(ctx, "places", "keywords", error).await?;
        }
        let setting = Setting {
            gazetteer: &gazetteer.unwrap_or_default(),
            earlier: &self.earlier_focus(state, ctx).await?,
            this_month: month_at(ctx.now()),
        };
        let mut planned = understand::plan(&message, setting, None);
        let mut plan = state.plan.clone();

        // Where the rules have read everything, a model could only make the figures differ.
        let was_unclear = is_unclear(&planned);
        let has_unread_words = planned.understanding.market && !planned.unread.is_empty();
        if let Some(model) = &self.model
            && (was_unclear || has_unread_words)
        {
            let request = reading_request(&message, &planned, state);
            match model.typed::<ModelReading>(ctx, "intent", request).await {
                Ok((reading, reply)) => {
                    plan.count_model_call(reply.cached);
                    planned = understand::plan(&message, setting, Some(&reading));
                    if was_unclear {
                        // A misreading must not steer later turns.
                        planned.focus.intent = setting.earlier.intent;
                    }
                }
                Err(error) => fall_back(ctx, "understand", "rules", error).await?,
            }
        }
        Ok(Conversation::update()
            .first_user(user)
            .understanding(planned.understanding)
            .focus(planned.focus)
            .plan(plan.next(planned.needs).referring_back(planned.refers_back)))
    }

    /// The thread's focus, or in a new thread the one with which its user left off.
    async fn earlier_focus(&self, state: &Conversation, ctx: &Context) -> NodeResult<Focus> {
        if state.transcript.turns().is_empty() {
            for fact in self.memory.recollect(ctx, state.user()).await?.facts {
                if let Ok(focus) = serde_json::from_value(fact.data) {
                    return Ok(focus);
                }
            }
        }
        Ok(state.focus.clone())
    }
}

/// Whether the rules have found no question, not even one that only lacks its place.
fn is_unclear(planned: &Planned) -> bool {
    !planned.understanding.intent.is_answerable() && !planned.understanding.asks_place
}

fn reading_request(message: &str, planned: &Planned, state: &Conversation) -> Request {
    let question = json!({
        "context": state.context.text,
        "message": opening(message),
        "unread": planned.unread,
    });
    Request::instruct(understand::INSTRUCTIONS, question.to_string()).answer_tokens(READING_TOKENS)
}
