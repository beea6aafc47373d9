//! The node that puts the reply together.

use serde_json::json;
use stepgraph::{Context, Node, NodeResult};

use super::state::{Conversation, ConversationUpdate};
use super::summary::summarise;
use crate::estate::domain::View;
use crate::estate::{Reply, answer};
use crate::model::{Chat, Message};

#[derive(Node)]
#[node(state = Conversation)]
pub(super) struct Respond {
    pub is_sample: bool,
    pub model: Option<Chat>,
}

impl Respond {
    async fn run(&self, state: &Conversation, ctx: &Context) -> NodeResult<ConversationUpdate> {
        let mut findings = state.findings.clone();
        let mut plan = state.plan.clone();
        if let Some(model) = &self.model
            && !findings.paragraphs.is_empty()
            && !state.is_about_a_contract()
            && let Some(summary) = summarise(model, state, &mut plan, ctx).await?
        {
            // The summary only leads in. The computed text follows it unchanged.
            findings.paragraphs.insert(0, summary);
        }
        let mut reply = answer::reply(&state.turn(), &plan, findings, self.is_sample);
        let warnings = state.new_warnings();
        reply.warnings.extend_from_slice(&warnings);
        Ok(Conversation::update()
            .warned(warnings)
            .messages([message_of(&reply, state.focus.view)])
            .reply(reply)
            .plan(plan))
    }
}

/// Charts go with the text, for the inspector.
fn message_of(reply: &Reply, view: View) -> Message {
    let mut message = Message::assistant(&reply.text);
    let charts = answer::charts(reply, view);
    if !charts.is_empty() {
        message.metadata.insert("charts".into(), json!(charts));
    }
    message
}
