//! The public handle to a sled database. `threads` and `items` implement the storage traits for it.

use std::path::Path;
use std::sync::Arc;

use super::backup::{self, Restored};
use super::backup_file;
use super::database::Database;
use super::folder::Folder;
use super::salvage::{self, Salvaged};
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
    ///
    /// The files are checked first. If they are damaged, nothing is changed, and the error has the
    /// kind [`Damaged`](crate::ErrorKind::Damaged); see [`salvage`](Self::salvage).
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

    /// Writes all threads and items to the new file `file`, as they are at one instant during the
    /// call, and returns the file's size.
    ///
    /// Writes go on meanwhile. The file gets its name only once it is whole, on the disk and
    /// checked. Values that are stored encrypted stay encrypted.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> stepgraph::NodeResult<()> {
    /// # let temporary = tempfile::tempdir()?;
    /// # let [folder, file, new_folder] = ["a", "b", "c"].map(|name| temporary.path().join(name));
    /// use stepgraph::SledCheckpointer;
    ///
    /// let database = SledCheckpointer::open(&folder)?;
    /// database.store().put(&["settings"], "language", "ko").await?;
    /// database.backup(&file).await?;
    ///
    /// let restored = SledCheckpointer::restore(&file, &new_folder, |_| {})?;
    /// assert_eq!(restored.items, 1);
    /// # Ok(()) }
    /// ```
    pub async fn backup(&self, file: impl AsRef<Path>) -> Result<u64> {
        let file = file.as_ref().to_owned();
        let write = move |database: &Database| {
            backup_file::write(&file, |output| database.read_handle().copy(output))
        };
        self.database.spawn_read(write).await
    }

    /// Does what [`backup`](Self::backup) does for the database in the folder `path`, which may be
    /// closed or, on Unix, open in another process of the same user.
    ///
    /// `progress` is called with the number of bytes copied so far.
    pub fn backup_folder(
        path: impl AsRef<Path>,
        file: impl AsRef<Path>,
        progress: impl FnMut(u64),
    ) -> Result<u64> {
        backup::back_up_folder(path.as_ref(), file.as_ref(), progress)
    }

    /// Creates a database in the folder `path` from the backup in `file`.
    ///
    /// It refuses a folder that holds a database, and a backup that is altered or cut short.
    /// `progress` is called with the number of bytes copied so far.
    pub fn restore(
        file: impl AsRef<Path>,
        path: impl AsRef<Path>,
        progress: impl FnMut(u64),
    ) -> Result<Restored> {
        backup::restore(file.as_ref(), path.as_ref(), progress)
    }

    /// Copies every whole thread and item of the damaged database in the folder `from` into a new
    /// database in the folder `to`, and reports what is lost.
    ///
    /// It changes nothing in `from`, and needs no key for encrypted values. `progress` is called
    /// with the number of bytes copied so far.
    pub fn salvage(
        from: impl AsRef<Path>,
        to: impl AsRef<Path>,
        progress: impl FnMut(u64),
    ) -> Result<Salvaged> {
        salvage::salvage(from.as_ref(), to.as_ref(), progress)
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
