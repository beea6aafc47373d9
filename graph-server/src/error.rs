//! Errors as the protocol words them.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;
use stepgraph::ErrorKind;

#[derive(Debug)]
pub(crate) struct Refusal(pub StatusCode, pub String);

pub(crate) type Reply<T> = Result<T, Refusal>;

impl Refusal {
    pub(crate) fn missing(what: impl std::fmt::Display) -> Self {
        Self(StatusCode::NOT_FOUND, format!("there is no {what}"))
    }

    pub(crate) fn invalid(why: impl ToString) -> Self {
        Self(StatusCode::UNPROCESSABLE_ENTITY, why.to_string())
    }

    pub(crate) fn conflict(why: impl ToString) -> Self {
        Self(StatusCode::CONFLICT, why.to_string())
    }
}

impl From<stepgraph::Error> for Refusal {
    fn from(error: stepgraph::Error) -> Self {
        use ErrorKind::*;
        let status = match error.kind() {
            NotFound => StatusCode::NOT_FOUND,
            Busy | Pending | Incompatible | NotAsked | Expired => StatusCode::CONFLICT,
            Usage | InvalidValue | TooLarge | Node | Conflict => StatusCode::UNPROCESSABLE_ENTITY,
            Storage => {
                // Its message may name files and hosts.
                tracing::error!(%error, "the database failed");
                return Self(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "the database failed".into(),
                );
            }
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, error.to_string())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, axum::Json(json!({ "detail": self.1 }))).into_response()
    }
}
