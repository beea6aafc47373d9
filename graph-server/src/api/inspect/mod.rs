//! The routes that only the inspector's page calls. They change with the page, and so are neither in
//! the OpenAPI document nor promised to stay.

mod checkpoints;
mod render;
mod spans;
mod threads;
mod trail;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};

use crate::app::App;

pub(super) fn router() -> Router<Arc<App>> {
    let routes = Router::new()
        .route("/threads", post(threads::list))
        .route("/titles", post(threads::titles))
        .route("/threads/{thread_id}", get(threads::overview))
        .route("/threads/{thread_id}/checkpoints", get(checkpoints::page))
        .route("/threads/{thread_id}/input", get(checkpoints::input_of))
        .route("/threads/{thread_id}/spans", get(spans::page))
        .route("/threads/{thread_id}/trail", get(trail::trail))
        .route("/drawing", post(render::drawing))
        .route("/markdown", post(render::markdown));
    Router::new().nest("/inspector/api", routes)
}
