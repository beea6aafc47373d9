//! What happens before the first read or write: the URL is parsed, TLS and the pool are set up, and
//! the tables are created or upgraded.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::{Client, Hook, HookError, Manager, Pool, Runtime};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::convert::storage_error;
use crate::error::{Error, ErrorKind, Result};

/// The SQL that takes the tables from each version to the next, starting from none. The table
/// `stepgraph_version` records which entries have run, so a released entry must never change.
///
/// Times are microseconds since the start of 1970. Ids have the collation "C", so that they sort in
/// byte order. A thread's row is updated by every write, and the fill factor leaves room on its page
/// for the new version.
const MIGRATIONS: [&str; 1] = [r#"
    CREATE TABLE stepgraph_threads (
        id text COLLATE "C" PRIMARY KEY,
        graph text NOT NULL,
        phase text NOT NULL,
        updated bigint NOT NULL,
        wake bigint,
        tags bytea[] NOT NULL,
        next bigint NOT NULL,
        writer bigint NOT NULL,
        summary bytea NOT NULL
    ) WITH (fillfactor = 70);
    CREATE INDEX ON stepgraph_threads (graph, phase);
    CREATE INDEX ON stepgraph_threads (wake) WHERE wake IS NOT NULL;
    CREATE INDEX ON stepgraph_threads USING gin (tags);
    CREATE TABLE stepgraph_records (
        thread text COLLATE "C" REFERENCES stepgraph_threads ON DELETE CASCADE,
        number bigint,
        record bytea NOT NULL,
        PRIMARY KEY (thread, number)
    );
    CREATE TABLE stepgraph_items (key bytea PRIMARY KEY, value bytea NOT NULL, expires bigint);
    CREATE INDEX ON stepgraph_items (expires) WHERE expires IS NOT NULL;
"#];

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a connection may be idle before TCP starts to probe whether the server is still there.
const KEEPALIVE_IDLE: Duration = Duration::from_secs(30);
/// How long sent data may go unacknowledged before the connection counts as broken.
const TCP_USER_TIMEOUT: Duration = Duration::from_secs(60);
const POOL_SIZE: usize = 16;

/// Everything that is needed to open a connection. The pool and the presence lock both use it.
pub(super) struct ConnectOptions {
    pub config: Config,
    pub tls: MakeRustlsConnect,
}

impl ConnectOptions {
    /// Parses a URL, and adds stepgraph's timeouts and its default for TLS.
    pub(super) fn parse(url: &str) -> Result<Self> {
        // The URL may hold a password, so no message repeats it.
        let mut config: Config = url.parse().map_err(|error| {
            storage_error("the PostgreSQL URL is not valid", error).with_kind(ErrorKind::Usage)
        })?;
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        if config.get_ssl_mode() == SslMode::Prefer {
            config.ssl_mode(default_ssl_mode(&config));
        }
        config.keepalives_idle(KEEPALIVE_IDLE);
        config.tcp_user_timeout(TCP_USER_TIMEOUT);
        let tls = tls_connector()?;
        Ok(Self { config, tls })
    }

    /// Creates a pool, which opens connections as they are needed.
    pub(super) fn create_pool(&self) -> Result<Pool> {
        let manager = Manager::new(self.config.clone(), self.tls.clone());
        // Without this timeout, a process that froze in a transaction would hold its locks against
        // all the others for good.
        let set_idle_timeout = Hook::async_fn(|client, _| {
            let sql = "SET idle_in_transaction_session_timeout = '10s'";
            Box::pin(async { client.batch_execute(sql).await.map_err(HookError::Backend) })
        });
        Pool::builder(manager)
            .max_size(POOL_SIZE)
            .post_create(set_idle_timeout)
            .runtime(Runtime::Tokio1)
            .create_timeout(Some(CONNECT_TIMEOUT))
            .build()
            .map_err(|error| storage_error("cannot set up the pool", error))
    }
}

/// Chooses the mode to use in place of `sslmode=prefer`, which is PostgreSQL's default.
///
/// A server on this machine mostly offers a self-signed certificate, which would be refused, so TLS
/// is off. For any other server it is required, since "prefer" lets anyone on the path turn it off.
fn default_ssl_mode(config: &Config) -> SslMode {
    let hosts_are_local = config.get_hosts().iter().all(is_local);
    let addresses_are_local = config.get_hostaddrs().iter().all(IpAddr::is_loopback);
    if hosts_are_local && addresses_are_local {
        SslMode::Disable
    } else {
        SslMode::Require
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => match name.parse::<IpAddr>() {
            Ok(address) => address.is_loopback(),
            Err(_) => name == "localhost",
        },
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

/// Sets up TLS so that it checks the server's certificate against the system's roots.
fn tls_connector() -> Result<MakeRustlsConnect> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| storage_error("cannot set up TLS", error))?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(MakeRustlsConnect::new(config))
}

/// Brings the tables to the latest version. Fails if a later stepgraph has already gone past it.
pub(super) async fn migrate(pool: &Pool) -> Result<()> {
    let mut client = pool
        .get()
        .await
        .map_err(|error| storage_error("cannot connect to PostgreSQL", error))?;
    let version = run_missing_migrations(&mut client)
        .await
        .map_err(|error| storage_error("cannot create the tables", error))?;
    if version > MIGRATIONS.len() {
        let message =
            format!("the tables have version {version}, which is newer than this stepgraph");
        return Err(Error::new(ErrorKind::NewerFormat, message));
    }
    Ok(())
}

/// Runs the migrations that the database lacks, all in one transaction. Returns the version that
/// the tables had before.
async fn run_missing_migrations(client: &mut Client) -> Result<usize, tokio_postgres::Error> {
    let transaction = client.transaction().await?;
    // Replicas often start together, and `IF NOT EXISTS` alone races. The lock makes them take turns.
    let lock_and_create = "SELECT pg_advisory_xact_lock(hashtext('stepgraph_version'), 0);
        CREATE TABLE IF NOT EXISTS stepgraph_version (version integer PRIMARY KEY)";
    transaction.batch_execute(lock_and_create).await?;

    let select_version = "SELECT coalesce(max(version), 0) FROM stepgraph_version";
    let row = transaction.query_one(select_version, &[]).await?;
    let old_version = row.get::<_, i32>(0) as usize;

    for (index, migration) in MIGRATIONS.iter().enumerate().skip(old_version) {
        transaction.batch_execute(migration).await?;
        let new_version = index as i32 + 1;
        let insert_version = "INSERT INTO stepgraph_version VALUES ($1)";
        transaction.execute(insert_version, &[&new_version]).await?;
    }
    transaction.commit().await?;
    Ok(old_version)
}
