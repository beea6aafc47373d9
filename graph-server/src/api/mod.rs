//! The router, its layers, and the routes for operators.
//!
//! A request passes `guard`, is read by the extractors of `input`, and reaches a handler. Each module of
//! handlers declares them in its `routes`, which also puts them in the OpenAPI document.

// The handlers.
mod assistants;
mod crons;
mod graphs;
mod inspect;
mod items;
mod mcp;
mod runs;
mod states;
mod thread_search;
mod thread_stream;
mod threads;
mod waits;

// The work behind some of them.
mod cron_schedule;
mod detached;
mod item_filter;
mod thread_finder;

// Declaring routes, and reading requests.
mod body;
mod guard;
mod input;
mod openapi;

// Writing replies.
mod json_list;
mod listing;
mod select;
mod streams;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};
use stepgraph::{Error, ErrorKind};
use tower_http::cors::{AllowHeaders, CorsLayer};

use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::inspector;
use input::{Caller, Shared};
use openapi::Api;

/// How long `/ready` waits for the database.
const READY_TIMEOUT: Duration = Duration::from_secs(2);

/// The routes that need an owner.
fn protocol() -> Api {
    let mut api = Api::default();
    assistants::routes(&mut api);
    graphs::routes(&mut api);
    threads::routes(&mut api);
    thread_search::routes(&mut api);
    states::routes(&mut api);
    waits::routes(&mut api);
    runs::routes(&mut api);
    thread_stream::routes(&mut api);
    crons::routes(&mut api);
    items::routes(&mut api);
    mcp::routes(&mut api);
    api
}

pub(crate) fn router(app: Arc<App>) -> stepgraph::Result<Router> {
    let (protocol, document) = protocol().finish();
    // axum clones every handler for each connection, so this one must not own a tree of JSON.
    let document = axum::body::Bytes::from(document.to_string());
    let info = json!({ "version": env!("CARGO_PKG_VERSION"), "flags": { "strict_resume": true } });
    let router = protocol
        .route("/metrics", get(metrics))
        .merge(inspect::router())
        .route_layer(from_fn_with_state(app.clone(), guard::identify))
        .route("/ok", get(Json(json!({ "ok": true }))))
        .route("/ready", get(ready))
        .route("/info", get(Json(info)))
        .route(
            "/openapi.json",
            get(([(header::CONTENT_TYPE, "application/json")], document)),
        )
        .merge(inspector::router())
        .method_not_allowed_fallback(async || {
            ApiError::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "this method is not supported here",
            )
        })
        .fallback(async || ApiError::missing("such route"))
        .layer(cors(&app.origins)?)
        .layer(from_fn_with_state(app.clone(), guard::keep_local))
        .layer(from_fn_with_state(app.clone(), finish_response));
    Ok(router.with_state(app))
}

fn parse_origin(origin: &str) -> stepgraph::Result<HeaderValue> {
    if let Some((_, host)) = origin.split_once("://")
        && !host.contains(['/', '*'])
        && let Ok(value) = HeaderValue::from_str(origin)
    {
        return Ok(value);
    }
    let message = format!("`{origin}` is not an origin such as https://example.com");
    Err(Error::new(ErrorKind::Usage, message))
}

fn cors(origins: &[String]) -> stepgraph::Result<CorsLayer> {
    let mut allowed = Vec::new();
    for origin in origins {
        allowed.push(parse_origin(origin)?);
    }
    Ok(CorsLayer::new()
        .allow_origin(allowed)
        .allow_methods([
            Method::GET,
            Method::POST,
            Method::PUT,
            Method::PATCH,
            Method::DELETE,
        ])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([
            header::LOCATION,
            header::CONTENT_LOCATION,
            HeaderName::from_static("x-pagination-next"),
        ]))
}

/// Logs and counts every response, and forbids browsers to guess its type.
async fn finish_response(State(app): Shared, request: Request, next: Next) -> Response {
    let method = request.method().clone();
    let uri = request.uri().clone();
    let mut response = next.run(request).await;
    // The query and the headers may hold secrets.
    tracing::debug!(%method, path = uri.path(), status = response.status().as_u16(), "a request was answered");
    response.headers_mut().insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );
    app.metrics.count_request(response.status().as_str());
    response
}

async fn metrics(State(app): Shared, caller: Caller) -> ApiResult<impl IntoResponse> {
    if let (Some(authenticator), Some(owner)) = (&app.authenticator, &caller.owner.0)
        && !authenticator.may_read_metrics(owner)
    {
        return Err(ApiError::new(
            StatusCode::FORBIDDEN,
            "this key may not read the metrics",
        ));
    }
    let open_metrics = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(header::CONTENT_TYPE, open_metrics)], app.metrics.text()))
}

async fn ready(State(app): Shared) -> ApiResult<Json<Value>> {
    let read = tokio::time::timeout(READY_TIMEOUT, app.checkpointer.summary("ready")).await;
    if app.draining.is_cancelled() {
        return Err(ApiError::unavailable("the server is draining"));
    }
    if !app.engine.is_running() {
        return Err(ApiError::unavailable("the engine has stopped"));
    }
    let Ok(summary) = read else {
        return Err(ApiError::unavailable("the database does not answer"));
    };
    summary?;
    Ok(Json(json!({ "ok": true })))
}
