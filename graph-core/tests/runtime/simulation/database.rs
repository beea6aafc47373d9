//! A database whose process dies at a chosen write.

use std::ops::Range;

use stepgraph::checkpoint::{Records, Write};
use stepgraph::{Checkpointer, MemoryCheckpointer, Query, Result, Summary, async_trait};
use tokio::sync::watch;

#[derive(Clone, Copy, Debug)]
pub(super) struct Death {
    pub write: usize,
    /// The write is stored, and only its acknowledgement is lost.
    pub is_stored: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Life {
    /// The writes so far, those of earlier processes included.
    pub writes: usize,
    pub is_dead: bool,
}

/// It has only the methods that format 1 required.
#[derive(Clone)]
pub(super) struct Mortal {
    pub disk: MemoryCheckpointer,
    pub death: Option<Death>,
    pub life: watch::Sender<Life>,
}

impl Mortal {
    /// From the fatal write on, no write returns.
    async fn write(&self, store: impl Future<Output = Result<()>>) -> Result<()> {
        // As with a real disk, other tasks go on meanwhile.
        tokio::task::yield_now().await;
        let before = *self.life.borrow();
        let fatal = self.death.filter(|death| death.write == before.writes);
        let is_dead = before.is_dead || fatal.is_some();
        let mut result = Ok(());
        if !before.is_dead && fatal.is_none_or(|death| death.is_stored) {
            result = store.await;
        }
        let writes = before.writes + 1;
        self.life.send_replace(Life { writes, is_dead });
        if is_dead {
            std::future::pending::<()>().await;
        }
        tokio::task::yield_now().await;
        result
    }
}

#[async_trait]
impl Checkpointer for Mortal {
    async fn append(&self, write: Write<'_>) -> Result<()> {
        self.write(self.disk.append(write)).await
    }

    async fn rewrite(&self, write: Write<'_>) -> Result<()> {
        self.write(self.disk.rewrite(write)).await
    }

    async fn summary(&self, thread: &str) -> Result<Option<Summary>> {
        self.disk.summary(thread).await
    }

    async fn read(&self, thread: &str, range: Range<u64>) -> Result<Records> {
        self.disk.read(thread, range).await
    }

    async fn list(&self, query: &Query) -> Result<Vec<Summary>> {
        self.disk.list(query).await
    }

    async fn delete(&self, thread: &str) -> Result<bool> {
        self.disk.delete(thread).await
    }
}
