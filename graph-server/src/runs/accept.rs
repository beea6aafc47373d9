//! Hands a run to the engine, within the server's limits.

use std::sync::Arc;
use std::time::SystemTime;

use axum::http::StatusCode;
use serde_json::json;
use stepgraph::ErrorKind;
use stepgraph::catalog::Details;
use stepgraph::engine::IfBusy;

use super::body::{IfNotExists, OnCompletion, RunBody};
use super::housekeeping::recount_open_runs;
use super::prepare::{Prepared, prepare};
use super::record::RunRecord;
use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::objects::{Run, RunStatus, Strategy, new_id};
use crate::owner::{Owner, ThreadId};
use crate::run_data::RunData;
use crate::trace::TraceHeaders;

/// A run that has been checked, and of which nothing has been stored.
pub(crate) struct Submission {
    pub thread: ThreadId,
    prepared: Prepared,
    may_create_thread: bool,
    strict_resume: bool,
}

impl Submission {
    /// A run with no `thread` gets a new one.
    pub(crate) async fn new(
        app: &App,
        owner: &Owner,
        thread: Option<ThreadId>,
        trace: &TraceHeaders,
        mut body: RunBody,
    ) -> ApiResult<Self> {
        let may_create_thread = thread.is_none() || body.if_not_exists == IfNotExists::Create;
        let has_nothing_to_run =
            thread.is_none() && body.input.is_none() && body.command.is_empty();
        let thread = match thread {
            Some(_) if body.on_completion == Some(OnCompletion::Delete) => {
                return Err(ApiError::invalid(
                    "`on_completion` deletes only the thread of a run that was given none",
                ));
            }
            Some(thread) => thread,
            None => {
                body.on_completion.get_or_insert(OnCompletion::Delete);
                owner.thread(&new_id())?
            }
        };
        let strict_resume = body.strict_resume;
        let mut prepared = prepare(app, owner, Some(&thread), body).await?;
        if has_nothing_to_run {
            return Err(ApiError::invalid("a run without a thread needs `input`"));
        }
        prepared.data.trace.clone_from(trace);
        Ok(Self {
            thread,
            prepared,
            may_create_thread,
            strict_resume,
        })
    }
}

/// Returns once the run is stored, so that it will be carried out whatever happens next.
///
/// The future must be awaited to its end, or the run may be miscounted.
pub(crate) async fn submit(app: &Arc<App>, submission: Submission) -> ApiResult<Run> {
    if app.draining.is_cancelled() {
        return Err(ApiError::unavailable("the server is draining"));
    }
    let id = new_id();
    reserve_room(app, &submission.thread, &id).await?;
    let accepted = store(app, &id, submission).await;
    if !accepted.as_ref().is_ok_and(|run| run.status.is_open()) {
        app.open_runs.remove(&id);
    }
    app.update_open_runs_gauge();
    accepted
}

async fn reserve_room(app: &App, thread: &ThreadId, id: &str) -> ApiResult<()> {
    let limit = app.limits.open_runs;
    let owner_limit = match thread.owner.0 {
        Some(_) => app.limits.open_runs_per_owner.unwrap_or(limit.div_ceil(2)),
        None => limit,
    };
    let try_add = || app.open_runs.try_add(thread, id, limit, owner_limit);
    if try_add() {
        return Ok(());
    }
    recount_open_runs(app).await?;
    if try_add() {
        return Ok(());
    }
    let message = "too many runs are waiting on this server";
    Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, message))
}

async fn store(app: &Arc<App>, id: &str, submission: Submission) -> ApiResult<Run> {
    let Submission {
        thread,
        prepared,
        may_create_thread,
        strict_resume,
    } = submission;
    let Prepared {
        run,
        data,
        graph,
        delay,
    } = prepared;
    // Nothing has to be written to create a thread, since one with an accepted run exists.
    if !data.temporary && !may_create_thread {
        crate::threads::require(app, &thread).await?;
    }
    let accept = app
        .engine
        .accept(run)
        .id(id)
        .after(delay)
        .max_open(app.limits.runs_per_thread)
        .if_busy(if_busy(data.strategy))
        .data(data.to_json());
    let accepted = match accept.await {
        Ok(accepted) => accepted,
        Err(error) if strict_resume && error.kind() == ErrorKind::NotAsked => {
            return fail_at_once(app, id, &thread, &graph, &data, &error).await;
        }
        Err(error) => {
            // Clients count on `if_not_exists`, whatever becomes of the run.
            if may_create_thread && !data.temporary && error.kind() == ErrorKind::Usage {
                let details = Details::default();
                app.catalog.create(&thread.key(), details).await?;
            }
            return Err(error.into());
        }
    };
    #[cfg(feature = "webhooks")]
    super::webhook::watch(app, &thread.key(), id, &data).await?;
    let mut run = RunRecord::from_accepted(&accepted, &data).run;
    // The engine may have started it in the write that accepted it, but clients expect this.
    run.status = RunStatus::Pending;
    Ok(run)
}

fn if_busy(strategy: Strategy) -> IfBusy {
    match strategy {
        Strategy::Reject => IfBusy::Reject,
        Strategy::Enqueue => IfBusy::Enqueue,
        Strategy::Interrupt => IfBusy::Interrupt,
        Strategy::Rollback => IfBusy::RollBack,
    }
}

/// With `strict_resume`, clients expect a run that has failed, and not a refusal.
async fn fail_at_once(
    app: &Arc<App>,
    id: &str,
    thread: &ThreadId,
    graph: &str,
    data: &RunData,
    error: &stepgraph::Error,
) -> ApiResult<Run> {
    let key = thread.key();
    let mut record = RunRecord::new(data.to_run(id, &key, graph, SystemTime::now()));
    record.run.status = RunStatus::Error;
    record.error = Some(json!({ "error": "UnknownInterruptError", "message": error.to_string() }));
    record.save(app, &key, app.limits.run_lifetime).await?;
    #[cfg(feature = "webhooks")]
    super::webhook::watch(app, &key, id, data).await?;
    Ok(record.run)
}
