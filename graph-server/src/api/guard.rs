//! The checks that come before a route.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;

use crate::app::App;
use crate::error::{ApiError, ApiResult};
use crate::owner::{Owner, is_a_name};

/// With no keys, any page in the user's browser could reach the server, directly or by rebinding a name.
fn check_local(app: &App, request: &Request) -> ApiResult<()> {
    let text = |name| {
        request
            .headers()
            .get(name)
            .map(|value| value.to_str().unwrap_or_default())
    };
    let host = text(header::HOST)
        .or(request.uri().authority().map(Authority::as_str))
        .unwrap_or_default();
    let is_loopback = host.parse::<Authority>().is_ok_and(|host| {
        let address = host
            .host()
            .trim_matches(['[', ']'])
            .parse::<std::net::IpAddr>();
        host.host().eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|address| address.is_loopback())
    });
    let is_ours = |origin: &str| {
        origin.strip_prefix("http://") == Some(host)
            || app.origins.iter().any(|allowed| allowed == origin)
    };
    let refuse = |why: &str| Err(ApiError::new(StatusCode::FORBIDDEN, why));
    match text(header::ORIGIN) {
        _ if !is_loopback => refuse("without API keys, the server answers only as localhost"),
        Some(origin) if !is_ours(origin) => refuse("this origin is not allowed"),
        _ => Ok(()),
    }
}

/// For every route.
pub(super) async fn guard(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> ApiResult<Response> {
    if app.authenticator.is_none() {
        check_local(&app, &request)?;
    }
    Ok(next.run(request).await)
}

/// For every route that has data.
pub(super) async fn identify(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> ApiResult<Response> {
    let (mut parts, body) = request.into_parts();
    let owner = match &app.authenticator {
        None => None,
        Some(authenticator) => {
            let owner = authenticator.owner(&parts).await.map_err(|error| {
                tracing::error!(%error, "the authenticator failed");
                ApiError::new(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "the key cannot be checked now",
                )
            })?;
            let refusal = || {
                ApiError::new(
                    StatusCode::UNAUTHORIZED,
                    "a valid API key is needed, in x-api-key",
                )
            };
            Some(owner.filter(|name| is_a_name(name)).ok_or_else(refusal)?)
        }
    };
    parts.extensions.insert(Owner(owner));
    Ok(next.run(Request::from_parts(parts, body)).await)
}
