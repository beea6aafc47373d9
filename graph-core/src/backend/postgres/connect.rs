//! How connections are opened: the URL, TLS and the pool.

use std::time::Duration;

use deadpool_postgres::{Hook, HookError, Manager, Pool, Runtime};
use tokio_postgres::{Client, Config, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;

use super::convert::storage_error;
use super::{tls, url};
use crate::error::{Error, ErrorKind, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a connection may be idle before TCP starts to probe whether the server is still there.
const KEEPALIVE_IDLE: Duration = Duration::from_secs(30);
/// How long sent data may go unacknowledged before the connection counts as broken.
const TCP_USER_TIMEOUT: Duration = Duration::from_secs(60);
const DEFAULT_POOL_SIZE: usize = 16;
const MAX_POOL_SIZE: usize = 1000;

/// Everything that is needed to open a connection. The pool, the presence lock and the relay use it.
#[derive(Clone)]
pub(super) struct ConnectOptions {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    pool_size: usize,
}

/// A connection outside the pool, which closes when this is dropped.
pub(super) struct Session {
    pub client: Client,
    /// The task that drives the connection, which ends when the connection does.
    task: AbortOnDropHandle<Result<(), tokio_postgres::Error>>,
}

impl ConnectOptions {
    /// Parses a URL, and adds stepgraph's timeouts and its default for TLS.
    pub(super) fn parse(text: &str) -> Result<Self> {
        let own_names = [&tls::PARAMETERS[..], &["pool_size"]].concat();
        let (url, parameters) = url::take_parameters(text, &own_names);
        // The URL may hold a password, so no message repeats it.
        let mut config: Config = url.parse().map_err(|error| {
            storage_error("the PostgreSQL URL is not valid", error).with_kind(ErrorKind::Usage)
        })?;
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        config.keepalives_idle(KEEPALIVE_IDLE);
        config.tcp_user_timeout(TCP_USER_TIMEOUT);
        let tls = tls::set_up(&mut config, &parameters)?;
        let pool_size = match parameters.get("pool_size").map(|text| text.parse()) {
            None => DEFAULT_POOL_SIZE,
            Some(Ok(size @ 1..=MAX_POOL_SIZE)) => size,
            Some(_) => {
                let message = format!("pool_size must be a number from 1 to {MAX_POOL_SIZE}");
                return Err(Error::usage(message));
            }
        };
        Ok(Self {
            config,
            tls,
            pool_size,
        })
    }

    pub(super) async fn open_session(&self) -> Result<Session, tokio_postgres::Error> {
        let (client, connection) = self.config.connect(self.tls.clone()).await?;
        let task = AbortOnDropHandle::new(tokio::spawn(connection));
        Ok(Session { client, task })
    }

    /// Fails if connections share the server's sessions, since locks and `LISTEN` would then go
    /// wrong in silence. A busy pooler can escape this test by chance.
    pub(super) async fn refuse_transaction_pooler(&self) -> Result<()> {
        let shares_sessions = self
            .shares_sessions()
            .await
            .map_err(|error| storage_error("cannot connect to PostgreSQL", error))?;
        if shares_sessions {
            return Err(Error::usage(
                "the URL leads to a transaction pooler, such as PgBouncer with \
                 pool_mode=transaction; connect directly, or through a pooler in session mode",
            ));
        }
        Ok(())
    }

    async fn shares_sessions(&self) -> Result<bool, tokio_postgres::Error> {
        let (first, second) = tokio::try_join!(self.open_session(), self.open_session())?;
        let first_before = first.backend().await?;
        let second_before = second.backend().await?;
        let second_after = second.backend().await?;
        let first_after = first.backend().await?;
        Ok(first_before == second_before
            || first_before != first_after
            || second_before != second_after)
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
            .max_size(self.pool_size)
            .post_create(set_idle_timeout)
            .runtime(Runtime::Tokio1)
            .create_timeout(Some(CONNECT_TIMEOUT))
            .build()
            .map_err(|error| storage_error("cannot set up the pool", error))
    }
}

impl Session {
    /// Returns when the connection has ended. It must not be called again after that.
    pub(super) async fn closed(&mut self) {
        // How it ended makes no difference to the caller.
        let _ = (&mut self.task).await;
    }

    /// Returns the id of the server's process that answers. It prepares no statement, since that
    /// could fail behind a pooler.
    async fn backend(&self) -> Result<Option<String>, tokio_postgres::Error> {
        let messages = self.client.simple_query("SELECT pg_backend_pid()").await?;
        Ok(messages.iter().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => row.get(0).map(String::from),
            _ => None,
        }))
    }
}
