//! Connections, TLS and the tables.

use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::{Hook, HookError, Manager, Pool, PoolError, Runtime};
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::failed;
use crate::error::{Error, ErrorKind, Result};

/// Each entry takes the tables from one version to the next. Released entries never change.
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

#[derive(Clone)]
pub(super) struct Server {
    pub config: tokio_postgres::Config,
    pub tls: MakeRustlsConnect,
}

impl Server {
    pub(super) fn parse(url: &str) -> Result<Self> {
        // The URL may hold a password, so no message repeats it.
        let mut config: tokio_postgres::Config = url.parse().map_err(|error| {
            failed("the PostgreSQL URL is not valid", error).with_kind(ErrorKind::Usage)
        })?;
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        // Local servers mostly offer a self-signed certificate, which we would refuse.
        // Elsewhere, "prefer" would let anyone on the path turn TLS off.
        if config.get_ssl_mode() == SslMode::Prefer {
            let local = config.get_hosts().iter().all(is_local)
                && config.get_hostaddrs().iter().all(|ip| ip.is_loopback());
            config.ssl_mode(if local {
                SslMode::Disable
            } else {
                SslMode::Require
            });
        }
        config
            .keepalives_idle(Duration::from_secs(30))
            .tcp_user_timeout(Duration::from_secs(60));
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        let tls = rustls::ClientConfig::builder_with_provider(Arc::new(
            rustls::crypto::ring::default_provider(),
        ))
        .with_safe_default_protocol_versions()
        .map_err(|error| failed("cannot set up TLS", error))?
        .with_root_certificates(roots)
        .with_no_client_auth();
        Ok(Self {
            config,
            tls: MakeRustlsConnect::new(tls),
        })
    }

    pub(super) fn pool(&self) -> Result<Pool> {
        let pool = Pool::builder(Manager::new(self.config.clone(), self.tls.clone())).max_size(16);
        // A process that freezes in a transaction would hold its locks against all the others for good.
        let limit = Hook::async_fn(|client, _| {
            let sql = "SET idle_in_transaction_session_timeout = '10s'";
            Box::pin(async { client.batch_execute(sql).await.map_err(HookError::Backend) })
        });
        let pool = pool
            .post_create(limit)
            .runtime(Runtime::Tokio1)
            .create_timeout(Some(CONNECT_TIMEOUT));
        pool.build()
            .map_err(|error| failed("cannot set up the pool", error))
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost"
                || name
                    .parse()
                    .is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

pub(super) async fn migrate(pool: &Pool) -> Result<()> {
    let mut client = pool
        .get()
        .await
        .map_err(|error| failed("cannot connect to PostgreSQL", error))?;
    let upgrade = async {
        let transaction = client.transaction().await?;
        // Replicas start together, and `IF NOT EXISTS` alone races.
        let prepare = "SELECT pg_advisory_xact_lock(hashtext('stepgraph_version'), 0);
            CREATE TABLE IF NOT EXISTS stepgraph_version (version integer PRIMARY KEY)";
        transaction.batch_execute(prepare).await?;
        let found = transaction
            .query_one(
                "SELECT coalesce(max(version), 0) FROM stepgraph_version",
                &[],
            )
            .await?;
        let version = found.get::<_, i32>(0) as usize;
        for (reached, sql) in (1_i32..).zip(MIGRATIONS).skip(version) {
            transaction.batch_execute(sql).await?;
            transaction
                .execute("INSERT INTO stepgraph_version VALUES ($1)", &[&reached])
                .await?;
        }
        transaction.commit().await.map(|()| version)
    };
    match upgrade
        .await
        .map_err(|error| failed("cannot create the tables", error))?
    {
        version if version > MIGRATIONS.len() => {
            let message =
                format!("the tables have version {version}, which is newer than this stepgraph");
            Err(Error::new(ErrorKind::NewerFormat, message))
        }
        _ => Ok(()),
    }
}

/// Whether the same call may work in a moment.
pub(super) fn is_passing(error: &PoolError) -> bool {
    match error {
        // The classes: connection exception, transaction rollback, operator intervention.
        PoolError::Backend(error) | PoolError::PostCreateHook(HookError::Backend(error)) => {
            error.code().map_or_else(
                || {
                    error.is_closed()
                        || std::error::Error::source(error)
                            .is_some_and(|cause| cause.is::<std::io::Error>())
                },
                |state| {
                    ["08", "40", "57P", "53300"]
                        .iter()
                        .any(|class| state.code().starts_with(class))
                },
            )
        }
        PoolError::Timeout(_) => true,
        _ => false,
    }
}
