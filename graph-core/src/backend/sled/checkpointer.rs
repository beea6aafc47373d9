//! The public handle to a sled database. `threads` and `items` implement the storage traits for it.

use std::path::Path;
use std::sync::Arc;

use super::database::Database;
use super::folder::Folder;
use crate::backend::compacted::Compacted;
use crate::error::Result;
use crate::store::Store;

/// Keeps threads and store items in a folder on this machine.
///
/// One process at a time can have the folder open. Clones share the open database, which closes
/// when the last clone and the last of its stores are dropped.
///
/// A write returns once it is on the disk. Writes that arrive together share one sync. After a
/// write has failed, as on a full disk, every call fails until the database is opened again.
///
/// ```
/// # #[tokio::main] async fn main() -> stepgraph::NodeResult<()> {
/// # let folder = tempfile::tempdir()?;
/// let database = stepgraph::SledCheckpointer::open(&folder)?;
/// database.store().put(&["settings"], "language", "ko").await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct SledCheckpointer {
    pub(super) database: Arc<Database>,
}

impl SledCheckpointer {
    /// Opens the database in the folder `path`, and creates it if the folder is missing or empty.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let folder = Folder::lock_or_create(path.as_ref())?;
        Self::open_folder(folder)
    }

    /// Opens the database in the folder `path`, and fails with
    /// [`ErrorKind::NotFound`](crate::ErrorKind::NotFound) if there is none.
    pub fn open_existing(path: impl AsRef<Path>) -> Result<Self> {
        let folder = Folder::lock_existing(path.as_ref())?;
        Self::open_folder(folder)
    }

    /// Returns a store that keeps its items in this database.
    pub fn store(&self) -> Store {
        Store::new(self.clone())
    }

    /// Rewrites a database that is not open, so that deleted data is gone and its space is freed.
    ///
    /// It needs room for a copy of the live data. A crash leaves the old database or the new one.
    /// `progress` is called with the number of bytes copied so far.
    pub fn compact(path: impl AsRef<Path>, progress: impl FnMut(u64)) -> Result<Compacted> {
        let folder = Folder::lock_existing(path.as_ref())?;
        folder.compact(progress)
    }

    /// Returns how many times the disk was synced since the database was opened. This is for
    /// stepgraph's own tests, and is no part of the public API.
    #[doc(hidden)]
    pub fn syncs(&self) -> u64 {
        self.database.writer().syncs()
    }

    fn open_folder(folder: Folder) -> Result<Self> {
        let database = Arc::new(Database::open(folder)?);
        Ok(Self { database })
    }
}

impl std::fmt::Debug for SledCheckpointer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("SledCheckpointer")
            .field(&self.database.path())
            .finish()
    }
}
