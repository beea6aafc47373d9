//! Helpers for files and locks, and the errors that the back end's files share.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::error::Error;

/// How long to wait for a lock. A process that has just closed the database can take a few
/// milliseconds to let go of it.
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);
const LOCK_RETRY_DELAY: Duration = Duration::from_millis(2);

/// Ends every message about damage to the database's files.
const ADVICE: &str = "Restore a backup, or copy all that is whole into a new folder with \
    `stepgraph threads salvage` or `SledCheckpointer::salvage`";

/// Repeats `attempt` for up to [`LOCK_TIMEOUT`] while it fails because someone else holds a lock.
pub(super) fn retry_while_locked<T, E>(
    mut attempt: impl FnMut() -> Result<T, E>,
    is_lock_error: impl Fn(&E) -> bool,
) -> Result<T, E> {
    let started = Instant::now();
    loop {
        match attempt() {
            Err(error) if is_lock_error(&error) && started.elapsed() < LOCK_TIMEOUT => {
                std::thread::sleep(LOCK_RETRY_DELAY);
            }
            result => return result,
        }
    }
}

/// Locks a file until it is closed, and waits briefly if it is locked already.
pub(super) fn lock(file: &File) -> Result<(), TryLockError> {
    retry_while_locked(
        || file.try_lock(),
        |error| matches!(error, TryLockError::WouldBlock),
    )
}

/// Makes a file's contents, or a folder's list of entries, durable.
pub(super) fn sync_path(path: &Path) -> io::Result<()> {
    if !path.is_dir() {
        return File::options().write(true).open(path)?.sync_all();
    }
    // Only Unix lets a folder be opened as a file.
    if cfg!(unix) {
        File::open(path)?.sync_all()?;
    }
    Ok(())
}

/// Makes a folder and everything below it durable.
pub(super) fn sync_tree(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            sync_tree(&entry?.path())?;
        }
    }
    sync_path(path)
}

/// Makes the name of a new file or folder durable. A failure is tolerated, because this process may
/// have no right to open the folder above.
pub(super) fn sync_parent(path: &Path) {
    if let Ok(path) = path.canonicalize()
        && let Some(parent) = path.parent()
    {
        let _ = sync_path(parent);
    }
}

/// Returns the size of a file, or of all the files below a folder. What cannot be read counts as 0.
pub(super) fn size_on_disk(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flatten()
            .map(|entry| size_on_disk(&entry.path()))
            .sum(),
        Err(_) => path.metadata().map_or(0, |metadata| metadata.len()),
    }
}

pub(super) fn open_error(path: &Path, cause: io::Error) -> Error {
    let message = format!("cannot open the database {}", path.display());
    Error::storage(message, cause)
}

/// Reports a `problem` that was found before the database at `path` was opened.
pub(super) fn damage_error(path: &Path, problem: &str) -> Error {
    let path = path.display();
    Error::damaged(format!(
        "the database {path} is damaged, and was not opened: {problem}. {ADVICE}"
    ))
}

/// Converts an error of sled while an open database is read.
pub(super) fn read_error(cause: sled::Error) -> Error {
    sled_error("cannot read the database", cause)
}

/// Converts an error of sled while a new database is built.
pub(super) fn build_error(cause: sled::Error) -> Error {
    sled_error("cannot write the new database", cause)
}

/// Converts an error of sled. `operation` says what failed.
pub(super) fn sled_error(operation: &str, cause: sled::Error) -> Error {
    match cause {
        sled::Error::Corruption { .. } => Error::damaged(format!(
            "{operation}: one of its pages is damaged. {ADVICE}"
        )),
        sled::Error::Io(cause) => Error::storage(operation, cause),
        cause => Error::storage(operation, cause.to_string()),
    }
}
