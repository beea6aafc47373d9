//! Runs: accepting, listing and stopping them.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use futures_util::StreamExt;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Deserialize;
use stepgraph::Phase;

use super::follow::Follower;
use super::input::{Body, Caller, Flag, Page, Params, Shared};
use super::known::Known;
use super::openapi::{Api, EventStream, JsonStream};
use super::order::{IfNotExists, OnDisconnect, RunBody, events_of};
use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::feed::FrameId;
use crate::frames::announce;
use crate::ledger::{Cancel, Mark, Order};
use crate::objects::{Run, RunStatus, Strategy};
use crate::owner::ThreadId;
use crate::worker;

pub(super) fn routes(api: &mut Api) {
    for runs in ["/threads/{thread_id}/runs", "/runs"] {
        api.post(runs, "Begin a run", create);
        api.post(
            &format!("{runs}/stream"),
            "Begin a run and stream it",
            stream,
        );
        api.post(
            &format!("{runs}/wait"),
            "Begin a run and wait for its values",
            wait,
        );
    }
    let run = "/threads/{thread_id}/runs/{run_id}";
    api.get("/threads/{thread_id}/runs", "Its runs, newest first", list);
    api.get(run, "One run", one);
    api.get(&format!("{run}/join"), "Wait for its values", join);
    api.get(
        &format!("{run}/stream"),
        "Stream it, after Last-Event-ID",
        rejoin,
    );
    api.post(&format!("{run}/cancel"), "Stop it", cancel);
}

/// Returns once the run is stored, so that it will be carried out whatever happens next.
async fn accept(app: &Arc<App>, caller: &Caller, body: RunBody) -> ApiResult<Order> {
    if app.draining.is_cancelled() {
        return Err(ApiError::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the server is draining",
        ));
    }
    let temporary = caller.get("thread_id").is_none();
    let thread = if temporary {
        caller.owner.thread(&uuid::Uuid::now_v7().to_string())?
    } else {
        caller.thread()?
    };
    let may_create = temporary || body.if_not_exists == IfNotExists::Create;
    let mut order = body.into_order(app, thread, temporary)?;
    order.options.trace.clone_from(&caller.trace);
    let app = app.clone();
    // In a task of its own, so that a client who hangs up cannot leave it half done.
    let admitted = tokio::spawn(async move { admit(&app, order, may_create).await }).await;
    admitted.map_err(|_| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "the run was lost"))?
}

async fn admit(app: &Arc<App>, mut order: Order, may_create: bool) -> ApiResult<Order> {
    let (key, strategy) = (order.thread.key(), order.run.multitask_strategy);
    let _turn = app.admissions.lock(&key).await;
    let summary = if may_create {
        app.checkpointer.summary(&key).await?
    } else {
        Known::get(app, order.thread.clone()).await?.summary
    };
    if let Some(other) = summary.filter(|summary| summary.graph() != order.run.assistant_id) {
        return Err(ApiError::conflict(format_args!(
            "the thread belongs to the graph `{}`",
            other.graph()
        )));
    }
    let (earlier, busy) = (app.ledger.queue(Some(&key)).await?, || {
        ApiError::conflict("the thread has a run that has not ended")
    });
    if strategy == Strategy::Reject && !earlier.is_empty() {
        return Err(busy());
    }
    if earlier.len() >= app.limits.runs_per_thread
        || app.metrics.open.get() >= app.limits.open_runs as i64
    {
        return Err(ApiError::new(
            StatusCode::TOO_MANY_REQUESTS,
            "too many runs are waiting",
        ));
    }
    match strategy {
        Strategy::Interrupt => stop_all(app, &earlier, Cancel::Interrupt).await?,
        Strategy::Rollback => stop_all(app, &earlier, Cancel::Rollback).await?,
        Strategy::Reject | Strategy::Enqueue => {}
    }
    // The queue is in the order of these times, and a clock may have stepped back.
    if let Some(last) = earlier
        .last()
        .filter(|last| last.run.created_at >= order.run.created_at)
    {
        order.run.created_at.clone_from(&last.run.created_at);
    }
    // The feed comes first, since the run may be taken up the moment that it is stored.
    if !app.is_shared() {
        announce(&app.feeds.open(&order.run.run_id), &order);
    }
    app.ledger
        .open(&order)
        .await
        .inspect_err(|_| app.feeds.close(&order.run.run_id, false))?;
    app.metrics.open.inc();
    // Another replica may have accepted a run in the same moment.
    if strategy == Strategy::Reject
        && app.is_shared()
        && app.ledger.queue(Some(&key)).await?.len() > 1
    {
        worker::cancel(app, &key, &order.run.run_id, Cancel::Rollback).await?;
        return Err(busy());
    }
    worker::dispatch(app, &key, &order.run.run_id).await;
    Ok(order)
}

/// The newest first, so that none begins because the one before it has stopped.
pub(super) async fn stop_all(app: &Arc<App>, orders: &[Order], how: Cancel) -> ApiResult<()> {
    for order in orders.iter().rev() {
        worker::cancel(app, &order.thread.key(), &order.run.run_id, how).await?;
    }
    Ok(())
}

pub(super) async fn until_ended(app: &Arc<App>, thread: &ThreadId, run: &str) -> ApiResult<()> {
    Follower::new(app, thread, run)
        .frames()
        .for_each(async |_| ())
        .await;
    match app.ledger.order(&thread.key(), run).await? {
        Some(_) => Err(ApiError::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the server stopped before the run did",
        )),
        None => Ok(()),
    }
}

/// Where the run is, and where to follow it again. They are bare paths, which clients add to their base.
fn places(thread: &ThreadId, run: &str, again: &str) -> [(HeaderName, String); 2] {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    let path = format!(
        "/threads/{}/runs/{}",
        utf8_percent_encode(&thread.id, ESCAPED),
        utf8_percent_encode(run, ESCAPED)
    );
    [
        (header::LOCATION, format!("{path}/{again}")),
        (header::CONTENT_LOCATION, path),
    ]
}

pub(super) async fn create(
    State(app): Shared,
    caller: Caller,
    Body(body): Body<RunBody>,
) -> ApiResult<([(HeaderName, String); 1], Json<Run>)> {
    let Order { run, thread, .. } = accept(&app, &caller, body).await?;
    let [_, place] = places(&thread, &run.run_id, "");
    Ok(([place], Json(run)))
}

pub(super) async fn stream(
    State(app): Shared,
    caller: Caller,
    Body(body): Body<RunBody>,
) -> ApiResult<EventStream> {
    let cancels = body.on_disconnect == OnDisconnect::Cancel;
    let Order { run, thread, .. } = accept(&app, &caller, body).await?;
    let events = Follower::new(&app, &thread, &run.run_id)
        .cancelling(cancels)
        .events(Vec::new());
    Ok(EventStream::new((
        places(&thread, &run.run_id, "stream"),
        events,
    )))
}

pub(super) async fn wait(
    State(app): Shared,
    caller: Caller,
    Body(body): Body<RunBody>,
) -> ApiResult<JsonStream<serde_json::Value>> {
    let cancels = body.on_disconnect == OnDisconnect::Cancel;
    let Order { run, thread, .. } = accept(&app, &caller, body).await?;
    let result = Follower::new(&app, &thread, &run.run_id)
        .cancelling(cancels)
        .result();
    Ok(JsonStream::new((
        places(&thread, &run.run_id, "join"),
        result,
    )))
}

/// An open run is running once the thread has its mark.
async fn current(app: &App, order: Order) -> ApiResult<Run> {
    let summary = app
        .checkpointer
        .summary(&order.thread.key())
        .await?
        .filter(|summary| summary.phase() != Phase::Drained);
    let has_begun = summary
        .as_ref()
        .and_then(Mark::of)
        .is_some_and(|mark| mark.run == order.run.run_id);
    Ok(Run {
        status: if has_begun {
            RunStatus::Running
        } else {
            RunStatus::Pending
        },
        ..order.run
    })
}

async fn find(app: &App, caller: &Caller) -> ApiResult<(ThreadId, Run)> {
    let (thread, id) = (
        caller.thread()?,
        caller
            .get("run_id")
            .filter(|id| id.len() <= 64)
            .unwrap_or_default(),
    );
    // In this order, since a run is stored as ended before it stops being open.
    let run = match app.ledger.order(&thread.key(), id).await? {
        Some(order) => Some(current(app, order).await?),
        None => app
            .ledger
            .ended(&thread.key(), id)
            .await?
            .map(|ended| ended.run),
    };
    Ok((
        thread,
        run.ok_or_else(|| ApiError::missing(format_args!("run `{id}`")))?,
    ))
}

pub(super) async fn one(State(app): Shared, caller: Caller) -> ApiResult<Json<Run>> {
    Ok(Json(find(&app, &caller).await?.1))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct List {
    limit: Option<String>,
    offset: Option<String>,
    status: Option<RunStatus>,
}

pub(super) async fn list(
    State(app): Shared,
    caller: Caller,
    Params(list): Params<List>,
) -> ApiResult<Json<Vec<Run>>> {
    let key = Known::get(&app, caller.thread()?).await?.id.key();
    let number = |text: Option<String>| {
        text.map(|text| text.parse())
            .transpose()
            .map_err(ApiError::invalid)
    };
    let (page, mut runs) = (
        Page {
            limit: number(list.limit)?,
            offset: number(list.offset)?,
        },
        std::collections::BTreeMap::new(),
    );
    for order in app.ledger.queue(Some(&key)).await? {
        runs.insert(
            (order.run.created_at.clone(), order.run.run_id.clone()),
            current(&app, order).await?,
        );
    }
    for run in app
        .ledger
        .all_ended(&key)
        .await?
        .into_iter()
        .map(|ended| ended.run)
    {
        runs.insert((run.created_at.clone(), run.run_id.clone()), run);
    }
    page.of(runs
        .into_values()
        .rev()
        .filter(|run| list.status.is_none_or(|status| status == run.status)))
        .map(Json)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Join {
    cancel_on_disconnect: Flag,
    /// Those of the run's own modes to send; all by default.
    stream_mode: Vec<String>,
}

pub(super) async fn join(
    State(app): Shared,
    caller: Caller,
    Params(join): Params<Join>,
) -> ApiResult<JsonStream<serde_json::Value>> {
    let (thread, run) = find(&app, &caller).await?;
    let result = Follower::new(&app, &thread, &run.run_id)
        .cancelling(join.cancel_on_disconnect.0)
        .result();
    Ok(JsonStream::new((
        places(&thread, &run.run_id, "join"),
        result,
    )))
}

pub(super) async fn rejoin(
    State(app): Shared,
    caller: Caller,
    headers: HeaderMap,
    Params(join): Params<Join>,
) -> ApiResult<EventStream> {
    let (thread, run) = find(&app, &caller).await?;
    let last = headers
        .get("last-event-id")
        .and_then(|id| id.to_str().ok())
        .map(FrameId::parse)
        .unwrap_or_default();
    // Some clients send the list as JSON.
    let modes = events_of(
        join.stream_mode
            .iter()
            .flat_map(|modes| modes.split(['[', ']', '"', ',', ' ']))
            .filter(|mode| !mode.is_empty()),
    );
    let events = Follower::new(&app, &thread, &run.run_id)
        .after(last)
        .cancelling(join.cancel_on_disconnect.0)
        .events(modes);
    Ok(EventStream::new((
        places(&thread, &run.run_id, "stream"),
        events,
    )))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Stop {
    /// Answer 204 once the run has stopped, in place of 202 at once.
    wait: Flag,
    action: Cancel,
}

pub(super) async fn cancel(
    State(app): Shared,
    caller: Caller,
    Params(stop): Params<Stop>,
) -> ApiResult<StatusCode> {
    let (thread, run) = find(&app, &caller).await?;
    let too_late = || ApiError::conflict("the run has ended, and can no longer be rolled back");
    if matches!(run.status, RunStatus::Pending | RunStatus::Running) {
        worker::cancel(&app, &thread.key(), &run.run_id, stop.action).await?;
    } else if stop.action == Cancel::Rollback {
        return Err(too_late());
    }
    if stop.wait.0 {
        until_ended(&app, &thread, &run.run_id).await?;
        if stop.action == Cancel::Rollback
            && app
                .ledger
                .ended(&thread.key(), &run.run_id)
                .await?
                .is_some()
        {
            return Err(too_late());
        }
    }
    Ok(if stop.wait.0 {
        StatusCode::NO_CONTENT
    } else {
        StatusCode::ACCEPTED
    })
}
