//! Errors as the protocol words them.

use std::fmt::Display;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;
use stepgraph::ErrorKind;

/// Why a request failed. The client gets the status, and the message as `{"detail": …}`.
#[derive(Debug)]
pub(crate) struct ApiError {
    pub status: StatusCode,
    pub message: String,
}

pub(crate) type ApiResult<T> = Result<T, ApiError>;

impl ApiError {
    pub(crate) fn new(status: StatusCode, message: impl Display) -> Self {
        let message = message.to_string();
        Self { status, message }
    }

    /// 404, with "there is no `what`".
    pub(crate) fn missing(what: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, format_args!("there is no {what}"))
    }

    /// 422.
    pub(crate) fn invalid(why: impl Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, why)
    }

    /// 409.
    pub(crate) fn conflict(why: impl Display) -> Self {
        Self::new(StatusCode::CONFLICT, why)
    }

    /// 503.
    pub(crate) fn unavailable(why: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, why)
    }
}

impl From<stepgraph::Error> for ApiError {
    fn from(error: stepgraph::Error) -> Self {
        use ErrorKind::*;
        let status = match error.kind() {
            NotFound => StatusCode::NOT_FOUND,
            Busy | Pending | Incompatible | NotAsked | Expired => StatusCode::CONFLICT,
            Usage | InvalidValue | TooLarge | Node | Conflict => StatusCode::UNPROCESSABLE_ENTITY,
            Full => StatusCode::TOO_MANY_REQUESTS,
            Storage => {
                // Its message may name files and hosts.
                tracing::error!(%error, "the database failed");
                return Self::unavailable("the database failed");
            }
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status, axum::Json(json!({ "detail": self.message }))).into_response()
    }
}
