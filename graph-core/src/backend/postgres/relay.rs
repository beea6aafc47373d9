//! Carries notices of changes between processes, with `LISTEN` and `NOTIFY`.
//!
//! PostgreSQL commits transactions that notify one at a time, under a lock that is held while the
//! disk syncs. So a write never notifies. Once it has committed, it hands a notice to the relay,
//! which tells this process's subscribers at once, and sends all waiting notices in one statement
//! that needs no sync. If the process dies in between, the write stands and nobody hears of it.
//!
//! The relay has a thread and a runtime of its own, so that it can still send the last notices of a
//! program whose runtime is shutting down.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_postgres::{AsyncMessage, Client};
use tokio_util::sync::CancellationToken;

use super::connect::ConnectOptions;
use super::notice::{self, Notice};
use crate::checkpoint::{Change, Changes, Notifier};
use crate::error::{Error, Result};
use crate::store::{Watch, Watchers};

/// The least time between two statements that notify. Notices gather meanwhile.
const SEND_INTERVAL: Duration = Duration::from_millis(5);
const RECONNECT_DELAY: Duration = Duration::from_millis(200);
/// How long dropping the relay may wait for the last notices to be sent.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);
/// The most notices that wait to be sent. More than that are replaced by [`Notice::Missed`].
const MAX_WAITING: usize = 10_000;

/// Selects the channel's name. Channels belong to the whole database, and the table's number keeps
/// apart two sets of tables in different schemas.
const SELECT_CHANNEL: &str = "SELECT 'stepgraph_' || 'stepgraph_threads'::regclass::oid";

type SessionResult = Result<(), tokio_postgres::Error>;

/// The handle to the relay's thread, which the clones of one `PostgresCheckpointer` share.
///
/// The thread opens its connection when it first has something to send or someone to listen for.
/// Dropping the handle waits until the last notices are sent.
pub(super) struct Relay {
    shared: Arc<Shared>,
    /// It is `None` only during `drop`.
    thread: Option<JoinHandle<()>>,
}

/// What the relay's thread shares with its handle.
struct Shared {
    options: ConnectOptions,
    /// Marks this process's payloads, so that it can skip them when they come back.
    owner: u64,
    notifier: Notifier,
    watchers: Watchers,
    /// The notices that other processes have yet to be sent.
    outbox: Mutex<Vec<Notice>>,
    /// Whether anyone in this process has ever subscribed or watched.
    should_listen: AtomicBool,
    /// Wakes the thread after `outbox` or `should_listen` has changed.
    has_work: Notify,
    closing: CancellationToken,
}

impl Relay {
    pub(super) fn start(options: ConnectOptions, owner: u64) -> Result<Self> {
        let shared = Arc::new(Shared {
            options,
            owner,
            notifier: Notifier::new(),
            watchers: Watchers::new(),
            outbox: Mutex::default(),
            should_listen: AtomicBool::new(false),
            has_work: Notify::new(),
            closing: CancellationToken::new(),
        });
        let cannot_start = |cause| Error::storage("cannot start the thread that notifies", cause);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(cannot_start)?;
        let for_thread = Arc::clone(&shared);
        let thread = std::thread::Builder::new()
            .name("stepgraph-relay".into())
            .spawn(move || {
                runtime.block_on(for_thread.run());
                // A look-up of the host's name may still be under way, and must not be waited for.
                runtime.shutdown_background();
            })
            .map_err(cannot_start)?;
        Ok(Self {
            shared,
            thread: Some(thread),
        })
    }

    /// Subscribes to the changes of threads in every process.
    pub(super) fn subscribe(&self) -> Changes {
        let changes = self.shared.notifier.subscribe();
        self.start_listening();
        changes
    }

    /// Watches a key of the store for changes in every process.
    pub(super) fn watch(&self, key: &[u8]) -> Watch {
        let watch = self.shared.watchers.watch(key);
        self.start_listening();
        watch
    }

    /// Tells every process of a change that has committed.
    pub(super) fn announce(&self, notice: Notice) {
        self.shared.deliver(&notice);
        let mut outbox = self.shared.outbox.lock();
        if outbox.len() == MAX_WAITING {
            *outbox = vec![Notice::Missed];
        }
        outbox.push(notice);
        if outbox.len() == 1 {
            self.shared.has_work.notify_one();
        }
    }

    fn start_listening(&self) {
        let was_listening = self.shared.should_listen.swap(true, Ordering::SeqCst);
        if !was_listening {
            self.shared.has_work.notify_one();
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.shared.closing.cancel();
        if let Some(thread) = self.thread.take() {
            // A panic of the thread has been printed already, and only notices were lost.
            let _ = thread.join();
        }
    }
}

impl Shared {
    /// Relays notices until the handle is dropped.
    async fn run(&self) {
        let close_timeout = async {
            self.closing.cancelled().await;
            tokio::time::sleep(CLOSE_TIMEOUT).await;
        };
        tokio::select! {
            () = self.keep_connected() => {}
            () = close_timeout => {}
        }
    }

    async fn keep_connected(&self) {
        self.wait_for_work().await;
        while !self.is_finished() {
            let Err(error) = self.run_session().await else {
                continue;
            };
            tracing::debug!(%error, "the connection for notifications is down");
            if self.closing.is_cancelled() {
                return;
            }
            let delay = tokio::time::sleep(RECONNECT_DELAY);
            self.closing.run_until_cancelled(delay).await;
        }
    }

    /// Opens a connection, and uses it until it is lost or the relay has finished.
    async fn run_session(&self) -> SessionResult {
        let tls = self.options.tls.clone();
        let (client, mut connection) = self.options.config.connect(tls).await?;
        let receive = async {
            while let Some(message) = poll_fn(|context| connection.poll_message(context)).await {
                if let AsyncMessage::Notification(notification) = message? {
                    self.receive(notification.payload());
                }
            }
            Ok(())
        };
        tokio::select! {
            result = receive => result,
            result = self.listen_and_send(&client) => result,
        }
    }

    async fn listen_and_send(&self, client: &Client) -> SessionResult {
        let channel: String = client.query_one(SELECT_CHANNEL, &[]).await?.get(0);
        let notify_sql = "SELECT pg_notify($1, payload) FROM unnest($2::text[]) AS payload";
        let notify = client.prepare(notify_sql).await?;
        let mut is_listening = false;
        while !self.is_finished() {
            if !is_listening && self.should_listen.load(Ordering::SeqCst) {
                client.batch_execute(&format!("LISTEN {channel}")).await?;
                is_listening = true;
                // What other processes sent until now did not reach this one.
                self.deliver(&Notice::Missed);
            }

            let mut sending = Sending::take(&self.outbox);
            if sending.notices.is_empty() {
                self.wait_for_work().await;
                continue;
            }
            let payloads = notice::pack(self.owner, &sending.notices);
            client.execute(&notify, &[&channel, &payloads]).await?;
            sending.notices.clear();
            let interval = tokio::time::sleep(SEND_INTERVAL);
            self.closing.run_until_cancelled(interval).await;
        }
        Ok(())
    }

    async fn wait_for_work(&self) {
        let has_work = self.has_work.notified();
        self.closing.run_until_cancelled(has_work).await;
    }

    fn is_finished(&self) -> bool {
        self.closing.is_cancelled() && self.outbox.lock().is_empty()
    }

    fn receive(&self, payload: &str) {
        for notice in notice::unpack(self.owner, payload) {
            self.deliver(&notice);
        }
    }

    /// Tells the subscribers in this process.
    fn deliver(&self, notice: &Notice) {
        match notice {
            Notice::Written {
                graph,
                thread,
                phase,
                wake,
            } => self.notifier.send_with(|| Change::Written {
                graph: graph.clone(),
                thread: thread.clone(),
                phase: *phase,
                wake_at: wake.map(Into::into),
            }),
            Notice::Deleted(thread) => self.notifier.deleted(thread),
            Notice::Item(digest) => self.watchers.digest_changed(*digest),
            Notice::Missed => {
                self.notifier.missed();
                self.watchers.missed();
            }
        }
    }
}

/// Notices that have left the outbox and may not have reached the server. If they are dropped
/// without being cleared, as they are when the connection is lost, the outbox says so.
struct Sending<'a> {
    notices: Vec<Notice>,
    outbox: &'a Mutex<Vec<Notice>>,
}

impl<'a> Sending<'a> {
    fn take(outbox: &'a Mutex<Vec<Notice>>) -> Self {
        let notices = std::mem::take(&mut *outbox.lock());
        Self { notices, outbox }
    }
}

impl Drop for Sending<'_> {
    fn drop(&mut self) {
        if !self.notices.is_empty() {
            *self.outbox.lock() = vec![Notice::Missed];
        }
    }
}
