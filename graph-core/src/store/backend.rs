//! The trait that a database implements to keep the store's items.

use std::time::SystemTime;

use async_trait::async_trait;

use super::atomic_write::AtomicWrite;
use super::puts::{Cursor, Puts};
use super::watch::Watch;
use crate::error::{Error, Result};

/// An ordered map from bytes to bytes, in which a [`Store`](crate::Store) keeps its items.
///
/// A back end never interprets keys or values. Implement it with `#[async_trait]`, and test it with
/// [`conformance`](crate::testing::conformance).
#[async_trait]
pub trait StoreBackend: Send + Sync + 'static {
    /// Sets the value of a key of up to 400 bytes. The change must be durable when this returns.
    ///
    /// `expires` matters only to [`sweep`](Self::sweep): the store itself hides expired items.
    async fn put(&self, key: &[u8], value: Vec<u8>, expires: Option<SystemTime>) -> Result<()>;

    /// Returns the value of a key, or `None` if it has none.
    async fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>>;

    /// Removes a key, and returns whether it existed. The change must be durable when this returns.
    async fn remove(&self, key: &[u8]) -> Result<bool>;

    /// Returns the first `limit` keys from `start` up to but not including `end`, in byte order,
    /// each with its value.
    async fn scan(&self, start: &[u8], end: &[u8], limit: usize)
    -> Result<Vec<(Vec<u8>, Vec<u8>)>>;

    /// Removes the keys that expire at `now` or earlier, and returns how many there were.
    async fn sweep(&self, now: SystemTime) -> Result<u64>;

    /// Does the same as [`sweep`](Self::sweep), for the keys from `start` up to but not including
    /// `end`. A store from [`within`](crate::Store::within) calls it.
    ///
    /// The default sweeps and counts the keys outside the range too.
    async fn sweep_range(&self, _start: &[u8], _end: &[u8], now: SystemTime) -> Result<u64> {
        self.sweep(now).await
    }

    /// Makes all of the write's changes if all of its conditions hold, and none otherwise. Returns
    /// whether it made them.
    ///
    /// No other write may come between the test and the changes, and they must be durable when this
    /// returns. The other methods cannot promise that, so the default fails with
    /// [`ErrorKind::Usage`](crate::ErrorKind::Usage).
    async fn write_if(&self, _write: &AtomicWrite) -> Result<bool> {
        Err(Error::usage(
            "the store's back end has no conditional writes: it must implement `StoreBackend::write_if`",
        ))
    }

    /// Returns a watch that wakes after each later put or removal of `key`, whichever process makes
    /// it. It may also wake for nothing, and need not wake for a sweep.
    ///
    /// The default returns `None`, which tells the store to poll. To implement this, keep a set of
    /// [`Watchers`](crate::store::Watchers).
    fn watch(&self, _key: &[u8]) -> Option<Watch> {
        None
    }

    /// Returns the keys with `prefix` that were put since `cursor`, or `None` if the back end keeps
    /// no track of that. This is for stepgraph's own back ends, and is no part of the public API.
    #[doc(hidden)]
    async fn puts_since(&self, _prefix: &[u8], _cursor: Option<&Cursor>) -> Result<Option<Puts>> {
        Ok(None)
    }
}
