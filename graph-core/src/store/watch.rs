//! How a back end wakes those who wait for a key to change.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

/// One channel for each digest that someone watches.
type Senders = Mutex<HashMap<u32, watch::Sender<()>>>;

/// Returns the number that stands for a key among watchers and between processes. Keys that share a
/// number only wake each other's watchers for nothing.
pub(crate) fn key_digest(key: &[u8]) -> u32 {
    crc32fast::hash(key)
}

/// The watches on a back end's keys in this process. Clones share them.
///
/// A back end owns one, and calls it after each put or removal has become durable. A call costs one
/// look-up, however many other keys are watched.
#[derive(Clone, Debug, Default)]
pub struct Watchers {
    channels: Arc<Senders>,
}

impl Watchers {
    /// Creates a set with no watches.
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns a watch that sees the changes to `key` from now on.
    pub fn watch(&self, key: &[u8]) -> Watch {
        let digest = key_digest(key);
        let mut channels = self.channels.lock();
        let receiver = channels.entry(digest).or_default().subscribe();
        Watch {
            channels: Arc::clone(&self.channels),
            digest,
            receiver: Some(receiver),
        }
    }

    /// Wakes those who watch `key`.
    pub fn changed(&self, key: &[u8]) {
        self.digest_changed(key_digest(key));
    }

    /// Wakes every watcher, because changes may have been missed.
    pub fn missed(&self) {
        for sender in self.channels.lock().values() {
            sender.send_replace(());
        }
    }

    /// Wakes those who watch a key with this [`key_digest`].
    pub(crate) fn digest_changed(&self, digest: u32) {
        if let Some(sender) = self.channels.lock().get(&digest) {
            sender.send_replace(());
        }
    }
}

/// A watch on one key, from [`StoreBackend::watch`](crate::store::StoreBackend::watch).
#[derive(Debug)]
pub struct Watch {
    channels: Arc<Senders>,
    digest: u32,
    /// It is `None` only during `drop`.
    receiver: Option<watch::Receiver<()>>,
}

impl Watch {
    /// Returns once the key may have changed since the watch began, or since this last returned.
    /// Read the key to learn whether it has.
    pub async fn changed(&mut self) {
        if let Some(receiver) = &mut self.receiver {
            // This cannot fail, since a sender stays in the map for as long as it has a receiver.
            let _ = receiver.changed().await;
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut channels = self.channels.lock();
        self.receiver = None;
        if channels
            .get(&self.digest)
            .is_some_and(watch::Sender::is_closed)
        {
            channels.remove(&self.digest);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_watch_wakes_for_its_own_key_and_leaves_nothing_behind() {
        let watchers = Watchers::new();
        let mut watch = watchers.watch(b"a");
        drop(watchers.watch(b"a"));
        watchers.changed(b"b");
        assert_eq!(watch.changed().now_or_never(), None);
        watchers.changed(b"a");
        assert_eq!(watch.changed().now_or_never(), Some(()));
        drop(watch);
        assert!(watchers.channels.lock().is_empty());
    }
}
