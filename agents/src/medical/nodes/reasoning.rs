//! The nodes between the safety check and the reply: the context, what to look up, and the tree of thoughts.

use stepgraph::{Context, NodeResult, node};

use super::Shared;
use crate::medical::causes;
use crate::medical::library::{self, Need};
use crate::medical::state::{Consultation, ConsultationUpdate};
use crate::memory::{Remembering, Transcript};

/// The context as the whole history, which the evaluation compares the tree with.
#[node]
pub(in crate::medical) async fn whole_history(
    state: &Consultation,
    ctx: &Context,
) -> NodeResult<ConsultationUpdate> {
    let Shared { memory, parts, .. } = ctx.get()?;
    let user = state.user().filter(|_| parts.summaries);
    let recollection = memory.recollect(ctx, user).await?;
    let mut context = memory.context("", &Transcript::default(), &recollection);
    for message in state.earlier_messages.iter().chain(&state.messages) {
        context.text += &format!("{:?}: {}\n", message.role, message.content);
    }
    context.tokens = context
        .text
        .lines()
        .map(|line| memory.count(line) + 1)
        .sum();
    Ok(Consultation::update().context(context))
}

/// Answers a question about a medicine from its label, and decides what to search the library for.
#[node]
pub(in crate::medical) async fn decide(
    state: &Consultation,
    ctx: &Context,
) -> NodeResult<ConsultationUpdate> {
    let Shared {
        knowledge, parts, ..
    } = ctx.get()?;
    let question = state.question();
    let label_answer = knowledge.labels.answer(
        &knowledge.lexicon,
        question,
        &state.reading.drugs,
        state.korean,
    );
    let mut needs = library::needs(
        question,
        &state.reading,
        &state.alerts,
        state.hypotheses.first(),
    );
    // A label is the better source for its drug.
    if label_answer
        .as_ref()
        .is_some_and(|answer| answer.label.is_some())
    {
        needs.clear();
    }
    if needs.is_empty() && !parts.adaptive_search {
        let topic = state.focus.symptom.as_deref().unwrap_or(question);
        needs.push(Need::new(topic, "information"));
    }
    Ok(Consultation::update()
        .plan(state.plan.with_needs(needs))
        .label_answer(label_answer))
}

/// Where the paths meet before the fan-out.
#[node]
pub(in crate::medical) async fn expand(_: &Consultation) -> NodeResult<ConsultationUpdate> {
    Ok(Consultation::update())
}

#[node]
pub(in crate::medical) async fn weigh(
    state: &Consultation,
    cause: String,
    ctx: &Context,
) -> NodeResult<ConsultationUpdate> {
    let Shared { knowledge, .. } = ctx.get()?;
    let thought = causes::weigh(knowledge, state.patient().profile, cause);
    Ok(Consultation::update().thoughts([thought]))
}

#[node]
pub(in crate::medical) async fn prune(state: &Consultation) -> NodeResult<ConsultationUpdate> {
    let hypotheses = causes::prune(&state.thoughts, state.patient().profile);
    Ok(Consultation::update().hypotheses(hypotheses))
}
