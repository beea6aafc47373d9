//! Sending a body, and splitting the response into events.

use std::io;

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use genai::adapter::AdapterKind;
use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder, Response, Url};
use serde_json::Value as Json;
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};
use tokio_util::io::StreamReader;

use super::failure::{self, invalid};
use super::target::{Target, Wire};
use crate::model::error::ModelError;
use crate::model::tokens::Tokens;
use crate::model::trace;

/// A response longer than this is a server gone wrong. The longest replies take a fifth of it.
pub(super) const MAX_RESPONSE: usize = 256 << 20;
const MAX_LINE: usize = 32 << 20;
const MAX_ERROR_BODY: usize = 64 << 10;
const MAX_REDIRECTS: usize = 5;
/// The starts of the lines of server-sent events that hold no data. The first begins a comment.
const IGNORED_FIELDS: [&str; 4] = [":", "event:", "id:", "retry:"];

/// Makes a client that sends text and keys nowhere but to the target.
pub(super) fn client(target: &Target) -> Result<Client, ModelError> {
    let origin = target.base.origin();
    let same_origin = Policy::custom(move |attempt| {
        if attempt.url().origin() == origin && attempt.previous().len() <= MAX_REDIRECTS {
            attempt.follow()
        } else {
            attempt.stop()
        }
    });
    let mut builder = Client::builder().redirect(same_origin);
    if target.is_loopback() {
        builder = builder.no_proxy();
        // Loading the system's certificates is slow, and fails where there are none.
        if target.base.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
    }
    builder
        .build()
        .map_err(|error| ModelError::permanent(error.to_string()))
}

/// Returns the response if its status is a success.
pub(super) async fn post(
    client: &Client,
    target: &Target,
    url: Url,
    body: &Json,
) -> Result<Response, ModelError> {
    let mut request = authorize(client.post(url), target)?.json(body);
    for (name, value) in trace::headers() {
        request = request.header(name, value);
    }
    let response = request.send().await.map_err(|error| {
        if error.is_builder() {
            return invalid("the key or the URL holds a character that HTTP does not allow");
        }
        // The URL's query may hold a secret.
        let cause = failure::from_transport(&error.without_url());
        failure::unavailable(format!(
            "{}: {cause}",
            target.base.origin().ascii_serialization()
        ))
    })?;
    if response.status().is_success() {
        return Ok(response);
    }
    let status = response.status().as_u16();
    let headers = response.headers().clone();
    // The status says enough if the body breaks off.
    let body = read_up_to(response, MAX_ERROR_BODY)
        .await
        .unwrap_or_default();
    Err(failure::from_response(
        status,
        &headers,
        &String::from_utf8_lossy(&body),
    ))
}

fn authorize(mut request: RequestBuilder, target: &Target) -> Result<RequestBuilder, ModelError> {
    let is_vertex = target.vendor == AdapterKind::Vertex;
    if target.wire == Wire::Anthropic && !is_vertex {
        request = request.header("anthropic-version", "2023-06-01");
    }
    let Some(key) = target.key()? else {
        return Ok(request);
    };
    Ok(match target.wire {
        _ if is_vertex => request.bearer_auth(key),
        Wire::Anthropic => request.header("x-api-key", key),
        Wire::Gemini => request.header("x-goog-api-key", key),
        // An Entra token is a JWT, and goes as a bearer token.
        _ if target.is_azure() && !key.starts_with("eyJ") => request.header("api-key", key),
        _ => request.bearer_auth(key),
    })
}

/// Reads a body until it ends or has passed `limit` bytes.
pub(super) async fn read_up_to(
    mut response: Response,
    limit: usize,
) -> Result<Vec<u8>, ModelError> {
    let mut body = Vec::new();
    while body.len() <= limit {
        match response.chunk().await {
            Ok(Some(chunk)) => body.extend_from_slice(&chunk),
            Ok(None) => break,
            Err(error) => return Err(failure::from_transport(&error.without_url())),
        }
    }
    Ok(body)
}

/// The events of a response: the data of server-sent events, or Ollama's lines of JSON.
pub(super) struct Events {
    lines: BoxStream<'static, Result<String, LinesCodecError>>,
    is_json_lines: bool,
    bytes_read: usize,
    /// The first line that belongs to no event. It tells what came in place of a stream.
    pub stray_line: Option<String>,
}

impl Events {
    pub(super) fn new(response: Response, wire: Wire) -> Self {
        let bytes = response
            .bytes_stream()
            .map_err(|error| io::Error::other(error.without_url()));
        let codec = LinesCodec::new_with_max_length(MAX_LINE);
        Self {
            lines: FramedRead::new(StreamReader::new(bytes), codec).boxed(),
            is_json_lines: wire == Wire::Ollama,
            bytes_read: 0,
            stray_line: None,
        }
    }

    /// Returns the next event's text. Every line, even a comment, shows `tokens` that the server lives.
    pub(super) async fn next(&mut self, tokens: Tokens<'_>) -> Result<Option<String>, ModelError> {
        let mut data = String::new();
        while let Some(line) = self.next_line().await? {
            tokens.keep_alive();
            if line.is_empty() {
                if !data.is_empty() {
                    break;
                }
            } else if self.is_json_lines {
                return Ok(Some(line));
            } else if let Some(more) = line.strip_prefix("data:") {
                data += more.trim();
            } else if !IGNORED_FIELDS.iter().any(|field| line.starts_with(field)) {
                self.stray_line.get_or_insert(line);
            }
        }
        Ok((!data.is_empty()).then_some(data))
    }

    async fn next_line(&mut self) -> Result<Option<String>, ModelError> {
        let line = match self.lines.next().await {
            None => return Ok(None),
            Some(Ok(line)) => line,
            Some(Err(LinesCodecError::Io(error))) => return Err(failure::from_transport(&error)),
            Some(Err(LinesCodecError::MaxLineLengthExceeded)) => {
                return Err(ModelError::permanent(
                    "a line of the response is over 32 MiB",
                ));
            }
        };
        self.bytes_read += line.len() + 1;
        if self.bytes_read > MAX_RESPONSE {
            return Err(ModelError::permanent("the response is over 256 MiB"));
        }
        Ok(Some(line))
    }
}
