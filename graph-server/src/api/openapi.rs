//! Adds each route to the router and to the OpenAPI document at once, so that they cannot differ.

use std::any::TypeId;
use std::sync::Arc;

use axum::Router;
use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodFilter, on};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value as Json, json};

use crate::app::App;

/// No query, or no body.
#[derive(JsonSchema)]
pub(super) struct Nothing {}

/// A reply without a body.
#[derive(JsonSchema)]
pub(super) struct Empty;

/// A stream of server-sent events.
#[derive(JsonSchema)]
pub(super) struct Events;

pub(super) struct Api {
    router: Router<Arc<App>>,
    paths: Json,
    schemas: SchemaGenerator,
}

impl Default for Api {
    fn default() -> Self {
        let settings = SchemaSettings::draft2020_12()
            .with(|settings| settings.definitions_path = "/components/schemas".into());
        Self {
            router: Router::new(),
            paths: json!({}),
            schemas: settings.into_generator(),
        }
    }
}

impl Api {
    pub(super) fn get<Query: JsonSchema, Reply: JsonSchema + 'static, T: 'static>(
        &mut self,
        path: &str,
        summary: &str,
        handler: impl Handler<T, Arc<App>>,
    ) {
        self.add::<Query, Nothing, Reply, T>(Method::GET, path, summary, handler);
    }

    pub(super) fn post<Body: JsonSchema + 'static, Reply: JsonSchema + 'static, T: 'static>(
        &mut self,
        path: &str,
        summary: &str,
        handler: impl Handler<T, Arc<App>>,
    ) {
        self.add::<Nothing, Body, Reply, T>(Method::POST, path, summary, handler);
    }

    pub(super) fn delete<Body: JsonSchema + 'static, T: 'static>(
        &mut self,
        path: &str,
        summary: &str,
        handler: impl Handler<T, Arc<App>>,
    ) {
        self.add::<Nothing, Body, Empty, T>(Method::DELETE, path, summary, handler);
    }

    pub(super) fn add<
        Query: JsonSchema,
        Body: JsonSchema + 'static,
        Reply: JsonSchema + 'static,
        T: 'static,
    >(
        &mut self,
        method: Method,
        path: &str,
        summary: &str,
        handler: impl Handler<T, Arc<App>>,
    ) {
        let in_path = path
            .split('/')
            .filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let mut parameters: Vec<_> = in_path.map(|name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } })).collect();
        let query = Query::json_schema(&mut self.schemas);
        let fields = query
            .get("properties")
            .and_then(Json::as_object)
            .into_iter()
            .flatten();
        parameters.extend(
            fields.map(|(name, schema)| json!({ "name": name, "in": "query", "schema": schema })),
        );

        let as_json = |schema| json!({ "application/json": { "schema": schema } });
        let (status, content) = match TypeId::of::<Reply>() {
            reply if reply == TypeId::of::<Empty>() => ("2XX", json!({})),
            reply if reply == TypeId::of::<Events>() => ("200", json!({ "text/event-stream": {} })),
            _ => ("200", as_json(json!(self.schemas.subschema_for::<Reply>()))),
        };
        let refusal =
            as_json(json!({ "type": "object", "properties": { "detail": { "type": "string" } } }));
        let responses = json!({ status: { "description": summary, "content": content }, "default": { "description": "A refusal", "content": refusal } });
        let mut operation =
            json!({ "summary": summary, "parameters": parameters, "responses": responses });
        if TypeId::of::<Body>() != TypeId::of::<Nothing>() {
            operation["requestBody"] =
                json!({ "content": as_json(json!(self.schemas.subschema_for::<Body>())) });
        }
        self.paths[path][method.as_str().to_lowercase()] = operation;
        let filter = MethodFilter::try_from(method).unwrap_or(MethodFilter::GET);
        self.router = std::mem::take(&mut self.router).route(path, on(filter, handler));
    }

    pub(super) fn finish(mut self) -> (Router<Arc<App>>, Json) {
        let key = json!({ "type": "apiKey", "in": "header", "name": "x-api-key" });
        let document = json!({
            "openapi": "3.1.0",
            "info": { "title": "stepgraph", "version": env!("CARGO_PKG_VERSION") },
            "paths": self.paths,
            "components": { "schemas": self.schemas.take_definitions(true), "securitySchemes": { "key": key } },
            "security": [{}, { "key": [] }],
        });
        (self.router, document)
    }
}
