//! Declares routes. Each goes into the router and the OpenAPI document at once, and the document's
//! schemas come from the handler's signature, so that the two cannot differ.
//!
//! A handler's arguments implement [`Input`], and its result implements [`Output`].

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::Arc;

use axum::extract::State;
use axum::handler::Handler;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, NoContent, Response};
use axum::routing::{self, MethodRouter};
use axum::{Extension, Json, Router};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use crate::app::App;
use crate::error::ApiResult;

/// The routes that have been declared so far. Each module of `api` adds its own in its `routes`.
pub(super) struct Api {
    /// By path, then by method.
    handlers: BTreeMap<String, BTreeMap<&'static str, MethodRouter<Arc<App>>>>,
    paths: Value,
    schemas: SchemaGenerator,
}

impl Default for Api {
    fn default() -> Self {
        let mut settings = SchemaSettings::draft2020_12();
        settings.definitions_path = "/components/schemas".into();
        Self {
            handlers: BTreeMap::new(),
            paths: json!({}),
            schemas: settings.into_generator(),
        }
    }
}

macro_rules! methods {
    ($($method:ident),*) => {$(
        pub(super) fn $method<H, T: 'static, Arguments>(&mut self, path: &str, summary: &str, handler: H)
        where
            H: Handler<T, Arc<App>> + Signature<Arguments>,
        {
            self.add(stringify!($method), path, summary, H::describe, routing::$method(handler));
        }
    )*};
}

impl Api {
    methods!(get, post, put, patch, delete);

    fn add(
        &mut self,
        method: &'static str,
        path: &str,
        summary: &str,
        describe: fn(&mut Operation),
        handler: MethodRouter<Arc<App>>,
    ) {
        let mut operation = Operation::new(path, summary, &mut self.schemas);
        describe(&mut operation);
        self.paths[path][method] = operation.finish();
        let methods = self.handlers.entry(path.into()).or_default();
        methods.insert(method, handler);
    }

    /// The router, and the OpenAPI document.
    pub(super) fn finish(mut self) -> (Router<Arc<App>>, Value) {
        let mut router = Router::new();
        for (path, methods) in &self.handlers {
            for handler in methods.values().cloned().chain(self.shadowed_by(path)) {
                router = router.route(path, handler);
            }
        }
        let key = json!({ "type": "apiKey", "in": "header", "name": "x-api-key" });
        let document = json!({
            "openapi": "3.1.0",
            "info": { "title": "stepgraph", "version": env!("CARGO_PKG_VERSION") },
            "paths": self.paths,
            "components": {
                "schemas": self.schemas.take_definitions(true),
                "securitySchemes": { "key": key },
            },
            "security": [{}, { "key": [] }],
        });
        (router, document)
    }

    /// The router picks a path before a method, so `POST /threads/search` would hide a thread named
    /// `search` from `GET /threads/{thread_id}`. These are the handlers that `path` hides in that way.
    fn shadowed_by(&self, path: &str) -> Vec<MethodRouter<Arc<App>>> {
        let (parent, last) = path.rsplit_once('/').unwrap_or_default();
        let sibling = self.handlers.iter().find_map(|(other, methods)| {
            let segment = other.strip_prefix(parent)?.strip_prefix('/')?;
            Some((parameter_name(segment)?, methods))
        });
        let Some((name, methods)) = sibling else {
            return Vec::new();
        };
        let parameter = Extension(LiteralParameter {
            name: name.into(),
            value: last.into(),
        });
        methods
            .iter()
            .filter(|(method, _)| !self.handlers[path].contains_key(*method))
            .map(|(_, handler)| handler.clone().layer(parameter.clone()))
            .collect()
    }
}

/// A path parameter that the router matched as a literal segment.
#[derive(Clone)]
pub(super) struct LiteralParameter {
    pub name: String,
    pub value: String,
}

fn parameter_name(segment: &str) -> Option<&str> {
    let name = segment.strip_prefix('{')?.strip_suffix('}')?;
    (!name.contains('/')).then_some(name)
}

/// One route's entry in the document, while its handler's types fill it in.
pub(super) struct Operation<'a> {
    entry: Value,
    parameters: Vec<Value>,
    schemas: &'a mut SchemaGenerator,
}

impl<'a> Operation<'a> {
    fn new(path: &str, summary: &str, schemas: &'a mut SchemaGenerator) -> Self {
        let in_path = |name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } });
        let detail = json!({ "type": "object", "properties": { "detail": { "type": "string" } } });
        let error = json!({ "description": "An error", "content": json_content(detail) });
        Self {
            entry: json!({ "summary": summary, "responses": { "default": error } }),
            parameters: path
                .split('/')
                .filter_map(parameter_name)
                .map(in_path)
                .collect(),
            schemas,
        }
    }

    /// Each field of `T` is a parameter of the query.
    pub(super) fn query<T: JsonSchema>(&mut self) {
        let query = T::json_schema(self.schemas).to_value();
        let required = query["required"].as_array();
        for (name, schema) in query["properties"].as_object().into_iter().flatten() {
            let is_required = required.is_some_and(|names| names.contains(&json!(name)));
            let parameter =
                json!({ "name": name, "in": "query", "required": is_required, "schema": schema });
            self.parameters.push(parameter);
        }
    }

    pub(super) fn body<T: JsonSchema>(&mut self) {
        let schema = self.schemas.subschema_for::<T>().to_value();
        self.entry["requestBody"] = json!({ "content": json_content(schema) });
    }

    pub(super) fn json_response<T: JsonSchema>(&mut self) {
        let schema = self.schemas.subschema_for::<T>().to_value();
        self.response("200", json_content(schema));
    }

    pub(super) fn response(&mut self, status: &str, content: Value) {
        self.entry["responses"][status] = json!({ "description": "Success", "content": content });
    }

    fn finish(mut self) -> Value {
        self.entry["parameters"] = self.parameters.into();
        self.entry
    }
}

fn json_content(schema: Value) -> Value {
    json!({ "application/json": { "schema": schema } })
}

/// An argument of a handler.
pub(super) trait Input {
    fn describe(_: &mut Operation) {}
}

impl<T> Input for State<T> {}

impl Input for HeaderMap {}

/// The result of a handler.
pub(super) trait Output {
    fn describe(operation: &mut Operation);
}

impl<T: Output> Output for ApiResult<T> {
    fn describe(operation: &mut Operation) {
        T::describe(operation);
    }
}

impl<Headers, T: Output> Output for (Headers, T) {
    fn describe(operation: &mut Operation) {
        T::describe(operation);
    }
}

impl<T: JsonSchema> Output for Json<T> {
    fn describe(operation: &mut Operation) {
        operation.json_response::<T>();
    }
}

impl Output for NoContent {
    fn describe(operation: &mut Operation) {
        operation.response("204", json!({}));
    }
}

impl Output for StatusCode {
    fn describe(operation: &mut Operation) {
        operation.response("2XX", json!({}));
    }
}

/// A response whose body is a `T` in JSON, sent in pieces.
pub(super) struct JsonStream<T>(Response, PhantomData<fn() -> T>);

impl<T> JsonStream<T> {
    pub(super) fn new(response: impl IntoResponse) -> Self {
        Self(response.into_response(), PhantomData)
    }
}

impl<T> IntoResponse for JsonStream<T> {
    fn into_response(self) -> Response {
        self.0
    }
}

impl<T: JsonSchema> Output for JsonStream<T> {
    fn describe(operation: &mut Operation) {
        operation.json_response::<T>();
    }
}

/// A response of server-sent events.
pub(super) struct EventStream(Response);

impl EventStream {
    pub(super) fn new(response: impl IntoResponse) -> Self {
        Self(response.into_response())
    }
}

impl IntoResponse for EventStream {
    fn into_response(self) -> Response {
        self.0
    }
}

impl Output for EventStream {
    fn describe(operation: &mut Operation) {
        operation.response("200", json!({ "text/event-stream": {} }));
    }
}

/// A handler all of whose arguments and whose result can describe themselves.
pub(super) trait Signature<Arguments> {
    fn describe(operation: &mut Operation);
}

macro_rules! signature {
    ($($argument:ident),*) => {
        impl<F, R, $($argument: Input),*> Signature<($($argument,)*)> for F
        where
            F: FnOnce($($argument),*) -> R,
            R: Future<Output: Output>,
        {
            fn describe(operation: &mut Operation) {
                $($argument::describe(operation);)*
                <R::Output as Output>::describe(operation);
            }
        }
    };
}

signature!(A);
signature!(A, B);
signature!(A, B, C);
signature!(A, B, C, D);
signature!(A, B, C, D, E);
