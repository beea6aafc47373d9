//! A part of a store that looks like a whole one.

use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;

use super::StoreBackend;
use super::item::check_length;
use crate::error::Result;

pub(super) struct Within {
    pub whole: Arc<dyn StoreBackend>,
    pub prefix: Vec<u8>,
}

impl Within {
    fn key(&self, key: &[u8]) -> Vec<u8> {
        [&self.prefix, key].concat()
    }
}

#[async_trait]
impl StoreBackend for Within {
    async fn put(&self, key: &[u8], value: Vec<u8>, expires: Option<SystemTime>) -> Result<()> {
        self.whole
            .put(&check_length(self.key(key))?, value, expires)
            .await
    }

    async fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.whole.get(&self.key(key)).await
    }

    async fn remove(&self, key: &[u8]) -> Result<bool> {
        self.whole.remove(&self.key(key)).await
    }

    async fn scan(
        &self,
        start: &[u8],
        end: &[u8],
        limit: usize,
    ) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        let mut found = self
            .whole
            .scan(&self.key(start), &self.key(end), limit)
            .await?;
        found
            .iter_mut()
            .for_each(|(key, _)| drop(key.drain(..self.prefix.len())));
        Ok(found)
    }

    async fn sweep(&self, now: SystemTime) -> Result<u64> {
        self.whole.sweep(now).await
    }
}
