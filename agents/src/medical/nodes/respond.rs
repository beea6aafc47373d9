//! The node that replies.

use stepgraph::{Context, NodeResult, node};

use super::Shared;
use crate::medical::read::Focus;
use crate::medical::state::{Consultation, ConsultationUpdate};
use crate::medical::{answer, model};
use crate::memory::Slot;
use crate::model::Message;

/// How many messages `messages` keeps. A server streams that field after every step, so it may not grow with the thread.
const LATEST_MESSAGES: usize = 100;

#[node]
pub(in crate::medical) async fn respond(
    state: &Consultation,
    ctx: &Context,
) -> NodeResult<ConsultationUpdate> {
    let shared: &Shared = ctx.get()?;
    let answer = answer::write(state, &shared.knowledge, shared.words(state));
    let mut text = answer.text;
    // A warning comes first, and waits for no model.
    if let Some(model) = &shared.model
        && answer.warnings.is_empty()
        && let Some(lead_in) = model::lead_in(model, ctx, &state.context.text, &text).await?
    {
        text = format!("{lead_in}\n\n{text}");
    }
    let mut message = Message::assistant(text);
    if !answer.warnings.is_empty() {
        message
            .metadata
            .insert("alerts".into(), answer.warnings.into());
    }

    let surplus = (state.messages.len() + 1).saturating_sub(LATEST_MESSAGES);
    let earlier = state.messages[..surplus].to_vec();
    let focus = Focus {
        asked: answer.first_question.map(String::from),
        ..state.focus.clone()
    };
    let mut update = Consultation::update()
        .remove_messages(earlier.iter().map(|message| message.id.clone()))
        .messages([message])
        .earlier_messages(earlier)
        .asked(answer.asked)
        .urgency(answer.urgency)
        .focus(focus);
    if let Some(plan) = answer.plan {
        update = update.slots([Slot::new("plan", &plan)]).care(Some(plan));
    }
    Ok(update)
}
