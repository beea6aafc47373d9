//! Shows other processes that this one is alive, so that they respect its claims on threads.
//!
//! The process holds an advisory lock, whose key is its owner number, on a connection of its own.
//! The server frees the lock when that connection ends, as it does when the process dies. Another
//! process learns whether an owner is alive by trying to take its lock.
//!
//! Between a restart of the server and the reconnection, this process looks dead, and one of its
//! runs may be taken over. That is safe, because the old run's next write is refused.

use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

use super::connect::ConnectOptions;
use super::convert::{storage_error, to_bigint};
use super::retry::RetryingPool;
use crate::error::Result;

const RECONNECT_DELAY: Duration = Duration::from_millis(200);

/// Holds the advisory lock of one owner, and takes it again whenever the connection is lost.
///
/// The clones of one `PostgresCheckpointer` share it. Dropping it releases the lock.
pub(super) struct Presence {
    owner: u64,
    _lock_task: AbortOnDropHandle<()>,
}

impl Presence {
    /// Draws a new owner number, and returns once its lock is held.
    pub(super) async fn announce(options: ConnectOptions) -> Result<Self> {
        let owner = crate::random::token();
        let lock = AdvisoryLock::acquire(&options, owner)
            .await
            .map_err(|error| storage_error("cannot connect to PostgreSQL", error))?;
        let lock_task = tokio::spawn(keep_locked(lock, options, owner));
        Ok(Self {
            owner,
            _lock_task: AbortOnDropHandle::new(lock_task),
        })
    }

    pub(super) fn owner(&self) -> u64 {
        self.owner
    }
}

/// Returns whether some process holds the lock of `owner`.
pub(super) async fn is_present(pool: &RetryingPool, owner: u64) -> Result<bool> {
    // The attempt is for a shared lock that ends with the statement, so that two processes which
    // ask at once do not take each other for the owner.
    let sql = "SELECT (NOT pg_try_advisory_xact_lock_shared($1))::int::bigint";
    let is_held = pool.query_number(sql, &[&to_bigint(owner)]).await?;
    Ok(is_held > 0)
}

/// Takes the lock again each time that it is lost. This runs until its task is aborted.
async fn keep_locked(first_lock: AdvisoryLock, options: ConnectOptions, owner: u64) {
    first_lock.hold_until_lost().await;
    loop {
        match AdvisoryLock::acquire(&options, owner).await {
            Ok(lock) => lock.hold_until_lost().await,
            Err(_) => tokio::time::sleep(RECONNECT_DELAY).await,
        }
    }
}

/// A connection whose session holds an owner's lock.
struct AdvisoryLock {
    /// Dropping the client would close the connection.
    _client: tokio_postgres::Client,
    /// The task that drives the connection, which ends when the connection does.
    connection_task: AbortOnDropHandle<Result<(), tokio_postgres::Error>>,
}

impl AdvisoryLock {
    async fn acquire(options: &ConnectOptions, owner: u64) -> Result<Self, tokio_postgres::Error> {
        let (client, connection) = options.config.connect(options.tls.clone()).await?;
        let connection_task = AbortOnDropHandle::new(tokio::spawn(connection));
        // The keepalives let the server notice within a minute that this machine is gone.
        let sql = format!(
            "SET tcp_keepalives_idle = 20;
             SET tcp_keepalives_interval = 10;
             SET tcp_keepalives_count = 3;
             SELECT pg_advisory_lock({})",
            to_bigint(owner)
        );
        client.batch_execute(&sql).await?;
        Ok(Self {
            _client: client,
            connection_task,
        })
    }

    async fn hold_until_lost(self) {
        // However the connection ends, the lock is gone and the caller has to take it again.
        let _ = self.connection_task.await;
    }
}
