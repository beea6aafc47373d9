//! The public client, which drives a call from the choice of a server to the reply.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value as Json;
use stepgraph::NodeResult;
use stepgraph::store::Embedder;

use super::draft::Draft;
use super::failure::{self, unavailable};
use super::http::{self, Events};
use super::name::{Name, context_window, name_in_traces};
use super::outgoing::Outgoing;
use super::quirks::Quirks;
use super::target::{Target, Wire};
use super::wire::{anthropic, completions, delegated, gemini, ollama, responses};
use crate::model::error::{ModelError, ModelErrorKind};
use crate::model::message::StopReason;
use crate::model::reply::Reply;
use crate::model::request::Request;
use crate::model::tokens::Tokens;
use crate::model::traits::Model;
use crate::model::usage::Usage;

const EMBED_TIMEOUT: Duration = Duration::from_secs(120);
const EMBED_BATCH: usize = 32;
const MAX_ERROR_CHARS: usize = 400;
/// The most things that one provider warns of, since a file's type is its sender's choice.
const MAX_WARNINGS: usize = 64;

type ReadEvent = fn(&Json, &mut Draft) -> Result<(), ModelError>;

/// A chat or embedding model at OpenAI, Anthropic, Gemini, Ollama or an OpenAI-compatible server.
///
/// What a model does not take, such as a temperature or a kind of file, is left out of the request.
/// The reply's `metadata["not_sent"]` names it, and so does one warning in the log.
///
/// ```
/// use stepgraph_agents::model::{Chat, Provider};
///
/// let claude = Chat::new(Provider::new("claude-sonnet-5")?);
/// let local = Chat::new(Provider::new("qwen3")?.url("http://localhost:8080/v1"));
/// # Ok::<(), stepgraph_agents::model::ModelError>(())
/// ```
#[derive(Clone)]
pub struct Provider {
    name: Name,
    url: Option<String>,
    key: Option<String>,
    server: Arc<Server>,
}

/// What the clones of a provider share about its server.
#[derive(Default)]
struct Server {
    client: OnceLock<Result<reqwest::Client, ModelError>>,
    quirks: Mutex<Quirks>,
    warned_of: Mutex<HashSet<String>>,
}

impl Provider {
    /// The model of this name. The name tells the provider (`gpt-…`, `claude-…`, `gemini-…`, and
    /// Ollama for models with open weights), or a prefix does: `deepseek::…`. The key comes from the
    /// provider's usual environment variable.
    pub fn new(name: impl Into<String>) -> Result<Self, ModelError> {
        Ok(Self {
            name: Name::parse(name.into())?,
            url: None,
            key: None,
            server: Arc::default(),
        })
    }

    /// Uses the server at `url`, such as `http://localhost:8080/v1`. It is taken to be
    /// OpenAI-compatible unless the name has a prefix. No key from the environment is sent to it.
    /// The URL may have a query, as Azure's do.
    #[must_use]
    pub fn url(self, url: &str) -> Self {
        Self {
            url: Some(url.into()),
            server: Arc::default(),
            ..self
        }
    }

    /// Uses this key. It appears in no error, log or checkpoint.
    #[must_use]
    pub fn key(self, key: impl Into<String>) -> Self {
        Self {
            key: Some(key.into()),
            ..self
        }
    }

    async fn target(&self) -> Result<Target, ModelError> {
        let target = Target::resolve(&self.name, self.url.as_deref(), self.key.as_deref()).await;
        target.map_err(|error| self.reword(error, None))
    }

    fn client(&self, target: &Target) -> Result<reqwest::Client, ModelError> {
        self.server
            .client
            .get_or_init(|| http::client(target))
            .clone()
    }

    /// Sends the request, and sends it again whenever a refusal teaches a new quirk.
    async fn call(
        &self,
        target: &Target,
        request: &Request,
        tokens: Tokens<'_>,
    ) -> Result<Reply, ModelError> {
        let client = self.client(target)?;
        let mut quirks = *self.server.quirks.lock();
        quirks.add_known(&target.model);
        loop {
            let mut outgoing = Outgoing::new(request, target, quirks)?;
            let mut draft = Draft::new(outgoing.tool_names.clone(), request.max_answer_tokens);
            let (mut body, read): (Json, ReadEvent) = match target.wire {
                Wire::Anthropic => (anthropic::body(&mut outgoing)?, anthropic::read),
                Wire::Responses => (responses::body(&outgoing)?, responses::read),
                Wire::Completions => (completions::body(&mut outgoing), completions::read),
                Wire::Gemini => (gemini::body(&outgoing), gemini::read),
                Wire::Ollama => (ollama::body(&mut outgoing), ollama::read),
                Wire::Delegated => {
                    delegated::reply(&client, &mut outgoing, &mut draft, tokens).await?;
                    return self.finish(&outgoing, draft, Ok(()));
                }
            };
            outgoing.add_provider_options(&mut body)?;
            match http::post(&client, target, target.chat_url(), &body).await {
                Ok(response) => {
                    let events = Events::new(response, target.wire);
                    let outcome = read_stream(events, read, &mut draft, tokens).await;
                    return self.finish(&outgoing, draft, outcome);
                }
                Err(error) => {
                    let is_refusal = error.kind() == ModelErrorKind::InvalidRequest;
                    if !is_refusal || !quirks.learn(&error.message, &body) {
                        return Err(error);
                    }
                    // Later calls keep what was learnt, except for what holds for this request only.
                    *self.server.quirks.lock() = Quirks {
                        refuses_reasoning: false,
                        ..quirks
                    };
                }
            }
        }
    }

    fn finish(
        &self,
        outgoing: &Outgoing,
        draft: Draft,
        outcome: Result<(), ModelError>,
    ) -> Result<Reply, ModelError> {
        let usage = draft.usage;
        let mut reply = match outcome.and_then(|()| draft.finish()) {
            Ok(reply) => reply,
            Err(error) if usage == Usage::default() => return Err(error),
            Err(error) => return Err(error.with_usage(usage)),
        };
        outgoing.complete(&mut reply);
        let mut warned_of = self.server.warned_of.lock();
        for what in &outgoing.not_sent {
            if warned_of.len() < MAX_WARNINGS && warned_of.insert(what.clone()) {
                tracing::warn!(
                    model = self.name.given,
                    what,
                    "left out what the model does not take"
                );
            }
        }
        Ok(reply)
    }

    /// Words an error on one short line. Servers echo keys, so the key is taken out.
    fn reword(&self, mut error: ModelError, target: Option<&Target>) -> ModelError {
        let key = target.and_then(|target| target.key().ok()?);
        if let Some(key) = key.filter(|key| key.len() > 6) {
            error.message = error.message.replace(key, "[key]");
        }
        let words = error.message.split_whitespace();
        let line: String = words
            .flat_map(|word| word.chars().chain([' ']))
            .take(MAX_ERROR_CHARS)
            .collect();
        error.message = format!("model `{}`: {}", self.name.given, line.trim_end());

        let fell_to_ollama = self.name.prefixed.is_none()
            && target.is_some_and(|target| target.wire == Wire::Ollama);
        if fell_to_ollama && (line.starts_with("HTTP 404") || error.is_transient()) {
            error.message +=
                " (this name goes to Ollama; a prefix such as `deepseek::` chooses a vendor)";
        }
        error
    }
}

async fn read_stream(
    mut events: Events,
    read: ReadEvent,
    draft: &mut Draft,
    tokens: Tokens<'_>,
) -> Result<(), ModelError> {
    let mut has_event = false;
    while !draft.is_closed
        && let Some(data) = events.next(tokens).await?
    {
        if data == "[DONE]" {
            // Some compatible servers give no other sign that a reply is whole.
            if has_event {
                draft.stop_reason.get_or_insert(StopReason::End);
            }
            break;
        }
        let event: Json = serde_json::from_str(&data)
            .map_err(|_| unavailable(format!("an event is not JSON: {data}")))?;
        if !event["error"].is_null() {
            return Err(failure::from_event(&event["error"]));
        }
        has_event = true;
        read(&event, draft)?;
        draft.stream_to(tokens).await?;
    }
    match events.stray_line {
        Some(line) if !has_event => Err(ModelError::permanent(format!(
            "the response is not a stream: {line}"
        ))),
        _ => Ok(()),
    }
}

#[async_trait]
impl Model for Provider {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Reply, ModelError> {
        let target = self.target().await?;
        let reply = self.call(&target, request, tokens).await;
        reply.map_err(|error| self.reword(error, Some(&target)))
    }

    fn context_window(&self) -> Option<u32> {
        context_window(self.name.model())
    }

    fn model_name(&self) -> Option<&str> {
        Some(self.name.model())
    }

    fn provider_name(&self) -> Option<&str> {
        Some(name_in_traces(self.name.vendor(self.url.is_some())))
    }
}

/// Makes one attempt for every 32 texts. Servers answer an overlong text with a 500 that no retry cures.
#[async_trait]
impl Embedder for Provider {
    async fn embed(&self, texts: &[String]) -> NodeResult<Vec<Vec<f32>>> {
        let target = self.target().await?;
        let client = self.client(&target)?;
        let mut vectors = Vec::new();
        for batch in texts.chunks(EMBED_BATCH) {
            let call =
                tokio::time::timeout(EMBED_TIMEOUT, super::embed::embed(&client, &target, batch));
            let outcome = call.await.unwrap_or_else(|_| Err(unavailable("timed out")));
            vectors.extend(outcome.map_err(|error| self.reword(error, Some(&target)))?);
        }
        Ok(vectors)
    }
}

impl std::fmt::Debug for Provider {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Provider")
            .field(&self.name.given)
            .finish_non_exhaustive()
    }
}
