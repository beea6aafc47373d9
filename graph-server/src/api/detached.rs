//! Work that must go on although its request is dropped.

use axum::http::StatusCode;

use crate::error::{ApiError, ApiResult};

/// Runs `work` in a task of its own, so that a client who hangs up cannot leave it half done.
pub(super) async fn detached<T: Send + 'static>(
    work: impl Future<Output = ApiResult<T>> + Send + 'static,
) -> ApiResult<T> {
    let lost = |_| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "the request was lost");
    tokio::spawn(work).await.map_err(lost)?
}
