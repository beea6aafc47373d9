//! Streamable HTTP: rmcp's transport, over a client that mends what servers get wrong.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::BoxStream;
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{StatusCode, Url};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ErrorData, ServerJsonRpcMessage};
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpClientTransport,
    StreamableHttpClientTransportConfig, StreamableHttpError, StreamableHttpPostResponse,
    StreamableHttpResponseLimits,
};
use sse_stream::Sse;

use crate::model::trace;

/// The largest message that is read from a server, over any transport.
pub(super) const MAX_MESSAGE_BYTES: usize = 64 * 1024 * 1024;

type Headers = HashMap<HeaderName, HeaderValue>;
pub(super) type HttpError = StreamableHttpError<reqwest::Error>;

/// Where a server is, and the headers that go with every request to it.
pub(super) struct Address {
    pub(super) url: Url,
    pub(super) headers: Headers,
}

impl Address {
    /// A transport that opens a new session when the server says that the old one has expired.
    pub(super) fn transport(&self) -> reqwest::Result<StreamableHttpClientTransport<Client>> {
        // By default a broken stream is rejoined for ever, and its call never fails.
        let mut rejoining = ExponentialBackoff::default();
        rejoining.base_duration = Duration::from_millis(250);
        rejoining.max_times = Some(4);

        let mut config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str())
            .custom_headers(self.headers.clone())
            .session_recovery_timeout(Duration::from_secs(60));
        config.retry_config = Arc::new(rejoining);

        // A pooled connection that the server has just closed would fail a call that cannot be repeated.
        let client = reqwest::Client::builder()
            .pool_max_idle_per_host(0)
            .redirect(Policy::custom(redirect))
            .build()?;
        Ok(StreamableHttpClientTransport::with_client(
            Client(client),
            config,
        ))
    }
}

/// Follows only redirects that keep the message, and that take the headers to no other server.
fn redirect(attempt: Attempt<'_>) -> Action {
    let keeps_body = matches!(
        attempt.status(),
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
    );
    let visited = attempt.previous();
    let stays = (visited.iter()).all(|url| url.origin() == attempt.url().origin());
    if keeps_body && stays && visited.len() <= 5 {
        attempt.follow()
    } else {
        attempt.stop()
    }
}

/// The protocol asks for a 404 when a session is unknown. The reference server, and the many that
/// are modelled on it, answer with a 400 and one of these messages, before they look at the call.
fn is_unknown_session(error: &ErrorData) -> bool {
    const MESSAGES: [&str; 2] = [
        "Bad Request: No valid session ID provided",
        "Bad Request: Server not initialized",
    ];
    MESSAGES.contains(&&*error.message)
}

/// rmcp sends from a task of its own, so the caller's trace is taken from the call's `_meta`.
fn trace_headers(request: &ClientRequest) -> impl Iterator<Item = (HeaderName, HeaderValue)> {
    trace::HEADER_NAMES.into_iter().filter_map(move |name| {
        let ClientRequest::CallToolRequest(call) = request else {
            return None;
        };
        let value = call.params.meta.as_ref()?.get(name)?.as_str()?;
        Some((HeaderName::from_static(name), value.parse().ok()?))
    })
}

/// A URL may hold a key.
fn without_url(error: HttpError) -> HttpError {
    match error {
        HttpError::Client(error) => HttpError::Client(error.without_url()),
        other => other,
    }
}

#[derive(Clone)]
pub(super) struct Client(reqwest::Client);

impl StreamableHttpClient for Client {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        auth: Option<String>,
        mut headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let has_session = session.is_some();
        let mut request_id = None;
        if let ClientJsonRpcMessage::Request(request) = &message {
            request_id = Some(request.id.clone());
            headers.extend(trace_headers(&request.request));
        }
        let mut limits = StreamableHttpResponseLimits::default();
        limits.max_json_response_size = MAX_MESSAGE_BYTES;
        limits.max_sse_event_size = MAX_MESSAGE_BYTES;

        let posting = (self.0)
            .post_message_with_response_limits(uri, message, session, auth, headers, limits);
        let mut response = posting.await.map_err(without_url)?;
        if let StreamableHttpPostResponse::Json(ServerJsonRpcMessage::Error(reply), _) =
            &mut response
        {
            if has_session && is_unknown_session(&reply.error) {
                return Err(HttpError::SessionExpired);
            }
            // An error with no id would reach no call, and leave this one waiting.
            reply.id = reply.id.take().or(request_id);
        }
        Ok(response)
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        auth: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        let deleting = self.0.delete_session(uri, session, auth, headers);
        deleting.await.map_err(without_url)
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        auth: Option<String>,
        headers: Headers,
    ) -> Result<BoxStream<'static, Result<Sse, SseError>>, HttpError> {
        let opening = self.0.get_stream_with_max_sse_event_size(
            uri,
            session,
            last_event,
            auth,
            headers,
            MAX_MESSAGE_BYTES,
        );
        opening.await.map_err(without_url)
    }
}
