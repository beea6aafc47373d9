//! The assistant as a graph:
//!
//! ```text
//! extract → update_profile → check_safety → build_context → decide → reuse tiers → search
//!                                 └─ emergency ───────────────┴─ no needs ─────────────┤
//!                        remember ← respond ← prune ← weigh, in parallel ← expand ←────┘
//! ```

use std::sync::Arc;

use stepgraph::{Context, Graph, NodeResult, START, node};

use super::knowledge::Knowledge;
use super::library::{self, Library, Need};
use super::read::{self, Focus};
use super::safety::{self, Check};
use super::state::{Consultation, ConsultationUpdate};
use super::{Alert, AlertKind, Fact, Kind, Parts, Profile, answer, causes, model, slots};
use crate::memory::{Budget, Memory, Remembering, Slot, Transcript};
use crate::model::{Chat, Message};
use crate::reuse::{Policy, Reuse};

pub(super) const NAME: &str = "medical";

/// Enough for a pasted discharge letter, and for a lifetime's records.
pub(super) const MAX_MESSAGE: usize = 20_000;
const MAX_FACTS: usize = 500;

struct Shared {
    knowledge: Arc<Knowledge>,
    memory: Memory,
    model: Option<Chat>,
    parts: Parts,
}

pub(super) fn build(
    knowledge: Arc<Knowledge>,
    model: Option<Chat>,
    parts: Parts,
) -> stepgraph::Result<Graph<Consultation>> {
    let mut memory = model
        .iter()
        .cloned()
        .fold(Memory::new(NAME), Memory::summarizer);
    if !parts.summaries {
        memory = memory.budget(Budget::new(150, 350, 0));
    }
    let policy = Policy {
        ask: false,
        enabled: parts.adaptive_search,
        ..Policy::default()
    };
    let reuse = Reuse::new(Library::new(knowledge.clone())).policy(policy);

    let mut graph = Graph::builder(NAME);
    graph.describe(
        "Gives medical information, and warns of dangers in what you tell it. It is no doctor.",
    );
    for example in [
        "I take warfarin. Can I take aspirin?",
        "3일째 머리가 아파요",
    ] {
        graph.example(serde_json::json!({ "messages": example }));
    }
    let [extract, update, check] = [
        graph.node(Extract),
        graph.node(UpdateProfile),
        graph.node(CheckSafety),
    ];
    let context = if parts.tree {
        graph.node(memory.context_node())
    } else {
        graph.node(WholeHistory)
    };
    let (decide, tiers, search) = (
        graph.node(Decide),
        reuse.tiers(&mut graph),
        graph.node(reuse.search()?),
    );
    let (weigh, expand, prune) = (graph.node(Weigh), graph.node(Expand), graph.node(Prune));
    let (respond, remember) = (graph.node(Respond), graph.node(memory.remember_node()));
    graph
        .edge(START, extract)
        .edge(extract, update)
        .edge(update, check);
    graph.conditional(check, Consultation::is_emergency, |now| {
        if now { expand } else { context }.into()
    });
    let has_needs = |state: &Consultation| !state.plan.decisions().is_empty();
    graph
        .edge(context, decide)
        .conditional(decide, has_needs, |needs| {
            if needs { tiers.first } else { expand }.into()
        });
    graph.edge(tiers.last, search).edge(search, expand);
    let known = knowledge.clone();
    let width = if parts.thoughts { usize::MAX } else { 1 };
    graph.fan_out(expand, weigh, move |state| {
        causes::expand(&known, &state.profile)
            .into_iter()
            .take(width)
    });
    graph
        .edge(expand, prune)
        .edge(prune, respond)
        .edge(respond, remember)
        .configure(prune)
        .defer();
    Ok(graph.build()?.with_context(Shared {
        knowledge,
        memory,
        model,
        parts,
    }))
}

#[node]
async fn extract(state: &Consultation, ctx: &Context) -> NodeResult<ConsultationUpdate> {
    let user = crate::assistants::turn::user(state.first_user.as_deref(), state.user.as_deref())?;
    let (
        Shared {
            knowledge, model, ..
        },
        message,
    ) = (
        ctx.get()?,
        crate::assistants::turn::checked(&state.messages, MAX_MESSAGE)?,
    );
    let heard = match model {
        Some(model) => model::hear(model, ctx, message).await?,
        None => Vec::new(),
    };
    let reading = read::read(knowledge, message, &state.focus, &heard);
    let update = Consultation::update()
        .first_user(user)
        .turn(state.turn + 1)
        .korean(reading.korean.unwrap_or(state.korean));
    Ok(update.reading(reading).plan(state.plan.next([])))
}

#[node]
async fn update_profile(state: &Consultation, ctx: &Context) -> NodeResult<ConsultationUpdate> {
    let (
        Shared {
            knowledge, memory, ..
        },
        mut profile,
    ) = (ctx.get()?, state.profile.clone());
    let remembered = memory.recollect(ctx, state.user()).await?;
    remembered
        .facts
        .iter()
        .filter_map(slots::fact)
        .for_each(|fact| profile.recall(fact));
    let corrected = profile.take(&state.reading, state.turn, state.care.is_some());
    if profile.facts.len() > MAX_FACTS {
        return Err(format!("a profile holds at most {MAX_FACTS} facts").into());
    }
    let new = || profile.facts.iter().filter(|fact| fact.turn == state.turn);
    // The complaint that is being asked about stays in focus while it is spoken of.
    let latest = |kind, old: &Option<String>| {
        let holding: Vec<_> = new()
            .filter(|fact| fact.kind == kind && fact.holds())
            .map(|fact| fact.name.clone())
            .collect();
        let old = old
            .clone()
            .filter(|old| profile.named(old).is_some_and(Fact::holds));
        old.clone()
            .filter(|old| holding.contains(old))
            .or(holding.into_iter().next())
            .or(old)
    };
    // "Can I take half of it?" may be asked of the drug that they are allergic to.
    let is_drug = |name: &str| {
        knowledge
            .lexicon
            .find(name)
            .is_some_and(|id| knowledge.lexicon[id].kind == Kind::Medication)
    };
    let allergen = new()
        .find(|fact| fact.kind == Kind::Allergy && fact.holds() && is_drug(&fact.name))
        .filter(|_| new().all(|fact| fact.kind != Kind::Medication));
    let focus = Focus {
        symptom: latest(Kind::Symptom, &state.focus.symptom),
        drug: allergen
            .map(|fact| fact.name.clone())
            .or(latest(Kind::Medication, &state.focus.drug)),
        relative: state.reading.relative.clone(),
        asked: None,
    };
    let slots: Vec<_> = new()
        .filter_map(|fact| slots::of_fact(state.words(knowledge), fact))
        .collect();
    Ok(Consultation::update()
        .profile(profile)
        .focus(focus)
        .corrected(corrected)
        .slots(slots))
}

#[node]
async fn check_safety(state: &Consultation, ctx: &Context) -> NodeResult<ConsultationUpdate> {
    let Shared { knowledge, .. } = ctx.get()?;
    let words = state.words(knowledge);
    let standing = Check::new(knowledge, &state.profile, words).alerts();
    let keys = |alerts: &[Alert]| {
        alerts
            .iter()
            .map(Alert::key)
            .collect::<std::collections::HashSet<_>>()
    };
    let (before, now) = (keys(&state.standing), keys(&standing));
    // To name a drug or a danger sign again is to ask again.
    let is_repeated = |alert: &Alert| {
        let named = |fact: &Fact| fact.holds() && alert.about.contains(&fact.name);
        let matters = |fact: &&Fact| alert.is_emergency() || fact.kind == Kind::Medication;
        alert.kind != AlertKind::FamilyRisk
            && state
                .reading
                .facts
                .iter()
                .take(state.reading.named)
                .filter(matters)
                .any(named)
    };
    let alerts: Vec<_> = standing
        .iter()
        .filter(|alert| !before.contains(&alert.key()) || is_repeated(alert))
        .cloned()
        .collect();
    // Someone else's emergency is answered, and is no part of the patient's record.
    let others = Profile {
        facts: state.reading.others.clone(),
        ..Profile::default()
    };
    let theirs = Check::new(knowledge, &others, words).ours();
    let lifted = before.difference(&now).map(Slot::withdraw);
    let slots: Vec<_> = alerts
        .iter()
        .take(20)
        .map(|alert| slots::of_alert(words, alert))
        .chain(lifted)
        .collect();
    let profile = Profile {
        urgency: safety::urgency(&state.profile, &standing),
        ..state.profile.clone()
    };
    Ok(Consultation::update()
        .profile(profile)
        .standing(standing)
        .alerts([theirs, alerts].concat())
        .slots(slots))
}

/// The context with no tree, to compare with.
#[node]
async fn whole_history(state: &Consultation, ctx: &Context) -> NodeResult<ConsultationUpdate> {
    let Shared { memory, parts, .. } = ctx.get()?;
    let earlier = memory
        .recollect(ctx, state.user().filter(|_| parts.summaries))
        .await?;
    let mut context = memory.context("", &Transcript::default(), &earlier);
    context.text.extend(
        state
            .messages
            .iter()
            .map(|message| format!("{:?}: {}\n", message.role, message.content)),
    );
    context.tokens = context
        .text
        .lines()
        .map(|line| memory.count(line) + 1)
        .sum();
    Ok(Consultation::update().context(context))
}

#[node]
async fn decide(state: &Consultation, ctx: &Context) -> NodeResult<ConsultationUpdate> {
    let mut needs = library::needs(
        state.question(),
        &state.reading,
        &state.alerts,
        state.hypotheses.first(),
    );
    if needs.is_empty() && !ctx.get::<Shared>()?.parts.adaptive_search {
        needs.push(Need::new(
            state.focus.symptom.as_deref().unwrap_or(state.question()),
            "information",
        ));
    }
    let Shared { knowledge, .. } = ctx.get()?;
    let mut drugs = Vec::new();
    for fact in state.reading.facts.iter().take(state.reading.named) {
        if fact.kind == Kind::Medication {
            drugs.push(fact.name.clone());
        }
    }
    let Knowledge {
        labels, lexicon, ..
    } = &**knowledge;
    let label_answer = labels.answer(lexicon, state.question(), &drugs, state.korean);
    Ok(Consultation::update()
        .plan(state.plan.with_needs(needs))
        .label_answer(label_answer))
}

/// Where the paths meet before the fan-out.
#[node]
async fn expand(_: &Consultation) -> NodeResult<ConsultationUpdate> {
    Ok(Consultation::update())
}

#[node]
async fn weigh(
    state: &Consultation,
    name: String,
    ctx: &Context,
) -> NodeResult<ConsultationUpdate> {
    Ok(Consultation::update().thoughts([causes::weigh(
        &ctx.get::<Shared>()?.knowledge,
        &state.profile,
        name,
    )]))
}

#[node]
async fn prune(state: &Consultation) -> NodeResult<ConsultationUpdate> {
    Ok(Consultation::update().hypotheses(causes::prune(&state.thoughts, &state.profile)))
}

#[node]
async fn respond(state: &Consultation, ctx: &Context) -> NodeResult<ConsultationUpdate> {
    let Shared {
        knowledge, model, ..
    } = ctx.get()?;
    let answer::Answer {
        mut text,
        alerts,
        asked,
        plan,
    } = answer::write(state, knowledge);
    // A warning comes first and at once.
    if let Some(model) = model.as_ref().filter(|_| state.alerts.is_empty())
        && let Some(lead) = model::lead_in(model, ctx, &state.context.text, &text).await?
    {
        text = format!("{lead}\n\n{text}");
    }
    let focus = Focus {
        asked: asked.first().map(|&question| question.into()),
        ..state.focus.clone()
    };
    let mut message = Message::assistant(text);
    if !alerts.is_empty() {
        message.metadata.insert("alerts".into(), alerts.into());
    }
    let update = Consultation::update()
        .messages([message])
        .asked(asked)
        .focus(focus);
    Ok(match plan {
        Some(plan) => update.slots([Slot::new("plan", &plan)]).care(Some(plan)),
        None => update,
    })
}
