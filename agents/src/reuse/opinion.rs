//! A second opinion on a turn's inexact matches, from an embedder or a model, in one call for all.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stepgraph::{Context, NodeResult};

use crate::cosine::cosine;
use crate::digest::digest;
use crate::model::{Chat, Embedder, Request};

const INSTRUCTIONS_FOR_ONE: &str =
    "Judge how well the results of an earlier search would serve a new need. Reply in JSON.";

const INSTRUCTIONS_FOR_SEVERAL: &str = "Judge, for each pair in order, how well the results of \
    the earlier search would serve the new need. Reply in JSON.";

/// The model's reply holds one number for each pair, so it needs few tokens.
const REPLY_TOKENS_PER_PAIR: u32 = 50;

/// An inexact match, in the source's words.
#[derive(Serialize)]
pub(super) struct Pair {
    /// The need's position in the plan.
    #[serde(skip)]
    pub position: usize,
    pub earlier_search: String,
    pub new_need: String,
}

// The shapes of the model's reply. The model sees their names and doc comments in the JSON schema.
#[derive(Deserialize, JsonSchema)]
struct Sufficiency {
    /// From 0 (useless) to 1 (as good as a new search).
    score: f64,
}

#[derive(Deserialize, JsonSchema)]
struct Sufficiencies {
    /// One for each pair, from 0 (useless) to 1 (as good as a new search).
    scores: Vec<f64>,
}

/// The model's opinion.
pub(super) struct ModelScores {
    /// One for each pair.
    pub scores: Vec<f64>,
    /// Whether the cache answered in place of the model.
    pub cached: bool,
}

/// Asks the model about all of the pairs, in one recorded call.
pub(super) async fn ask_model(
    model: &Chat,
    pairs: &[Pair],
    ctx: &Context,
) -> NodeResult<ModelScores> {
    let tokens = REPLY_TOKENS_PER_PAIR.saturating_mul(u32::try_from(pairs.len())?);
    let (scores, reply) = if let [pair] = pairs {
        let prompt = serde_json::to_string(pair)?;
        let request = Request::instruct(INSTRUCTIONS_FOR_ONE, prompt).answer_tokens(tokens);
        let key = ("judge", pair.position);
        let (Sufficiency { score }, reply) = model.typed(ctx, key, request).await?;
        (vec![score], reply)
    } else {
        let prompt = serde_json::to_string(pairs)?;
        let request = Request::instruct(INSTRUCTIONS_FOR_SEVERAL, prompt).answer_tokens(tokens);
        // Evidence may expire before the node runs again. Other pairs must not get these scores.
        let key = ("judge", digest(&pairs)?);
        let (Sufficiencies { scores }, reply) = model.typed(ctx, key, request).await?;
        (scores, reply)
    };
    if scores.len() != pairs.len() {
        let message = format!(
            "the model gave {} scores for {} needs",
            scores.len(),
            pairs.len()
        );
        return Err(message.into());
    }
    if let Some(score) = scores.iter().find(|score| !(0.0..=1.0).contains(*score)) {
        return Err(format!("the model's score {score} is not between 0 and 1").into());
    }
    Ok(ModelScores {
        scores,
        cached: reply.cached,
    })
}

/// Returns the cosine of each pair's two descriptions, from one recorded call of the embedder.
pub(super) async fn ask_embedder(
    embedder: &dyn Embedder,
    pairs: &[Pair],
    ctx: &Context,
) -> NodeResult<Vec<f64>> {
    let mut texts = Vec::new();
    for pair in pairs {
        texts.push(pair.earlier_search.clone());
        texts.push(pair.new_need.clone());
    }
    let key = ("embed", digest(&pairs)?);
    Ok(ctx.step(key, |_| cosines(embedder, &texts)).await?)
}

/// Compares the first text with the second, the third with the fourth, and so on.
async fn cosines(embedder: &dyn Embedder, texts: &[String]) -> NodeResult<Vec<f64>> {
    let vectors = embedder.embed(texts).await?;
    if vectors.len() != texts.len() {
        return Err("the embedder did not return one vector for each text".into());
    }
    let pairs = vectors.chunks(2);
    pairs.map(|pair| cosine(&pair[0], &pair[1])).collect()
}
