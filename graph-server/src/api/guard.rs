//! The checks that come before a route.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;

use crate::access::Authenticator;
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
    let is_ours = |origin: &str| {
        origin.strip_prefix("http://") == Some(host)
            || app.origins.iter().any(|allowed| allowed == origin)
    };
    let refuse = |why: &str| Err(ApiError::new(StatusCode::FORBIDDEN, why));
    if !is_loopback(host) {
        return refuse("without API keys, the server answers only as localhost");
    }
    if text(header::ORIGIN).is_some_and(|origin| !is_ours(origin)) {
        return refuse("this origin is not allowed");
    }
    Ok(())
}

/// Whether the value of a `Host` header names this machine.
fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else {
        return false;
    };
    let name = authority.host();
    let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
    name.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

/// On a server without keys, refuses requests from other hosts and origins. It covers every route.
pub(super) async fn keep_local(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> ApiResult<Response> {
    if app.authenticator.is_none() {
        check_local(&app, &request)?;
    }
    Ok(next.run(request).await)
}

/// Adds the [`Owner`] to a request, or refuses it. It covers every route that has data.
pub(super) async fn identify(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> ApiResult<Response> {
    let (mut parts, body) = request.into_parts();
    let owner = match &app.authenticator {
        None => None,
        Some(authenticator) => Some(authenticate(authenticator.as_ref(), &parts).await?),
    };
    parts.extensions.insert(Owner(owner));
    Ok(next.run(Request::from_parts(parts, body)).await)
}

async fn authenticate(authenticator: &dyn Authenticator, request: &Parts) -> ApiResult<String> {
    match authenticator.owner(request).await {
        Ok(Some(name)) if is_a_name(&name) => Ok(name),
        Ok(_) => {
            let message = "a valid API key is needed, in x-api-key";
            Err(ApiError::new(StatusCode::UNAUTHORIZED, message))
        }
        Err(error) => {
            tracing::error!(%error, "the authenticator failed");
            Err(ApiError::unavailable("the key cannot be checked now"))
        }
    }
}
