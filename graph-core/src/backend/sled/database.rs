//! An open database, and the ways to read it.

use std::path::Path;
use std::sync::Arc;

use super::folder::Folder;
use super::writer::Writer;
use crate::backend::item_changes::ItemChanges;
use crate::checkpoint::Notifier;
use crate::error::{Error, Result};

/// An open database: its locked folder, sled's handle, and the thread that writes to it.
///
/// The clones of one `SledCheckpointer` share it. They read from sled directly, and make every
/// change through the writer.
pub(super) struct Database {
    // Fields are dropped in this order: the writer finishes, sled closes, and only then is the
    // folder unlocked.
    writer: Writer,
    db: sled::Db,
    folder: Folder,
    /// A random number that identifies this opening in the threads that its runs claim.
    owner: u64,
    notifier: Notifier,
    item_changes: Arc<ItemChanges>,
}

impl Database {
    pub(super) fn open(folder: Folder) -> Result<Self> {
        let db = folder.open_db()?;
        let log_file = folder.open_log_file()?;
        let writer = Writer::spawn(db.clone(), log_file)?;
        Ok(Self {
            writer,
            db,
            folder,
            owner: crate::random::token(),
            notifier: Notifier::new(),
            item_changes: Arc::default(),
        })
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn owner(&self) -> u64 {
        self.owner
    }

    pub(super) fn notifier(&self) -> &Notifier {
        &self.notifier
    }

    pub(super) fn item_changes(&self) -> &Arc<ItemChanges> {
        &self.item_changes
    }

    pub(super) fn writer(&self) -> &Writer {
        &self.writer
    }

    /// Returns sled's handle for reading. Fails if a write has failed, because sled would then show
    /// data that is not on the disk.
    pub(super) fn reader(&self) -> Result<&sled::Db> {
        self.writer.check_healthy()?;
        Ok(&self.db)
    }

    /// Runs `read` on tokio's blocking pool, so that a long scan does not hold up async tasks. A
    /// look-up of one key does not come here, since it takes less time than the change of thread.
    pub(super) async fn spawn_read<T: Send + 'static>(
        self: &Arc<Self>,
        read: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let database = Arc::clone(self);
        match tokio::task::spawn_blocking(move || read(&database)).await {
            Ok(result) => result,
            Err(cause) => Err(Error::storage("cannot read the database", cause)),
        }
    }
}
