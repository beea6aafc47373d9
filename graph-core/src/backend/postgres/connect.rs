//! How connections are opened: the URL, TLS and the pool.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::{Hook, HookError, Manager, Pool, Runtime};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::convert::storage_error;
use crate::error::{ErrorKind, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a connection may be idle before TCP starts to probe whether the server is still there.
const KEEPALIVE_IDLE: Duration = Duration::from_secs(30);
/// How long sent data may go unacknowledged before the connection counts as broken.
const TCP_USER_TIMEOUT: Duration = Duration::from_secs(60);
const POOL_SIZE: usize = 16;

/// Everything that is needed to open a connection. The pool, the presence lock and the relay use it.
#[derive(Clone)]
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
