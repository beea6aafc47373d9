//! The HTTP side of the mocks: paths, keys and framing.

use std::sync::Arc;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use stepgraph_agents::model::Provider;
use tokio::task::AbortHandle;

use super::script::{Asked, End, Say, THINKING_TOKENS};
use super::{anthropic, completions, gemini, ollama, responses};

pub(crate) const KEY: &str = "sk-very-secret";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Wire {
    Anthropic,
    Responses,
    Completions,
    /// Chat completions under Azure's URL, key header and rules.
    Azure,
    Gemini,
    Ollama,
}

impl Wire {
    /// All but Azure, which refuses a first request or two by design.
    pub(crate) const ALL: [Self; 5] = [
        Self::Anthropic,
        Self::Responses,
        Self::Completions,
        Self::Gemini,
        Self::Ollama,
    ];

    fn model(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic::claude-sonnet-5-5",
            Self::Responses => "openai_resp::gpt-5.2",
            Self::Completions => "qwen3-max",
            Self::Azure => "production",
            Self::Gemini => "gemini::gemini-3-pro",
            Self::Ollama => "ollama::qwen3:8b",
        }
    }

    /// The end of the URL that a user gives, and the URL that must be asked for.
    fn paths(self) -> (&'static str, &'static str) {
        match self {
            Self::Anthropic => ("/v1", "/v1/messages"),
            Self::Responses => ("/v1/", "/v1/responses"),
            Self::Completions => ("/v1", "/v1/chat/completions"),
            Self::Azure => (
                "/openai/deployments/production?api-version=2024-10-21",
                "/openai/deployments/production/chat/completions?api-version=2024-10-21",
            ),
            Self::Gemini => (
                "/v1beta",
                "/v1beta/models/gemini-3-pro:streamGenerateContent?alt=sse",
            ),
            Self::Ollama => ("", "/api/chat"),
        }
    }

    fn is_authorized(self, headers: &HeaderMap) -> bool {
        let has = |name: &str, value: &str| headers.get(name).is_some_and(|given| given == value);
        match self {
            Self::Anthropic => has("x-api-key", KEY) && has("anthropic-version", "2023-06-01"),
            Self::Azure => has("api-key", KEY),
            Self::Gemini => has("x-goog-api-key", KEY),
            _ => has("authorization", &format!("Bearer {KEY}")),
        }
    }

    /// Applies the wire's rules to a request's body.
    pub(crate) fn check(self, body: &Json) -> Result<Asked, &'static str> {
        let asked = match self {
            Self::Anthropic => anthropic::check(body),
            Self::Responses => responses::check(body),
            Self::Completions => completions::check(body),
            Self::Azure => completions::check_azure(body),
            Self::Gemini => gemini::check(body),
            Self::Ollama => ollama::check(body),
        }?;
        Ok(Asked {
            body: body.clone(),
            ..asked
        })
    }

    fn stream(self, body: &Json, say: &Say, serial: usize) -> String {
        let events = match self {
            Self::Anthropic => anthropic::events(body, say, serial),
            Self::Responses => responses::events(body, say, serial),
            Self::Completions | Self::Azure => completions::events(body, say, serial),
            Self::Gemini => gemini::events(say),
            Self::Ollama => ollama::events(say),
        };
        let frame = |event: &Json| match (self, event["type"].as_str()) {
            (Self::Ollama, _) => format!("{event}\n"),
            (Self::Gemini, _) => format!("data: {event}\r\n\r\n"),
            (_, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
            (_, None) => format!(": keep-alive\n\ndata: {event}\n\n"),
        };
        let mut stream: String = events.iter().map(frame).collect();
        if matches!(self, Self::Completions | Self::Azure) && say.end != End::CutOff {
            stream += "data: [DONE]\n\n";
        }
        stream
    }
}

#[derive(Default)]
struct Log {
    asked: Vec<Asked>,
    refusals: Vec<&'static str>,
}

/// A running mock. It stops when it is dropped.
pub(crate) struct Mock {
    pub provider: Provider,
    log: Arc<Mutex<Log>>,
    server: AbortHandle,
}

impl Mock {
    pub(crate) async fn start(
        wire: Wire,
        script: impl Fn(&Asked) -> Say + Send + Sync + 'static,
    ) -> Self {
        let log = Arc::<Mutex<Log>>::default();
        let shared = Arc::new((log.clone(), script));
        let handle = move |uri: Uri, headers: HeaderMap, axum::Json(body): axum::Json<Json>| async move {
            let (log, script) = &*shared;
            if uri != wire.paths().1 {
                return StatusCode::NOT_FOUND.into_response();
            }
            if !wire.is_authorized(&headers) {
                return StatusCode::UNAUTHORIZED.into_response();
            }
            respond(wire, &body, script, &mut log.lock())
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!(
            "http://{}{}",
            listener.local_addr().unwrap(),
            wire.paths().0
        );
        let listener = listener.tap_io(|connection| connection.set_nodelay(true).unwrap());
        let server = axum::serve(listener, axum::Router::new().fallback(handle));
        Self {
            provider: Provider::new(wire.model()).unwrap().url(&url).key(KEY),
            log,
            server: tokio::spawn(server.into_future()).abort_handle(),
        }
    }

    /// The requests so far. None may have been refused, even if the client then mended it.
    #[track_caller]
    pub(crate) fn asked(&self) -> Vec<Asked> {
        let log = self.log.lock();
        assert_eq!(log.refusals, [""; 0], "{:?}", self.provider);
        log.asked.clone()
    }

    pub(crate) fn take_refusals(&self) -> Vec<&'static str> {
        std::mem::take(&mut self.log.lock().refusals)
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.server.abort();
    }
}

fn respond(wire: Wire, body: &Json, script: &dyn Fn(&Asked) -> Say, log: &mut Log) -> Response {
    let asked = match wire.check(body) {
        Ok(asked) => asked,
        Err(complaint) => {
            log.refusals.push(complaint);
            let error = match wire {
                Wire::Ollama => json!(complaint),
                Wire::Gemini => {
                    json!({ "code": 400, "status": "INVALID_ARGUMENT", "message": complaint })
                }
                _ => json!({ "type": "invalid_request_error", "message": complaint }),
            };
            return (
                StatusCode::BAD_REQUEST,
                axum::Json(json!({ "error": error })),
            )
                .into_response();
        }
    };
    let say = match asked.max_tokens {
        Some(limit) if limit <= THINKING_TOKENS => Say::default().ending(End::Length),
        _ => script(&asked),
    };
    let stream = wire.stream(body, &say, log.asked.len());
    log.asked.push(asked);
    // The pieces end in the middle of lines and of letters.
    let pieces: Vec<std::io::Result<Vec<u8>>> = stream
        .as_bytes()
        .chunks(97)
        .map(|piece| Ok(piece.to_vec()))
        .collect();
    Body::from_stream(futures_util::stream::iter(pieces)).into_response()
}
