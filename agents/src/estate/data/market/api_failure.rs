//! Why a request to the ministry's API failed, in words that never hold the service key.

use std::time::Duration;

use reqwest::StatusCode;

use super::xml::ErrorCode;

/// How long a request may take.
pub(super) const TIMEOUT: Duration = Duration::from_secs(20);

/// Why a request failed.
pub(super) struct Failure {
    pub cause: String,
    pub is_transient: bool,
}

impl Failure {
    pub(super) fn lasting(cause: impl Into<String>) -> Self {
        Self {
            cause: cause.into(),
            is_transient: false,
        }
    }

    pub(super) fn of_code(code: &ErrorCode) -> Self {
        Self {
            cause: format!("{} (code {})", code.cause(), code.0),
            is_transient: matches!(code.0, 1 | 2 | 4 | 5 | 23),
        }
    }

    /// The portal's gateway also refuses with a status and a few plain words.
    pub(super) fn of_status(status: StatusCode, body: &str) -> Self {
        let (cause, is_transient) = match status.as_u16() {
            _ if body.contains("quota exceeded") => (ErrorCode(22).cause(), false),
            429 => (ErrorCode(23).cause(), true),
            401 => (ErrorCode(30).cause(), false),
            403 => (ErrorCode(20).cause(), false),
            404 => (ErrorCode(12).cause(), false),
            500.. => (ErrorCode(1).cause(), true),
            _ => ("the reply is not the API's XML", false),
        };
        Self {
            cause: format!("{cause} (HTTP {})", status.as_u16()),
            is_transient,
        }
    }

    pub(super) fn of_transport(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::lasting(format!("no reply came within {} s", TIMEOUT.as_secs()));
        }
        let error = error.without_url();
        let mut root: &dyn std::error::Error = &error;
        while let Some(source) = root.source() {
            root = source;
        }
        Self {
            cause: format!("the connection failed: {root}"),
            is_transient: true,
        }
    }
}
