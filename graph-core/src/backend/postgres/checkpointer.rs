//! The public handle to a PostgreSQL database. `threads` and `items` implement the storage traits
//! for it.

use std::sync::Arc;
use std::time::Duration;

use super::committer::Committer;
use super::connect::ConnectOptions;
use super::migrations::{grant, migrate, require_owner};
use super::presence::Presence;
use super::relay::Relay;
use super::retry::RetryingPool;
use super::summaries::SummaryReader;
use crate::backend::compacted::Compacted;
use crate::error::Result;
use crate::store::Store;

/// Keeps threads and store items in PostgreSQL, where any number of processes can share them.
///
/// It owns a pool of connections, one connection that shows other processes that this one is alive,
/// and one that carries notices of changes. Clones share them. While the server is away, a call
/// keeps trying for up to 30 seconds. Dropping the last clone waits, for up to two seconds, until
/// other processes have been told of its last writes.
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
    pub(super) pool: RetryingPool,
    pub(super) presence: Arc<Presence>,
    pub(super) relay: Arc<Relay>,
    pub(super) committer: Arc<Committer>,
    pub(super) summaries: Arc<SummaryReader>,
}

impl PostgresCheckpointer {
    /// Connects to a URL of the form `postgres://user:password@host/database`, and creates or
    /// upgrades the tables. If they are up to date, the role needs no right to do that.
    ///
    /// The URL takes libpq's `sslmode`, `sslrootcert`, `sslcrl`, `sslcert` and `sslkey`. For any
    /// host but this machine the default is `verify-full`, against the system's roots or those in
    /// the file that `SSL_CERT_FILE` names. `require` checks the same unless `sslrootcert` is given.
    ///
    /// `pool_size=N` sets the size of the pool, which is 16 by default.
    /// `options=-csearch_path%3DNAME` keeps the tables in a schema, apart from those of any other.
    pub async fn connect(url: &str) -> Result<Self> {
        let options = ConnectOptions::parse(url)?;
        options.refuse_transaction_pooler().await?;
        let connections = options.create_pool()?;
        migrate(&connections).await?;
        let presence = Presence::announce(options.clone()).await?;
        let relay = Arc::new(Relay::start(options, presence.owner())?);
        let pool = RetryingPool { connections };
        let committer = Committer::new(pool.clone(), Arc::clone(&relay));
        Ok(Self {
            summaries: Arc::new(SummaryReader::new(pool.clone())),
            pool,
            presence: Arc::new(presence),
            relay,
            committer: Arc::new(committer),
        })
    }

    /// Sets how long this process may send no heartbeat before others count it as dead and take
    /// its runs. The default is 30 seconds, the least is one second, and the most is a day.
    ///
    /// The database measures the time, which takes PostgreSQL 14 or later. A process that wakes
    /// after that goes on working, but can write nothing more for the runs that it has lost.
    pub fn set_silence(&self, silence: Duration) {
        self.presence.set_silence(silence);
    }

    /// Lets another role use the tables, without the right to create or alter any. Call it again
    /// after each upgrade, which may add tables.
    pub async fn grant(&self, role: &str) -> Result<()> {
        require_owner(&self.pool, "grant their use").await?;
        grant(&self.pool, role).await
    }

    /// Returns a store that keeps its items in this database.
    pub fn store(&self) -> Store {
        Store::new(self.clone())
    }

    /// Rewrites the tables, so that deleted data is gone and its space is freed. Other users of the
    /// tables wait meanwhile.
    pub async fn compact(&self) -> Result<Compacted> {
        require_owner(&self.pool, "compact them").await?;
        let before = self.size_of_tables().await?;
        let sql =
            "VACUUM FULL stepgraph_threads, stepgraph_records, stepgraph_items, stepgraph_receipts,
            stepgraph_index";
        self.pool.query(sql, &[]).await?;
        let after = self.size_of_tables().await?;
        Ok(Compacted { before, after })
    }

    /// Returns how many bytes the tables take, with their indexes.
    async fn size_of_tables(&self) -> Result<u64> {
        let sql = "SELECT pg_total_relation_size('stepgraph_threads')
            + pg_total_relation_size('stepgraph_records')
            + pg_total_relation_size('stepgraph_items')
            + pg_total_relation_size('stepgraph_receipts')
            + pg_total_relation_size('stepgraph_index')";
        self.pool.query_number(sql, &[]).await
    }
}

impl std::fmt::Debug for PostgresCheckpointer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PostgresCheckpointer")
            .finish_non_exhaustive()
    }
}
