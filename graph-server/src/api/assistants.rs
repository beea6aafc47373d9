//! Graphs, which the protocol calls assistants.

use axum::Json;
use axum::extract::State;
use axum::response::AppendHeaders;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use stepgraph::Diagram;

use super::input::{Body, Caller, Page, Params, Shared};
use super::openapi::Api;
use crate::app::App;
use crate::error::ApiResult;
use crate::objects::{Assistant, Object, timestamp};

pub(super) fn routes(api: &mut Api) {
    api.post("/assistants/search", "List the graphs", search);
    api.get("/assistants/{assistant_id}", "One graph", one);
    api.get(
        "/assistants/{assistant_id}/graph",
        "Its nodes and edges",
        drawing,
    );
    api.get(
        "/assistants/{assistant_id}/schemas",
        "Its state's fields",
        schemas,
    );
}

fn assistant(app: &App, name: &str) -> Assistant {
    Assistant {
        assistant_id: name.into(),
        graph_id: name.into(),
        name: name.into(),
        description: None,
        config: Object::new(),
        context: Object::new(),
        metadata: Object::new(),
        version: 1,
        created_at: timestamp(app.started),
        updated_at: timestamp(app.started),
    }
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "AssistantSearch")]
pub(super) struct Search {
    graph_id: Option<String>,
    /// A part of the name.
    name: Option<String>,
    #[serde(default)]
    metadata: Object,
    #[serde(flatten)]
    page: Page,
}

pub(super) async fn search(
    State(app): Shared,
    Body(search): Body<Search>,
) -> ApiResult<(
    AppendHeaders<Option<(&'static str, String)>>,
    Json<Vec<Assistant>>,
)> {
    let matches = |name: &&String| {
        search.metadata.is_empty()
            && search.graph_id.as_ref().is_none_or(|id| id == *name)
            && search
                .name
                .as_ref()
                .is_none_or(|part| name.to_lowercase().contains(&part.to_lowercase()))
    };
    let (all, (offset, limit)) = (app.graphs.keys().filter(matches), search.page.bounds()?);
    let next = Some(offset.saturating_add(limit)).filter(|next| *next < all.clone().count());
    let page = search.page.of(all.map(|name| assistant(&app, name)))?;
    Ok((
        AppendHeaders(next.map(|next| ("x-pagination-next", next.to_string()))),
        Json(page),
    ))
}

fn named(caller: &Caller) -> &str {
    caller.get("assistant_id").unwrap_or_default()
}

pub(super) async fn one(State(app): Shared, caller: Caller) -> ApiResult<Json<Assistant>> {
    app.graph(named(&caller))
        .map(|_| Json(assistant(&app, named(&caller))))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Xray {
    /// How many levels of subgraphs to open, or `true` for all.
    xray: Option<String>,
}

pub(super) async fn drawing(
    State(app): Shared,
    caller: Caller,
    Params(Xray { xray }): Params<Xray>,
) -> ApiResult<Json<Value>> {
    let depth = xray.map_or(0, |xray| {
        if xray.eq_ignore_ascii_case("true") {
            usize::MAX
        } else {
            xray.parse().unwrap_or(0)
        }
    });
    let (mut nodes, mut edges) = (Vec::new(), Vec::new());
    draw(
        app.graph(named(&caller))?.diagram(),
        "",
        depth,
        &mut nodes,
        &mut edges,
    );
    Ok(Json(json!({ "nodes": nodes, "edges": edges })))
}

fn draw(
    diagram: &Diagram,
    prefix: &str,
    depth: usize,
    nodes: &mut Vec<Value>,
    edges: &mut Vec<Value>,
) {
    let inside = |name: &str| diagram.subgraph(name).filter(|_| depth > 0);
    let id = |name: &str, door: &str| match name {
        "START" => format!("{prefix}__start__"),
        "END" => format!("{prefix}__end__"),
        _ if inside(name).is_some() => format!("{prefix}{name}:{door}"),
        _ => format!("{prefix}{name}"),
    };
    for name in ["START"].into_iter().chain(diagram.nodes()).chain(["END"]) {
        match inside(name) {
            Some(subgraph) => draw(
                subgraph,
                &format!("{prefix}{name}:"),
                depth - 1,
                nodes,
                edges,
            ),
            None => nodes.push(
                json!({ "id": id(name, ""), "type": "runnable", "data": { "name": id(name, "") } }),
            ),
        }
    }
    for edge in diagram.edges() {
        let (source, target) = (id(&edge.from, "__end__"), id(&edge.to, "__start__"));
        edges.push(json!({ "source": source, "target": target, "conditional": edge.conditional, "data": edge.label }));
    }
}

/// A state type need not have a schema, so this gives each field's name and default.
pub(super) async fn schemas(State(app): Shared, caller: Caller) -> ApiResult<Json<Value>> {
    let defaults = app.graph(named(&caller))?.defaults()?;
    let fields = defaults.as_object().into_iter().flatten();
    let properties: Value = fields
        .map(|(name, default)| (name.clone(), json!({ "title": name, "default": default })))
        .collect();
    let state = json!({ "title": named(&caller), "type": "object", "properties": properties });
    Ok(Json(json!({
        "graph_id": named(&caller), "input_schema": state, "output_schema": state, "state_schema": state,
        "config_schema": null, "context_schema": null,
    })))
}
