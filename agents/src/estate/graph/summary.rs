//! A model's summary of the findings, which is used only if its figures are theirs.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use stepgraph::{Context, NodeResult};

use super::blanks::Blanks;
use super::state::Conversation;
use crate::estate::Intent;
use crate::estate::domain::Need;
use crate::estate::text::amounts;
use crate::fall_back;
use crate::model::{Chat, Request};
use crate::reuse::Plan;

const MAX_TOKENS: u32 = 200;
const MAX_CHARACTERS: usize = 600;

/// Returns `None`, after a `fallback` event, if the model fails or its summary cannot be used. The
/// call is counted in `plan`.
pub(super) async fn summarise(
    model: &Chat,
    state: &Conversation,
    plan: &mut Plan<Need>,
    ctx: &Context,
) -> NodeResult<Option<String>> {
    let language = state.understanding.language.pick("Korean", "English");
    let instructions = format!(
        "Sum up these findings in two plain sentences of {language}. \
         A blank such as {{1}} stands for a figure or a name. Copy blanks and figures exactly, and add none."
    );
    let facts = state.findings.paragraphs.join("\n");
    let blanks = match state.understanding.intent {
        Intent::LegalConsult => Blanks::none(&facts),
        _ => Blanks::new(&facts, &state.turn())?,
    };
    let request = Request::instruct(instructions, &blanks.text).answer_tokens(MAX_TOKENS);
    let reply = match model.quiet_reply(ctx, "wording", &request).await {
        Ok(reply) => reply,
        Err(error) => {
            fall_back(ctx, "respond", "rules", error).await?;
            return Ok(None);
        }
    };
    plan.count_model_call(reply.cached);
    if let Some(summary) = blanks.fill(reply.message.content.trim())
        && is_faithful(&summary, &facts)
    {
        return Ok(Some(summary));
    }
    let why = "the model's summary has figures of its own, or none";
    fall_back(ctx, "respond", "rules", why).await?;
    Ok(None)
}

/// Whether a summary is short and has figures, and only such as the facts have.
fn is_faithful(summary: &str, facts: &str) -> bool {
    let said = figures(summary);
    !said.is_empty() && said.is_subset(&figures(facts)) && summary.chars().count() <= MAX_CHARACTERS
}

/// Each number with its unit, and each sum of money by its value.
fn figures(text: &str) -> HashSet<String> {
    static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:[0-9][0-9,.]*[0-9]|[0-9])(?:%|건|조|㎡| ?[mb]illion)?").expect("valid")
    });
    let mut figures = HashSet::new();
    for amount in amounts(&text.to_lowercase()) {
        figures.insert(format!("₩{}", amount.won));
    }
    for figure in FIGURE.find_iter(text) {
        figures.insert(figure.as_str().into());
    }
    figures
}
