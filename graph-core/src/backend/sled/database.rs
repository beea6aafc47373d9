//! An open database, and the ways to read it.

use std::path::Path;
use std::sync::Arc;

#[cfg(unix)]
use super::backup_socket::BackupSocket;
use super::folder::Folder;
use super::read_handle::ReadHandle;
use super::writer::Writer;
use crate::backend::item_changes::ItemChanges;
use crate::checkpoint::{Channels, Notifier};
use crate::error::{Error, Result};

/// An open database: its locked folder, sled's handle, and the thread that writes to it.
///
/// The clones of one `SledCheckpointer` share it. They read from sled directly, and make every
/// change through the writer.
pub(super) struct Database {
    // Fields are dropped in this order: the readers let go of sled, the writer finishes and closes
    // it, and only then is the folder unlocked.
    #[cfg(unix)]
    _backup_socket: Option<BackupSocket>,
    read_handle: Arc<ReadHandle>,
    writer: Writer,
    folder: Folder,
    /// A random number that identifies this opening in the threads that its runs claim.
    owner: u64,
    notifier: Notifier,
    channels: Channels,
    item_changes: Arc<ItemChanges>,
}

impl Database {
    pub(super) fn open(folder: Folder) -> Result<Self> {
        let durable = folder.open_sled()?;
        let read_handle = Arc::new(ReadHandle::new(durable.db().clone()));
        let writer = Writer::spawn(durable, Arc::clone(&read_handle))?;
        Ok(Self {
            #[cfg(unix)]
            _backup_socket: listen_for_backups(&folder, &read_handle),
            read_handle,
            writer,
            folder,
            owner: crate::random::token(),
            notifier: Notifier::new(),
            channels: Channels::default(),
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

    pub(super) fn channels(&self) -> &Channels {
        &self.channels
    }

    pub(super) fn item_changes(&self) -> &Arc<ItemChanges> {
        &self.item_changes
    }

    pub(super) fn writer(&self) -> &Writer {
        &self.writer
    }

    pub(super) fn read_handle(&self) -> &ReadHandle {
        &self.read_handle
    }

    /// Keeps the writer from applying a commit until the guard is dropped. Hold it while reading a
    /// value that a write may replace, such as a summary or an item.
    pub(super) fn pause_writer(&self) -> impl Sized {
        self.read_handle.pause_writer()
    }

    /// Returns sled's handle for reading. Fails if a write has failed, because sled would then show
    /// data that is not on the disk.
    pub(super) fn reader(&self) -> Result<&sled::Db> {
        self.read_handle.db()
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

/// Some file systems cannot hold a socket. The database works without one, and whoever then asks
/// for a backup from another process is told that it cannot be had.
#[cfg(unix)]
fn listen_for_backups(folder: &Folder, read_handle: &Arc<ReadHandle>) -> Option<BackupSocket> {
    BackupSocket::listen(folder.absolute_path(), Arc::clone(read_handle))
        .inspect_err(|error| tracing::warn!(%error, "other processes cannot back up the database"))
        .ok()
}
