//! Messages between the processes that share a database. Nothing of them is stored.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use parking_lot::Mutex;
use tokio::sync::broadcast;

use crate::error::{Error, ErrorKind, Result};

/// The most bytes in one message.
const MAX_MESSAGE: usize = 32 << 20;

/// How many messages a subscriber may fall behind before it gets [`Delivery::Missed`].
const BACKLOG: usize = 4096;

/// Carries messages to whoever subscribes to a channel at that moment, in any process that shares
/// the database. [`Checkpointer::channels`](crate::Checkpointer::channels) returns it.
///
/// The messages of one process arrive in the order in which it published them. They can be lost,
/// and the subscriber is then told so. The default reaches only its own clones.
///
/// ```
/// # #[tokio::main] async fn main() -> stepgraph::Result<()> {
/// use stepgraph::checkpoint::{Channels, Delivery};
///
/// let channels = Channels::default();
/// let mut news = channels.subscribe("news");
/// channels.publish("news", b"hello")?;
/// assert_eq!(news.next().await, Delivery::Message(b"hello".into()));
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Channels {
    transport: Arc<dyn Transport>,
}

debug_by_name!(Channels);

/// What a subscriber receives.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivery {
    /// The bytes of one message.
    Message(Vec<u8>),
    /// Messages may have been lost. On PostgreSQL this is also the first delivery, which comes once
    /// the messages of other processes begin to arrive.
    Missed,
}

/// The messages of one channel, until this is dropped.
pub struct Subscription {
    pub(crate) deliveries: BoxStream<'static, Delivery>,
}

debug_by_name!(Subscription);

/// How a back end moves messages.
pub(crate) trait Transport: Send + Sync + 'static {
    fn publish(&self, channel: &str, message: &[u8]) -> Result<()>;

    fn subscribe(&self, channel: &str) -> Subscription;
}

impl Channels {
    pub(crate) fn new(transport: Arc<dyn Transport>) -> Self {
        Self { transport }
    }

    /// Sends a message of up to 32 MiB, without waiting. Subscribers in this process get it too.
    pub fn publish(&self, channel: &str, message: &[u8]) -> Result<()> {
        if message.len() > MAX_MESSAGE {
            let size = message.len();
            let text = format!("the message takes {size} bytes; the limit is {MAX_MESSAGE}");
            return Err(Error::new(ErrorKind::TooLarge, text));
        }
        self.transport.publish(channel, message)
    }

    /// Subscribes to the messages that are published on `channel` from now on.
    pub fn subscribe(&self, channel: &str) -> Subscription {
        self.transport.subscribe(channel)
    }
}

impl Default for Channels {
    fn default() -> Self {
        Self::new(Arc::new(Subscribers::default()))
    }
}

impl Subscription {
    /// Waits for the next delivery. Dropping the future loses none, so it can be used in `select!`.
    pub async fn next(&mut self) -> Delivery {
        self.deliveries.next().await.unwrap_or(Delivery::Missed)
    }
}

/// The subscribers in this process, by channel. A channel has an entry while it has a subscriber.
#[derive(Clone, Default)]
pub(crate) struct Subscribers {
    senders: Arc<Mutex<HashMap<String, broadcast::Sender<Delivery>>>>,
}

impl Subscribers {
    /// Sends what `delivery` returns, and returns whether the channel has a subscriber.
    pub(crate) fn deliver(&self, channel: &str, delivery: impl FnOnce() -> Delivery) -> bool {
        let senders = self.senders.lock();
        let sender = senders.get(channel);
        sender.is_some_and(|sender| sender.send(delivery()).is_ok())
    }

    #[cfg(feature = "postgres")]
    pub(crate) fn channels(&self) -> Vec<String> {
        self.senders.lock().keys().cloned().collect()
    }
}

impl Transport for Subscribers {
    fn publish(&self, channel: &str, message: &[u8]) -> Result<()> {
        self.deliver(channel, || Delivery::Message(message.into()));
        Ok(())
    }

    fn subscribe(&self, channel: &str) -> Subscription {
        let mut senders = self.senders.lock();
        let sender = senders
            .entry(channel.into())
            .or_insert_with(|| broadcast::Sender::new(BACKLOG));
        let subscriber = Subscriber {
            receiver: sender.subscribe(),
            _cleanup: Cleanup {
                subscribers: self.clone(),
                channel: channel.into(),
            },
        };
        let deliveries = stream::unfold(subscriber, |mut subscriber| async move {
            let received = subscriber.receiver.recv().await;
            Some((received.unwrap_or(Delivery::Missed), subscriber))
        });
        Subscription {
            deliveries: deliveries.boxed(),
        }
    }
}

/// Fields are dropped in this order, so the clean-up no longer counts this receiver.
struct Subscriber {
    receiver: broadcast::Receiver<Delivery>,
    _cleanup: Cleanup,
}

/// Removes a channel's entry when its last subscriber has gone.
struct Cleanup {
    subscribers: Subscribers,
    channel: String,
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        let mut senders = self.subscribers.senders.lock();
        let sender = senders.get(&self.channel);
        if sender.is_some_and(|sender| sender.receiver_count() == 0) {
            senders.remove(&self.channel);
        }
    }
}
