//! The back end behind [`Store::within`](crate::Store::within).

use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;

use super::atomic_write::AtomicWrite;
use super::backend::StoreBackend;
use super::key::{check_key_length, prefix_end};
use super::puts::{Cursor, Puts};
use super::watch::Watch;
use crate::error::Result;

/// Presents the keys of `inner` that start with `prefix` as a whole back end.
///
/// It adds the prefix to every key on the way in and removes it on the way out, so a store on top
/// of it can neither read nor change an item outside the prefix.
pub(super) struct PrefixedBackend {
    pub inner: Arc<dyn StoreBackend>,
    pub prefix: Vec<u8>,
}

impl PrefixedBackend {
    fn full_key(&self, key: &[u8]) -> Vec<u8> {
        [&self.prefix, key].concat()
    }

    /// Returns the full key, unless it is too long. The store checked it without the prefix.
    fn checked_key(&self, key: &[u8]) -> Result<Vec<u8>> {
        let key = self.full_key(key);
        check_key_length(&key)?;
        Ok(key)
    }
}

#[async_trait]
impl StoreBackend for PrefixedBackend {
    async fn put(&self, key: &[u8], value: Vec<u8>, expires: Option<SystemTime>) -> Result<()> {
        self.inner
            .put(&self.checked_key(key)?, value, expires)
            .await
    }

    async fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.inner.get(&self.full_key(key)).await
    }

    async fn remove(&self, key: &[u8]) -> Result<bool> {
        self.inner.remove(&self.full_key(key)).await
    }

    async fn scan(
        &self,
        start: &[u8],
        end: &[u8],
        limit: usize,
    ) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        let start = self.full_key(start);
        let end = self.full_key(end);
        let mut entries = self.inner.scan(&start, &end, limit).await?;
        for (key, _) in &mut entries {
            key.drain(..self.prefix.len());
        }
        Ok(entries)
    }

    async fn sweep(&self, now: SystemTime) -> Result<u64> {
        self.sweep_range(&[], &prefix_end(&[]), now).await
    }

    async fn sweep_range(&self, start: &[u8], end: &[u8], now: SystemTime) -> Result<u64> {
        let start = self.full_key(start);
        let end = self.full_key(end);
        self.inner.sweep_range(&start, &end, now).await
    }

    async fn write_if(&self, write: &AtomicWrite) -> Result<bool> {
        let mut full_write = AtomicWrite::new();
        for (key, value) in write.conditions() {
            full_write.expect(&self.checked_key(key)?, value.map(Vec::from));
        }
        for (key, value) in write.changes() {
            let key = self.checked_key(key)?;
            match value {
                Some(value) => full_write.put(&key, value.bytes().into(), value.expires_at()),
                None => full_write.remove(&key),
            }
        }
        self.inner.write_if(&full_write).await
    }

    fn watch(&self, key: &[u8]) -> Option<Watch> {
        self.inner.watch(&self.full_key(key))
    }

    async fn puts_since(&self, prefix: &[u8], cursor: Option<&Cursor>) -> Result<Option<Puts>> {
        let prefix = self.full_key(prefix);
        let Some(mut puts) = self.inner.puts_since(&prefix, cursor).await? else {
            return Ok(None);
        };
        for key in puts.keys.iter_mut().flatten() {
            key.drain(..self.prefix.len());
        }
        Ok(Some(puts))
    }
}
