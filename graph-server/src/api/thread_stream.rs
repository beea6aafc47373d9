//! The route that streams all runs of a thread, those that begin later included.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::sse::Event;
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::input::{Caller, Params, Shared};
use super::openapi::{Api, EventStream};
use super::streams::{event, last_event_id, respond};
use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::feed::{END, Frame, FrameId, METADATA, Reader};
use crate::relay::Interest;
use crate::stream::Modes;

const THREAD_MODES: [&str; 3] = ["run_modes", "lifecycle", "state_update"];

pub(super) fn routes(api: &mut Api) {
    api.get(
        "/threads/{thread_id}/stream",
        "Stream all its runs, after Last-Event-ID",
        thread_stream,
    );
}

/// The clients differ in the name. Each takes `run_modes` (the default), `lifecycle` and `state_update`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct ThreadStreamQuery {
    stream_mode: Vec<String>,
    stream_modes: Vec<String>,
}

impl ThreadStreamQuery {
    fn into_modes(self) -> ApiResult<Modes> {
        let modes = Modes::parse(&[self.stream_mode, self.stream_modes].concat().join(","));
        for name in modes.names() {
            if !THREAD_MODES.contains(&name.as_str()) {
                return Err(ApiError::invalid(format_args!(
                    "a thread's stream has no mode `{name}`"
                )));
            }
        }
        if modes.names().is_empty() {
            return Ok(Modes::parse("run_modes"));
        }
        Ok(modes)
    }
}

async fn thread_stream(
    State(app): Shared,
    caller: Caller,
    headers: HeaderMap,
    Params(query): Params<ThreadStreamQuery>,
) -> ApiResult<EventStream> {
    let modes = query.into_modes()?;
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
    /// The highest id that has come by, from which a gap is told.
    last: Option<FrameId>,
    opened: Instant,
    /// The client's `Last-Event-ID`.
    resumed_after: Option<FrameId>,
    /// Keeps the frames of other replicas coming.
    _interest: Option<Interest>,
}

impl ThreadFollower {
    fn events(&mut self, frames: Vec<Arc<Frame>>) -> Vec<Event> {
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
            let has_gap = self
                .last
                .is_some_and(|last| id.attempt >= last.attempt && !id.follows(last));
            if has_gap {
                let reason = r#"{"reason":"too_large"}"#;
                events.push(event(FrameId::default(), "gap", reason));
            }
            self.last = self.last.max(Some(id));
            self.translate(&frame, &mut events);
        }
        events
    }

    /// Adds the events that a frame gives in this client's modes.
    fn translate(&self, frame: &Frame, events: &mut Vec<Event>) {
        let has_run_modes = self.modes.has("run_modes");
        let has_lifecycle = has_run_modes || self.modes.has("lifecycle");
        if frame.event != END {
            if has_run_modes || (has_lifecycle && frame.event == METADATA) {
                events.push(event(frame.id, &frame.event, &frame.data));
            }
            return;
        }
        let has_values = !frame.data.is_empty() && !frame.data.starts_with(r#"{"__error__""#);
        if has_values && self.modes.has("state_update") {
            let update = format!(r#"{{"values":{}}}"#, frame.data);
            events.push(event(frame.id, "state_update", &update));
        }
        if has_lifecycle {
            let done = json!({ "status": "run_done", "run_id": frame.run });
            events.push(event(frame.id, METADATA, &done.to_string()));
        }
    }
}

impl Drop for ThreadFollower {
    fn drop(&mut self) {
        self.app.metrics.streams.dec();
    }
}
