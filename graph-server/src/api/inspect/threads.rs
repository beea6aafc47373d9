//! Threads as the page lists them, with statuses that tell more than the protocol's four.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stepgraph::catalog::{Activity, Search, SortBy};
use stepgraph::wait::{Reason, Waiting};
use stepgraph::{Phase, Summary};

use crate::api::input::{Body, Caller, Shared};
use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::objects::{ThreadStatus, timestamp};
use crate::threads::{FoundThread, activity_of, show};

const PAGE: usize = 50;

/// A search by text reads states, so one request looks at no more threads than this.
const MAX_SEARCHED: usize = 300;

const TITLE_LENGTH: usize = 120;

#[derive(Serialize)]
pub(super) struct Row {
    id: String,
    graph: Option<String>,
    status: Status,
    /// When a thread that sleeps wakes.
    until: Option<String>,
    updated_at: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    New,
    Running,
    /// It has a run that has not begun.
    Pending,
    /// For an answer, a signal or a child, or at a breakpoint.
    Waiting,
    /// It waits only for times.
    Sleeping,
    Failed,
    Cancelled,
    Done,
}

impl Row {
    async fn of(app: &App, thread: &FoundThread) -> Self {
        let info = &thread.info;
        let mut status = match (info.activity(), info.summary().map(Summary::phase)) {
            (Activity::Busy, Some(Phase::Running)) => Status::Running,
            (Activity::Busy, _) => Status::Pending,
            (Activity::Failed, _) => Status::Failed,
            (Activity::Paused, _) => Status::Waiting,
            (_, Some(Phase::Cancelled)) => Status::Cancelled,
            (_, Some(_)) => Status::Done,
            (_, None) => Status::New,
        };
        let wake = info.summary().and_then(Summary::wake_at);
        // A thread that cannot be read stays in the list, and opening it says why.
        if status == Status::Waiting
            && wake.is_some()
            && let Ok(view) = app.archive.show(info.id()).await
            && view.waits.iter().all(is_for_a_time)
        {
            status = Status::Sleeping;
        }
        Self {
            id: thread.id.id.clone(),
            graph: info.graph().map(String::from),
            status,
            until: wake.filter(|_| status == Status::Sleeping).map(timestamp),
            updated_at: timestamp(info.updated_at()),
        }
    }
}

fn is_for_a_time(wait: &Waiting) -> bool {
    matches!(wait.reason, Reason::Timer | Reason::Retry(_))
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ListRequest {
    /// A part of the id, the metadata or the first message.
    text: String,
    status: Option<ThreadStatus>,
    parent: Option<String>,
    offset: usize,
}

#[derive(Serialize)]
pub(super) struct List {
    rows: Vec<Row>,
    /// The offset at which to go on, unless this is the end.
    next: Option<usize>,
}

pub(super) async fn list(
    State(app): Shared,
    caller: Caller,
    Body(request): Body<ListRequest>,
) -> ApiResult<Json<List>> {
    let graphs = app.graphs.keys().map(String::as_str).chain([""]);
    let mut search = Search::new().graphs(graphs).sort_by(SortBy::Updated);
    if let Some(owner) = &caller.owner.0 {
        search = search.group(owner);
    }
    if let Some(status) = request.status {
        search = search.activity(activity_of(status));
    }
    if let Some(parent) = &request.parent {
        search = search.parent(caller.owner.thread(parent)?.key());
    }
    let text = request.text.trim().to_lowercase();
    let mut matches = app.catalog.search(search);
    matches.skip(request.offset).await?;
    let mut rows = Vec::new();
    let mut searched = 0;
    while let Some(info) = matches.next().await? {
        if rows.len() == PAGE || searched == MAX_SEARCHED {
            let next = Some(request.offset + searched);
            return Ok(Json(List { rows, next }));
        }
        searched += 1;
        if let Some(thread) = FoundThread::of(&caller.owner, info)
            && mentions(&app, &thread, &text).await?
        {
            rows.push(Row::of(&app, &thread).await);
        }
    }
    Ok(Json(List { rows, next: None }))
}

/// `text` is in lower case.
async fn mentions(app: &App, thread: &FoundThread, text: &str) -> ApiResult<bool> {
    let has_text = |place: &str| place.to_lowercase().contains(text);
    let metadata = Value::from(thread.info.metadata()).to_string();
    if has_text(&thread.id.id) || has_text(&metadata) {
        return Ok(true);
    }
    Ok(first_message(app, thread)
        .await?
        .is_some_and(|message| has_text(&message)))
}

async fn first_message(app: &App, thread: &FoundThread) -> ApiResult<Option<String>> {
    let values = show(app, thread).await?.values;
    let mut messages = values["messages"].as_array().into_iter().flatten();
    let Some(message) = messages.find(|message| message["type"] == "human") else {
        return Ok(None);
    };
    let content = &message["content"];
    let mut blocks = content.as_array().into_iter().flatten();
    let text = content
        .as_str()
        .or_else(|| blocks.find_map(|block| block["text"].as_str()));
    Ok(text.map(String::from))
}

#[derive(Deserialize)]
pub(super) struct Ids {
    ids: Vec<String>,
}

/// The start of each thread's first message. It is apart from the list, which reads no states.
pub(super) async fn titles(
    State(app): Shared,
    caller: Caller,
    Body(body): Body<Ids>,
) -> ApiResult<Json<BTreeMap<String, String>>> {
    if body.ids.len() > PAGE {
        return Err(ApiError::invalid(format_args!(
            "`ids` has at most {PAGE} ids"
        )));
    }
    let mut titles = BTreeMap::new();
    for name in body.ids {
        let id = caller.owner.thread(&name)?;
        if let Some(info) = app.catalog.get(&id.key()).await?
            && let Some(message) = first_message(&app, &FoundThread { id, info }).await?
        {
            titles.insert(name, message.chars().take(TITLE_LENGTH).collect());
        }
    }
    Ok(Json(titles))
}

#[derive(Serialize)]
pub(super) struct Overview {
    #[serde(flatten)]
    row: Row,
    assistant: Option<Value>,
    parent: Option<String>,
    /// Grows with each write to the thread, so the page can tell when to read the rest again.
    revision: u64,
    signal_names: Vec<String>,
    /// The fields that have a reducer.
    reduced: Vec<String>,
}

pub(super) async fn overview(State(app): Shared, caller: Caller) -> ApiResult<Json<Overview>> {
    let thread = FoundThread::get(&app, caller.thread()?).await?;
    let summary = thread.info.summary();
    let parent = summary.and_then(Summary::parent);
    let parent = parent.and_then(|key| key.strip_prefix(&caller.owner.prefix()));
    let graph = thread.graph(&app).ok();
    let signal_names = graph.iter().flat_map(|graph| graph.signal_names());
    let reduced = graph.iter().flat_map(|graph| {
        let diagram = graph.diagram();
        diagram.fields().filter(|field| diagram.has_reducer(field))
    });
    Ok(Json(Overview {
        signal_names: signal_names.map(String::from).collect(),
        reduced: reduced.map(String::from).collect(),
        row: Row::of(&app, &thread).await,
        assistant: thread.info.metadata().remove("assistant_id"),
        parent: parent.map(String::from),
        revision: summary.map_or(0, |summary| summary.tip().next()),
    }))
}
