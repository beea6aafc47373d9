//! A checkpointer that counts the calls which reach its database.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use stepgraph::checkpoint::{Records, ThreadChanges, Write};
use stepgraph::{Checkpointer, Query, Result, Summary, async_trait};

pub(crate) struct Counted<C> {
    database: C,
    calls: AtomicU64,
}

impl<C> Counted<C> {
    pub(crate) fn new(database: C) -> Self {
        Self {
            database,
            calls: AtomicU64::new(0),
        }
    }

    pub(crate) fn calls(&self) -> u64 {
        self.calls.load(Ordering::Relaxed)
    }

    fn count(&self) -> &C {
        self.calls.fetch_add(1, Ordering::Relaxed);
        &self.database
    }
}

#[async_trait]
impl<C: Checkpointer> Checkpointer for Counted<C> {
    async fn append(&self, write: Write<'_>) -> Result<()> {
        self.count().append(write).await
    }

    async fn rewrite(&self, write: Write<'_>) -> Result<()> {
        self.count().rewrite(write).await
    }

    async fn summary(&self, thread: &str) -> Result<Option<Summary>> {
        self.count().summary(thread).await
    }

    async fn read(&self, thread: &str, range: Range<u64>) -> Result<Records> {
        self.count().read(thread, range).await
    }

    async fn list(&self, query: &Query) -> Result<Vec<Summary>> {
        self.count().list(query).await
    }

    async fn list_due(&self, graphs: &[String], limit: usize) -> Result<Vec<Summary>> {
        self.count().list_due(graphs, limit).await
    }

    async fn delete(&self, thread: &str) -> Result<bool> {
        self.count().delete(thread).await
    }

    async fn is_alive(&self, owner: u64) -> Result<bool> {
        self.count().is_alive(owner).await
    }

    fn subscribe(&self) -> Option<ThreadChanges> {
        self.database.subscribe()
    }

    fn is_shared(&self) -> bool {
        self.database.is_shared()
    }

    fn is_durable(&self) -> bool {
        self.database.is_durable()
    }

    fn owner(&self) -> u64 {
        self.database.owner()
    }
}
