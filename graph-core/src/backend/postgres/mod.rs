//! Threads and the store in PostgreSQL.

mod connect;
mod items;
mod presence;
mod threads;

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use deadpool_postgres::Pool;
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use super::Compacted;
use crate::clock::Time;
use crate::error::{Error, Result};
use crate::store::Store;
use presence::Presence;

/// How long a call keeps trying while the server is away, as it is during a restart.
const PATIENCE: Duration = Duration::from_secs(30);

/// Keeps threads in PostgreSQL, where any number of processes can share them. Clones share a pool.
///
/// It creates and upgrades its own tables, whose names begin with `stepgraph_`. It needs sessions
/// of its own, so a pooler in front of the server must be in session mode.
///
/// ```no_run
/// # async fn open<S: stepgraph::State>(graph: stepgraph::Graph<S>) -> stepgraph::Result<()> {
/// let database = stepgraph::PostgresCheckpointer::connect("postgres://app@localhost/orders").await?;
/// let graph = graph.with_store(database.store()).with_checkpointer(database);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct PostgresCheckpointer {
    pool: Pool,
    presence: Arc<Presence>,
}

type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

impl PostgresCheckpointer {
    /// Connects to `postgres://user:password@host/database`.
    ///
    /// With `sslmode=require` the server's certificate is checked against the system's roots, or
    /// those in the file that `SSL_CERT_FILE` names. That is also the default for any host but
    /// this machine; `sslmode=disable` turns it off.
    pub async fn connect(url: &str) -> Result<Self> {
        let server = connect::Server::parse(url)?;
        let pool = server.pool()?;
        connect::migrate(&pool).await?;
        Ok(Self {
            pool,
            presence: Arc::new(Presence::announce(server).await?),
        })
    }

    /// The store in the same database.
    pub fn store(&self) -> Store {
        Store::new(self.clone())
    }

    /// For `stepgraph-server`, whose queue shares the connections. It is no part of the public API.
    #[doc(hidden)]
    pub fn pool(&self) -> Pool {
        self.pool.clone()
    }

    /// Rewrites the tables, so that deleted data is gone and its space returns. Other users of the
    /// database wait meanwhile.
    pub async fn compact(&self) -> Result<Compacted> {
        const SIZE: &str = "SELECT pg_total_relation_size('stepgraph_threads')
            + pg_total_relation_size('stepgraph_records') + pg_total_relation_size('stepgraph_items')";
        let before = self.count(SIZE, &[]).await?;
        self.query(
            "VACUUM FULL stepgraph_threads, stepgraph_records, stepgraph_items",
            &[],
        )
        .await?;
        Ok(Compacted {
            before,
            after: self.count(SIZE, &[]).await?,
        })
    }

    /// Runs a statement that is safe to repeat.
    async fn query(&self, sql: &str, params: Params<'_>) -> Result<Vec<Row>> {
        self.retrying(|| async {
            let client = self.pool.get().await?;
            Ok(client
                .query(&client.prepare_cached(sql).await?, params)
                .await?)
        })
        .await
    }

    async fn count(&self, sql: &str, params: Params<'_>) -> Result<u64> {
        Ok(self
            .query(sql, params)
            .await?
            .first()
            .map_or(0, |row| row.get::<_, i64>(0) as u64))
    }

    async fn retrying<T, F>(&self, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T, deadpool_postgres::PoolError>>,
    {
        let (began, mut pause) = (Instant::now(), Duration::from_millis(10));
        loop {
            match attempt().await {
                Err(error) if connect::is_passing(&error) && began.elapsed() < PATIENCE => {}
                result => return result.map_err(|error| failed("PostgreSQL failed", error)),
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_secs(1));
        }
    }
}

/// tokio-postgres keeps what matters in the innermost cause.
fn failed(doing: &str, error: impl std::error::Error + 'static) -> Error {
    let first: &dyn std::error::Error = &error;
    let cause = std::iter::successors(Some(first), |&error| error.source())
        .last()
        .unwrap_or(first);
    Error::storage(doing, cause.to_string().replace('\n', " "))
}

fn micros(time: SystemTime) -> i64 {
    Time::from(time).0 as i64
}

fn bigint(number: u64) -> i64 {
    i64::try_from(number).unwrap_or(i64::MAX)
}

impl std::fmt::Debug for PostgresCheckpointer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PostgresCheckpointer")
            .finish_non_exhaustive()
    }
}
