//! What a model adds: more words understood, an alarm, and a lead-in.
//!
//! It can raise the urgency or add an alert. It can never lower the one or remove the other.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Deserialize;
use stepgraph::{Context, NodeResult};

use super::table::is;
use crate::fall_back;
use crate::model::{Chat, Request};

const HEAR: &str = "List the symptoms, diseases and drugs that this patient's message names. If it describes a \
    medical emergency that is happening to someone now, copy the words that show it into `emergency`. Reply in JSON.";

const LEAD_IN: &str = "You give medical information, and never diagnose or advise on taking drugs. Write two kind, \
    plain sentences that sum up the answer for this patient, in its language. Add nothing to it, and do not reassure.";

/// The most letters in a lead-in.
const MAX_LEAD_IN: usize = 600;

/// What the model makes of a message.
#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Heard {
    terms: Vec<Term>,
    /// The words that show an emergency, copied exactly from the message; null if there is none.
    emergency: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Term {
    /// Copied exactly from the message.
    phrase: String,
    /// The standard English name; for a drug, the generic one.
    name: String,
}

impl Heard {
    /// Phrases of the message, each with its standard name.
    pub(super) fn terms(&self) -> Vec<(String, String)> {
        let pair = |term: &Term| (term.phrase.clone(), term.name.clone());
        self.terms.iter().map(pair).collect()
    }

    /// The words that the model takes for an emergency, if `message` really has them.
    pub(super) fn emergency(&self, message: &str) -> Option<String> {
        let words = self.emergency.as_deref()?.trim();
        let is_quoted = !words.is_empty() && message.to_lowercase().contains(&words.to_lowercase());
        is_quoted.then(|| words.chars().take(200).collect())
    }
}

/// If the model fails, it has heard nothing, and the rules go on without it.
pub(super) async fn hear(model: &Chat, ctx: &Context, message: &str) -> NodeResult<Heard> {
    let request = Request::instruct(HEAR, message).answer_tokens(400);
    match model.typed(ctx, "terms", request).await {
        Ok((heard, _)) => Ok(heard),
        Err(error) => {
            fall_back(ctx, "extract", "rules", error).await?;
            Ok(Heard::default())
        }
    }
}

/// Two sentences to go before `answer`, unless they advise on drugs, reassure, or bring figures of their own.
pub(super) async fn lead_in(
    model: &Chat,
    ctx: &Context,
    context: &str,
    answer: &str,
) -> NodeResult<Option<String>> {
    let given = format!("{context}[Answer]\n{answer}");
    let request = Request::instruct(LEAD_IN, &given).answer_tokens(200);
    let why_not = match model.quiet_reply(ctx, "wording", &request).await {
        Ok(reply) if is_faithful(reply.message.content.trim(), &given) => {
            return Ok(Some(reply.message.content.trim().into()));
        }
        Ok(_) => "the model's wording gives advice or figures of its own".into(),
        Err(error) => error.to_string(),
    };
    fall_back(ctx, "respond", "rules", why_not).await?;
    Ok(None)
}

fn is_faithful(lead_in: &str, given: &str) -> bool {
    let plain = lead_in.to_lowercase();
    (1..=MAX_LEAD_IN).contains(&lead_in.chars().count())
        && figures(lead_in).is_subset(&figures(given))
        && !is("unsafe_advice", &plain)
        && !is("reassurance", &plain)
}

fn figures(text: &str) -> HashSet<&str> {
    text.split(|letter: char| !letter.is_ascii_digit())
        .collect()
}
