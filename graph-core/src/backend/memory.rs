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

/// Keeps threads and store items in memory. Clones share them.
///
/// It holds the same encoded records as a database would, so a graph that works with it also works
/// with a database. Everything is lost when the last clone is dropped.
#[derive(Clone, Debug, Default)]
pub struct MemoryCheckpointer {
    /// The threads by id. A write holds its entry's lock from the check of the tip to the change.
    threads: Arc<DashMap<String, StoredThread, foldhash::fast::RandomState>>,
    /// The store's items by encoded key.
    items: Arc<RwLock<BTreeMap<Vec<u8>, StoredItem>>>,
}

#[derive(Debug)]
struct StoredThread {
    summary: Summary,
    records: Records,
}

#[derive(Debug)]
struct StoredItem {
    value: Vec<u8>,
    expires: Option<SystemTime>,
}

impl MemoryCheckpointer {
    /// Creates a checkpointer with no threads and an empty store.
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns the store whose items this checkpointer and its clones keep.
    pub fn store(&self) -> Store {
        Store::new(self.clone())
    }
}

#[async_trait]
impl Checkpointer for MemoryCheckpointer {
    async fn append(&self, write: Write<'_>) -> Result<()> {
        if let Some(mut stored) = self.threads.get_mut(write.thread()) {
            let StoredThread { summary, records } = &mut *stored;
            if write.admit(Some(summary.tip()))? {
                records.extend(write.records());
                summary.clone_from(write.summary());
            }
            return Ok(());
        }
        // The thread is new. `rewrite` checks the tip again, in case another writer creates it first.
        self.rewrite(write).await
    }

    async fn rewrite(&self, write: Write<'_>) -> Result<()> {
        let entry = self.threads.entry(write.thread().into());
        let stored_tip = match &entry {
            Entry::Occupied(stored) => Some(stored.get().summary.tip()),
            Entry::Vacant(_) => None,
        };
        if write.admit(stored_tip)? {
            entry.insert(StoredThread {
                summary: write.summary().clone(),
                records: write.records().clone(),
            });
        }
        Ok(())
    }

    async fn summary(&self, thread: &str) -> Result<Option<Summary>> {
        Ok(self
            .threads
            .get(thread)
            .map(|stored| stored.summary.clone()))
    }

    async fn read(&self, thread: &str, range: Range<u64>) -> Result<Records> {
        match self.threads.get(thread) {
            Some(stored) => Ok(stored.records.within(range).collect()),
            None => Ok(Records::new()),
        }
    }

    async fn list(&self, query: &Query) -> Result<Vec<Summary>> {
        let summaries = self.threads.iter().map(|stored| stored.summary.clone());
        Ok(query.select(summaries))
    }

    async fn delete(&self, thread: &str) -> Result<bool> {
        Ok(self.threads.remove(thread).is_some())
    }
}

#[async_trait]
impl StoreBackend for MemoryCheckpointer {
    async fn put(&self, key: &[u8], value: Vec<u8>, expires: Option<SystemTime>) -> Result<()> {
        let item = StoredItem { value, expires };
        self.items.write().insert(key.into(), item);
        Ok(())
    }

    async fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        Ok(self.items.read().get(key).map(|item| item.value.clone()))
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
        let mut entries = Vec::new();
        // The end is tested by hand, because `range` panics if it sorts before the start.
        for (key, item) in items.range(start.to_vec()..).take(limit) {
            if key.as_slice() >= end {
                break;
            }
            entries.push((key.clone(), item.value.clone()));
        }
        Ok(entries)
    }

    async fn sweep(&self, now: SystemTime) -> Result<u64> {
        let mut items = self.items.write();
        let count_before = items.len();
        items.retain(|_, item| item.expires.is_none_or(|expires| now < expires));
        Ok((count_before - items.len()) as u64)
    }
}
