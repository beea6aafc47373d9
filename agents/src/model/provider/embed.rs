//! One call for embeddings.

use serde::Deserialize;
use serde_json::json;

use super::failure::invalid;
use super::http;
use super::target::{Target, Wire};
use super::wire::delegated;
use crate::model::error::ModelError;

#[derive(Deserialize)]
struct Embeddings {
    data: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

/// Returns one vector for each text, in the texts' order.
pub(super) async fn embed(
    client: &reqwest::Client,
    target: &Target,
    texts: &[String],
) -> Result<Vec<Vec<f32>>, ModelError> {
    let vectors = match target.wire {
        Wire::Completions | Wire::Responses => embed_by_openai(client, target, texts).await?,
        Wire::Anthropic => return Err(invalid("this provider has no embeddings")),
        Wire::Gemini | Wire::Ollama | Wire::Delegated => {
            delegated::embed(client, target, texts).await?
        }
    };
    if vectors.len() != texts.len() {
        let message = format!(
            "there are {} vectors for {} texts",
            vectors.len(),
            texts.len()
        );
        return Err(ModelError::permanent(message));
    }
    Ok(vectors)
}

async fn embed_by_openai(
    client: &reqwest::Client,
    target: &Target,
    texts: &[String],
) -> Result<Vec<Vec<f32>>, ModelError> {
    let body = json!({ "model": target.model, "input": texts });
    let response = http::post(client, target, target.url("embeddings"), &body).await?;
    let bytes = http::read_up_to(response, http::MAX_RESPONSE).await?;
    let Embeddings { mut data } = serde_json::from_slice(&bytes).map_err(|error| {
        ModelError::permanent(format!("the response holds no embeddings: {error}"))
    })?;
    data.sort_by_key(|item| item.index);
    Ok(data.into_iter().map(|item| item.embedding).collect())
}
