//! What the tasks of one superstep did, for the page's time axis.

use std::collections::{BTreeMap, HashMap};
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

#[derive(Deserialize)]
pub(super) struct SpanQuery {
    /// Without it, the superstep that is under way.
    pub checkpoint: Option<CheckpointId>,
    #[serde(default)]
    offset: usize,
}

/// The spans of the last `limit` supersteps up to the one that the query names.
pub(super) async fn read_spans(
    app: &App,
    caller: &Caller,
    query: &SpanQuery,
    limit: usize,
) -> ApiResult<Vec<Span>> {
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
    let spans = read_spans(&app, &caller, &query, 1).await?;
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
