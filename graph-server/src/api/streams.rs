//! Responses that last: server-sent events, and a run's result.

use std::convert::Infallible;
use std::future::ready;
use std::io;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};

use crate::feed::{END, FrameId};
use crate::runs::Follower;
use crate::stream::Modes;

/// Clients take a longer silence for a dead link.
const HEARTBEAT: Duration = Duration::from_secs(5);

pub(super) fn last_event_id(headers: &HeaderMap) -> Option<FrameId> {
    let id = headers.get("last-event-id")?.to_str().ok()?;
    Some(FrameId::parse(id))
}

/// The default id stands for none, so that the event leaves the client's `Last-Event-ID` as it is.
pub(super) fn event(id: FrameId, name: &str, data: &str) -> Event {
    let event = Event::default().event(name).data(data);
    if id == FrameId::default() {
        event
    } else {
        event.id(id.to_string())
    }
}

pub(super) fn respond(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    let events = Sse::new(events.map(Ok::<_, Infallible>));
    let events = events.keep_alive(KeepAlive::new().interval(HEARTBEAT));
    // Proxies must pass each event on at once.
    ([("x-accel-buffering", "no")], events).into_response()
}

/// With no `modes`, every event.
pub(super) fn run_events(follower: Follower, modes: Modes) -> Response {
    respond(follower.frames().filter_map(move |frame| {
        let is_wanted =
            frame.event != END && (modes.names().is_empty() || modes.includes(&frame.event));
        ready(is_wanted.then(|| event(frame.id, &frame.event, &frame.data)))
    }))
}

/// The final values, after blank lines that keep the connection alive.
pub(super) fn run_result(follower: Follower) -> Response {
    let ends = follower
        .result_only()
        .frames()
        .filter(|frame| ready(frame.event == END));
    let body = stream::unfold(Some(ends.boxed()), async |ends| {
        let mut ends = ends?;
        match tokio::time::timeout(HEARTBEAT, ends.next()).await {
            Ok(Some(end)) => Some((Ok(end.data.clone()), None)),
            Ok(None) => {
                // A broken read sends the client to the `Location`.
                let error = io::Error::other("the server stopped before the run did");
                Some((Err(error), None))
            }
            Err(_) => Some((Ok("\n".to_owned()), Some(ends))),
        }
    });
    let headers = [(header::CONTENT_TYPE, "application/json")];
    (headers, Body::from_stream(body)).into_response()
}
