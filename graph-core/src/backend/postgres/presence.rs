//! Shows other processes that this one is alive, so that they respect its claims on threads.
//!
//! The process holds an advisory lock, whose key is its owner number, on a connection of its own.
//! The server frees the lock when that connection ends, as it does when the process dies. Another
//! process learns whether an owner is alive by trying to take its lock.
//!
//! A frozen process keeps its connections open. So the session has an idle timeout, which the server
//! measures by its own clock, and the process sends heartbeats. They write nothing, and they come
//! from a thread of their own, so a node that blocks the runtime does not pass for a dead process.
//!
//! From the loss of the lock until it is taken again, this process looks dead, and its runs may be
//! taken over. That is safe, because an old run's next write is refused.

use std::time::Duration;

use tokio::sync::{oneshot, watch};
use tokio::time::{sleep, timeout};
use tokio_postgres::error::SqlState;
use tokio_util::sync::CancellationToken;

use super::connect::{ConnectOptions, Session};
use super::convert::{storage_error, to_bigint};
use super::own_thread::OwnThread;
use super::retry::RetryingPool;
use crate::error::{Error, ErrorKind, Result};

const DEFAULT_SILENCE: Duration = Duration::from_secs(30);
const MIN_SILENCE: Duration = Duration::from_secs(1);
const MAX_SILENCE: Duration = Duration::from_secs(24 * 3600);
const HEARTBEATS_PER_SILENCE: u32 = 4;
const RECONNECT_DELAY: Duration = Duration::from_millis(200);

/// Holds the advisory lock of one owner, and takes it again whenever the connection is lost.
///
/// The clones of one `PostgresCheckpointer` share it. Dropping it releases the lock.
pub(super) struct Presence {
    owner: u64,
    silence: watch::Sender<Duration>,
    _thread: OwnThread,
}

impl Presence {
    /// Draws a new owner number, and returns once its lock is held.
    pub(super) async fn announce(options: ConnectOptions) -> Result<Self> {
        let owner = crate::random::token();
        let silence = watch::Sender::new(DEFAULT_SILENCE);
        let holder = LockHolder {
            options,
            owner,
            silence: silence.subscribe(),
        };
        let (locked, first_attempt) = oneshot::channel();
        let closing = CancellationToken::new();
        let work = closing
            .clone()
            .run_until_cancelled_owned(holder.run(locked));
        let thread = OwnThread::spawn("stepgraph-presence", closing, async {
            work.await;
        })?;
        let ended = |_| Error::new(ErrorKind::Storage, "the thread for heartbeats has ended");
        first_attempt.await.map_err(ended)??;
        Ok(Self {
            owner,
            silence,
            _thread: thread,
        })
    }

    pub(super) fn owner(&self) -> u64 {
        self.owner
    }

    pub(super) fn set_silence(&self, silence: Duration) {
        self.silence
            .send_replace(silence.clamp(MIN_SILENCE, MAX_SILENCE));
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

struct LockHolder {
    options: ConnectOptions,
    owner: u64,
    silence: watch::Receiver<Duration>,
}

impl LockHolder {
    /// Reports how the first attempt went. If it got the lock, this keeps it until it is dropped.
    async fn run(mut self, first_attempt: oneshot::Sender<Result<()>>) {
        // Nobody receives the report if the caller has gone, and this is then about to be dropped.
        match self.lock().await {
            Ok(session) => {
                let _ = first_attempt.send(Ok(()));
                self.hold_until_lost(session).await;
            }
            Err(error) => {
                let error = storage_error("cannot connect to PostgreSQL", error);
                let _ = first_attempt.send(Err(error));
                return;
            }
        }
        loop {
            match self.lock().await {
                Ok(session) => self.hold_until_lost(session).await,
                Err(_) => sleep(RECONNECT_DELAY).await,
            }
        }
    }

    async fn lock(&self) -> Result<Session, tokio_postgres::Error> {
        let session = self.options.open_session().await?;
        // The keepalives let the server notice within a minute that this machine is gone.
        let sql = format!(
            "SET tcp_keepalives_idle = 20;
             SET tcp_keepalives_interval = 10;
             SET tcp_keepalives_count = 3;
             SELECT pg_advisory_lock({})",
            to_bigint(self.owner)
        );
        session.client.batch_execute(&sql).await?;
        Ok(session)
    }

    /// Sends heartbeats until one fails or the connection ends. Each sets the timeout anew.
    async fn hold_until_lost(&mut self, mut session: Session) {
        loop {
            let silence = *self.silence.borrow_and_update();
            let sql = format!("SET idle_session_timeout = {}", silence.as_millis());
            match timeout(silence, session.client.batch_execute(&sql)).await {
                Ok(Ok(())) => {}
                Ok(Err(error)) if error.code() == Some(&SqlState::UNDEFINED_OBJECT) => {
                    tracing::warn!("before PostgreSQL 14, a frozen process keeps its claims");
                    return session.closed().await;
                }
                Ok(Err(_)) | Err(_) => return sleep(RECONNECT_DELAY).await,
            }
            tokio::select! {
                () = session.closed() => return,
                () = sleep(silence / HEARTBEATS_PER_SILENCE) => {}
                Ok(()) = self.silence.changed() => {}
            }
        }
    }
}
