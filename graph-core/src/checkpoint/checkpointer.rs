//! The trait that a database implements to keep threads.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;

use super::changes::ThreadChanges;
use super::channels::Channels;
use super::index::{IndexPage, IndexScan};
use super::phase::Phase;
use super::query::Query;
use super::records::Records;
use super::summary::Summary;
use super::write::Write;
use crate::clock::Time;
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

    /// Returns the summaries of the threads of `graphs` that have a wake time, whether it has
    /// passed or not. It returns the first `limit` by that time, and by id among equal times.
    ///
    /// The default lists all such threads and sorts them. A database with an index should read
    /// about `limit` summaries, however many threads sleep.
    async fn list_due(&self, graphs: &[String], limit: usize) -> Result<Vec<Summary>> {
        let mut due = Vec::new();
        for graph in graphs {
            let query = Query::new().graph(graph).due_by(Time::LATEST.into());
            due.extend(self.list(&query).await?);
        }
        Ok(earliest_due(due, limit))
    }

    /// Returns the summaries of the threads of `graphs` that are in `phase`. It returns the first
    /// `limit` by id of those whose ids sort after `after`.
    ///
    /// The default lists each graph in turn. A database across a network should ask only once.
    async fn list_in_phase(
        &self,
        graphs: &[String],
        phase: Phase,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Summary>> {
        let mut summaries = Vec::new();
        for graph in graphs {
            let mut query = Query::new().graph(graph).phase(phase);
            query.after = (!after.is_empty()).then(|| after.into());
            query.limit = (limit < usize::MAX).then_some(limit);
            summaries.extend(self.list(&query).await?);
        }
        summaries.sort_by(|a, b| a.id().cmp(b.id()));
        summaries.truncate(limit);
        Ok(summaries)
    }

    /// Removes a thread with its records. Returns whether it existed.
    async fn delete(&self, thread: &str) -> Result<bool>;

    /// Subscribes to the deletes of threads, and to the writes that leave a thread with a wake time
    /// or not running. Each is reported after it is durable, whichever process made it.
    ///
    /// A process that dies just after a write may never report it, so a subscriber should also look
    /// for itself now and then. The default returns `None`, which tells the caller to poll. To
    /// implement this, keep a [`Notifier`](crate::checkpoint::Notifier).
    fn subscribe(&self) -> Option<ThreadChanges> {
        None
    }

    /// Returns the channels on which the users of this database can send each other messages. The
    /// default returns `None`, for a database that has none.
    fn channels(&self) -> Option<Channels> {
        None
    }

    /// Returns whether other processes may write to the database while this one has it open.
    ///
    /// If they may not, a subscriber misses nothing, and need not look for itself. The default
    /// returns `true`, which is always safe.
    fn is_shared(&self) -> bool {
        true
    }

    /// Returns whether the threads outlive this process. The default is `true`.
    ///
    /// If they do, a run decodes each value before it is written, and refuses one that no later
    /// process could read. A debug build does so in either case.
    fn is_durable(&self) -> bool {
        true
    }

    /// Returns a number that identifies this opening of the database.
    ///
    /// A run stores the number in the thread that it claims, so that others can ask
    /// [`is_alive`](Self::is_alive) whether the claim still holds. The default is one random number
    /// for the whole process.
    fn owner(&self) -> u64 {
        crate::random::process_token()
    }

    /// Returns whether the process behind another [`owner`](Self::owner) may still be running.
    ///
    /// The default returns `false`, which suits a database that one process uses at a time.
    async fn is_alive(&self, _owner: u64) -> Result<bool> {
        Ok(false)
    }

    /// Builds the index of a [`Catalog`](crate::catalog::Catalog), if the back end can keep one.
    /// This is no part of the public API.
    #[doc(hidden)]
    async fn build_index(&self) -> Result<()> {
        Ok(())
    }

    /// Reads that index, or returns `None` if there is none. This is no part of the public API.
    #[doc(hidden)]
    async fn scan_index(&self, _scan: &IndexScan) -> Result<Option<IndexPage>> {
        Ok(None)
    }

    /// Returns a way to append that never waits, which spares each write a future and a lock. This
    /// is for `MemoryCheckpointer`, and is no part of the public API.
    #[doc(hidden)]
    fn immediate(&self) -> Option<Box<dyn ImmediateAppend>> {
        None
    }
}

/// Does what [`Checkpointer::append`] does, in no more time than a lock may be held for.
#[doc(hidden)]
pub trait ImmediateAppend: Send + Sync {
    fn append_now(&self, write: Write<'_>) -> Result<()>;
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

    async fn list_due(&self, graphs: &[String], limit: usize) -> Result<Vec<Summary>> {
        (**self).list_due(graphs, limit).await
    }

    async fn delete(&self, thread: &str) -> Result<bool> {
        (**self).delete(thread).await
    }

    async fn build_index(&self) -> Result<()> {
        (**self).build_index().await
    }

    async fn scan_index(&self, scan: &IndexScan) -> Result<Option<IndexPage>> {
        (**self).scan_index(scan).await
    }

    fn subscribe(&self) -> Option<ThreadChanges> {
        (**self).subscribe()
    }

    async fn list_in_phase(
        &self,
        graphs: &[String],
        phase: Phase,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Summary>> {
        (**self).list_in_phase(graphs, phase, after, limit).await
    }

    fn channels(&self) -> Option<Channels> {
        (**self).channels()
    }

    fn is_shared(&self) -> bool {
        (**self).is_shared()
    }

    fn is_durable(&self) -> bool {
        (**self).is_durable()
    }

    fn owner(&self) -> u64 {
        (**self).owner()
    }

    async fn is_alive(&self, owner: u64) -> Result<bool> {
        (**self).is_alive(owner).await
    }

    fn immediate(&self) -> Option<Box<dyn ImmediateAppend>> {
        (**self).immediate()
    }
}

/// Lists the threads that match `query`, even with a checkpointer that translates only the fields
/// that a query had in format 1.
pub(crate) async fn list_matching(
    checkpointer: &dyn Checkpointer,
    query: &Query,
) -> Result<Vec<Summary>> {
    let mut page_query = query.clone();
    page_query.after = query.lower_bound().map(String::from);
    let limit = query.limit.unwrap_or(usize::MAX);
    let mut matches = Vec::new();
    loop {
        let page = checkpointer.list(&page_query).await?;
        let is_last_page = page.len() < limit;
        page_query.after = page.last().map(|summary| summary.id().into());
        let wanted = page
            .into_iter()
            .filter(|summary| query.matches_newer_conditions(summary));
        matches.extend(wanted);
        if is_last_page || matches.len() >= limit {
            matches.truncate(limit);
            return Ok(matches);
        }
    }
}

/// Keeps the `limit` threads that wake first, in that order, and each of them once.
pub(crate) fn earliest_due(mut summaries: Vec<Summary>, limit: usize) -> Vec<Summary> {
    summaries.retain(|summary| summary.wake.is_some());
    summaries.sort_by(|a, b| a.id().cmp(b.id()));
    summaries.dedup_by(|a, b| a.id() == b.id());
    // The sort is stable, so threads with equal times stay in the order of their ids.
    summaries.sort_by_key(|summary| summary.wake);
    summaries.truncate(limit);
    summaries
}
