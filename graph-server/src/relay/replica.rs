//! One replica's end of the relay, and the loop that handles what the others say.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use stepgraph::checkpoint::{Channels, Delivery};
use tokio::time::MissedTickBehavior;

use super::incoming::{Incoming, Interest};
use super::message::{EVERYONE, Envelope, Message, Sender};
use super::outgoing::Outgoing;
use crate::feed::Feeds;

const RENEWAL_INTERVAL: Duration = Duration::from_secs(20);
/// How long a request is answered after it was last renewed.
const REQUEST_LIFETIME: Duration = Duration::from_secs(60);

/// Connects one server's [`Feeds`] to those of the others on its database. It does nothing unless
/// [`run`](Self::run) is under way. Clones share it.
#[derive(Clone)]
pub(crate) struct Relay {
    sender: Sender,
    feeds: Feeds,
    incoming: Arc<Incoming>,
    has_peers: Arc<AtomicBool>,
}

impl Relay {
    pub(crate) fn new(channels: Channels, feeds: Feeds) -> Self {
        let name = format!("{EVERYONE}/{}", uuid::Uuid::now_v7());
        let sender = Sender { channels, name };
        Self {
            incoming: Arc::new(Incoming::new(sender.clone(), feeds.clone())),
            sender,
            feeds,
            has_peers: Arc::default(),
        }
    }

    /// Has the frames that other replicas hold or make for a thread delivered to this one's feeds.
    pub(crate) fn ask_for(&self, thread: &str) -> Interest {
        self.incoming.ask_for(thread)
    }

    /// Has the other replicas drop the frames of a deleted thread.
    pub(crate) fn forget(&self, thread: &str) {
        self.sender.send(EVERYONE, Message::Forget(thread.into()));
    }

    /// Whether another replica has ever been heard from.
    pub(crate) fn has_peers(&self) -> bool {
        self.has_peers.load(Ordering::Relaxed)
    }

    /// Asks and answers until the future is dropped.
    pub(crate) async fn run(self) {
        let mut to_everyone = self.sender.channels.subscribe(EVERYONE);
        let mut to_this_one = self.sender.channels.subscribe(&self.sender.name);
        let mut outgoing = Outgoing::new(self.sender.clone(), self.feeds.clone());
        let mut renewals = tokio::time::interval(RENEWAL_INTERVAL);
        renewals.set_missed_tick_behavior(MissedTickBehavior::Delay);
        self.sender.send(EVERYONE, Message::Hello);
        loop {
            tokio::select! {
                delivery = to_everyone.next() => match delivery {
                    Delivery::Message(bytes) => self.handle(&bytes, &mut outgoing),
                    _ => self.sender.send(EVERYONE, Message::Hello),
                },
                delivery = to_this_one.next() => match delivery {
                    Delivery::Message(bytes) => self.handle(&bytes, &mut outgoing),
                    _ => self.incoming.start_over(),
                },
                _ = renewals.tick() => {
                    self.incoming.renew();
                    outgoing.expire(REQUEST_LIFETIME);
                }
            }
        }
    }

    fn handle(&self, bytes: &[u8], outgoing: &mut Outgoing) {
        let Envelope { sender, message } = match serde_json::from_slice(bytes) {
            Ok(envelope) => envelope,
            Err(error) => {
                return tracing::warn!(%error, "a message of another replica is not understood");
            }
        };
        if sender == self.sender.name {
            return;
        }
        self.has_peers.store(true, Ordering::Relaxed);
        match message {
            Message::Hello => {
                // Even with nothing to ask, the newcomer must learn that it is not alone.
                if !self.incoming.renew() {
                    self.sender.send(EVERYONE, Message::Ask(Vec::new()));
                }
            }
            Message::Ask(requests) => {
                for request in requests {
                    outgoing.answer(&sender, request);
                }
            }
            Message::Withdraw(number) => outgoing.stop(sender, number),
            Message::Forget(thread) => self.feeds.forget(&thread),
            Message::Frames {
                thread,
                request,
                frames,
            } => self.incoming.receive(&thread, request, frames),
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio_util::task::AbortOnDropHandle;

    use super::*;
    use crate::feed::Reader;

    fn start(channels: &Channels) -> (Relay, AbortOnDropHandle<()>) {
        let relay = Relay::new(channels.clone(), Feeds::default());
        let task = tokio::spawn(relay.clone().run());
        (relay, AbortOnDropHandle::new(task))
    }

    /// The tests have one thread and no I/O, so this lets every task do all that it can.
    async fn settle() {
        for _ in 0..100 {
            tokio::task::yield_now().await;
        }
    }

    async fn read(reader: &mut Reader) -> String {
        settle().await;
        let frames = reader.take();
        frames.iter().map(|frame| frame.data.as_str()).collect()
    }

    #[tokio::test]
    async fn a_late_or_returning_reader_gets_each_frame_once_and_only_while_it_asks() {
        let channels = Channels::default();
        let (working, _first) = start(&channels);
        let (other, _second) = start(&channels);
        let mut sent = channels.subscribe(&other.sender.name);
        let mut reader = other.feeds.read("ada/t");
        let mut writer = working.feeds.begin("ada/t", "run");
        writer.write("values", "a".into());
        let _another_owners = other.ask_for("bo/t");
        settle().await;
        assert!(sent.next().now_or_never().is_none());

        let interest = other.ask_for("ada/t");
        assert_eq!(read(&mut reader).await, "a");
        writer.write("values", "b".into());
        assert_eq!(read(&mut reader).await, "b");

        drop(interest);
        settle().await;
        let mut sent = channels.subscribe(&other.sender.name);
        writer.write("values", "c".into());
        settle().await;
        assert!(sent.next().now_or_never().is_none());

        let _interest = other.ask_for("ada/t");
        assert_eq!(read(&mut reader).await, "c");
        writer.write("values", "d".into());
        other.incoming.start_over();
        assert_eq!(read(&mut reader).await, "d");

        other.forget("ada/t");
        assert_eq!(read(&mut working.feeds.read("ada/t")).await, "");
    }

    #[tokio::test]
    async fn a_replica_that_starts_later_learns_what_is_asked_for() {
        let channels = Channels::default();
        let (reading, _first) = start(&channels);
        let _interest = reading.ask_for("t");
        settle().await;
        assert!(!reading.has_peers());
        let (working, _second) = start(&channels);
        working.feeds.begin("t", "run").write("values", "a".into());
        assert_eq!(read(&mut reading.feeds.read("t")).await, "a");
        assert!(working.has_peers());
    }
}
