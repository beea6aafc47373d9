//! The routes.

mod assistants;
mod body;
mod cron_schedule;
mod crons;
mod graphs;
mod guard;
mod input;
mod inspect;
mod item_filter;
mod items;
mod json_list;
mod listing;
mod mcp;
mod openapi;
mod runs;
mod select;
mod states;
mod streams;
mod thread_search;
mod threads;
mod waits;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};
use stepgraph::{Error, ErrorKind};
use tower_http::cors::CorsLayer;

use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::inspector;
pub(crate) use input::check_metadata;
use input::{Caller, Shared};
use openapi::Api;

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
    streams::routes(&mut api);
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
        .layer(from_fn_with_state(app.clone(), guard::guard))
        .layer(from_fn_with_state(app.clone(), count_request));
    Ok(router.with_state(app))
}

fn cors(origins: &[String]) -> stepgraph::Result<CorsLayer> {
    let parse = |origin: &String| {
        let invalid = || {
            Error::new(
                ErrorKind::Usage,
                format!("`{origin}` is not an origin such as https://example.com"),
            )
        };
        let is_origin = origin
            .split_once("://")
            .is_some_and(|(_, host)| !host.contains(['/', '*']));
        HeaderValue::from_str(origin)
            .ok()
            .filter(|_| is_origin)
            .ok_or_else(invalid)
    };
    let name = HeaderName::from_static;
    Ok(CorsLayer::new()
        .allow_origin(origins.iter().map(parse).collect::<Result<Vec<_>, _>>()?)
        .allow_methods([
            Method::GET,
            Method::POST,
            Method::PUT,
            Method::PATCH,
            Method::DELETE,
        ])
        .allow_headers(tower_http::cors::AllowHeaders::mirror_request())
        .expose_headers([
            header::LOCATION,
            header::CONTENT_LOCATION,
            name("x-pagination-next"),
        ]))
}

async fn count_request(State(app): Shared, request: Request, next: Next) -> Response {
    let method = request.method().clone();
    let uri = request.uri().clone();
    let mut response = next.run(request).await;
    // The query and the headers may hold secrets.
    tracing::debug!(%method, path = uri.path(), status = response.status().as_u16(), "a request was answered");
    response.headers_mut().insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );
    app.metrics.request(response.status().as_str());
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
    let reached = tokio::time::timeout(
        std::time::Duration::from_secs(2),
        app.checkpointer.summary("ready"),
    )
    .await;
    match reached {
        _ if app.draining.is_cancelled() => Err(ApiError::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the server is draining",
        )),
        _ if !app.engine.is_running() => Err(ApiError::unavailable("the engine has stopped")),
        Err(_) => Err(ApiError::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the database does not answer",
        )),
        Ok(summary) => Ok(summary.map(|_| Json(json!({ "ok": true })))?),
    }
}
