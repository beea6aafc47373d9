//! Reads a request's JSON within limits on its size, its pace, its depth and the memory that it takes.

use std::time::Duration;

use axum::extract::Request;
use axum::http::StatusCode;
use futures_util::StreamExt;
use tokio::time::{Instant, timeout_at};

use crate::app::Limits;
use crate::error::{ApiError, ApiResult};

/// A stored value may be 100 levels deep, and the server wraps what it is given in a few more.
const MAX_DEPTH: usize = 64;

/// A body gets a second more than the read timeout for each of these that has arrived.
const MIN_BYTES_PER_SECOND: u64 = 16 << 10;

/// Parsed, a body may take this many times the limit on its bytes. A run holds a few copies at once.
const MAX_GROWTH: usize = 4;

/// So that a small limit on bytes does not refuse ordinary bodies that meet it.
const ALWAYS_ALLOWED_MEMORY: usize = 4 << 20;

// About what `serde_json::Value` takes, in bytes, beside the text itself.
const VALUE_COST: usize = 48;
const STRING_COST: usize = 32;
const OBJECT_COST: usize = 640;

/// Returns the body's bytes, which are safe to parse.
pub(super) async fn read(request: Request, limits: &Limits) -> ApiResult<Vec<u8>> {
    let bytes = receive(request, limits).await?;
    let shape = Shape::of(&bytes);
    if shape.depth > MAX_DEPTH {
        return Err(ApiError::invalid(format_args!(
            "the body is nested more than {MAX_DEPTH} levels deep"
        )));
    }
    let allowed = limits
        .body
        .saturating_mul(MAX_GROWTH)
        .max(ALWAYS_ALLOWED_MEMORY);
    if shape.memory > allowed {
        let message = format!(
            "the body has too many values: they would take about {} bytes in memory, and the limit is {allowed}",
            shape.memory
        );
        return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message));
    }
    Ok(bytes)
}

async fn receive(request: Request, limits: &Limits) -> ApiResult<Vec<u8>> {
    let began = Instant::now();
    let mut chunks = request.into_body().into_data_stream();
    let mut bytes = Vec::new();
    loop {
        let earned = Duration::from_secs(bytes.len() as u64 / MIN_BYTES_PER_SECOND);
        let next = match began.checked_add(limits.read_timeout.saturating_add(earned)) {
            Some(deadline) => timeout_at(deadline, chunks.next()).await,
            None => Ok(chunks.next().await),
        };
        let chunk = match next {
            Ok(Some(Ok(chunk))) => chunk,
            Ok(None) => return Ok(bytes),
            Ok(Some(Err(_))) => {
                return Err(ApiError::new(
                    StatusCode::BAD_REQUEST,
                    "the body was broken off",
                ));
            }
            Err(_) => {
                return Err(ApiError::new(
                    StatusCode::REQUEST_TIMEOUT,
                    "the body came too slowly",
                ));
            }
        };
        if bytes.len() + chunk.len() > limits.body {
            let message = format!("the body is over the length limit of {} bytes", limits.body);
            return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        bytes.extend_from_slice(&chunk);
    }
}

/// What parsing some JSON would make, found without allocating. It means nothing for invalid JSON.
#[derive(Debug, PartialEq)]
struct Shape {
    depth: usize,
    /// In bytes.
    memory: usize,
}

impl Shape {
    fn of(json: &[u8]) -> Self {
        let mut shape = Self {
            depth: 0,
            memory: json.len(),
        };
        let mut depth = 0_usize;
        let mut bytes = json.iter();
        while let Some(byte) = bytes.next() {
            match byte {
                b'"' => {
                    shape.memory += STRING_COST;
                    skip_string(&mut bytes);
                }
                b'{' => {
                    shape.memory += OBJECT_COST;
                    depth += 1;
                }
                b'[' => {
                    // A list begins with room for four values.
                    shape.memory += 3 * VALUE_COST;
                    depth += 1;
                }
                b'}' | b']' => depth = depth.saturating_sub(1),
                b',' => shape.memory += VALUE_COST,
                _ => {}
            }
            shape.depth = shape.depth.max(depth);
        }
        shape
    }
}

fn skip_string(bytes: &mut std::slice::Iter<'_, u8>) {
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => return,
            b'\\' => drop(bytes.next()),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_inside_a_string_counts_only_as_text() {
        let json = br#"{"a":"[[{,\"[,\\"}"#;
        let memory = json.len() + OBJECT_COST + 2 * STRING_COST;
        assert_eq!(Shape::of(json), Shape { depth: 1, memory });
    }
}
