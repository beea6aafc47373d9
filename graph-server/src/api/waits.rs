//! Threads that wait: what for, on whose behalf, and how to signal or cancel them. LangGraph has
//! none of these routes.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stepgraph::Summary;
use stepgraph::wait::{Reason, Waiting};

use super::input::{Body, Caller, Shared};
use super::openapi::Api;
use crate::error::{ApiError, ApiResult};
use crate::objects::{Thread, timestamp};
use crate::owner::Owner;
use crate::runs;
use crate::threads::{FoundThread, show};
use crate::warnings::warn_of_undeclared_signal;

pub(super) fn routes(api: &mut Api) {
    api.post("/threads/{thread_id}/signals", "Send it a signal", signal);
    api.get("/threads/{thread_id}/waits", "What it waits for", waits);
    api.get(
        "/threads/{thread_id}/parent",
        "The thread that started it",
        parent,
    );
    api.post(
        "/threads/{thread_id}/cancel",
        "Cancel its runs, waits and children",
        cancel,
    );
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SignalSend {
    /// One of the signals that the thread's graph declares.
    name: String,
    #[serde(default)]
    value: Value,
    /// A signal is dropped if the thread has had one with this id, so a client can safely try again.
    id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct SignalSent {
    /// Whether it was dropped because of its id.
    duplicate: bool,
}

async fn signal(
    State(app): Shared,
    caller: Caller,
    Body(body): Body<SignalSend>,
) -> ApiResult<Json<SignalSent>> {
    let found = FoundThread::get(&app, caller.thread()?).await?;
    let graph = found.graph(&app)?;
    warn_of_undeclared_signal(graph, &body.name);
    let thread = graph.thread(found.info.id());
    let mut signal = thread.signal_json(&body.name, body.value);
    if let Some(id) = body.id {
        signal = signal.id(id);
    }
    let duplicate = !signal.await?;
    Ok(Json(SignalSent { duplicate }))
}

#[derive(Default, Serialize, JsonSchema)]
struct Waits {
    /// In the order of the tasks, at any depth of subgraphs.
    waits: Vec<Wait>,
    /// By name, how many signals have come and not been taken. It is empty before the first run.
    signals: BTreeMap<String, usize>,
    /// Why unfinished tasks have set signals aside.
    refused_signals: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Wait {
    /// `interrupt`, `signal`, `child`, `timer`, `retry` or `limit`.
    kind: &'static str,
    /// The interrupt's id, the signal's name, the child's id, the last error or the limit's name.
    subject: Option<String>,
    /// The path of the node that waits.
    node: String,
    /// The key that the node gave. The alternatives of one choice share it.
    key: String,
    /// When the wait ends by itself.
    until: Option<String>,
}

impl Wait {
    fn new(waiting: Waiting, owner: &Owner) -> Self {
        let (kind, subject) = match waiting.reason {
            Reason::Answer(id) => ("interrupt", Some(id.to_string())),
            Reason::Signal(name) => ("signal", Some(name)),
            Reason::Child(id) => ("child", id.strip_prefix(&owner.prefix()).map(String::from)),
            Reason::Timer => ("timer", None),
            Reason::Retry(error) => ("retry", Some(error)),
            Reason::Limit(name) => ("limit", Some(name)),
            other => ("other", Some(other.to_string())),
        };
        Self {
            kind,
            subject,
            node: waiting.node,
            key: waiting.key,
            until: waiting.until.map(timestamp),
        }
    }
}

async fn waits(State(app): Shared, caller: Caller) -> ApiResult<Json<Waits>> {
    let thread = FoundThread::get(&app, caller.thread()?).await?;
    if thread.info.summary().is_none() {
        return Ok(Json(Waits::default()));
    }
    let view = app.archive.show(thread.info.id()).await?;
    let waits = view.waits.into_iter();
    Ok(Json(Waits {
        waits: waits
            .map(|waiting| Wait::new(waiting, &caller.owner))
            .collect(),
        signals: view.signals,
        refused_signals: view.refused_signals,
    }))
}

async fn parent(State(app): Shared, caller: Caller) -> ApiResult<Json<Thread>> {
    let child = FoundThread::get(&app, caller.thread()?).await?;
    let missing = || ApiError::missing(format_args!("parent of thread `{}`", child.id.id));
    let key = child
        .info
        .summary()
        .and_then(Summary::parent)
        .ok_or_else(missing)?;
    let info = app.catalog.get(key).await?;
    let parent = info.and_then(|info| FoundThread::of(&caller.owner, info));
    show(&app, &parent.ok_or_else(missing)?).await.map(Json)
}

#[derive(Serialize, JsonSchema)]
struct ThreadCancelled {
    /// Whether the thread had work left.
    cancelled: bool,
}

/// Undos and the clean-up node follow in a run of their own, which has the owner's store.
async fn cancel(State(app): Shared, caller: Caller) -> ApiResult<Json<ThreadCancelled>> {
    let thread = FoundThread::get(&app, caller.thread()?).await?;
    let mut cancelled = thread.is_busy();
    if cancelled {
        runs::cancel_all(&app, &thread.id).await?;
    }
    let key = thread.info.id();
    if app.checkpointer.summary(key).await?.is_some() {
        cancelled |= app.archive.cancel(key).await?;
    }
    Ok(Json(ThreadCancelled { cancelled }))
}
