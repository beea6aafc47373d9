//! Carries notices of changes and published messages between processes, with `LISTEN` and `NOTIFY`.
//!
//! PostgreSQL commits transactions that notify one at a time, under a lock that is held while the
//! disk syncs. So a write never notifies. Once it has committed, it hands a notice to the relay,
//! which tells this process's subscribers at once, and sends all waiting notices in one statement
//! that needs no sync. If the process dies in between, the write stands and nobody hears of it.
//!
//! The relay has a thread and a runtime of its own, so that it can still send the last notices of a
//! program whose runtime is shutting down.

use std::collections::HashSet;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_postgres::{AsyncMessage, Client, Notification};
use tokio_util::sync::CancellationToken;

use super::connect::ConnectOptions;
use super::messages::{self, Unpacker, channel_key};
use super::notice::{self, Notice};
use super::own_thread::OwnThread;
use crate::checkpoint::{
    Delivery, Notifier, Subscribers, Subscription, ThreadChange, ThreadChanges, Transport,
};
use crate::error::Result;
use crate::store::{Watch, Watchers};

/// The least time between two statements that notify. Notices gather meanwhile.
const SEND_INTERVAL: Duration = Duration::from_millis(5);
const RECONNECT_DELAY: Duration = Duration::from_millis(200);
/// How long dropping the relay may wait for the last notices to be sent.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);
/// The most notices that wait to be sent. More than that are replaced by [`Notice::Missed`].
const MAX_WAITING: usize = 10_000;
/// The most bytes of published messages that wait. Each counts as at least a kibibyte.
const MAX_WAITING_SIZE: usize = 64 << 20;

/// Selects the channel's name. Channels belong to the whole database, and the table's number keeps
/// apart two sets of tables in different schemas. Channels for messages add their keys to this name.
const SELECT_CHANNEL: &str = "SELECT 'stepgraph_' || 'stepgraph_threads'::regclass::oid";

type SessionResult = Result<(), tokio_postgres::Error>;

/// The handle to the relay's thread, which the clones of one `PostgresCheckpointer` share.
///
/// The thread opens its connection when it first has something to send or someone to listen for.
/// Dropping the handle waits until the last notices are sent.
pub(super) struct Relay {
    shared: Arc<Shared>,
    _thread: OwnThread,
}

/// What other processes have yet to be sent.
#[derive(Default)]
struct Outbox {
    notices: Vec<Notice>,
    /// Each message with the key of its channel.
    messages: Vec<(String, Vec<u8>)>,
    messages_size: usize,
}

impl Outbox {
    fn is_empty(&self) -> bool {
        self.notices.is_empty() && self.messages.is_empty()
    }

    /// Returns the channel and the payload of each `NOTIFY`, as two lists of one length. `channel` is
    /// the one for notices.
    fn pack(&self, sender: u64, channel: &str) -> (Vec<String>, Vec<String>) {
        let mut payloads = notice::pack(sender, &self.notices);
        let mut channels = vec![channel.to_owned(); payloads.len()];
        for (key, message) in &self.messages {
            messages::pack(sender, message, &mut payloads);
            channels.resize(payloads.len(), format!("{channel}_{key}"));
        }
        (channels, payloads)
    }

    /// Replaces all that waits with the notice that it was lost.
    fn give_up(&mut self) {
        *self = Self::default();
        self.notices.push(Notice::Missed);
    }
}

/// What the relay's thread shares with its handle.
struct Shared {
    options: ConnectOptions,
    /// Marks this process's payloads, so that it can skip them when they come back.
    owner: u64,
    notifier: Notifier,
    watchers: Watchers,
    /// The subscribers to published messages, by their channels' keys.
    subscribers: Subscribers,
    /// The keys that have gained a subscriber, or had a message and no subscriber.
    changed_keys: Mutex<HashSet<String>>,
    outbox: Mutex<Outbox>,
    /// Whether anyone in this process has ever subscribed or watched.
    should_listen: AtomicBool,
    /// Wakes the thread after `outbox`, `changed_keys` or `should_listen` has changed.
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
            subscribers: Subscribers::default(),
            changed_keys: Mutex::default(),
            outbox: Mutex::default(),
            should_listen: AtomicBool::new(false),
            has_work: Notify::new(),
            closing: CancellationToken::new(),
        });
        let for_thread = Arc::clone(&shared);
        let work = async move { for_thread.run().await };
        let thread = OwnThread::spawn("stepgraph-relay", shared.closing.clone(), work)?;
        Ok(Self {
            shared,
            _thread: thread,
        })
    }

    /// Subscribes to the changes of threads in every process.
    pub(super) fn changes(&self) -> ThreadChanges {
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
        self.send(|outbox| outbox.notices.push(notice));
    }

    fn send(&self, add: impl FnOnce(&mut Outbox)) {
        let mut outbox = self.shared.outbox.lock();
        if outbox.is_empty() {
            self.shared.has_work.notify_one();
        }
        if outbox.notices.len() >= MAX_WAITING || outbox.messages_size >= MAX_WAITING_SIZE {
            outbox.give_up();
        }
        add(&mut outbox);
    }

    fn start_listening(&self) {
        let was_listening = self.shared.should_listen.swap(true, Ordering::SeqCst);
        if !was_listening {
            self.shared.has_work.notify_one();
        }
    }
}

impl Transport for Relay {
    fn publish(&self, channel: &str, message: &[u8]) -> Result<()> {
        let key = channel_key(channel);
        self.shared.subscribers.publish(&key, message)?;
        self.send(|outbox| {
            outbox.messages_size += message.len().max(1 << 10);
            outbox.messages.push((key, message.into()));
        });
        Ok(())
    }

    fn subscribe(&self, channel: &str) -> Subscription {
        let key = channel_key(channel);
        let subscription = self.shared.subscribers.subscribe(&key);
        // A loss of messages is reported on the channel for notices.
        self.start_listening();
        self.shared.review_key(key);
        subscription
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
            let mut unpacker = Unpacker::default();
            while let Some(message) = poll_fn(|context| connection.poll_message(context)).await {
                if let AsyncMessage::Notification(notification) = message? {
                    self.receive(&notification, &mut unpacker);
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
        // A frozen listener would otherwise keep the server from ever emptying its queue.
        client.batch_execute("SET tcp_user_timeout = '60s'").await?;
        let notify_sql = "SELECT count(pg_notify(channel, payload))
            FROM unnest($1::text[], $2::text[]) AS given (channel, payload)";
        let notify = client.prepare(notify_sql).await?;
        let mut is_listening = false;
        while !self.is_finished() {
            if !is_listening && self.should_listen.load(Ordering::SeqCst) {
                client.batch_execute(&format!("LISTEN {channel}")).await?;
                is_listening = true;
                // What other processes sent until now did not reach this one.
                self.notifier.missed();
                self.watchers.missed();
                self.changed_keys.lock().extend(self.subscribers.channels());
            }
            if is_listening {
                self.update_listening(client, &channel).await?;
            }

            let mut sending = Sending::take(&self.outbox);
            if sending.taken.is_empty() {
                self.wait_for_work().await;
                continue;
            }
            let (channels, payloads) = sending.taken.pack(self.owner, &channel);
            client.execute(&notify, &[&channels, &payloads]).await?;
            sending.taken = Outbox::default();
            let interval = tokio::time::sleep(SEND_INTERVAL);
            self.closing.run_until_cancelled(interval).await;
        }
        Ok(())
    }

    /// Listens to the changed keys that have subscribers, and no longer to the others.
    async fn update_listening(&self, client: &Client, channel: &str) -> SessionResult {
        let changed_keys = std::mem::take(&mut *self.changed_keys.lock());
        if changed_keys.is_empty() {
            return Ok(());
        }
        let wanted: HashSet<String> = self.subscribers.channels().into_iter().collect();
        let mut sql = String::new();
        for key in &changed_keys {
            let verb = if wanted.contains(key) {
                "LISTEN"
            } else {
                "UNLISTEN"
            };
            sql += &format!("{verb} {channel}_{key};");
        }
        client.batch_execute(&sql).await?;
        for key in changed_keys.intersection(&wanted) {
            self.subscribers.deliver(key, || Delivery::Missed);
        }
        Ok(())
    }

    /// Has the thread decide anew whether to listen to this key.
    fn review_key(&self, key: String) {
        self.changed_keys.lock().insert(key);
        self.has_work.notify_one();
    }

    async fn wait_for_work(&self) {
        let has_work = self.has_work.notified();
        self.closing.run_until_cancelled(has_work).await;
    }

    fn is_finished(&self) -> bool {
        self.closing.is_cancelled() && self.outbox.lock().is_empty()
    }

    fn receive(&self, notification: &Notification, unpacker: &mut Unpacker) {
        let payload = notification.payload();
        // Notices come on `stepgraph_TABLE`, and messages on `stepgraph_TABLE_KEY`.
        match notification.channel().splitn(3, '_').nth(2) {
            None => {
                for notice in notice::unpack(self.owner, payload) {
                    self.deliver(&notice);
                }
            }
            Some(key) => {
                if let Some(message) = unpacker.unpack(self.owner, payload)
                    && !self.subscribers.deliver(key, || Delivery::Message(message))
                {
                    self.review_key(key.into());
                }
            }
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
            } => self.notifier.send_with(|| ThreadChange::Written {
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
                for key in self.subscribers.channels() {
                    self.subscribers.deliver(&key, || Delivery::Missed);
                }
            }
        }
    }
}

/// What has left the outbox and may not have reached the server. If it is dropped without being
/// cleared, as it is when the connection is lost, the outbox says so.
struct Sending<'a> {
    taken: Outbox,
    outbox: &'a Mutex<Outbox>,
}

impl<'a> Sending<'a> {
    fn take(outbox: &'a Mutex<Outbox>) -> Self {
        let taken = std::mem::take(&mut *outbox.lock());
        Self { taken, outbox }
    }
}

impl Drop for Sending<'_> {
    fn drop(&mut self) {
        if !self.taken.is_empty() {
            self.outbox.lock().give_up();
        }
    }
}
