//! The routes that describe an assistant's graph: its drawing, its schemas and its subgraphs.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stepgraph::{AnyGraph, Diagram};

use super::input::{Caller, Flag, Params, Shared};
use super::openapi::Api;
use crate::assistants::resolve;
use crate::error::{ApiError, ApiResult};

pub(super) fn routes(api: &mut Api) {
    let one = "/assistants/{assistant_id}";
    api.get(&format!("{one}/graph"), "Its nodes and edges", drawing);
    api.get(
        &format!("{one}/schemas"),
        "The schemas of its input, output and state",
        schemas,
    );
    api.get(
        &format!("{one}/subgraphs"),
        "The schemas of its subgraphs",
        subgraphs,
    );
    api.get(
        &format!("{one}/subgraphs/{{namespace}}"),
        "The schemas of one subgraph",
        subgraphs,
    );
}

#[derive(Deserialize, JsonSchema)]
struct DrawingOptions {
    /// How many levels of subgraphs to open, or `true` for all.
    xray: Option<String>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Drawing {
    nodes: Vec<Value>,
    edges: Vec<Value>,
}

impl Drawing {
    /// Adds a graph's nodes and edges, and those of its subgraphs down to `depth` levels.
    fn add(&mut self, diagram: &Diagram, prefix: &str, depth: usize) {
        let opened = |name: &str| diagram.subgraph(name).filter(|_| depth > 0);
        // An edge meets an opened subgraph at its `terminal`: its start or its end.
        let id = |name: &str, terminal: &str| match name {
            "START" => format!("{prefix}__start__"),
            "END" => format!("{prefix}__end__"),
            _ if opened(name).is_some() => format!("{prefix}{name}:{terminal}"),
            _ => format!("{prefix}{name}"),
        };
        for name in ["START"].into_iter().chain(diagram.nodes()).chain(["END"]) {
            if let Some(subgraph) = opened(name) {
                self.add(subgraph, &format!("{prefix}{name}:"), depth - 1);
                continue;
            }
            let id = id(name, "");
            self.nodes
                .push(json!({ "id": id, "type": "runnable", "data": { "name": id } }));
        }
        for edge in diagram.edges() {
            self.edges.push(json!({
                "source": id(&edge.from, "__end__"),
                "target": id(&edge.to, "__start__"),
                "conditional": edge.conditional,
                "data": edge.label,
            }));
        }
    }
}

async fn drawing(
    State(app): Shared,
    caller: Caller,
    Params(options): Params<DrawingOptions>,
) -> ApiResult<Json<Drawing>> {
    let depth = match options.xray.map(|xray| xray.to_lowercase()).as_deref() {
        None | Some("false") => 0,
        Some("true") => usize::MAX,
        Some(number) => number
            .parse()
            .map_err(|_| ApiError::invalid("`xray` is true, false or a number of levels"))?,
    };
    let (graph, _) = resolve(&app, &caller.owner, caller.assistant_id()).await?;
    let mut drawing = Drawing::default();
    drawing.add(graph.diagram(), "", depth);
    Ok(Json(drawing))
}

/// JSON Schemas. Where the graph has none, the fields are named but have no types.
#[derive(Serialize, JsonSchema)]
pub(super) struct GraphSchemas {
    graph_id: String,
    pub input_schema: Value,
    output_schema: Value,
    state_schema: Value,
    config_schema: Value,
    context_schema: Value,
}

impl GraphSchemas {
    pub(super) fn of(graph: &AnyGraph) -> ApiResult<Self> {
        let defaults = graph.defaults()?;
        let all_fields = untyped_schema(graph.name(), graph.diagram().fields(), &defaults);
        // Clients see only the output's part of the state.
        let output = graph.output_schema().unwrap_or(&all_fields);
        let input = graph.input_schema().unwrap_or(output);
        let mut schemas = Self::new(graph.name(), input, output);
        let examples = graph.diagram().examples();
        if !examples.is_empty() {
            schemas.input_schema["examples"] = examples.into();
        }
        Ok(schemas)
    }

    /// The fields that the outer graph hides are hidden in its subgraphs too.
    fn of_subgraph(subgraph: &Diagram, outer: &AnyGraph) -> Self {
        let is_shown = |field: &&str| match outer.output_schema() {
            Some(output) => !outer.has_field(field) || output["properties"].get(field).is_some(),
            None => true,
        };
        let state = untyped_schema(
            subgraph.name(),
            subgraph.fields().filter(is_shown),
            &Value::Null,
        );
        Self::new(subgraph.name(), &state, &state)
    }

    fn new(name: &str, input: &Value, output: &Value) -> Self {
        Self {
            graph_id: name.into(),
            input_schema: input.clone(),
            output_schema: output.clone(),
            state_schema: output.clone(),
            config_schema: Value::Null,
            context_schema: Value::Null,
        }
    }
}

fn untyped_schema<'a>(
    title: &str,
    fields: impl Iterator<Item = &'a str>,
    defaults: &Value,
) -> Value {
    let property = |name: &str| match defaults.get(name) {
        Some(default) => json!({ "title": name, "default": default }),
        None => json!({ "title": name }),
    };
    let properties: Value = fields.map(|name| (name, property(name))).collect();
    json!({ "title": title, "type": "object", "properties": properties })
}

async fn schemas(State(app): Shared, caller: Caller) -> ApiResult<Json<GraphSchemas>> {
    let (graph, _) = resolve(&app, &caller.owner, caller.assistant_id()).await?;
    GraphSchemas::of(graph).map(Json)
}

#[derive(Deserialize, JsonSchema)]
struct SubgraphOptions {
    /// Also gives the subgraphs inside them, under names such as `outer|inner`.
    #[serde(default)]
    recurse: Flag,
}

async fn subgraphs(
    State(app): Shared,
    caller: Caller,
    Params(options): Params<SubgraphOptions>,
) -> ApiResult<Json<BTreeMap<String, GraphSchemas>>> {
    let (graph, _) = resolve(&app, &caller.owner, caller.assistant_id()).await?;
    let mut pending = match caller.get("namespace") {
        None => subgraphs_of(graph.diagram(), ""),
        Some(namespace) => {
            let found = namespace
                .split('|')
                .try_fold(graph.diagram(), Diagram::subgraph);
            let found =
                found.ok_or_else(|| ApiError::missing(format_args!("subgraph `{namespace}`")))?;
            vec![(namespace.into(), found)]
        }
    };
    let mut schemas = BTreeMap::new();
    while let Some((namespace, subgraph)) = pending.pop() {
        if options.recurse.0 {
            pending.extend(subgraphs_of(subgraph, &format!("{namespace}|")));
        }
        schemas.insert(namespace, GraphSchemas::of_subgraph(subgraph, graph));
    }
    Ok(Json(schemas))
}

/// A graph's own subgraphs, each with its node's name after `prefix`.
fn subgraphs_of<'a>(diagram: &'a Diagram, prefix: &str) -> Vec<(String, &'a Diagram)> {
    let named = |node| Some((format!("{prefix}{node}"), diagram.subgraph(node)?));
    diagram.nodes().filter_map(named).collect()
}
