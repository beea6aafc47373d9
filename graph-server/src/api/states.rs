//! Reading and editing a thread's state, and reading its history.

use axum::Json;
use axum::extract;
use futures_util::{StreamExt, TryStreamExt, future, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stepgraph::any::AnyThread;
use stepgraph::catalog::json_contains;
use stepgraph::{CheckpointId, ErrorKind};

use super::input::{Body, Caller, Flag, Page, Params, Shared};
use super::json_list::json_list;
use super::openapi::{Api, JsonStream};
use super::select::{Partial, Selection};
use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::objects::{Checkpoint, Object, State};
use crate::threads::{
    FoundThread, checkpoint_id, empty_state, past_state, read_head, with_history_entry,
};

pub(super) fn routes(api: &mut Api) {
    api.get("/threads/{thread_id}/state", "Its state", get);
    api.get(
        "/threads/{thread_id}/state/{checkpoint_id}",
        "An earlier state",
        get,
    );
    api.post(
        "/threads/{thread_id}/state/checkpoint",
        "A state, or a subgraph's",
        get_at,
    );
    api.post("/threads/{thread_id}/state", "Edit or fork the state", edit);
    api.post(
        "/threads/{thread_id}/history",
        "Its states, newest first",
        history,
    );
}

#[derive(Deserialize, JsonSchema)]
struct StateQuery {
    #[serde(default)]
    subgraphs: Flag,
    /// The only fields to send. `values.KEY` names one of the values.
    #[serde(default)]
    select: Vec<String>,
}

async fn get(
    extract::State(app): Shared,
    caller: Caller,
    Params(query): Params<StateQuery>,
) -> ApiResult<Json<Partial<State>>> {
    let selection = Selection::of::<State>(query.select)?;
    let thread = FoundThread::get(&app, caller.thread()?).await?;
    let id = checkpoint_id(None, caller.get("checkpoint_id").map(String::from))?;
    let state = read_state(&app, &thread, id, query.subgraphs.0).await?;
    Ok(Json(selection.apply(Partial::new(state))))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct StateAt {
    /// With a `checkpoint_ns`, it is the `checkpoint` of a task that runs a subgraph.
    checkpoint: Checkpoint,
    subgraphs: bool,
    select: Vec<String>,
}

async fn get_at(
    extract::State(app): Shared,
    caller: Caller,
    Body(mut body): Body<StateAt>,
) -> ApiResult<Json<Partial<State>>> {
    let selection = Selection::of::<State>(body.select)?;
    let thread = FoundThread::get(&app, caller.thread()?).await?;
    let namespace = body.checkpoint.checkpoint_ns.take().unwrap_or_default();
    let id = checkpoint_id(Some(body.checkpoint), None)?;
    let mut state = read_state(&app, &thread, id, body.subgraphs || !namespace.is_empty()).await?;
    for task_name in namespace.split_terminator('|') {
        let mut tasks = state.tasks.into_iter();
        let task = tasks.find(|task| format!("{}:{}", task.name, task.id) == task_name);
        let missing = || ApiError::missing(format_args!("subgraph under way at `{namespace}`"));
        state = *task.and_then(|task| task.state).ok_or_else(missing)?;
    }
    if !body.subgraphs {
        for task in &mut state.tasks {
            task.state = None;
        }
    }
    Ok(Json(selection.apply(Partial::new(state))))
}

/// Reads the state at a checkpoint, or with `None` the latest.
async fn read_state(
    app: &App,
    thread: &FoundThread,
    id: Option<CheckpointId>,
    with_subgraphs: bool,
) -> ApiResult<State> {
    let head = read_head(app, thread, with_subgraphs).await?;
    let head_id = checkpoint_id(Some(head.checkpoint.clone()), None)?;
    let Some(id) = id.or(head_id) else {
        return Ok(head);
    };
    let missing = || ApiError::missing(format_args!("checkpoint {id}"));
    if thread.info.summary().is_none() {
        return Err(missing());
    }
    let graph = thread.graph(app)?;
    let page = graph
        .thread(thread.info.id())
        .history()
        .up_to(id)
        .limit(1)
        .await?;
    if id == CheckpointId::EMPTY {
        return empty_state(thread, graph);
    }
    let found = page.first().filter(|found| found.id() == id);
    let entry = past_state(&thread.id.id, found.ok_or_else(missing)?);
    if Some(id) == head_id {
        return Ok(with_history_entry(head, entry));
    }
    Ok(entry)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct StateEdit {
    values: Object,
    /// The node whose edges decide what is due next. Without it, the due tasks stay.
    as_node: Option<String>,
    /// An earlier checkpoint begins a new branch.
    checkpoint: Option<Checkpoint>,
    checkpoint_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct StateEdited {
    checkpoint: Checkpoint,
    /// The same, where JavaScript's client reads it.
    configurable: Checkpoint,
}

async fn edit(
    extract::State(app): Shared,
    caller: Caller,
    Body(body): Body<StateEdit>,
) -> ApiResult<Json<StateEdited>> {
    let found = FoundThread::get(&app, caller.thread()?).await?;
    found.check_not_busy()?;
    let thread = found.graph(&app)?.thread(found.info.id());
    let mut edit = thread.edit(body.values.into());
    if let Some(node) = body.as_node {
        edit = edit.as_node(node_name(node));
    }
    // Clients name the head too, whose questions and finished tasks must not be lost to a new branch.
    if let Some(id) = checkpoint_id(body.checkpoint, body.checkpoint_id)?
        && Some(id) != thread.status().await?.checkpoint()
    {
        edit = edit.at(id);
    }
    let checkpoint = Checkpoint::new(&found.id.id, edit.await?.checkpoint());
    Ok(Json(StateEdited {
        configurable: checkpoint.clone(),
        checkpoint,
    }))
}

/// The core's name for a node that a client has named.
pub(super) fn node_name(name: String) -> String {
    match name.as_str() {
        "__start__" | "__input__" => "START".into(),
        _ => name,
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct HistoryPage {
    /// 10 by default, and at most 1,000.
    limit: Option<usize>,
    /// An id, a checkpoint, or `{"configurable": checkpoint}`.
    before: Value,
    /// A part of each state's metadata.
    metadata: Object,
    /// The newest state to send, unless there is a `before`.
    checkpoint: Option<Checkpoint>,
    select: Vec<String>,
}

async fn history(
    extract::State(app): Shared,
    caller: Caller,
    Body(body): Body<HistoryPage>,
) -> ApiResult<JsonStream<Vec<Partial<State>>>> {
    let page = Page {
        limit: body.limit,
        offset: None,
    };
    let (_, limit) = page.bounds()?;
    let selection = Selection::of::<State>(body.select)?;
    let found = FoundThread::get(&app, caller.thread()?).await?;
    let before = read_before(&body.before)?;
    let newest = checkpoint_id(body.checkpoint, None)?;
    if found.info.summary().is_none() || before == Some(CheckpointId::EMPTY) {
        return json_list(stream::empty()).await;
    }

    let graph = found.graph(&app)?;
    let thread = graph.thread(found.info.id());
    let mut head = Some(read_head(&app, &found, false).await?);
    // A filter may name the keys that are added here, so it is applied here, and the limit after it.
    let most_read = if body.metadata.is_empty() {
        limit
    } else {
        usize::MAX
    };
    let history = thread.history().limit(most_read);
    let history = match (before, newest) {
        (Some(id), _) => history.before(id),
        (None, Some(id)) => history.up_to(id),
        (None, None) => history,
    };
    let first = stream::once(unless_pruned(thread, empty_state(&found, graph)?));
    let to_state = move |checkpoint| {
        let entry = past_state(&found.id.id, &checkpoint);
        let id = &entry.checkpoint.checkpoint_id;
        match head.take_if(|head| head.checkpoint.checkpoint_id == *id) {
            Some(head) => with_history_entry(head, entry),
            None => entry,
        }
    };
    let wanted = Value::from(body.metadata);
    let states = history
        .stream()
        .map_ok(to_state)
        .chain(first.try_filter_map(future::ok))
        .map_ok(Partial::new)
        .try_filter(move |state| future::ready(json_contains(&state.fields["metadata"], &wanted)))
        .take(limit)
        .map_ok(move |state| selection.apply(state));
    json_list(states.err_into()).await
}

/// Returns the empty state with which the thread began, if its history still reaches back to it.
async fn unless_pruned(thread: AnyThread, empty: State) -> stepgraph::Result<Option<State>> {
    match thread.history().up_to(CheckpointId::EMPTY).await {
        Ok(_) => Ok(Some(empty)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

fn read_before(before: &Value) -> ApiResult<Option<CheckpointId>> {
    let checkpoint = before.get("configurable").unwrap_or(before);
    let id = if checkpoint.is_object() {
        &checkpoint["checkpoint_id"]
    } else {
        checkpoint
    };
    match id {
        Value::Null => Ok(None),
        Value::String(id) => checkpoint_id(None, Some(id.clone())),
        _ => Err(ApiError::invalid("`before` is a checkpoint or its id")),
    }
}
