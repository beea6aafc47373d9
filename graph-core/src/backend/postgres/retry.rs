//! Runs statements, and tries them again while the server is away.

use std::error::Error as _;
use std::io;
use std::time::{Duration, Instant};

use deadpool_postgres::{HookError, Pool, PoolError};
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use super::convert::storage_error;
use crate::error::Result;

/// How long a call keeps trying while the server is away, as it is during a restart.
const RETRY_TIMEOUT: Duration = Duration::from_secs(30);
/// The delay before the first retry. It doubles with each retry, up to [`MAX_RETRY_DELAY`].
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(10);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(1);

/// How the SQLSTATE codes begin after which the same statement may succeed a moment later.
const TRANSIENT_SQL_STATES: [&str; 4] = [
    "08",    // The connection failed.
    "40",    // The transaction was rolled back, as after a deadlock.
    "57P",   // The server is shutting down or starting up, or has ended the session.
    "53300", // The server has too many connections.
];

/// The value of one of a statement's placeholders.
pub(super) type Param<'a> = &'a (dyn ToSql + Sync);

/// A pool of connections that runs a statement again after a transient failure.
///
/// The checkpointer's reads and writes all go through it. A connection can break after the server
/// has carried a statement out, so every statement given to it must be safe to repeat.
#[derive(Clone)]
pub(super) struct RetryingPool {
    pub connections: Pool,
}

impl RetryingPool {
    /// Runs a statement and returns its rows.
    pub(super) async fn query(&self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        let started = Instant::now();
        let mut delay = FIRST_RETRY_DELAY;
        loop {
            let error = match self.query_once(sql, params).await {
                Ok(rows) => return Ok(rows),
                Err(error) => error,
            };
            if !is_transient(&error) || started.elapsed() >= RETRY_TIMEOUT {
                return Err(storage_error("PostgreSQL failed", error));
            }
            tokio::time::sleep(delay).await;
            delay = (delay * 2).min(MAX_RETRY_DELAY);
        }
    }

    /// Runs a statement that selects one `bigint`, such as a count, and returns that number.
    pub(super) async fn query_number(&self, sql: &str, params: &[Param<'_>]) -> Result<u64> {
        let rows = self.query(sql, params).await?;
        match rows.first() {
            Some(row) => Ok(row.get::<_, i64>(0) as u64),
            None => Ok(0),
        }
    }

    /// Runs a statement without trying again. If it fails, it may have been carried out or not.
    pub(super) async fn query_once(
        &self,
        sql: &str,
        params: &[Param<'_>],
    ) -> Result<Vec<Row>, PoolError> {
        let client = self.connections.get().await?;
        let statement = client.prepare_cached(sql).await?;
        let rows = client.query(&statement, params).await?;
        Ok(rows)
    }
}

/// Returns whether the call that failed with `error` may succeed a moment later.
fn is_transient(error: &PoolError) -> bool {
    let error = match error {
        PoolError::Backend(error) | PoolError::PostCreateHook(HookError::Backend(error)) => error,
        PoolError::Timeout(_) => return true,
        _ => return false,
    };
    if let Some(state) = error.code() {
        return TRANSIENT_SQL_STATES
            .iter()
            .any(|prefix| state.code().starts_with(prefix));
    }
    // An error without a code did not come from the server. Only a lost connection is worth a retry.
    let is_io_error = error.source().is_some_and(|cause| cause.is::<io::Error>());
    error.is_closed() || is_io_error
}
