//! The routes.

mod assistants;
mod follow;
mod guard;
mod input;
mod items;
mod json_list;
mod known;
mod openapi;
mod order;
mod runs;
mod states;
mod threads;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};
use stepgraph::{Error, ErrorKind};
use tower_http::cors::CorsLayer;

use crate::app::App;
use crate::error::{Refusal, Reply};
use crate::inspector;
use crate::objects::{self, Assistant, Item, Run, Thread};
use input::Shared;
use openapi::{Api, Empty, Events, Nothing};

fn protocol() -> Api {
    use order::RunBody;
    const T: &str = "/threads/{thread_id}";
    const R: &str = "/threads/{thread_id}/runs/{run_id}";
    let mut api = Api::default();
    api.post::<assistants::Search, Vec<Assistant>, _>(
        "/assistants/search",
        "List the graphs",
        assistants::search,
    );
    api.get::<Nothing, Assistant, _>("/assistants/{assistant_id}", "One graph", assistants::one);
    api.get::<assistants::Xray, Value, _>(
        "/assistants/{assistant_id}/graph",
        "Its nodes and edges",
        assistants::drawing,
    );
    api.get::<Nothing, Value, _>(
        "/assistants/{assistant_id}/schemas",
        "Its state's fields",
        assistants::schemas,
    );

    api.post::<threads::Create, Thread, _>("/threads", "Create a thread", threads::create);
    api.post::<threads::Search, Vec<Thread>, _>("/threads/search", "Find threads", threads::search);
    api.get::<Nothing, Thread, _>(T, "One thread", threads::one);
    api.delete::<Nothing, _>(T, "Cancel its runs and delete it", threads::delete);
    api.get::<states::Depth, objects::State, _>(&format!("{T}/state"), "Its state", states::head);
    api.get::<states::Depth, objects::State, _>(
        &format!("{T}/state/{{checkpoint_id}}"),
        "An earlier state",
        states::by_id,
    );
    api.post::<states::At, objects::State, _>(
        &format!("{T}/state/checkpoint"),
        "A state",
        states::at,
    );
    api.post::<states::Edit, Value, _>(
        &format!("{T}/state"),
        "Edit or fork the state",
        states::edit,
    );
    api.post::<states::History, Vec<objects::State>, _>(
        &format!("{T}/history"),
        "Its states, newest first",
        states::history,
    );

    for base in [T, ""] {
        api.post::<RunBody, Run, _>(&format!("{base}/runs"), "Begin a run", runs::create);
        api.post::<RunBody, Events, _>(
            &format!("{base}/runs/stream"),
            "Begin a run and stream it",
            runs::stream,
        );
        api.post::<RunBody, Value, _>(
            &format!("{base}/runs/wait"),
            "Begin a run and wait for its values",
            runs::wait,
        );
    }
    api.get::<runs::List, Vec<Run>, _>(&format!("{T}/runs"), "Its runs, newest first", runs::list);
    api.get::<Nothing, Run, _>(R, "One run", runs::one);
    api.get::<runs::Join, Value, _>(&format!("{R}/join"), "Wait for its values", runs::join);
    api.get::<runs::Join, Events, _>(
        &format!("{R}/stream"),
        "Stream it, after Last-Event-ID",
        runs::rejoin,
    );
    api.add::<runs::Stop, Nothing, Empty, _>(
        Method::POST,
        &format!("{R}/cancel"),
        "Stop it",
        runs::cancel,
    );

    api.add::<Nothing, items::Put, Empty, _>(
        Method::PUT,
        "/store/items",
        "Set an item",
        items::put,
    );
    api.get::<items::Address, Option<Item>, _>("/store/items", "One item, or null", items::get);
    api.delete::<items::Key, _>("/store/items", "Remove an item", items::delete);
    api.post::<items::Search, Value, _>("/store/items/search", "Find items", items::search);
    api.post::<items::Namespaces, Value, _>(
        "/store/namespaces",
        "List namespaces",
        items::namespaces,
    );
    api
}

pub(crate) fn router(app: Arc<App>) -> stepgraph::Result<Router> {
    let (protocol, document) = protocol().finish();
    // axum clones every handler for each connection, so this one must not own a tree of JSON.
    let document = axum::body::Bytes::from(document.to_string());
    let info = json!({ "version": env!("CARGO_PKG_VERSION"), "flags": { "strict_resume": true } });
    let router = protocol
        .route("/metrics", get(metrics))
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
            Refusal(
                StatusCode::METHOD_NOT_ALLOWED,
                "this method is not supported here".into(),
            )
        })
        .fallback(async || Refusal::missing("such route"))
        .layer(DefaultBodyLimit::max(app.limits.body))
        .layer(cors(&app.origins)?)
        .layer(from_fn_with_state(app.clone(), guard::guard))
        .layer(from_fn_with_state(app.clone(), count));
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
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::DELETE])
        .allow_headers(tower_http::cors::AllowHeaders::mirror_request())
        .expose_headers([
            header::LOCATION,
            header::CONTENT_LOCATION,
            name("x-pagination-next"),
        ]))
}

async fn count(State(app): Shared, request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    response.headers_mut().insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );
    app.metrics.request(response.status().as_str());
    response
}

async fn metrics(State(app): Shared) -> impl IntoResponse {
    (
        [(
            header::CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )],
        app.metrics.text(),
    )
}

async fn ready(State(app): Shared) -> Reply<Json<Value>> {
    let reached = tokio::time::timeout(
        std::time::Duration::from_secs(2),
        app.checkpointer.summary("ready"),
    )
    .await;
    match reached {
        _ if app.draining.is_cancelled() => Err(Refusal(
            StatusCode::SERVICE_UNAVAILABLE,
            "the server is draining".into(),
        )),
        Err(_) => Err(Refusal(
            StatusCode::SERVICE_UNAVAILABLE,
            "the database does not answer".into(),
        )),
        Ok(summary) => Ok(summary.map(|_| Json(json!({ "ok": true })))?),
    }
}
