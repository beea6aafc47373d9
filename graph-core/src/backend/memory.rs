//! Threads and store items that last as long as the process.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use dashmap::{DashMap, Entry};
use parking_lot::RwLock;

use crate::checkpoint::{Checkpointer, Query, Records, Summary, Write};
use crate::error::Result;
use crate::store::{Store, StoreBackend};

/// Keeps threads in memory, in the same records as a database would. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct MemoryCheckpointer {
    threads: Arc<DashMap<String, (Summary, Records), foldhash::fast::RandomState>>,
    items: Arc<RwLock<BTreeMap<Vec<u8>, Expiring>>>,
}

type Expiring = (Vec<u8>, Option<SystemTime>);

impl MemoryCheckpointer {
    /// An empty one.
    pub fn new() -> Self {
        Self::default()
    }

    /// The store that lives beside these threads.
    pub fn store(&self) -> Store {
        Store::new(self.clone())
    }
}

#[async_trait]
impl Checkpointer for MemoryCheckpointer {
    async fn append(&self, write: Write<'_>) -> Result<()> {
        if let Some(mut thread) = self.threads.get_mut(write.thread()) {
            let (summary, records) = &mut *thread;
            if write.admit(Some(summary.tip()))? {
                records.extend(write.records());
                summary.clone_from(write.summary());
            }
            return Ok(());
        }
        self.rewrite(write).await
    }

    async fn rewrite(&self, write: Write<'_>) -> Result<()> {
        let entry = self.threads.entry(write.thread().into());
        let stored = match &entry {
            Entry::Occupied(thread) => Some(thread.get().0.tip()),
            Entry::Vacant(_) => None,
        };
        if write.admit(stored)? {
            entry.insert((write.summary().clone(), write.records().clone()));
        }
        Ok(())
    }

    async fn summary(&self, thread: &str) -> Result<Option<Summary>> {
        Ok(self.threads.get(thread).map(|thread| thread.0.clone()))
    }

    async fn read(&self, thread: &str, range: Range<u64>) -> Result<Records> {
        Ok(self
            .threads
            .get(thread)
            .map(|thread| thread.1.within(range).collect())
            .unwrap_or_default())
    }

    async fn list(&self, query: &Query) -> Result<Vec<Summary>> {
        Ok(query.select(self.threads.iter().map(|thread| thread.0.clone())))
    }

    async fn delete(&self, thread: &str) -> Result<bool> {
        Ok(self.threads.remove(thread).is_some())
    }
}

#[async_trait]
impl StoreBackend for MemoryCheckpointer {
    async fn put(&self, key: &[u8], value: Vec<u8>, expires: Option<SystemTime>) -> Result<()> {
        self.items.write().insert(key.into(), (value, expires));
        Ok(())
    }

    async fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        Ok(self.items.read().get(key).map(|(value, _)| value.clone()))
    }

    async fn remove(&self, key: &[u8]) -> Result<bool> {
        Ok(self.items.write().remove(key).is_some())
    }

    async fn scan(
        &self,
        start: &[u8],
        end: &[u8],
        limit: usize,
    ) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        let items = self.items.read();
        let found = items
            .range(start.to_vec()..)
            .take_while(|(key, _)| key.as_slice() < end)
            .take(limit);
        Ok(found
            .map(|(key, (value, _))| (key.clone(), value.clone()))
            .collect())
    }

    async fn sweep(&self, now: SystemTime) -> Result<u64> {
        let mut items = self.items.write();
        let before = items.len();
        items.retain(|_, (_, expires)| expires.is_none_or(|expires| now < expires));
        Ok((before - items.len()) as u64)
    }
}
