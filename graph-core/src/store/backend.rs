//! The trait that a database implements to keep the store's items.

use std::time::SystemTime;

use async_trait::async_trait;

use crate::error::Result;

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
}
