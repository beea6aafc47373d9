//! A run's trail through its graph, which the page marks on the drawing.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use stepgraph::timeline::{Span, SpanKind};

use super::spans::{SpanQuery, read_spans};
use crate::api::input::{Caller, Params, Shared};
use crate::error::ApiResult;

/// How many supersteps a trail reaches back, and how many of their calls it names.
const MAX_SUPERSTEPS: usize = 500;
const MAX_CALLS: usize = 24;

/// The paths of the nodes that ran in each superstep of one graph.
type Supersteps<'a> = BTreeMap<usize, BTreeSet<&'a str>>;

/// The way that the latest input has taken, by the paths of nodes.
#[derive(Default, Serialize)]
pub(super) struct Trail {
    nodes: BTreeMap<String, Visits>,
    /// The pairs of nodes of which the second became due right after the first.
    moves: BTreeSet<(String, String)>,
    calls: Vec<TrailCall>,
}

#[derive(Default, Serialize)]
struct Visits {
    tasks: usize,
    ended: usize,
    /// The error of a task that has failed and has not been tried again.
    error: Option<String>,
}

#[derive(Serialize)]
struct TrailCall {
    node: String,
    path: String,
    graph: Option<String>,
}

pub(super) async fn trail(
    State(app): Shared,
    caller: Caller,
    Params(query): Params<SpanQuery>,
) -> ApiResult<Json<Trail>> {
    let spans = read_spans(&app, &caller, &query, MAX_SUPERSTEPS).await?;
    let mut trail = Trail::default();
    trail.add_visits(&spans);
    for (parent, supersteps) in supersteps_by_graph(&spans) {
        let prefix = match parent {
            Some(parent) => format!("{}/", spans[parent].path),
            None => String::new(),
        };
        trail.add_moves(&prefix, supersteps, query.checkpoint.is_none());
    }
    trail.keep_latest_calls();
    Ok(Json(trail))
}

/// The key is the position of the span that runs the graph, or `None` for the thread's own graph.
fn supersteps_by_graph(spans: &[Span]) -> HashMap<Option<usize>, Supersteps<'_>> {
    let mut graphs: HashMap<_, Supersteps<'_>> = HashMap::new();
    for span in spans {
        if matches!(span.kind, SpanKind::Task) {
            let supersteps = graphs.entry(span.parent).or_default();
            let nodes = supersteps.entry(span.superstep).or_default();
            nodes.insert(&span.path);
        }
    }
    graphs
}

impl Trail {
    /// Counts the tasks and the calls, and lists the calls.
    fn add_visits(&mut self, spans: &[Span]) {
        for span in spans {
            match (span.kind, span.parent) {
                (SpanKind::Task, _) => {}
                (SpanKind::Call, Some(task)) => self.calls.push(TrailCall {
                    node: spans[task].path.clone(),
                    path: span.path.clone(),
                    graph: span.subject.clone(),
                }),
                _ => continue,
            }
            let visits = self.nodes.entry(span.path.clone()).or_default();
            visits.tasks += 1;
            if span.ended_at.is_some() && span.error.is_none() {
                visits.ended += 1;
            }
            if visits.error.is_none() {
                visits.error.clone_from(&span.error);
            }
        }
    }

    /// Adds the moves of the graph whose paths begin with `prefix`. They reach its `END` only at the
    /// thread's head, and only if all tasks of the last superstep's nodes have ended.
    fn add_moves(&mut self, prefix: &str, supersteps: Supersteps<'_>, is_at_head: bool) {
        let start = format!("{prefix}START");
        let mut previous = BTreeSet::from([start.as_str()]);
        for nodes in supersteps.into_values() {
            for from in &previous {
                for to in &nodes {
                    self.moves.insert((from.to_string(), to.to_string()));
                }
            }
            previous = nodes;
        }
        if is_at_head && previous.iter().all(|path| self.has_ended(path)) {
            for from in previous {
                self.moves.insert((from.into(), format!("{prefix}END")));
            }
        }
    }

    fn has_ended(&self, path: &str) -> bool {
        let visits = self.nodes.get(path);
        visits.is_some_and(|visits| visits.ended == visits.tasks)
    }

    /// Keeps one call for each path, since a node that runs again may call under the same key.
    fn keep_latest_calls(&mut self) {
        let mut paths = BTreeSet::new();
        self.calls.reverse();
        self.calls
            .retain(|call| paths.len() < MAX_CALLS && paths.insert(call.path.clone()));
        self.calls.reverse();
    }
}
