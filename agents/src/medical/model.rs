//! What a model adds: more words understood, and a lead-in. It cannot remove a fact or an alert.

use schemars::JsonSchema;
use serde::Deserialize;
use stepgraph::{Context, NodeResult};

use super::table::pattern;
use crate::fall_back;
use crate::model::{Chat, Request};

#[derive(Deserialize, JsonSchema)]
struct Heard {
    terms: Vec<Term>,
}

#[derive(Deserialize, JsonSchema)]
struct Term {
    /// Copied exactly from the message.
    phrase: String,
    /// The standard English name; for a drug, the generic one.
    name: String,
}

/// Phrases of the message, each with its standard name.
pub(super) async fn hear(
    model: &Chat,
    ctx: &Context,
    message: &str,
) -> NodeResult<Vec<(String, String)>> {
    let instructions =
        "List the symptoms, diseases and drugs that this patient's message names. Reply in JSON.";
    match model
        .typed(
            ctx,
            "terms",
            Request::instruct(instructions, message).answer_tokens(400),
        )
        .await
    {
        Ok((Heard { terms }, _)) => Ok(terms
            .into_iter()
            .map(|term| (term.phrase, term.name))
            .collect()),
        Err(error) => Ok(fall_back(ctx, "extract", "rules", error)
            .await
            .map(|()| Vec::new())?),
    }
}

/// Two sentences to go before `answer`, unless they advise on drugs or bring figures of their own.
pub(super) async fn lead_in(
    model: &Chat,
    ctx: &Context,
    context: &str,
    answer: &str,
) -> NodeResult<Option<String>> {
    let instructions = "You give medical information, and never diagnose or advise on taking drugs. Write two \
        kind, plain sentences that sum up the answer for this patient, in its language. Add nothing to it.";
    let given = format!("{context}[Answer]\n{answer}");
    let why = match model
        .quiet_reply(
            ctx,
            "wording",
            &Request::instruct(instructions, &given).answer_tokens(200),
        )
        .await
    {
        Ok(reply) => {
            let text = reply.message.content.trim();
            let figures = |text: &str| {
                text.split(|letter: char| !letter.is_ascii_digit())
                    .map(String::from)
                    .collect::<std::collections::HashSet<_>>()
            };
            let is_faithful = figures(text).is_subset(&figures(&given))
                && (1..=600).contains(&text.chars().count());
            if is_faithful && !pattern("unsafe_advice").is_match(&text.to_lowercase()) {
                return Ok(Some(text.into()));
            }
            "the model's wording gives advice or figures of its own".into()
        }
        Err(error) => error.to_string(),
    };
    Ok(fall_back(ctx, "respond", "rules", why)
        .await
        .map(|()| None)?)
}
