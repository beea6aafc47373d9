//! The database's folder: its lock, and how a database is created or replaced in it.
//!
//! sled's files live one level down, in `data`, so that another database can take their place by a
//! rename. Creation and compaction both work that way:
//!
//! 1. The new database is built in `data.partial` and synced.
//! 2. `data.partial` is renamed to `data.ready`. From here on, the new database is the one that counts.
//! 3. `data`, if it exists, is renamed to `data.old`, and `data.ready` is renamed to `data`.
//! 4. `data.old` is removed.
//!
//! Whoever locks the folder next discards a `data.partial` and carries out what is left of steps 3
//! and 4. A crash at any point therefore leaves one whole database, the old or the new.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::keys;
use crate::backend::compacted::Compacted;
use crate::error::{Error, ErrorKind, Result};

/// The file that is locked while the database is open. It holds the id of the process that locked
/// it last, and its presence marks the folder as a database.
const LOCK_FILE: &str = "stepgraph.lock";
const DATA_DIR: &str = "data";
const PARTIAL_DIR: &str = "data.partial";
const READY_DIR: &str = "data.ready";
const OLD_DIR: &str = "data.old";
/// The file within `DATA_DIR` to which sled appends its changes.
const SLED_LOG_FILE: &str = "db";

/// How long to wait for a lock. A process that has just closed the database can take a few
/// milliseconds to let go of it.
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);
const LOCK_RETRY_DELAY: Duration = Duration::from_millis(2);

/// The size of sled's cache, in place of its default of 1 GB. sled counts stored bytes, and takes
/// about twice as much memory.
const CACHE_SIZE: u64 = 32 << 20;

/// A database's folder, locked against every other opening for as long as this value lives.
///
/// An open database holds one, and so does a compaction. By the time a `Folder` is handed out, any
/// swap that a crash interrupted has been finished.
pub(super) struct Folder {
    path: PathBuf,
    /// Closing this file releases the lock, also when the process dies.
    _lock_file: File,
}

impl Folder {
    /// Locks the folder at `path`, which may be missing or empty.
    pub(super) fn lock_or_create(path: &Path) -> Result<Self> {
        if !is_database(path) {
            fs::create_dir_all(path).map_err(|cause| open_error(path, cause))?;
            let has_files = has_visible_files(path).map_err(|cause| open_error(path, cause))?;
            // The files may be those of another process that is creating the database right now.
            // It creates the lock file first, so looking for that again tells the two cases apart.
            if has_files && !is_database(path) {
                let path = path.display();
                let message = format!("{path} holds other files; a database needs its own folder");
                return Err(Error::usage(message));
            }
        }
        Self::lock(path)
    }

    /// Locks the folder at `path`, which must already hold a database.
    pub(super) fn lock_existing(path: &Path) -> Result<Self> {
        if !is_database(path) {
            let message = format!("there is no database at {}", path.display());
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        Self::lock(path)
    }

    fn lock(path: &Path) -> Result<Self> {
        let folder = Self {
            path: path.into(),
            _lock_file: acquire_lock_file(path)?,
        };
        folder
            .finish_swap()
            .map_err(|cause| open_error(path, cause))?;
        Ok(folder)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Opens the sled database, after creating it if the folder has none.
    pub(super) fn open_db(&self) -> Result<sled::Db> {
        let data = self.path.join(DATA_DIR);
        if !data.exists() {
            // sled cannot open a database whose creation was cut short, so it is built aside.
            self.build_and_swap(insert_padding)
                .map_err(|cause| open_error(&self.path, cause))?;
        }
        open_sled(&data).map_err(|cause| open_error(&self.path, cause))
    }

    /// Opens a second handle to sled's log file, through which the writer syncs it.
    pub(super) fn open_log_file(&self) -> Result<File> {
        let log_file = self.path.join(DATA_DIR).join(SLED_LOG_FILE);
        File::options()
            .write(true)
            .open(log_file)
            .map_err(|cause| open_error(&self.path, cause))
    }

    /// Replaces the database with a copy of its live entries.
    pub(super) fn compact(&self, progress: impl FnMut(u64)) -> Result<Compacted> {
        let before = size_on_disk(&self.path);
        let old_db = self.open_db()?;
        // A database whose log cannot be written is refused here, as it is by `open`.
        self.open_log_file()?;
        // The closure owns the old database, so that it is closed before its files are renamed.
        let copy = move |new_db: &sled::Db| copy_entries(&old_db, new_db, progress);
        if let Err(cause) = self.build_and_swap(copy) {
            // If the partial copy cannot be removed now, the next opening removes it.
            let _ = fs::remove_dir_all(self.path.join(PARTIAL_DIR));
            return Err(Error::storage(
                "cannot compact the database, which is unchanged",
                cause,
            ));
        }
        let after = size_on_disk(&self.path);
        Ok(Compacted { before, after })
    }

    /// Creates a new database, lets `fill` write to it, and puts it in place once it is whole and
    /// on the disk.
    fn build_and_swap(&self, fill: impl FnOnce(&sled::Db) -> io::Result<()>) -> io::Result<()> {
        let partial = self.path.join(PARTIAL_DIR);
        let db = open_sled(&partial)?;
        fill(&db)?;
        db.flush()?;
        drop(db);
        for entry in fs::read_dir(&partial)? {
            sync_path(&entry?.path())?;
        }
        sync_path(&partial)?;

        fs::rename(partial, self.path.join(READY_DIR))?;
        self.finish_swap()?;

        // The folder itself may be new, and then its entry in the parent needs a sync too. A failure
        // is tolerated, because this process may have no right to open the parent.
        let parent = self.path.canonicalize()?.join("..");
        let _ = sync_path(&parent);
        Ok(())
    }

    /// Puts a ready database in place, and removes what is left of partial and old ones. It can
    /// start from wherever a crash stopped an earlier call.
    fn finish_swap(&self) -> io::Result<()> {
        let data = self.path.join(DATA_DIR);
        let partial = self.path.join(PARTIAL_DIR);
        let ready = self.path.join(READY_DIR);
        let old = self.path.join(OLD_DIR);
        if ready.exists() {
            if data.exists() {
                fs::rename(&data, &old)?;
            }
            fs::rename(ready, data)?;
            sync_path(&self.path)?;
        }
        for leftover in [partial, old] {
            if leftover.exists() {
                fs::remove_dir_all(leftover)?;
            }
        }
        Ok(())
    }
}

fn is_database(path: &Path) -> bool {
    path.join(LOCK_FILE).exists()
}

/// Returns whether a folder holds anything but the hidden files and `lost+found` that file managers
/// and mounts leave in folders that are otherwise empty.
fn has_visible_files(path: &Path) -> io::Result<bool> {
    for entry in fs::read_dir(path)?.flatten() {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        if !name.starts_with('.') && name != "lost+found" {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Locks the lock file in the folder `path`, and writes this process's id into it.
fn acquire_lock_file(path: &Path) -> Result<File> {
    let lock_path = path.join(LOCK_FILE);
    let mut file = File::options()
        .create(true)
        .append(true)
        .open(&lock_path)
        .map_err(|cause| open_error(path, cause))?;
    let locked = retry_while_locked(
        || file.try_lock(),
        |error| matches!(error, TryLockError::WouldBlock),
    );
    match locked {
        Ok(()) => {}
        Err(TryLockError::Error(cause)) => return Err(open_error(path, cause)),
        Err(TryLockError::WouldBlock) => {
            let contents = fs::read_to_string(&lock_path).unwrap_or_default();
            let process = contents.trim();
            let path = path.display();
            let message = format!("the database {path} is in use by process {process}");
            return Err(Error::new(ErrorKind::Busy, message));
        }
    }
    // The id serves only the message above, so a full disk need not keep the database from opening.
    let _ = write_process_id(&mut file);
    Ok(file)
}

fn write_process_id(file: &mut File) -> io::Result<()> {
    file.set_len(0)?;
    write!(file, "{}", std::process::id())
}

/// Repeats `attempt` for up to [`LOCK_TIMEOUT`] while it fails because someone else holds a lock.
fn retry_while_locked<T, E>(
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

fn open_sled(path: &Path) -> io::Result<sled::Db> {
    let config = sled::Config::new()
        .path(path)
        .cache_capacity(CACHE_SIZE)
        // The writer thread does all the flushing, so sled needs no timer for it.
        .flush_every_ms(None);
    // sled has a lock of its own, and only the text of its error says that the lock is held.
    let db = retry_while_locked(
        || config.open(),
        |error| error.to_string().contains("could not acquire lock"),
    )?;
    Ok(db)
}

/// Gives a new database the empty entries that keep summaries and records on separate pages.
fn insert_padding(db: &sled::Db) -> io::Result<()> {
    for key in keys::padding_keys() {
        db.insert(key, &[])?;
    }
    Ok(())
}

/// Copies every entry, and calls `progress` after each with the number of bytes copied so far.
fn copy_entries(from: &sled::Db, to: &sled::Db, mut progress: impl FnMut(u64)) -> io::Result<()> {
    let mut copied = 0;
    for entry in from.iter() {
        let (key, value) = entry?;
        copied += (key.len() + value.len()) as u64;
        to.insert(key, value)?;
        progress(copied);
    }
    Ok(())
}

/// Makes a file's contents, or a folder's list of entries, durable.
fn sync_path(path: &Path) -> io::Result<()> {
    if !path.is_dir() {
        return File::options().write(true).open(path)?.sync_all();
    }
    // Only Unix lets a folder be opened as a file.
    if cfg!(unix) {
        File::open(path)?.sync_all()?;
    }
    Ok(())
}

/// Returns the size of a file, or of all the files below a folder. What cannot be read counts as 0.
fn size_on_disk(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flatten()
            .map(|entry| size_on_disk(&entry.path()))
            .sum(),
        Err(_) => path.metadata().map_or(0, |metadata| metadata.len()),
    }
}

fn open_error(path: &Path, cause: io::Error) -> Error {
    let message = format!("cannot open the database {}", path.display());
    Error::storage(message, cause)
}
