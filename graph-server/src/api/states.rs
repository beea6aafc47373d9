//! A thread's state and history.

use axum::Json;
use axum::extract::State as Using;
use futures_util::{StreamExt, TryStreamExt, future};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use stepgraph::{CheckpointId, Origin};

use super::input::{Body, Caller, Flag, Page, Params, Shared};
use super::json_list::json_list;
use super::known::Known;
use super::openapi::{Api, JsonStream};
use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::objects::{Checkpoint, Object, State, Task, timestamp};
use crate::served::Standing;

pub(super) fn routes(api: &mut Api) {
    api.get("/threads/{thread_id}/state", "Its state", head);
    api.get(
        "/threads/{thread_id}/state/{checkpoint_id}",
        "An earlier state",
        by_id,
    );
    api.post("/threads/{thread_id}/state/checkpoint", "A state", at);
    api.post("/threads/{thread_id}/state", "Edit or fork the state", edit);
    api.post(
        "/threads/{thread_id}/history",
        "Its states, newest first",
        history,
    );
}

pub(crate) fn checkpoint_id(
    checkpoint: Option<Checkpoint>,
    id: Option<String>,
) -> ApiResult<Option<CheckpointId>> {
    let checkpoint = checkpoint.unwrap_or_default();
    if checkpoint
        .checkpoint_ns
        .is_some_and(|namespace| !namespace.is_empty())
    {
        return Err(ApiError::invalid(
            "a subgraph has no checkpoints of its own; ask for the state with `subgraphs`",
        ));
    }
    let parse = |id: String| {
        id.parse()
            .map_err(|_| ApiError::missing(format_args!("checkpoint `{id}`")))
    };
    checkpoint
        .checkpoint_id
        .or(id)
        .filter(|id| !id.is_empty())
        .map(parse)
        .transpose()
}

fn tasks(checkpoint: &Checkpoint, next: &[String]) -> Vec<Task> {
    let task = |(position, name): (usize, &String)| Task {
        id: hex::encode(&Sha256::digest(json!([checkpoint, position, name]).to_string())[..16]),
        name: name.clone(),
        error: None,
        interrupts: Vec::new(),
        checkpoint: None,
        state: None,
        result: Value::Null,
    };
    next.iter().enumerate().map(task).collect()
}

fn blank(checkpoint: Checkpoint, values: Value, next: Vec<String>) -> State {
    let (tasks, metadata) = (tasks(&checkpoint, &next), Object::new());
    State {
        values,
        next,
        tasks,
        interrupts: Vec::new(),
        checkpoint,
        parent_checkpoint: None,
        created_at: None,
        metadata,
    }
}

fn past(thread: &str, checkpoint: &stepgraph::Checkpoint) -> State {
    let source = match checkpoint.origin() {
        Origin::Input => "input",
        Origin::Step => "loop",
        _ => "update",
    };
    let mut writes = Object::new();
    for (node, update) in checkpoint.changes() {
        let node = if node == "START" { "__start__" } else { node };
        // The tasks of a fan-out have one name.
        let name = if writes.contains_key(node) {
            format!("{node} #{}", writes.len() + 1)
        } else {
            node.into()
        };
        writes.insert(name, update);
    }
    let ours = [
        ("source", json!(source)),
        ("step", json!(checkpoint.superstep().saturating_sub(1))),
        ("parents", json!({})),
        ("writes", writes.into()),
    ];
    let next = checkpoint.next().into_iter().map(String::from).collect();
    State {
        parent_checkpoint: checkpoint
            .parent()
            .map(|parent| Checkpoint::new(thread, Some(parent))),
        created_at: Some(timestamp(checkpoint.time())),
        metadata: checkpoint
            .metadata()
            .clone()
            .into_iter()
            .chain(ours.map(|(key, value)| (key.into(), value)))
            .collect(),
        ..blank(
            Checkpoint::new(thread, Some(checkpoint.id())),
            checkpoint.values().to_json(),
            next,
        )
    }
}

/// Gives the tasks of the graph at `scope` their questions and, if wanted, their subgraphs' states.
fn fill(app: &App, state: &mut State, standing: &Standing, scope: &str, subgraphs: bool) {
    let is_within = |path: &str, task: &str| {
        path.strip_prefix(task)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let mut questions: Vec<_> = standing
        .questions
        .iter()
        .filter(|question| question.node().starts_with(scope))
        .collect();
    state.interrupts = app.interrupts(questions.iter().copied());
    let mut inner: Vec<_> = standing.subgraphs.iter().filter(|_| subgraphs).collect();
    for (at, task) in state.tasks.iter_mut().enumerate() {
        let path = format!("{scope}{}", task.name);
        // Of several tasks of one node, each gets one question and the last gets the rest.
        let most = if state.next[at + 1..].contains(&task.name) {
            1
        } else {
            usize::MAX
        };
        task.interrupts = app.interrupts(
            questions
                .extract_if(.., |question| is_within(question.node(), &path))
                .take(most)
                .collect::<Vec<_>>(),
        );
        task.error.clone_from(&standing.error);
        if let Some(subgraph) = inner
            .extract_if(.., |subgraph| subgraph.node == path)
            .next()
        {
            let checkpoint = Checkpoint {
                checkpoint_ns: Some(format!("{}:{}", task.name, task.id)),
                ..state.checkpoint.clone()
            };
            let mut inside = blank(checkpoint, subgraph.values.to_json(), subgraph.next.clone());
            fill(app, &mut inside, standing, &format!("{path}/"), true);
            task.state = Some(Box::new(inside));
        }
    }
}

/// The head with its tasks, but without what only the log tells.
pub(super) async fn standing(app: &App, known: &Known, subgraphs: bool) -> ApiResult<State> {
    let Some(summary) = &known.summary else {
        return Ok(blank(
            Checkpoint::new(&known.id.id, None),
            json!({}),
            Vec::new(),
        ));
    };
    let standing = Standing::read(app.graph(summary.graph())?, summary.id()).await?;
    let mut state = blank(
        Checkpoint::new(&known.id.id, standing.checkpoint),
        standing.values.clone(),
        standing.next.clone(),
    );
    fill(app, &mut state, &standing, "", subgraphs);
    let about = |question: &stepgraph::PendingQuestion| {
        let about = json!({ "name": question.name(), "node": question.node(), "deadline": question.deadline().map(timestamp) });
        (question.id().to_string(), about)
    };
    if !standing.questions.is_empty() {
        state.metadata.insert(
            "questions".into(),
            standing.questions.iter().map(about).collect(),
        );
    }
    Ok(state)
}

/// The head, given its entry in the history.
fn joined(head: State, past: State) -> State {
    let metadata = past.metadata.into_iter().chain(head.metadata).collect();
    State {
        parent_checkpoint: past.parent_checkpoint,
        created_at: past.created_at,
        metadata,
        ..head
    }
}

async fn state(
    app: &App,
    caller: &Caller,
    id: Option<CheckpointId>,
    subgraphs: bool,
) -> ApiResult<Json<State>> {
    let known = Known::get(app, caller.thread()?).await?;
    let head = standing(app, &known, subgraphs).await?;
    let head_id = checkpoint_id(Some(head.checkpoint.clone()), None)?;
    let Some(id) = id.or(head_id) else {
        return Ok(Json(head));
    };
    let found = app
        .archive
        .history(&known.id.key())
        .up_to(id)
        .limit(1)
        .await?;
    let found = found
        .first()
        .filter(|found| found.id() == id)
        .ok_or_else(|| ApiError::missing(format_args!("checkpoint {id}")))?;
    let past = past(&known.id.id, found);
    Ok(Json(if Some(id) == head_id {
        joined(head, past)
    } else {
        past
    }))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Depth {
    #[serde(default)]
    subgraphs: Flag,
}

pub(super) async fn head(
    Using(app): Shared,
    caller: Caller,
    Params(depth): Params<Depth>,
) -> ApiResult<Json<State>> {
    state(&app, &caller, None, depth.subgraphs.0).await
}

pub(super) async fn by_id(
    Using(app): Shared,
    caller: Caller,
    Params(depth): Params<Depth>,
) -> ApiResult<Json<State>> {
    state(
        &app,
        &caller,
        checkpoint_id(None, caller.get("checkpoint_id").map(String::from))?,
        depth.subgraphs.0,
    )
    .await
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "StateAt")]
pub(super) struct At {
    checkpoint: Option<Checkpoint>,
    #[serde(default)]
    subgraphs: bool,
}

pub(super) async fn at(
    Using(app): Shared,
    caller: Caller,
    Body(at): Body<At>,
) -> ApiResult<Json<State>> {
    state(
        &app,
        &caller,
        checkpoint_id(at.checkpoint, None)?,
        at.subgraphs,
    )
    .await
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "StateEdit")]
pub(super) struct Edit {
    #[serde(default)]
    values: Object,
    as_node: Option<String>,
    checkpoint: Option<Checkpoint>,
    checkpoint_id: Option<String>,
}

pub(super) async fn edit(
    Using(app): Shared,
    caller: Caller,
    Body(edit): Body<Edit>,
) -> ApiResult<Json<Value>> {
    let known = Known::get(&app, caller.thread()?).await?;
    let (key, metadata) = (known.id.key(), known.metadata());
    let only = app
        .graphs
        .keys()
        .next()
        .filter(|_| app.graphs.len() == 1)
        .map(String::as_str);
    let name = metadata.get("graph_id").and_then(Value::as_str).or(only);
    let graph = app.graph(name.ok_or_else(|| {
        ApiError::conflict("the thread has no graph yet; create it with `graph_id` in its metadata")
    })?)?;
    let _turn = app.admissions.lock(&key).await;
    if !crate::runs::open_runs(&app, &known.id).await?.is_empty() {
        return Err(ApiError::conflict(
            "the thread has a run that has not ended",
        ));
    }
    let mut at = checkpoint_id(edit.checkpoint, edit.checkpoint_id)?;
    let thread = graph.thread(&key);
    if at.is_some() && at == thread.status().await?.checkpoint() {
        at = None;
    }
    let node = edit.as_node.map(|node| {
        if node == "__start__" {
            "START".into()
        } else {
            node
        }
    });
    let mut edit = thread.edit(edit.values.into());
    if let Some(node) = node {
        edit = edit.as_node(node);
    }
    if let Some(checkpoint) = at {
        edit = edit.at(checkpoint);
    }
    let checkpoint = Checkpoint::new(&known.id.id, edit.await?.checkpoint());
    Ok(Json(
        json!({ "checkpoint": checkpoint, "configurable": checkpoint }),
    ))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct History {
    limit: Option<usize>,
    /// An id, a checkpoint, or `{"configurable": checkpoint}`.
    #[serde(default)]
    before: Value,
    #[serde(default)]
    metadata: Object,
    checkpoint: Option<Checkpoint>,
}

pub(super) async fn history(
    Using(app): Shared,
    caller: Caller,
    Body(wanted): Body<History>,
) -> ApiResult<JsonStream<Vec<State>>> {
    let known = Known::get(&app, caller.thread()?).await?;
    let (_, limit) = Page {
        limit: wanted.limit,
        offset: None,
    }
    .bounds()?;
    let before = [
        &wanted.before,
        &wanted.before["checkpoint_id"],
        &wanted.before["configurable"]["checkpoint_id"],
    ];
    let before = checkpoint_id(
        None,
        before.into_iter().find_map(Value::as_str).map(String::from),
    )?;
    let mut head = Some(standing(&app, &known, false).await?);
    // A filter may name our own keys too, so it is applied here, and the limit after it.
    let most_read = if wanted.metadata.is_empty() {
        limit
    } else {
        usize::MAX
    };
    let history = app.archive.history(&known.id.key()).limit(most_read);
    let history = match (before, checkpoint_id(wanted.checkpoint, None)?) {
        (Some(id), _) => history.before(id),
        (None, Some(id)) => history.up_to(id),
        (None, None) => history,
    };
    let to_state = move |checkpoint| {
        let state = past(&known.id.id, &checkpoint);
        let id = &state.checkpoint.checkpoint_id;
        match head.take_if(|head| head.checkpoint.checkpoint_id == *id) {
            Some(head) => joined(head, state),
            None => state,
        }
    };
    let is_wanted = move |state: &State| {
        future::ready(crate::objects::contains(&state.metadata, &wanted.metadata))
    };
    let states = history.stream().map_ok(to_state).try_filter(is_wanted);
    json_list(states.take(limit).err_into()).await
}
