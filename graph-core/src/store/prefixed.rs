//! The back end behind [`Store::within`](crate::Store::within).

use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;

use super::backend::StoreBackend;
use super::key::check_key_length;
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
}

#[async_trait]
impl StoreBackend for PrefixedBackend {
    async fn put(&self, key: &[u8], value: Vec<u8>, expires: Option<SystemTime>) -> Result<()> {
        let key = self.full_key(key);
        // The store checked the key's length without the prefix.
        check_key_length(&key)?;
        self.inner.put(&key, value, expires).await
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

    /// Sweeps the whole of `inner`, since a back end cannot sweep a range of keys.
    async fn sweep(&self, now: SystemTime) -> Result<u64> {
        self.inner.sweep(now).await
    }
}
