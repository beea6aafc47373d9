//! Creating, changing, copying and deleting threads.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, NoContent};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stepgraph::Keep;
use stepgraph::catalog::Details;

use super::input::{Body, Caller, MAX_TTL_MINUTES, Params, Shared};
use super::openapi::{Api, JsonStream};
use super::states::node_name;
use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::objects::{Object, Thread, check_metadata, new_id, timestamp};
use crate::owner::ThreadId;
use crate::threads::{FoundThread, graph_named_in, require, show};
use crate::{crons, runs};

const MAX_PRUNED: usize = 1000;
const MAX_SUPERSTEPS: usize = 1000;

pub(super) fn routes(api: &mut Api) {
    api.post("/threads", "Create a thread", create);
    api.post("/threads/prune", "Delete threads, or their history", prune);
    api.get("/threads/{thread_id}", "One thread", get);
    api.patch(
        "/threads/{thread_id}",
        "Merge metadata, or set its lifetime",
        patch,
    );
    api.delete(
        "/threads/{thread_id}",
        "Cancel its runs and delete it",
        delete,
    );
    api.post(
        "/threads/{thread_id}/copy",
        "Copy it with its history",
        copy,
    );
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ThreadCreate {
    thread_id: Option<String>,
    metadata: Object,
    if_exists: IfExists,
    ttl: Option<Ttl>,
    /// Edits with which the thread begins, in order.
    supersteps: Vec<Superstep>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "IfThreadExists")]
enum IfExists {
    #[default]
    Raise,
    DoNothing,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ThreadTtl")]
struct Ttl {
    /// How many minutes the thread is kept after its last update.
    ttl: f64,
    strategy: Option<PruneStrategy>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum PruneStrategy {
    #[default]
    Delete,
    /// Drops the history, and keeps the thread with its latest state.
    KeepLatest,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Superstep {
    /// Exactly one.
    updates: Vec<SuperstepUpdate>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SuperstepUpdate {
    values: Option<Object>,
    as_node: String,
    /// Not supported.
    command: Option<Value>,
}

impl Ttl {
    fn check(&self) -> ApiResult<()> {
        if self.ttl > 0.0 && self.ttl <= MAX_TTL_MINUTES {
            return Ok(());
        }
        Err(ApiError::invalid(format_args!(
            "`ttl` is more than 0 and at most {MAX_TTL_MINUTES} minutes"
        )))
    }

    /// It must have been checked.
    fn apply_to(&self, details: &mut Details) {
        details.lifetime = Some(Duration::from_secs_f64(self.ttl * 60.0));
        details.keeps_latest = self.strategy == Some(PruneStrategy::KeepLatest);
    }
}

async fn create(
    State(app): Shared,
    caller: Caller,
    Body(body): Body<ThreadCreate>,
) -> ApiResult<Json<Thread>> {
    let id = caller
        .owner
        .thread(&body.thread_id.unwrap_or_else(new_id))?;
    check_metadata(&body.metadata)?;
    let updates = updates_of(body.supersteps)?;
    let mut details = Details::default();
    details.graph = graph_named_in(&app, &body.metadata);
    details.metadata = body.metadata;
    if let Some(ttl) = &body.ttl {
        ttl.check()?;
        ttl.apply_to(&mut details);
    }

    let is_new = app.catalog.create(&id.key(), details).await?;
    if !is_new && body.if_exists == IfExists::Raise {
        return Err(ApiError::conflict(format_args!(
            "thread `{}` already exists",
            id.id
        )));
    }
    if body.ttl.is_some() {
        app.lifetime_given.notify_one();
    }
    if is_new
        && !updates.is_empty()
        && let Err(error) = apply_updates(&app, &id, updates).await
    {
        app.archive.delete(&id.key()).await?;
        return Err(error);
    }
    show_by_id(&app, id).await.map(Json)
}

fn updates_of(supersteps: Vec<Superstep>) -> ApiResult<Vec<SuperstepUpdate>> {
    if supersteps.len() > MAX_SUPERSTEPS {
        return Err(ApiError::invalid(format_args!(
            "a thread can begin with at most {MAX_SUPERSTEPS} `supersteps`"
        )));
    }
    let mut updates = Vec::new();
    for superstep in supersteps {
        let Ok([update]) = <[_; 1]>::try_from(superstep.updates) else {
            return Err(ApiError::invalid(
                "each of the `supersteps` must have exactly one update",
            ));
        };
        if update.command.is_some() {
            return Err(ApiError::invalid(
                "`command` is not supported in `supersteps`",
            ));
        }
        updates.push(update);
    }
    Ok(updates)
}

async fn apply_updates(app: &App, id: &ThreadId, updates: Vec<SuperstepUpdate>) -> ApiResult<()> {
    let found = FoundThread::get(app, id.clone()).await?;
    let needs_graph =
        |_| ApiError::invalid("`supersteps` need a served graph as `graph_id` in the metadata");
    let thread = found.graph(app).map_err(needs_graph)?.thread(id.key());
    for update in updates {
        let edit = thread.edit(update.values.unwrap_or_default().into());
        edit.as_node(node_name(update.as_node)).await?;
    }
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
struct Include {
    /// `ttl` adds the thread's lifetime.
    #[serde(default)]
    include: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct ThreadWithTtl {
    #[serde(flatten)]
    thread: Thread,
    /// Present if it was asked for and the thread has a lifetime, its own or the server's.
    #[serde(skip_serializing_if = "Option::is_none")]
    ttl: Option<TtlInfo>,
}

#[derive(Serialize, JsonSchema)]
struct TtlInfo {
    strategy: PruneStrategy,
    ttl_minutes: f64,
    expires_at: Option<String>,
}

async fn get(
    State(app): Shared,
    caller: Caller,
    Params(query): Params<Include>,
) -> ApiResult<Json<ThreadWithTtl>> {
    let mut names = query.include.iter().flat_map(|names| names.split(','));
    if let Some(name) = names.find(|name| *name != "ttl") {
        return Err(ApiError::invalid(format_args!(
            "`include` cannot have `{name}`; it takes ttl"
        )));
    }
    let found = FoundThread::get(&app, caller.thread()?).await?;
    Ok(Json(ThreadWithTtl {
        thread: show(&app, &found).await?,
        ttl: ttl_of(&app, &found).filter(|_| !query.include.is_empty()),
    }))
}

fn ttl_of(app: &App, thread: &FoundThread) -> Option<TtlInfo> {
    let details = thread.info.details();
    let lifetime = details.lifetime.or(app.limits.thread_lifetime)?;
    let minutes = lifetime.as_secs_f64() / 60.0;
    Some(TtlInfo {
        strategy: if details.keeps_latest {
            PruneStrategy::KeepLatest
        } else {
            PruneStrategy::Delete
        },
        ttl_minutes: minutes,
        expires_at: (minutes <= MAX_TTL_MINUTES)
            .then(|| timestamp(thread.info.updated_at() + lifetime)),
    })
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ThreadPatch {
    /// Each of its keys replaces the key of that name.
    metadata: Object,
    ttl: Option<Ttl>,
}

async fn patch(
    State(app): Shared,
    caller: Caller,
    headers: HeaderMap,
    Body(body): Body<ThreadPatch>,
) -> ApiResult<JsonStream<Thread>> {
    let id = caller.thread()?;
    check_metadata(&body.metadata)?;
    if let Some(ttl) = &body.ttl {
        ttl.check()?;
    }
    require(&app, &id).await?;
    let change = |details: &mut Details| {
        details.metadata.extend(body.metadata.clone());
        details.graph = graph_named_in(&app, &details.metadata);
        if let Some(ttl) = &body.ttl {
            ttl.apply_to(details);
        }
    };
    app.catalog.update(&id.key(), change).await?;
    if body.ttl.is_some() {
        app.lifetime_given.notify_one();
    }
    let response = match headers.get("prefer") {
        Some(wish) if wish == "return=minimal" => StatusCode::NO_CONTENT.into_response(),
        _ => Json(show_by_id(&app, id).await?).into_response(),
    };
    Ok(JsonStream::new(response))
}

async fn copy(State(app): Shared, caller: Caller) -> ApiResult<Json<Thread>> {
    let original = caller.thread()?;
    let copy = caller.owner.thread(&new_id())?;
    FoundThread::get(&app, original.clone())
        .await?
        .check_not_busy()?;
    app.catalog.copy(&original.key(), &copy.key()).await?;
    app.lifetime_given.notify_one();
    show_by_id(&app, copy).await.map(Json)
}

async fn delete(State(app): Shared, caller: Caller) -> ApiResult<NoContent> {
    let thread = FoundThread::get(&app, caller.thread()?).await?;
    delete_with_runs(&app, &thread).await?;
    Ok(NoContent)
}

async fn delete_with_runs(app: &Arc<App>, thread: &FoundThread) -> ApiResult<()> {
    crons::delete_of_thread(app, &thread.id).await?;
    if thread.is_busy()
        && let Err(error) = runs::cancel_all(app, &thread.id).await
        // Runs that cannot be read must not keep their thread. Deleting it refuses their next write.
        && error.status == StatusCode::SERVICE_UNAVAILABLE
    {
        return Err(error);
    }
    app.archive.delete(thread.info.id()).await?;
    Ok(runs::forget_all(app, &thread.id).await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ThreadPrune {
    /// At most 1,000. Those that do not exist are not counted.
    thread_ids: Vec<String>,
    #[serde(default)]
    strategy: PruneStrategy,
}

#[derive(Serialize, JsonSchema)]
struct Pruned {
    pruned_count: usize,
}

async fn prune(
    State(app): Shared,
    caller: Caller,
    Body(mut body): Body<ThreadPrune>,
) -> ApiResult<Json<Pruned>> {
    if body.thread_ids.len() > MAX_PRUNED {
        return Err(ApiError::invalid(format_args!(
            "`thread_ids` has at most {MAX_PRUNED} ids"
        )));
    }
    body.thread_ids.sort();
    body.thread_ids.dedup();
    // All are checked before any is changed.
    let mut threads = Vec::new();
    for id in &body.thread_ids {
        let id = caller.owner.thread(id)?;
        if let Some(info) = app.catalog.get(&id.key()).await? {
            threads.push(FoundThread { id, info });
        }
    }
    if body.strategy == PruneStrategy::KeepLatest {
        threads.iter().try_for_each(FoundThread::check_not_busy)?;
    }
    for thread in &threads {
        if body.strategy == PruneStrategy::Delete {
            delete_with_runs(&app, thread).await?;
        } else if thread.info.summary().is_some() {
            app.archive.prune(thread.info.id(), Keep::Last(1)).await?;
        }
    }
    let pruned_count = threads.len();
    Ok(Json(Pruned { pruned_count }))
}

async fn show_by_id(app: &App, id: ThreadId) -> ApiResult<Thread> {
    show(app, &FoundThread::get(app, id).await?).await
}
