//! Threads and store items that last as long as the process.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use async_trait::async_trait;
use dashmap::{DashMap, Entry};
use parking_lot::{Mutex, RwLock};

use super::item_changes::ItemChanges;
use crate::checkpoint::{
    Channels, Checkpointer, ImmediateAppend, Notifier, Query, Records, Summary, ThreadChanges,
    Write, earliest_due,
};
use crate::clock::Time;
use crate::error::Result;
use crate::store::{AtomicWrite, Cursor, Puts, Store, StoreBackend, Watch};

/// Keeps threads and store items in memory. Clones share them.
///
/// It holds the same encoded records as a database would, so a graph that works with it also works
/// with a database. Everything is lost when the last clone is dropped.
#[derive(Clone, Debug, Default)]
pub struct MemoryCheckpointer {
    /// The threads by id. A write holds its entry's lock from the check of the tip to the change.
    threads: Arc<DashMap<String, StoredThread, foldhash::fast::RandomState>>,
    /// The threads that have a wake time. It changes only under the lock of the thread's entry.
    wakes: Arc<Mutex<BTreeSet<Wake>>>,
    notifier: Notifier,
    channels: Channels,
    /// The store's items by encoded key.
    items: Arc<RwLock<BTreeMap<Vec<u8>, StoredItem>>>,
    item_changes: Arc<ItemChanges>,
}

#[derive(Debug)]
struct StoredThread {
    summary: Summary,
    records: Records,
}

/// An entry in the index of wake times, which sorts by these fields in turn.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Wake {
    graph: String,
    time: Time,
    thread: String,
}

impl Wake {
    fn of(summary: &Summary) -> Option<Self> {
        summary.wake.map(|time| Self {
            graph: summary.graph().into(),
            time,
            thread: summary.id().into(),
        })
    }
}

#[derive(Debug)]
struct StoredItem {
    value: Vec<u8>,
    expires: Option<SystemTime>,
}

impl StoredItem {
    fn is_expired(&self, now: SystemTime) -> bool {
        self.expires.is_some_and(|expires| expires <= now)
    }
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

    /// Updates the index for a thread whose summary goes from `old` to `new`. `None` means that the
    /// thread does not exist.
    fn move_wake(&self, old: Option<&Summary>, new: Option<&Summary>) {
        let old = old.and_then(Wake::of);
        let new = new.and_then(Wake::of);
        if old == new {
            return;
        }
        let mut wakes = self.wakes.lock();
        if let Some(old) = old {
            wakes.remove(&old);
        }
        wakes.extend(new);
    }

    /// Returns the ids of the `limit` threads of `graph` that wake first.
    fn first_to_wake(&self, graph: &str, limit: usize) -> Vec<String> {
        let start = Wake {
            graph: graph.into(),
            time: Time(0),
            thread: String::new(),
        };
        let wakes = self.wakes.lock();
        let of_graph = wakes.range(start..).take_while(|wake| wake.graph == graph);
        let first = of_graph.take(limit);
        first.map(|wake| wake.thread.clone()).collect()
    }

    fn rewrite_now(&self, write: Write<'_>) -> Result<()> {
        let entry = self.threads.entry(write.thread().into());
        let old = match &entry {
            Entry::Occupied(stored) => Some(&stored.get().summary),
            Entry::Vacant(_) => None,
        };
        if write.admit(old.map(Summary::tip))? {
            self.move_wake(old, Some(write.summary()));
            entry.insert(StoredThread {
                summary: write.summary().clone(),
                records: write.records().clone(),
            });
            self.notifier.written(write.summary());
        }
        Ok(())
    }
}

impl ImmediateAppend for MemoryCheckpointer {
    fn append_now(&self, write: Write<'_>) -> Result<()> {
        if let Some(mut stored) = self.threads.get_mut(write.thread()) {
            let StoredThread { summary, records } = &mut *stored;
            if write.admit(Some(summary.tip()))? {
                records.extend(write.records());
                if summary.wake.is_some() || write.summary().wake.is_some() {
                    self.move_wake(Some(summary), Some(write.summary()));
                }
                summary.clone_from(write.summary());
                self.notifier.written(summary);
            }
            return Ok(());
        }
        // The thread is new. A rewrite checks the tip again, in case another writer creates it first.
        self.rewrite_now(write)
    }
}

#[async_trait]
impl Checkpointer for MemoryCheckpointer {
    fn is_durable(&self) -> bool {
        false
    }

    fn immediate(&self) -> Option<Box<dyn ImmediateAppend>> {
        Some(Box::new(self.clone()))
    }

    // No other process shares this memory, so this skips the default's check for a fork, which is a
    // system call.
    fn owner(&self) -> u64 {
        static OWNER: LazyLock<u64> = LazyLock::new(crate::random::process_token);
        *OWNER
    }

    async fn append(&self, write: Write<'_>) -> Result<()> {
        self.append_now(write)
    }

    async fn rewrite(&self, write: Write<'_>) -> Result<()> {
        self.rewrite_now(write)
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

    async fn list_due(&self, graphs: &[String], limit: usize) -> Result<Vec<Summary>> {
        let mut due = Vec::new();
        for graph in graphs {
            // Writers lock an entry and then the index, so the index is let go before this reads.
            for thread in self.first_to_wake(graph, limit) {
                let stored = self.threads.get(&thread);
                due.extend(stored.map(|stored| stored.summary.clone()));
            }
        }
        due.retain(|summary| graphs.iter().any(|graph| graph == summary.graph()));
        Ok(earliest_due(due, limit))
    }

    async fn delete(&self, thread: &str) -> Result<bool> {
        let Entry::Occupied(stored) = self.threads.entry(thread.into()) else {
            return Ok(false);
        };
        self.move_wake(Some(&stored.get().summary), None);
        stored.remove();
        self.notifier.deleted(thread);
        Ok(true)
    }

    fn channels(&self) -> Option<Channels> {
        Some(self.channels.clone())
    }

    fn subscribe(&self) -> Option<ThreadChanges> {
        Some(self.notifier.subscribe())
    }

    fn is_shared(&self) -> bool {
        false
    }
}

#[async_trait]
impl StoreBackend for MemoryCheckpointer {
    async fn put(&self, key: &[u8], value: Vec<u8>, expires: Option<SystemTime>) -> Result<()> {
        let item = StoredItem { value, expires };
        self.items.write().insert(key.into(), item);
        self.item_changes.put(key);
        Ok(())
    }

    async fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        Ok(self.items.read().get(key).map(|item| item.value.clone()))
    }

    async fn remove(&self, key: &[u8]) -> Result<bool> {
        let existed = self.items.write().remove(key).is_some();
        self.item_changes.removed(key);
        Ok(existed)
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
        items.retain(|_, item| !item.is_expired(now));
        Ok((count_before - items.len()) as u64)
    }

    async fn sweep_range(&self, start: &[u8], end: &[u8], now: SystemTime) -> Result<u64> {
        let keys = start.to_vec()..end.max(start).to_vec();
        let mut items = self.items.write();
        let removed = items.extract_if(keys, |_, item| item.is_expired(now));
        Ok(removed.count() as u64)
    }

    async fn write_if(&self, write: &AtomicWrite) -> Result<bool> {
        let mut items = self.items.write();
        for (key, expected) in write.conditions() {
            if items.get(key).map(|item| item.value.as_slice()) != expected {
                return Ok(false);
            }
        }
        for (key, value) in write.changes() {
            let item = value.map(|value| StoredItem {
                value: value.bytes().into(),
                expires: value.expires_at(),
            });
            match item {
                Some(item) => items.insert(key.into(), item),
                None => items.remove(key),
            };
        }
        self.item_changes.written(write);
        Ok(true)
    }

    fn watch(&self, key: &[u8]) -> Option<Watch> {
        Some(self.item_changes.watchers.watch(key))
    }

    async fn puts_since(&self, prefix: &[u8], cursor: Option<&Cursor>) -> Result<Option<Puts>> {
        Ok(Some(self.item_changes.puts.since(prefix, cursor)))
    }
}
