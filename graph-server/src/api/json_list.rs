//! A reply that is a JSON list, sent while its items are still being read.

use std::io;

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use futures_util::{Stream, StreamExt, stream};
use serde::Serialize;

use super::openapi::JsonStream;
use crate::error::{ApiError, ApiResult};

/// This much is read before the reply begins, so that most failures get a status of their own.
const HELD_BACK: usize = 1 << 20;

/// Replies with the items as a JSON list, in memory that does not grow with their number.
///
/// A failure after the first megabyte breaks the reply off, so no client takes it for a whole list.
pub(super) async fn json_list<T: Serialize + 'static>(
    items: impl Stream<Item = ApiResult<T>> + Send + 'static,
) -> ApiResult<JsonStream<Vec<T>>> {
    let headers = [(CONTENT_TYPE, "application/json")];
    let mut pieces = items.enumerate().map(encode_item).boxed();
    let mut start = b"[".to_vec();
    while start.len() < HELD_BACK {
        let Some(piece) = pieces.next().await else {
            start.push(b']');
            return Ok(JsonStream::new((headers, start)));
        };
        start.extend(piece?);
    }
    let whole = stream::iter([Ok(start)])
        .chain(pieces.map(|piece| piece.map_err(break_off)))
        .chain(stream::iter([Ok(b"]".to_vec())]));
    Ok(JsonStream::new((headers, Body::from_stream(whole))))
}

/// Encodes an item, with the comma before it.
fn encode_item<T: Serialize>((position, item): (usize, ApiResult<T>)) -> ApiResult<Vec<u8>> {
    let mut piece = Vec::new();
    if position > 0 {
        piece.push(b',');
    }
    serde_json::to_writer(&mut piece, &item?).map_err(ApiError::invalid)?;
    Ok(piece)
}

fn break_off(ApiError { message: error, .. }: ApiError) -> io::Error {
    tracing::error!(%error, "a reply was broken off");
    io::Error::other(error)
}

#[cfg(test)]
mod tests {
    use axum::body::to_bytes;
    use axum::response::IntoResponse;

    use super::*;

    fn texts(count: usize) -> Vec<String> {
        (0..count).map(|n| format!("{n:01000}")).collect()
    }

    #[tokio::test]
    async fn short_and_long_lists_arrive_whole() {
        for count in [0, 1, 3, 2000] {
            let reply = json_list(stream::iter(texts(count)).map(Ok)).await.unwrap();
            let body = to_bytes(reply.into_response().into_body(), usize::MAX)
                .await
                .unwrap();
            let received: Vec<String> = serde_json::from_slice(&body).unwrap();
            assert_eq!(received, texts(count));
        }
    }

    #[tokio::test]
    async fn an_early_failure_is_a_refusal_and_a_late_one_breaks_the_reply_off() {
        let failing_after = |count| {
            let failure = stream::iter([Err(ApiError::missing("record"))]);
            json_list(stream::iter(texts(count)).map(Ok).chain(failure))
        };
        assert_eq!(failing_after(3).await.err().unwrap().status, 404);
        let reply = failing_after(2000).await.unwrap();
        assert!(
            to_bytes(reply.into_response().into_body(), usize::MAX)
                .await
                .is_err()
        );
    }
}
