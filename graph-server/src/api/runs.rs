//! The routes of runs: beginning, reading, following, stopping and deleting them.

use std::sync::Arc;

use axum::Json;
use axum::extract::{FromRequest, Request, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::NoContent;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::detached::detached;
use super::input::{Body, Caller, Flag, Page, Params, Shared, invalid_body};
use super::openapi::{Api, EventStream, Input, JsonStream, Operation};
use super::select::{Partial, Selection};
use super::streams::{last_event_id, run_events, run_result};
use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::objects::{Run, RunStatus};
use crate::owner::ThreadId;
use crate::runs::{self, CancelAction, Follower, OnDisconnect, RunBody, RunRecord, Submission};
use crate::stream::Modes;

/// The most runs that one request begins or names.
const MAX_BATCH: usize = 1000;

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
    api.post("/runs/batch", "Begin runs without threads", create_batch);
    api.post("/runs/cancel", "Stop runs by id or by status", cancel_many);
    api.get("/threads/{thread_id}/runs", "Its runs, newest first", list);
    let run = "/threads/{thread_id}/runs/{run_id}";
    api.get(run, "One run", get);
    api.delete(run, "Delete a run that has ended", delete);
    api.get(&format!("{run}/join"), "Wait for its values", join);
    api.get(
        &format!("{run}/stream"),
        "Stream it, after Last-Event-ID",
        join_stream,
    );
    api.post(&format!("{run}/cancel"), "Stop it", cancel);
}

async fn check_run(app: &App, caller: &Caller, body: RunBody) -> ApiResult<Submission> {
    let thread = caller.thread_if_any()?;
    Submission::new(app, &caller.owner, thread, &caller.trace, body).await
}

/// The follower is made in the detached task. If the client has left by then, it is dropped there.
pub(super) async fn begin_and_follow(
    app: Arc<App>,
    caller: Caller,
    body: RunBody,
) -> ApiResult<(Run, Follower)> {
    let cancels = body.on_disconnect == OnDisconnect::Cancel;
    let submission = check_run(&app, &caller, body).await?;
    detached(async move {
        let thread = submission.thread.clone();
        let run = runs::submit(&app, submission).await?;
        let follower = Follower::new(&app, &thread, &run.run_id).cancel_on_drop(cancels);
        Ok((run, follower))
    })
    .await
}

/// A bare path, which clients add to their base.
fn path_of(run: &Run) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    let thread = utf8_percent_encode(&run.thread_id, ESCAPED);
    format!(
        "/threads/{thread}/runs/{}",
        utf8_percent_encode(&run.run_id, ESCAPED)
    )
}

/// Where the run is, and the route below it at which a client can follow it again.
fn locations(run: &Run, route: &str) -> [(HeaderName, String); 2] {
    let path = path_of(run);
    [
        (header::LOCATION, format!("{path}/{route}")),
        (header::CONTENT_LOCATION, path),
    ]
}

async fn create(
    State(app): Shared,
    caller: Caller,
    Body(body): Body<RunBody>,
) -> ApiResult<([(HeaderName, String); 1], Json<Run>)> {
    let submission = check_run(&app, &caller, body).await?;
    let run = detached(async move { runs::submit(&app, submission).await }).await?;
    Ok(([(header::CONTENT_LOCATION, path_of(&run))], Json(run)))
}

/// A list, each item of which is read as the body of one run.
struct Batch(Vec<RunBody>);

impl FromRequest<Arc<App>> for Batch {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &Arc<App>) -> ApiResult<Self> {
        let bytes = super::body::read(request, &app.limits).await?;
        let items: Vec<&RawValue> = serde_json::from_slice(&bytes).map_err(invalid_body)?;
        if !(1..=MAX_BATCH).contains(&items.len()) {
            return Err(ApiError::invalid(format_args!(
                "a batch has 1 to {MAX_BATCH} runs"
            )));
        }
        let mut bodies = Vec::new();
        for item in items {
            bodies.push(Body::parse(item.get().as_bytes())?.0);
        }
        Ok(Self(bodies))
    }
}

impl Input for Batch {
    fn describe(operation: &mut Operation) {
        operation.body::<Vec<RunBody>>();
    }
}

async fn create_batch(
    State(app): Shared,
    caller: Caller,
    Batch(bodies): Batch,
) -> ApiResult<Json<Vec<Run>>> {
    let mut submissions = Vec::new();
    for body in bodies {
        submissions.push(check_run(&app, &caller, body).await?);
    }
    detached(async move {
        let mut begun = Vec::new();
        for submission in submissions {
            let run = runs::submit(&app, submission).await.map_err(|error| {
                let message = format!(
                    "{}; the first {} runs have begun",
                    error.message,
                    begun.len()
                );
                ApiError::new(error.status, message)
            })?;
            begun.push(run);
        }
        Ok(Json(begun))
    })
    .await
}

async fn stream(
    State(app): Shared,
    caller: Caller,
    Body(body): Body<RunBody>,
) -> ApiResult<EventStream> {
    let (run, follower) = begin_and_follow(app, caller, body).await?;
    Ok(EventStream::new((
        locations(&run, "stream"),
        run_events(follower, Modes::default()),
    )))
}

async fn wait(
    State(app): Shared,
    caller: Caller,
    Body(body): Body<RunBody>,
) -> ApiResult<JsonStream<Value>> {
    let (run, follower) = begin_and_follow(app, caller, body).await?;
    Ok(JsonStream::new((
        locations(&run, "join"),
        run_result(follower),
    )))
}

async fn find(app: &App, caller: &Caller) -> ApiResult<(ThreadId, RunRecord)> {
    let thread = caller.thread()?;
    let record = runs::find(app, &thread, caller.run_id()).await?;
    Ok((thread, record))
}

async fn get(State(app): Shared, caller: Caller) -> ApiResult<Json<Run>> {
    let (_, record) = find(&app, &caller).await?;
    Ok(Json(record.run))
}

async fn delete(State(app): Shared, caller: Caller) -> ApiResult<NoContent> {
    runs::delete(&app, &caller.thread()?, caller.run_id()).await?;
    Ok(NoContent)
}

#[derive(Deserialize, JsonSchema)]
struct ListQuery {
    limit: Option<usize>,
    offset: Option<usize>,
    status: Option<RunStatus>,
    /// The only fields to send.
    #[serde(default)]
    select: Vec<String>,
}

async fn list(
    State(app): Shared,
    caller: Caller,
    Params(query): Params<ListQuery>,
) -> ApiResult<Json<Vec<Partial<Run>>>> {
    let selection = Selection::of::<Run>(query.select)?;
    let thread = caller.thread()?;
    crate::threads::require(&app, &thread).await?;
    let mut runs = runs::list(&app, &thread).await?;
    runs.retain(|run| query.status.is_none_or(|status| status == run.status));
    let page = Page {
        limit: query.limit,
        offset: query.offset,
    };
    let runs = page.of(runs)?.into_iter().map(Partial::new);
    Ok(Json(runs.map(|run| selection.apply(run)).collect()))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct JoinQuery {
    cancel_on_disconnect: Flag,
    /// Those of the run's own modes to send; all by default.
    stream_mode: Vec<String>,
}

async fn join(
    State(app): Shared,
    caller: Caller,
    Params(query): Params<JoinQuery>,
) -> ApiResult<JsonStream<Value>> {
    let (thread, RunRecord { run, .. }) = find(&app, &caller).await?;
    let follower =
        Follower::new(&app, &thread, &run.run_id).cancel_on_drop(query.cancel_on_disconnect.0);
    Ok(JsonStream::new((
        locations(&run, "join"),
        run_result(follower),
    )))
}

async fn join_stream(
    State(app): Shared,
    caller: Caller,
    headers: HeaderMap,
    Params(query): Params<JoinQuery>,
) -> ApiResult<EventStream> {
    let (thread, RunRecord { run, .. }) = find(&app, &caller).await?;
    let follower = Follower::new(&app, &thread, &run.run_id)
        .after(last_event_id(&headers).unwrap_or_default())
        .cancel_on_drop(query.cancel_on_disconnect.0);
    let events = run_events(follower, Modes::parse(&query.stream_mode.join(",")));
    Ok(EventStream::new((locations(&run, "stream"), events)))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct CancelQuery {
    /// Answer 204 once the run has stopped, in place of 202 at once.
    wait: Flag,
    action: CancelAction,
}

async fn cancel(
    State(app): Shared,
    caller: Caller,
    Params(query): Params<CancelQuery>,
) -> ApiResult<StatusCode> {
    let (thread, record) = find(&app, &caller).await?;
    runs::cancel(&app, &thread, &record, query.action).await?;
    if !query.wait.0 {
        return Ok(StatusCode::ACCEPTED);
    }
    let id = &record.run.run_id;
    runs::until_ended(&app, &thread, id).await?;
    if query.action == CancelAction::Rollback && runs::find(&app, &thread, id).await.is_ok() {
        return Err(ApiError::conflict(
            "the run has ended, and was not rolled back",
        ));
    }
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum OpenStatus {
    Pending,
    Running,
    All,
}

impl OpenStatus {
    fn includes(self, status: RunStatus) -> bool {
        match self {
            Self::Pending => status == RunStatus::Pending,
            Self::Running => status != RunStatus::Pending,
            Self::All => true,
        }
    }
}

/// Either `thread_id` with `run_ids`, or `status` with or without `thread_id`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "RunsCancel")]
struct CancelMany {
    thread_id: Option<String>,
    run_ids: Option<Vec<String>>,
    status: Option<OpenStatus>,
}

async fn cancel_many(
    State(app): Shared,
    caller: Caller,
    Params(query): Params<CancelQuery>,
    Body(body): Body<CancelMany>,
) -> ApiResult<NoContent> {
    let mut records = runs_to_cancel(&app, &caller, body, query.action).await?;
    // Pending runs go first, so that none begins because the one before it has stopped.
    records.sort_by_key(|record| record.run.status != RunStatus::Pending);
    for record in &records {
        let thread = ThreadId {
            owner: caller.owner.clone(),
            id: record.run.thread_id.clone(),
        };
        runs::cancel(&app, &thread, record, query.action).await?;
        if query.wait.0 {
            runs::until_ended(&app, &thread, &record.run.run_id).await?;
        }
    }
    Ok(NoContent)
}

/// The open runs that the body names.
async fn runs_to_cancel(
    app: &App,
    caller: &Caller,
    body: CancelMany,
    action: CancelAction,
) -> ApiResult<Vec<RunRecord>> {
    let thread = body
        .thread_id
        .map(|id| caller.owner.thread(&id))
        .transpose()?;
    let mut records = Vec::new();
    match (thread, body.run_ids, body.status) {
        (Some(thread), Some(ids), None) if ids.len() <= MAX_BATCH => {
            for id in ids {
                let record = runs::find(app, &thread, &id).await?;
                if action == CancelAction::Rollback && !record.run.status.is_open() {
                    return Err(ApiError::conflict(format_args!(
                        "run `{id}` has ended, and can no longer be rolled back"
                    )));
                }
                records.push(record);
            }
        }
        (Some(thread), None, Some(_)) => {
            crate::threads::require(app, &thread).await?;
            records = runs::open_runs(app, &thread).await?;
        }
        (None, None, Some(_)) => {
            let accepted = app.engine.open_runs(&caller.owner.prefix()).await?;
            records.extend(accepted.iter().map(RunRecord::of));
        }
        _ => {
            let message =
                format!("give `thread_id` with at most {MAX_BATCH} `run_ids`, or give `status`");
            return Err(ApiError::invalid(message));
        }
    }
    records.retain(|record| {
        let status = record.run.status;
        status.is_open() && body.status.is_none_or(|wanted| wanted.includes(status))
    });
    Ok(records)
}
