//! Lays out graphs and parses Markdown, for which the page has no library of its own.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;

use crate::api::input::{Body, Shared};
use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::inspector::{CalledGraph, Drawing, Layout, markdown};

/// The layout recurses along a graph's longest path.
const LAYOUT_STACK: usize = 64 << 20;

const MAX_CALLS: usize = 100;

#[derive(Deserialize)]
pub(super) struct DrawingRequest {
    graph: String,
    open: BTreeSet<String>,
    calls: Vec<CallMade>,
}

#[derive(Deserialize)]
struct CallMade {
    node: String,
    path: String,
    graph: String,
}

pub(super) async fn drawing(
    State(app): Shared,
    Body(request): Body<DrawingRequest>,
) -> ApiResult<Json<Drawing>> {
    let is_inside = |call: &CallMade| call.path.starts_with(&format!("{}/", call.node));
    if request.calls.len() > MAX_CALLS || !request.calls.iter().all(is_inside) {
        return Err(ApiError::invalid(format_args!(
            "a drawing has at most {MAX_CALLS} calls, each inside its node"
        )));
    }
    let (sender, receiver) = tokio::sync::oneshot::channel();
    let thread = std::thread::Builder::new().stack_size(LAYOUT_STACK);
    let work = move || drop(sender.send(draw(&app, request)));
    thread.spawn(work).map_err(ApiError::unavailable)?;
    receiver
        .await
        .map_err(|_| failed("lay out the graph"))?
        .map(Json)
}

fn draw(app: &App, request: DrawingRequest) -> ApiResult<Drawing> {
    let graph = app.graph(&request.graph)?;
    let with_diagram = |call: CallMade| {
        let served = app.graphs.get(&call.graph).map(|served| served.diagram());
        CalledGraph {
            diagram: graph.called_diagram(&call.graph).or(served),
            node: call.node,
            path: call.path,
            graph: call.graph,
        }
    };
    let calls: Vec<_> = request.calls.into_iter().map(with_diagram).collect();
    Layout::new(&request.open, &calls).draw(graph.diagram(), "")
}

#[derive(Deserialize)]
pub(super) struct Texts {
    texts: Vec<String>,
}

pub(super) async fn markdown(Body(body): Body<Texts>) -> ApiResult<Json<Vec<Vec<markdown::Node>>>> {
    let parse = move || {
        body.texts
            .iter()
            .map(|text| markdown::parse(text))
            .collect()
    };
    let parsed = tokio::task::spawn_blocking(parse).await;
    parsed.map(Json).map_err(|_| failed("parse the text"))
}

fn failed(what: &str) -> ApiError {
    ApiError::new(
        StatusCode::INTERNAL_SERVER_ERROR,
        format_args!("cannot {what}"),
    )
}
