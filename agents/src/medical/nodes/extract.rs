//! The node that reads the new message.

use stepgraph::{Context, NodeResult, node};

use super::Shared;
use crate::assistants::turn;
use crate::medical::model::{self, Heard};
use crate::medical::people::Known;
use crate::medical::read;
use crate::medical::state::{Consultation, ConsultationUpdate};

/// In characters. It is enough for a pasted discharge letter.
pub(in crate::medical) const MAX_MESSAGE: usize = 20_000;

#[node]
pub(in crate::medical) async fn extract(
    state: &Consultation,
    ctx: &Context,
) -> NodeResult<ConsultationUpdate> {
    let shared: &Shared = ctx.get()?;
    let user = turn::user(state.first_user.as_deref(), state.user.as_deref())?;
    let message = turn::checked(&state.messages, MAX_MESSAGE)?;
    let heard = match &shared.model {
        Some(model) => model::hear(model, ctx, message).await?,
        None => Heard::default(),
    };
    let known = Known::all(&state.people);
    let reading = read::read(
        &shared.knowledge,
        message,
        &state.focus,
        &known,
        &heard.terms(),
    );
    Ok(Consultation::update()
        .first_user(user)
        .turn(state.turn + 1)
        .korean(reading.korean.unwrap_or(state.korean))
        .reading(reading)
        .model_alarm(heard.emergency(message))
        .plan(state.plan.next([])))
}
