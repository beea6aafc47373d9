//! The trait that a database implements to keep threads.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;

use super::query::Query;
use super::records::Records;
use super::summary::Summary;
use super::write::Write;
use crate::error::Result;

/// Keeps each thread as a numbered list of opaque records, with a [`Summary`].
///
/// Runs call it to load and extend their threads, and [`Archive`](crate::Archive) calls it for
/// upkeep. Implement it with `#[async_trait]`.
///
/// Every write must be atomic, and durable by the time it returns. A write whose future is dropped
/// may or may not happen.
#[async_trait]
pub trait Checkpointer: Send + Sync + 'static {
    /// Adds the write's records to the thread and replaces its summary.
    ///
    /// Pass the stored tip to [`Write::admit`] first, in the same atomic step, and change nothing
    /// unless it returns `true`.
    async fn append(&self, write: Write<'_>) -> Result<()>;

    /// Replaces all of the thread's records, and its summary, with those of the write.
    ///
    /// Pass the stored tip to [`Write::admit`] first, in the same atomic step, and change nothing
    /// unless it returns `true`.
    async fn rewrite(&self, write: Write<'_>) -> Result<()>;

    /// Returns the thread's summary, or `None` if the thread does not exist.
    async fn summary(&self, thread: &str) -> Result<Option<Summary>>;

    /// Returns the thread's records whose numbers are in `range`, in order.
    async fn read(&self, thread: &str, range: Range<u64>) -> Result<Records>;

    /// Returns the summaries for which [`Query::matches`] is true, in the byte order of their ids,
    /// up to the query's limit.
    async fn list(&self, query: &Query) -> Result<Vec<Summary>>;

    /// Removes a thread with its records. Returns whether it existed.
    async fn delete(&self, thread: &str) -> Result<bool>;

    /// Returns a number that identifies this opening of the database.
    ///
    /// A run stores the number in the thread that it claims, so that others can ask
    /// [`is_alive`](Self::is_alive) whether the claim still holds. The default is one random number
    /// for the whole process.
    fn owner(&self) -> u64 {
        static PROCESS_OWNER: LazyLock<u64> = LazyLock::new(crate::random::token);
        *PROCESS_OWNER
    }

    /// Returns whether the process behind another [`owner`](Self::owner) may still be running.
    ///
    /// The default returns `false`, which suits a database that one process uses at a time.
    async fn is_alive(&self, _owner: u64) -> Result<bool> {
        Ok(false)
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
