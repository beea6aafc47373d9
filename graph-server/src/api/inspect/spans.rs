//! What tasks did: the spans of one superstep for the time axis, and a run's trail through its graph.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{SystemTime, UNIX_EPOCH};

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use stepgraph::CheckpointId;
use stepgraph::timeline::{Span, SpanKind};

use crate::api::input::{Caller, Params, Shared};
use crate::app::App;
use crate::error::ApiResult;
use crate::owner::Owner;
use crate::threads::FoundThread;

const PAGE: usize = 200;

/// How many supersteps a trail reaches back, and how many of their calls it names.
const TRAIL_SUPERSTEPS: usize = 500;
const TRAIL_CALLS: usize = 24;

#[derive(Deserialize)]
pub(super) struct SpanQuery {
    /// Without it, the superstep that is under way.
    checkpoint: Option<CheckpointId>,
    #[serde(default)]
    offset: usize,
}

async fn read(app: &App, caller: &Caller, query: &SpanQuery, limit: usize) -> ApiResult<Vec<Span>> {
    let found = FoundThread::get(app, caller.thread()?).await?;
    let mut history = found.graph(app)?.thread(found.info.id()).history();
    if let Some(checkpoint) = query.checkpoint {
        history = history.up_to(checkpoint);
    }
    Ok(history.limit(limit).spans().await?)
}

#[derive(Serialize)]
pub(super) struct Page {
    rows: Vec<Row>,
    total: usize,
}

/// Its times are milliseconds since 1970.
#[derive(Serialize)]
struct Row {
    depth: usize,
    kind: SpanKind,
    name: String,
    subject: Option<String>,
    began: f64,
    ended: Option<f64>,
    error: Option<String>,
    usage: BTreeMap<String, u64>,
}

impl Row {
    fn new(span: &Span, depth: usize, owner: &Owner) -> Self {
        let millis = |time: SystemTime| {
            let since_1970 = time.duration_since(UNIX_EPOCH).unwrap_or_default();
            since_1970.as_secs_f64() * 1000.0
        };
        // A child's id is stored with its owner's prefix.
        let as_shown = |subject: &str| {
            subject
                .strip_prefix(&owner.prefix())
                .unwrap_or(subject)
                .into()
        };
        Self {
            depth,
            kind: span.kind,
            name: span.name.clone(),
            subject: span.subject.as_deref().map(as_shown),
            began: millis(span.began_at),
            ended: span.ended_at.map(millis),
            error: span.error.clone(),
            usage: span.usage.clone(),
        }
    }
}

pub(super) async fn page(
    State(app): Shared,
    caller: Caller,
    Params(query): Params<SpanQuery>,
) -> ApiResult<Json<Page>> {
    let spans = read(&app, &caller, &query, 1).await?;
    let order = in_tree_order(&spans)
        .into_iter()
        .skip(query.offset)
        .take(PAGE);
    let rows = order.map(|(span, depth)| Row::new(span, depth, &caller.owner));
    Ok(Json(Page {
        rows: rows.collect(),
        total: spans.len(),
    }))
}

/// Each span with its depth, followed by its parts.
fn in_tree_order(spans: &[Span]) -> Vec<(&Span, usize)> {
    let mut parts: HashMap<Option<usize>, Vec<usize>> = HashMap::new();
    for (position, span) in spans.iter().enumerate() {
        parts.entry(span.parent).or_default().push(position);
    }
    let mut parts_of = |parent, depth| {
        let positions = parts.remove(&parent).unwrap_or_default().into_iter();
        positions.rev().map(move |position| (position, depth))
    };
    let mut stack: Vec<_> = parts_of(None, 0).collect();
    let mut ordered = Vec::new();
    while let Some((position, depth)) = stack.pop() {
        ordered.push((&spans[position], depth));
        stack.extend(parts_of(Some(position), depth + 1));
    }
    ordered
}

/// The way that the latest input has taken, by the paths of nodes.
#[derive(Default, Serialize)]
pub(super) struct Trail {
    nodes: BTreeMap<String, Visits>,
    /// The pairs of nodes of which the second became due right after the first.
    moves: BTreeSet<(String, String)>,
    calls: Vec<Call>,
}

#[derive(Default, Serialize)]
struct Visits {
    tasks: usize,
    ended: usize,
    /// The error of a task that has failed and has not been tried again.
    error: Option<String>,
}

#[derive(Serialize)]
struct Call {
    node: String,
    path: String,
    graph: Option<String>,
}

pub(super) async fn trail(
    State(app): Shared,
    caller: Caller,
    Params(query): Params<SpanQuery>,
) -> ApiResult<Json<Trail>> {
    let spans = read(&app, &caller, &query, TRAIL_SUPERSTEPS).await?;
    let mut trail = Trail::default();
    // By the span that runs a graph, the nodes of each of that graph's supersteps.
    let mut supersteps: HashMap<_, BTreeMap<usize, BTreeSet<&str>>> = HashMap::new();
    for span in &spans {
        match (span.kind, span.parent) {
            (SpanKind::Task, parent) => {
                let nodes = supersteps.entry(parent).or_default().entry(span.superstep);
                nodes.or_default().insert(&span.path);
            }
            (SpanKind::Call, Some(task)) => trail.calls.push(Call {
                node: spans[task].path.clone(),
                path: span.path.clone(),
                graph: span.subject.clone(),
            }),
            _ => continue,
        }
        let visits = trail.nodes.entry(span.path.clone()).or_default();
        visits.tasks += 1;
        visits.ended += usize::from(span.ended_at.is_some() && span.error.is_none());
        visits.error = visits.error.take().or_else(|| span.error.clone());
    }
    for (parent, graph) in supersteps {
        let prefix = parent.map_or(String::new(), |parent| format!("{}/", spans[parent].path));
        let start = format!("{prefix}START");
        let mut before = BTreeSet::from([&*start]);
        for nodes in graph.into_values() {
            for from in &before {
                trail
                    .moves
                    .extend(nodes.iter().map(|to| (from.to_string(), to.to_string())));
            }
            before = nodes;
        }
        let is_over = |path: &str| {
            trail
                .nodes
                .get(path)
                .is_some_and(|visits| visits.ended == visits.tasks)
        };
        if query.checkpoint.is_none() && before.iter().all(|path| is_over(path)) {
            let ends = before
                .iter()
                .map(|from| (from.to_string(), format!("{prefix}END")));
            trail.moves.extend(ends);
        }
    }
    // A node that runs again may call under the same key.
    let mut named = BTreeSet::new();
    trail.calls.reverse();
    trail
        .calls
        .retain(|call| named.len() < TRAIL_CALLS && named.insert(call.path.clone()));
    trail.calls.reverse();
    Ok(Json(trail))
}
