//! Real models, through the `genai` crate.

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use futures_util::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{
    self, ChatMessage, ChatOptions, ChatRequest, ChatStreamEvent, ContentPart, JsonSpec, StreamEnd,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget, webc};
use stepgraph::NodeResult;

use super::{Embedder, Message, Model, ModelError, Reply, Request, Role, Tokens, ToolCall, Usage};

/// A reply longer than this is a server gone wrong.
const MAX_REPLY: usize = 16 << 20;
const EMBED_TIMEOUT: Duration = Duration::from_secs(120);

/// A chat or embedding model at OpenAI, Anthropic, Gemini, Ollama or an OpenAI-compatible server.
#[derive(Clone)]
pub struct Provider {
    client: Client,
    name: String,
    url: Option<String>,
    key: Option<String>,
}

impl Provider {
    /// The model of this name. The name tells the provider (`gpt-…`, `claude-…`, `gemini-…`, and
    /// Ollama for others), or a prefix does: `anthropic::…`. The key comes from the provider's usual
    /// environment variable.
    pub fn new(name: impl Into<String>) -> Result<Self, ModelError> {
        let client = Client::builder()
            .build()
            .map_err(|error| ModelError::permanent(error.to_string()))?;
        Ok(Self {
            client,
            name: name.into(),
            url: None,
            key: None,
        })
    }

    /// Uses the server at `url`, such as `http://localhost:8080/v1`. It is taken to be
    /// OpenAI-compatible unless the name has a prefix. No key from the environment is sent to it.
    #[must_use]
    pub fn url(self, url: &str) -> Self {
        Self {
            url: Some(format!("{}/", url.trim_end_matches('/'))),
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

    async fn target(&self) -> Result<ServiceTarget, ModelError> {
        let found = match &self.url {
            Some(_) if !self.name.contains("::") => {
                self.client
                    .resolve_service_target(ModelIden::new(AdapterKind::OpenAI, &self.name))
                    .await
            }
            _ => self.client.resolve_service_target(&self.name).await,
        };
        let mut target = found.map_err(|error| ModelError::permanent(error.to_string()))?;
        if let Some(url) = &self.url {
            (target.endpoint, target.auth) = (
                Endpoint::from_owned(url.as_str()),
                AuthData::from_single("none"),
            );
        }
        if let Some(key) = &self.key {
            target.auth = AuthData::from_single(key);
        }
        Ok(target)
    }

    /// Words an error on one short line. Servers echo keys, so the key is taken out.
    fn blame(&self, target: &ServiceTarget, error: &genai::Error) -> ModelError {
        let mut error = classify(error);
        if let Some(key) = target
            .auth
            .single_key_value()
            .ok()
            .filter(|key| key.len() > 6)
        {
            error.message = error.message.replace(&key, "[key]");
        }
        let line: String = error
            .message
            .split_whitespace()
            .flat_map(|word| word.chars().chain([' ']))
            .take(300)
            .collect();
        ModelError {
            message: format!("model `{}`: {}", self.name, line.trim_end()),
            ..error
        }
    }
}

fn classify(error: &genai::Error) -> ModelError {
    use genai::Error::{HttpError, WebAdapterCall, WebModelCall, WebStream};
    let (status, body, headers) = match error {
        HttpError {
            status,
            body,
            headers,
            ..
        } => (status, body, headers),
        WebModelCall { webc_error, .. } | WebAdapterCall { webc_error, .. } => match webc_error {
            webc::Error::ResponseFailedStatus {
                status,
                body,
                headers,
            } => (status, body, headers),
            webc::Error::Reqwest(cause) => return ModelError::transient(cause.to_string(), None),
            other => return ModelError::permanent(other.to_string()),
        },
        WebStream { error, cause, .. } => {
            return error
                .downcast_ref()
                .map_or_else(|| ModelError::transient(cause, None), classify);
        }
        // These two would repeat the whole request, or come from a server that is overloaded.
        genai::Error::ChatResponseGeneration { cause, .. } => return ModelError::permanent(cause),
        genai::Error::ChatResponse { body, .. } => {
            return ModelError::transient(body.to_string(), None);
        }
        other => return ModelError::permanent(other.to_string()),
    };
    let message = format!("HTTP {status}: {body}");
    let exhausted = body.contains("insufficient_quota");
    if !matches!(status.as_u16(), 408 | 409 | 429 | 500 | 502..=504 | 529) || exhausted {
        return ModelError::permanent(message);
    }
    let wait = headers
        .get("retry-after")
        .and_then(|value| value.to_str().ok())
        .and_then(|value| match value.parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => httpdate::parse_http_date(value)
                .ok()?
                .duration_since(SystemTime::now())
                .ok(),
        });
    ModelError::transient(message, wait)
}

fn outgoing(request: &Request) -> (ChatRequest, ChatOptions) {
    let call = |call: &ToolCall| chat::ToolCall {
        call_id: call.id.clone(),
        fn_name: call.name.clone(),
        fn_arguments: call.args.clone(),
        thought_signatures: Some(call.signatures.clone())
            .filter(|signatures| !signatures.is_empty()),
    };
    let message = |message: &Message| match message.role {
        Role::System => ChatMessage::system(&message.content),
        Role::User => ChatMessage::user(&message.content),
        Role::Assistant => {
            let signatures = message
                .tool_calls
                .iter()
                .flat_map(|call| call.signatures.clone());
            let text = Some(message.content.clone())
                .filter(|text| !text.is_empty())
                .map(ContentPart::Text);
            let calls = message
                .tool_calls
                .iter()
                .map(call)
                .map(ContentPart::ToolCall);
            ChatMessage::assistant(
                signatures
                    .map(ContentPart::ThoughtSignature)
                    .chain(text)
                    .chain(calls)
                    .collect::<Vec<_>>(),
            )
        }
        Role::Tool => {
            let id = message.tool_call_id.clone().unwrap_or_default();
            let answered = request
                .messages
                .iter()
                .flat_map(|earlier| &earlier.tool_calls)
                .rfind(|call| call.id == id);
            let mut response = chat::ToolResponse::new(id, &message.content);
            response.fn_name = answered.map(|call| call.name.clone());
            ChatMessage::tool(response)
        }
    };
    let mut chat = ChatRequest::new(request.messages.iter().map(message).collect());
    for tool in &request.tools {
        let spec = chat::Tool::new(tool.name.as_str()).with_description(&tool.description);
        chat = chat.append_tool(spec.with_schema(tool.parameters.clone()));
    }
    let mut options = ChatOptions::default()
        .with_capture_usage(true)
        .with_capture_tool_calls(true);
    (options.max_tokens, options.temperature) = (request.max_tokens, request.temperature);
    options.response_format = request
        .schema
        .clone()
        .map(|schema| JsonSpec::new("reply", schema).into());
    (chat, options)
}

fn incoming(text: String, end: StreamEnd) -> Reply {
    let count = |tokens: Option<i32>| {
        tokens
            .and_then(|tokens| tokens.try_into().ok())
            .unwrap_or(0)
    };
    let usage = end
        .captured_usage
        .as_ref()
        .map(|usage| Usage::new(count(usage.prompt_tokens), count(usage.completion_tokens)));
    let calls = end
        .captured_into_tool_calls()
        .into_iter()
        .flatten()
        .map(|call| ToolCall {
            id: call.call_id,
            name: call.fn_name,
            args: call.fn_arguments,
            signatures: call.thought_signatures.unwrap_or_default(),
            extra_content: None,
        });
    Reply::new(
        calls.fold(Message::assistant(text), Message::calling),
        usage.unwrap_or_default(),
    )
}

#[async_trait]
impl Model for Provider {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Reply, ModelError> {
        let (target, (chat, options)) = (self.target().await?, outgoing(request));
        let blame = |error| self.blame(&target, &error);
        let mut stream = self
            .client
            .exec_chat_stream(target.clone(), chat, Some(&options))
            .await
            .map_err(blame)?
            .stream;
        let mut text = String::new();
        while let Some(event) = stream.next().await {
            match event.map_err(blame)? {
                ChatStreamEvent::Chunk(_) if text.len() > MAX_REPLY => {
                    return Err(ModelError::permanent(format!(
                        "model `{}`: the reply is over 16 MiB",
                        self.name
                    )));
                }
                ChatStreamEvent::Chunk(chunk) => {
                    tokens.send(&chunk.content).await;
                    text += &chunk.content;
                }
                ChatStreamEvent::End(end) => return Ok(incoming(text, end)),
                _ => {}
            }
        }
        Err(ModelError::transient(
            format!("model `{}`: the reply broke off", self.name),
            None,
        ))
    }
}

/// Makes one attempt for every 32 texts. Servers answer an overlong text with a 500 that no retry cures.
#[async_trait]
impl Embedder for Provider {
    async fn embed(&self, texts: &[String]) -> NodeResult<Vec<Vec<f32>>> {
        let (target, mut vectors) = (self.target().await?, Vec::new());
        for batch in texts.chunks(32) {
            let call = tokio::time::timeout(
                EMBED_TIMEOUT,
                self.client.embed_batch(target.clone(), batch.into(), None),
            );
            let response = call.await.map_err(|_| {
                ModelError::transient(format!("model `{}` timed out", self.name), None)
            })?;
            vectors.extend(
                response
                    .map_err(|error| self.blame(&target, &error))?
                    .into_vectors(),
            );
        }
        if vectors.len() != texts.len() {
            return Err(format!(
                "model `{}` gave {} vectors for {} texts",
                self.name,
                vectors.len(),
                texts.len()
            )
            .into());
        }
        Ok(vectors)
    }
}

impl std::fmt::Debug for Provider {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Provider")
            .field(&self.name)
            .finish_non_exhaustive()
    }
}
