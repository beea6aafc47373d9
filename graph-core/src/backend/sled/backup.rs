//! Backing up a database that this process or another may have open, and restoring a backup.

use std::io::{self, Read};
use std::path::Path;

use super::backup_file::{self, Output};
use super::database::Database;
use super::edits::Edit;
use super::files::build_error;
use super::folder::Folder;
use super::{chunks, keys};
use crate::checkpoint::internal_ids::is_internal;
use crate::error::{Error, ErrorKind, Result};

/// What a restored database holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Restored {
    /// How many threads it has.
    pub threads: u64,
    /// How many store items it has.
    pub items: u64,
}

/// Backs up the database in `folder`, through the process that has it open if there is one.
pub(super) fn back_up_folder(
    folder: &Path,
    file: &Path,
    mut progress: impl FnMut(u64),
) -> Result<u64> {
    let mut copied = 0;
    backup_file::write(file, |output| {
        copy_folder(folder, &mut |edits| {
            copied += size_of_edits(edits);
            progress(copied);
            output(edits)
        })
    })
}

fn copy_folder(folder: &Path, output: Output<'_>) -> Result<()> {
    if let Ok(stream) = connect(folder) {
        return receive(stream, output);
    }
    match Folder::lock_existing(folder) {
        Ok(folder) => Database::open(folder)?.read_handle().copy(output),
        // The other process may have been in the middle of opening the database.
        Err(busy) if busy.kind() == ErrorKind::Busy => match connect(folder) {
            Ok(stream) => receive(stream, output),
            Err(cause) => {
                let message = format!("{busy}, which cannot be asked for a backup");
                Err(Error::new(ErrorKind::Busy, message).caused_by(cause))
            }
        },
        Err(error) => Err(error),
    }
}

#[cfg(unix)]
fn connect(folder: &Path) -> io::Result<impl Read> {
    super::backup_socket::connect(folder)
}

#[cfg(not(unix))]
fn connect(_: &Path) -> io::Result<io::Empty> {
    Err(io::ErrorKind::Unsupported.into())
}

fn receive(stream: impl Read, output: Output<'_>) -> Result<()> {
    backup_file::decode(stream, output)
        .map_err(|error| error.with_subject("no backup was made of the open database"))
}

/// Builds a database in `folder` from the backup in `file`.
pub(super) fn restore(
    file: &Path,
    folder: &Path,
    mut progress: impl FnMut(u64),
) -> Result<Restored> {
    // The backup is checked first, so that a bad one leaves no folder behind.
    backup_file::read(file, &mut |_| Ok(()))?;
    let mut copied = 0;
    Folder::lock_new(folder)?.build_and_swap(|db| {
        backup_file::read(file, &mut |edits| {
            let applied = edits.iter().try_for_each(|edit| edit.apply(db));
            copied += size_of_edits(edits);
            progress(copied);
            applied.map_err(build_error)
        })?;
        count_contents(db)
    })
}

fn count_contents(db: &sled::Db) -> Result<Restored> {
    let mut restored = Restored {
        threads: 0,
        items: 0,
    };
    for scanned in chunks::scan(db, keys::SUMMARIES_START, keys::SUMMARIES_END) {
        let key = scanned?.key;
        if !is_internal(&keys::thread_of_summary(&key)) {
            restored.threads += 1;
        }
    }
    for scanned in chunks::scan(db, keys::ITEMS_START, keys::ITEMS_END) {
        scanned?;
        restored.items += 1;
    }
    Ok(restored)
}

fn size_of_edits(edits: &[Edit]) -> u64 {
    edits.iter().map(|edit| edit.size() as u64).sum()
}
