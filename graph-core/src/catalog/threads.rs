//! The [`Catalog`], and what it does with one thread.

use std::sync::Arc;
use std::time::SystemTime;

use super::info::{ThreadInfo, read_parts, read_summary};
use super::matches::Matches;
use super::search::Search;
use crate::archive::Archive;
use crate::checkpoint::index::Parts;
use crate::checkpoint::{Checkpointer, Phase, check_thread_id};
use crate::error::{ErrorKind, Result};
use crate::log::{Details, StoredDetails, details_id, no_thread};

/// Creates, describes and finds threads, whatever their graphs. Clones are cheap.
///
/// A thread's [`Details`] are part of the thread: [`Archive`] deletes, copies and exports them with
/// it. Threads that runs have created are in the catalog too.
///
/// ```
/// # #[tokio::main] async fn main() -> stepgraph::Result<()> {
/// use serde_json::json;
/// use stepgraph::catalog::{Catalog, Details, Search};
///
/// let catalog = Catalog::new(stepgraph::Archive::new(stepgraph::MemoryCheckpointer::new()));
/// catalog.build_index().await?;
/// let mut details = Details::default();
/// details.metadata.insert("user".into(), json!({ "name": "ada", "team": "blue" }));
/// assert!(catalog.create("trip", details).await?);
///
/// let mut found = catalog.search(Search::new().metadata("user", json!({ "team": "blue" })));
/// assert_eq!(found.next().await?.unwrap().id(), "trip");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Catalog {
    pub(super) archive: Archive,
}

impl Catalog {
    /// Works on the threads of `archive`, with its clock.
    pub fn new(archive: Archive) -> Self {
        Self { archive }
    }

    /// Builds the index that searches use, unless the database has it. From then on, every process
    /// that writes to the database keeps it up to date.
    ///
    /// sled and PostgreSQL have such an index. Without it, each search reads all summaries.
    pub async fn build_index(&self) -> Result<()> {
        self.checkpointer().build_index().await
    }

    /// Creates a thread that has no records yet. Returns false, and changes nothing, if it exists.
    /// Of several calls for one id, in any processes, only one returns true.
    pub async fn create(&self, id: &str, details: Details) -> Result<bool> {
        if read_parts(&**self.checkpointer(), id).await?.exists() {
            return Ok(false);
        }
        self.add_details(id, StoredDetails::new(details, self.archive.now()))
            .await
    }

    /// Gives a thread details that were made at an earlier time and kept elsewhere. It creates the
    /// thread if need be. Returns false, and changes nothing, if the thread has details.
    #[doc(hidden)]
    pub async fn import(&self, id: &str, details: Details, created: SystemTime) -> Result<bool> {
        check_thread_id(id)?;
        self.add_details(id, StoredDetails::new(details, created.into()))
            .await
    }

    /// Returns whether a thread exists. If it has had a run, this takes one read.
    pub async fn exists(&self, id: &str) -> Result<bool> {
        check_thread_id(id)?;
        let [own, queue, details] = Parts::ids(id);
        // The thread's own log is read again, in case its first run has ended meanwhile.
        for log in [&own, &details, &queue, &own] {
            if let Some(summary) = read_summary(&**self.checkpointer(), log).await?
                && (*log != queue || summary.phase != Phase::Done)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns a thread, even a damaged one, or `None` if it does not exist.
    pub async fn get(&self, id: &str) -> Result<Option<ThreadInfo>> {
        ThreadInfo::read(&**self.checkpointer(), id).await
    }

    /// Changes the details of a thread, without disturbing a run. If another process changes them at
    /// the same time, `change` is called again with the newer ones.
    pub async fn update(
        &self,
        id: &str,
        mut change: impl FnMut(&mut Details) + Send,
    ) -> Result<()> {
        let checkpointer = &**self.checkpointer();
        loop {
            let parts = read_parts(checkpointer, id).await?;
            if !parts.exists() {
                return Err(no_thread(id));
            }
            let mut details = Details::read(checkpointer, id).await?.unwrap_or_default();
            change(&mut details);
            let mut stored = StoredDetails::new(details, self.archive.now());
            stored.created = parts.created();
            let tip = parts.details.as_ref().map(|summary| summary.tip);
            match stored.write(checkpointer, id, tip).await {
                Err(error) if error.kind() == ErrorKind::Busy => continue,
                written => written?,
            }
            // No tip guards new details against a delete, and they must not bring the thread back.
            if tip.is_none() {
                let mut after = read_parts(checkpointer, id).await?;
                after.details = None;
                if !after.exists() {
                    checkpointer.delete(&details_id(id)).await?;
                    return Err(no_thread(id));
                }
            }
            return Ok(());
        }
    }

    /// Copies a thread as [`Archive::copy`] does, but the copy counts as created now.
    pub async fn copy(&self, from: &str, to: &str) -> Result<()> {
        let now = self.archive.now();
        self.archive.copy_at(from, to, Some(now)).await
    }

    /// Finds threads. With an index, the cost follows the number of threads that are asked for, or
    /// at worst the number that meet the rarest condition.
    pub fn search(&self, search: Search) -> Matches {
        Matches::new(self.checkpointer().clone(), search, None)
    }

    pub(super) fn checkpointer(&self) -> &Arc<dyn Checkpointer> {
        self.archive.checkpointer()
    }

    async fn add_details(&self, id: &str, details: StoredDetails) -> Result<bool> {
        match details.write(&**self.checkpointer(), id, None).await {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == ErrorKind::Busy => Ok(false),
            Err(error) => Err(error),
        }
    }
}
