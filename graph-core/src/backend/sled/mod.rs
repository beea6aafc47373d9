//! Threads and the store in an embedded sled database.

mod chunks;
mod folder;
mod items;
mod packs;
mod threads;
mod writer;

use std::path::Path;
use std::sync::Arc;

use super::Compacted;
use crate::error::{Error, Result};
use crate::store::Store;
use folder::Folder;
use writer::Writer;

/// Keeps threads in a folder on this machine. One process can have it open; clones share it.
///
/// A write returns once it is on the disk. Writes that arrive together share one sync.
///
/// ```
/// # #[tokio::main] async fn main() -> stepgraph::NodeResult<()> {
/// # let folder = tempfile::tempdir()?;
/// let database = stepgraph::SledCheckpointer::open(&folder)?;
/// database.store().put(&["settings"], "language", "ko").await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct SledCheckpointer(Arc<Shared>);

// Dropped in this order, so that the folder is unlocked last.
struct Shared {
    writer: Writer,
    db: sled::Db,
    folder: Folder,
    owner: u64,
}

impl SledCheckpointer {
    /// Opens the database in the folder `path`, and creates it if the folder is missing or empty.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let folder = Folder::lock(path.as_ref(), true)?;
        Self::start(folder)
    }

    /// The same, but a missing database is an error.
    pub fn open_existing(path: impl AsRef<Path>) -> Result<Self> {
        Self::start(Folder::lock(path.as_ref(), false)?)
    }

    /// The store in the same database.
    pub fn store(&self) -> Store {
        Store::new(self.clone())
    }

    /// Rewrites a database that is not open, so that deleted data is gone and its space returns.
    ///
    /// It needs room for a copy of the live data. A crash leaves the old database or the new one.
    /// `progress` is told the bytes copied so far.
    pub fn compact(path: impl AsRef<Path>, progress: impl FnMut(u64)) -> Result<Compacted> {
        Folder::lock(path.as_ref(), false)?
            .compact(progress)
            .map(|(before, after)| Compacted { before, after })
    }

    /// How many times this opening has synced the disk. For our tests, and no part of the public API.
    #[doc(hidden)]
    pub fn syncs(&self) -> u64 {
        self.0.writer.syncs()
    }

    fn start(folder: Folder) -> Result<Self> {
        let (db, file) = folder.open()?;
        let writer = Writer::spawn(db.clone(), file)?;
        Ok(Self(Arc::new(Shared {
            writer,
            db,
            folder,
            owner: crate::random::token(),
        })))
    }

    fn db(&self) -> Result<&sled::Db> {
        self.0.writer.check().map(|()| &self.0.db)
    }

    /// Scans leave the async threads. A look-up of one key is quicker than that change of thread.
    async fn scan_with<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let this = self.clone();
        let done = tokio::task::spawn_blocking(move || read(&this)).await;
        done.map_err(|cause| Error::storage("cannot read the database", cause))?
    }
}

impl std::fmt::Debug for SledCheckpointer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("SledCheckpointer")
            .field(&self.0.folder.path())
            .finish()
    }
}

#[cfg(test)]
mod tests;
