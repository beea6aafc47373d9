//! Where threads are kept. Implement [`Checkpointer`] to keep them in a database of your own, and
//! test it with [`conformance`](crate::testing::conformance).

mod query;
mod records;
mod summary;

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;

use crate::error::{Error, ErrorKind, Result};
pub use query::Query;
pub use records::Records;
pub(crate) use summary::{About, check_thread_id};
pub use summary::{Phase, Summary, Tip};

/// Keeps each thread as a numbered list of opaque records, with a [`Summary`].
///
/// Implement it with `#[async_trait]`. Every write is atomic and durable when it returns. A write
/// whose future is dropped may or may not happen.
#[async_trait]
pub trait Checkpointer: Send + Sync + 'static {
    /// Adds the records and replaces the summary, if [`Write::admit`] says so.
    async fn append(&self, write: Write<'_>) -> Result<()>;

    /// The same, but first removes all of the thread's records.
    async fn rewrite(&self, write: Write<'_>) -> Result<()>;

    /// The thread's summary, if it exists.
    async fn summary(&self, thread: &str) -> Result<Option<Summary>>;

    /// The thread's records whose numbers are in `range`, in order.
    async fn read(&self, thread: &str, range: Range<u64>) -> Result<Records>;

    /// The summaries that [`Query::matches`], in the byte order of their ids, up to its limit.
    async fn list(&self, query: &Query) -> Result<Vec<Summary>>;

    /// Removes a thread. Returns whether it existed.
    async fn delete(&self, thread: &str) -> Result<bool>;

    /// Names this opening of the database in the claims that its runs make.
    fn owner(&self) -> u64 {
        static PROCESS: LazyLock<u64> = LazyLock::new(crate::random::token);
        *PROCESS
    }

    /// Whether another [`owner`](Self::owner) may still be running. The default suits a database
    /// that one process uses at a time.
    async fn is_alive(&self, _owner: u64) -> Result<bool> {
        Ok(false)
    }
}

/// One atomic change to a thread.
#[derive(Clone, Copy, Debug)]
pub struct Write<'a> {
    pub(crate) after: Option<Tip>,
    pub(crate) records: &'a Records,
    pub(crate) summary: &'a Summary,
}

impl<'a> Write<'a> {
    /// The thread's id.
    pub fn thread(&self) -> &'a str {
        self.summary.id()
    }

    /// The tip that the stored summary must have; `None` if the thread must not exist.
    pub fn after(&self) -> Option<Tip> {
        self.after
    }

    /// The records to store.
    pub fn records(&self) -> &'a Records {
        self.records
    }

    /// The summary to store.
    pub fn summary(&self) -> &'a Summary {
        self.summary
    }

    /// The same write with other bytes, for a wrapper that compresses or encrypts.
    pub fn with_records<'b>(&self, records: &'b Records) -> Write<'b>
    where
        'a: 'b,
    {
        Write { records, ..*self }
    }

    /// Given the stored tip, says whether to write. `false` means that this very write has already
    /// been made and only its acknowledgement was lost. An error means that another writer came first.
    pub fn admit(&self, stored: Option<Tip>) -> Result<bool> {
        if stored == self.after {
            Ok(true)
        } else if stored == Some(self.summary.tip()) {
            Ok(false)
        } else {
            Err(
                Error::new(ErrorKind::Busy, "another run has taken the thread over")
                    .in_thread(self.thread()),
            )
        }
    }
}

#[async_trait]
impl<C: Checkpointer + ?Sized> Checkpointer for Arc<C> {
    async fn append(&self, write: Write<'_>) -> Result<()> {
        (**self).append(write).await
    }

    async fn rewrite(&self, write: Write<'_>) -> Result<()> {
        (**self).rewrite(write).await
    }

    async fn summary(&self, thread: &str) -> Result<Option<Summary>> {
        (**self).summary(thread).await
    }

    async fn read(&self, thread: &str, range: Range<u64>) -> Result<Records> {
        (**self).read(thread, range).await
    }

    async fn list(&self, query: &Query) -> Result<Vec<Summary>> {
        (**self).list(query).await
    }

    async fn delete(&self, thread: &str) -> Result<bool> {
        (**self).delete(thread).await
    }

    fn owner(&self) -> u64 {
        (**self).owner()
    }

    async fn is_alive(&self, owner: u64) -> Result<bool> {
        (**self).is_alive(owner).await
    }
}
