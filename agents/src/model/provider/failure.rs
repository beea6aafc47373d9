//! The kind of a provider's error.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value as Json;

use crate::model::error::{ModelError, ModelErrorKind};

const QUOTA: [&str; 4] = [
    "insufficient_quota",
    "billing_error",
    "credit balance",
    "insufficient balance",
];
const FILTER: [&str; 3] = [
    "content_filter",
    "content_policy_violation",
    "invalid_prompt",
];
const CONTEXT: [&str; 8] = [
    "context_length",
    "context length",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
    "input is too long",
    "exceeds the maximum number of tokens",
];

pub(super) fn invalid(message: impl Into<String>) -> ModelError {
    ModelError::new(ModelErrorKind::InvalidRequest, message)
}

pub(super) fn unavailable(message: impl Into<String>) -> ModelError {
    ModelError::new(ModelErrorKind::Unavailable, message)
}

/// The error in a response whose status is not a success.
pub(super) fn from_response(status: u16, headers: &HeaderMap, body: &str) -> ModelError {
    let json: Json = serde_json::from_str(body).unwrap_or_default();
    // Google wraps the error of a stream in a list.
    let json = json.get(0).unwrap_or(&json);
    let error = json.get("error").unwrap_or(json);
    let message = format!("HTTP {status}: {}", message_of(error).unwrap_or(body));
    let wait = wait_in_headers(headers).or_else(|| wait_in_body(error));
    ModelError::new(kind_of(status, body), message).with_retry_after(wait)
}

/// An error that came inside a stream, after the status 200.
pub(super) fn from_event(error: &Json) -> ModelError {
    let whole = error.to_string();
    let named = |names: &[&str]| {
        let labels = [&error["type"], &error["code"]];
        names
            .iter()
            .any(|name| labels.iter().any(|label| *label == name))
    };
    let status = match error["code"].as_u64() {
        Some(status @ 400..600) => status as u16,
        _ if named(&["rate_limit_error", "rate_limit_exceeded"]) => 429,
        _ if named(&["authentication_error", "permission_error"]) => 401,
        _ if named(&["invalid_request_error"]) => 400,
        _ => 503,
    };
    let message = message_of(error).unwrap_or(&whole);
    ModelError::new(kind_of(status, &whole), message).with_retry_after(wait_in_body(error))
}

/// A failure to connect, send or receive, with its causes.
pub(super) fn from_transport(error: &dyn std::error::Error) -> ModelError {
    let causes = std::iter::successors(Some(error), |error| error.source());
    let causes: Vec<String> = causes.map(ToString::to_string).collect();
    unavailable(causes.join(": "))
}

fn message_of(error: &Json) -> Option<&str> {
    error.as_str().or(error["message"].as_str())
}

fn kind_of(status: u16, body: &str) -> ModelErrorKind {
    let body = body.to_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| body.contains(word));
    match status {
        _ if status == 402 || says(&QUOTA) => ModelErrorKind::Quota,
        // Gemini's daily quotas have ids such as `GenerateRequestsPerDayPerProject`.
        429 if says(&["perday"]) => ModelErrorKind::Quota,
        429 => ModelErrorKind::Rate,
        _ if status == 413 || says(&CONTEXT) => ModelErrorKind::ContextLength,
        _ if says(&FILTER) => ModelErrorKind::Filter,
        _ if matches!(status, 401 | 403) || says(&["api_key_invalid"]) => ModelErrorKind::Auth,
        408 | 409 | 500 | 502..=504 | 520..=529 => ModelErrorKind::Unavailable,
        400..500 => ModelErrorKind::InvalidRequest,
        _ => ModelErrorKind::Other,
    }
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}

fn wait_in_headers(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    if let Some(milliseconds) = header("retry-after-ms").and_then(seconds) {
        return Some(milliseconds / 1000);
    }
    let value = header("retry-after")?;
    seconds(value).or_else(|| {
        let date = httpdate::parse_http_date(value).ok()?;
        date.duration_since(SystemTime::now()).ok()
    })
}

/// Gemini's `retryDelay`, such as `"17s"`.
fn wait_in_body(error: &Json) -> Option<Duration> {
    let mut details = error["details"].as_array()?.iter();
    let delay = details.find_map(|detail| detail["retryDelay"].as_str())?;
    seconds(delay.strip_suffix('s')?)
}
