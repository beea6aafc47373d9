//! Responses that last: a run's events, a run's result, and the route of a thread's own stream.

use std::convert::Infallible;
use std::future::ready;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::input::{Caller, Params, Shared};
use super::openapi::{Api, EventStream};
use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::feed::{END, Frame, FrameId, METADATA, Reader};
use crate::relay::Interest;
use crate::runs::Follower;
use crate::stream::Modes;

/// Clients take a longer silence for a dead link.
const HEARTBEAT: Duration = Duration::from_secs(5);

const THREAD_MODES: [&str; 3] = ["run_modes", "lifecycle", "state_update"];

pub(super) fn routes(api: &mut Api) {
    api.get(
        "/threads/{thread_id}/stream",
        "Stream all its runs, after Last-Event-ID",
        thread_stream,
    );
}

pub(super) fn last_event_id(headers: &HeaderMap) -> Option<FrameId> {
    let id = headers.get("last-event-id")?.to_str().ok()?;
    Some(FrameId::parse(id))
}

fn event(id: FrameId, name: &str, data: &str) -> Event {
    let event = Event::default().event(name).data(data);
    if id == FrameId::default() {
        event
    } else {
        event.id(id.to_string())
    }
}

fn respond(events: impl Stream<Item = Event> + Send + 'static) -> Response {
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
        Some(match tokio::time::timeout(HEARTBEAT, ends.next()).await {
            Ok(Some(end)) => (Ok(end.data.clone()), None),
            // A broken read sends the client to the `Location`.
            Ok(None) => (
                Err(std::io::Error::other(
                    "the server stopped before the run did",
                )),
                None,
            ),
            Err(_) => (Ok("\n".to_owned()), Some(ends)),
        })
    });
    (
        [(header::CONTENT_TYPE, "application/json")],
        Body::from_stream(body),
    )
        .into_response()
}

/// The clients differ in the name. Each takes `run_modes` (the default), `lifecycle` and `state_update`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct ThreadStreamQuery {
    stream_mode: Vec<String>,
    stream_modes: Vec<String>,
}

async fn thread_stream(
    State(app): Shared,
    caller: Caller,
    headers: HeaderMap,
    Params(query): Params<ThreadStreamQuery>,
) -> ApiResult<EventStream> {
    let mut modes = Modes::parse(&[query.stream_mode, query.stream_modes].concat().join(","));
    if let Some(unknown) = modes
        .names()
        .iter()
        .find(|name| !THREAD_MODES.contains(&name.as_str()))
    {
        return Err(ApiError::invalid(format_args!(
            "a thread's stream has no mode `{unknown}`"
        )));
    }
    if modes.names().is_empty() {
        modes = Modes::parse("run_modes");
    }
    let thread = caller.thread()?;
    crate::threads::require(&app, &thread).await?;
    let opened = Instant::now();
    let mut reader = app.feeds.read(&thread.key());
    let interest = app.relay.as_ref().map(|relay| relay.ask_for(&thread.key()));
    let last = last_event_id(&headers);
    let mut kept = reader.take();
    let newest = kept.last().map(|frame| frame.id);
    kept.retain(|frame| last.is_some_and(|last| frame.id > last));
    app.metrics.streams.inc();
    let mut follower = ThreadFollower {
        app,
        reader,
        modes,
        last: last.or(newest),
        opened,
        resumed_after: last,
        _interest: interest,
    };
    let replayed = follower.events(kept);
    let live = stream::unfold(follower, |mut follower| async move {
        let stopped = follower.app.stopped.clone();
        stopped
            .run_until_cancelled(follower.reader.changed())
            .await?;
        let frames = follower.reader.take();
        Some((stream::iter(follower.events(frames)), follower))
    });
    Ok(EventStream::new(respond(
        stream::iter(replayed).chain(live.flatten()),
    )))
}

/// One client's view of all runs of a thread.
struct ThreadFollower {
    app: Arc<App>,
    reader: Reader,
    modes: Modes,
    last: Option<FrameId>,
    opened: Instant,
    /// The client's `Last-Event-ID`.
    resumed_after: Option<FrameId>,
    _interest: Option<Interest>,
}

impl ThreadFollower {
    fn events(&mut self, frames: Vec<Arc<Frame>>) -> Vec<Event> {
        let has_run_modes = self.modes.has("run_modes");
        let has_lifecycle = has_run_modes || self.modes.has("lifecycle");
        let mut events = Vec::new();
        for frame in frames {
            let id = frame.id;
            // Other replicas send all that they hold, whether this client has asked for it or not.
            let was_asked_for = self.resumed_after.is_some_and(|last| id > last);
            if frame.is_relayed && frame.made < self.opened && !was_asked_for {
                self.last = self.last.max(Some(id));
                continue;
            }
            // A pending run that is cancelled writes its frames between those of the running one.
            if self
                .last
                .is_some_and(|last| id.attempt >= last.attempt && !id.follows(last))
            {
                events.push(event(
                    FrameId::default(),
                    "gap",
                    r#"{"reason":"too_large"}"#,
                ));
            }
            self.last = self.last.max(Some(id));
            if frame.event != END {
                if has_run_modes || (has_lifecycle && frame.event == METADATA) {
                    events.push(event(id, &frame.event, &frame.data));
                }
                continue;
            }
            let has_values = !frame.data.is_empty() && !frame.data.starts_with(r#"{"__error__""#);
            if has_values && self.modes.has("state_update") {
                events.push(event(
                    id,
                    "state_update",
                    &format!(r#"{{"values":{}}}"#, frame.data),
                ));
            }
            if has_lifecycle {
                let done = json!({ "status": "run_done", "run_id": frame.run });
                events.push(event(id, METADATA, &done.to_string()));
            }
        }
        events
    }
}

impl Drop for ThreadFollower {
    fn drop(&mut self) {
        self.app.metrics.streams.dec();
    }
}
