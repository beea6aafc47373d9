//! The database's folder: its lock, and how a database is created or replaced in it.
//!
//! The database's files live one level down, in `data`, so that another database can take their
//! place by a rename. Creation, compaction, restoring and salvaging all work that way:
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

use super::durable::{self, DurableSled};
use super::files::{
    self, build_error, open_error, size_on_disk, sled_error, sync_parent, sync_path,
};
use super::keys;
use super::layout::{DataDir, FORMAT};
use crate::backend::compacted::Compacted;
use crate::error::{Error, ErrorKind, Result};

/// The file that is locked while the database is open. It holds the id of the process that locked
/// it last, and its presence marks the folder as a database.
const LOCK_FILE: &str = "stepgraph.lock";
const DATA_DIR: &str = "data";
const PARTIAL_DIR: &str = "data.partial";
const READY_DIR: &str = "data.ready";
const OLD_DIR: &str = "data.old";

/// A database's folder, locked against every other opening for as long as this value lives.
///
/// An open database holds one, and so does a compaction. By the time a `Folder` is handed out, its
/// format is known not to be a later one, and any swap that a crash interrupted has been finished.
pub(super) struct Folder {
    /// The path as the user gave it, for messages.
    path: PathBuf,
    /// The path that stays right if the process changes its working directory.
    absolute_path: PathBuf,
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
            return Err(not_found_error(path));
        }
        let folder = Self::lock(path)?;
        if !folder.has_data() {
            return Err(not_found_error(path));
        }
        Ok(folder)
    }

    /// Locks the folder at `path`, which must not hold a database yet.
    pub(super) fn lock_new(path: &Path) -> Result<Self> {
        let exists_error = || {
            let path = path.display();
            Error::usage(format!(
                "{path} already holds a database, which is never overwritten; name a new folder"
            ))
        };
        // The first look leaves an existing database untouched, and the second settles a race.
        if is_database(path) && current_data(path).0.exists() {
            return Err(exists_error());
        }
        let folder = Self::lock_or_create(path)?;
        if folder.has_data() {
            return Err(exists_error());
        }
        Ok(folder)
    }

    fn lock(path: &Path) -> Result<Self> {
        let io_error = |cause| open_error(path, cause);
        let mut lock_file = File::options()
            .create(true)
            .append(true)
            .open(path.join(LOCK_FILE))
            .map_err(io_error)?;
        acquire(&lock_file, path)?;
        // The id serves only a message, so a full disk need not keep the database from opening.
        let _ = write_process_id(&mut lock_file);
        refuse_later_format(path)?;

        let folder = Self {
            path: path.into(),
            absolute_path: std::path::absolute(path).map_err(io_error)?,
            _lock_file: lock_file,
        };
        folder.finish_swap().map_err(io_error)?;
        Ok(folder)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn absolute_path(&self) -> &Path {
        &self.absolute_path
    }

    fn has_data(&self) -> bool {
        self.absolute_path.join(DATA_DIR).exists()
    }

    /// Opens the database, after creating it if the folder has none.
    pub(super) fn open_sled(&self) -> Result<DurableSled> {
        if !self.has_data() {
            // sled cannot open a database whose creation was cut short, so it is built aside.
            self.build_and_swap(insert_padding)
                .map_err(|error| error.with_subject(self.path.display()))?;
        }
        DurableSled::open(DataDir(self.absolute_path.join(DATA_DIR)), &self.path)
    }

    /// Replaces the database with a copy of its live entries.
    pub(super) fn compact(&self, progress: impl FnMut(u64)) -> Result<Compacted> {
        let before = size_on_disk(&self.path);
        let old = self.open_sled()?;
        // The closure owns the old database, so that it is closed before its files are renamed.
        let copy = move |new_db: &sled::Db| {
            copy_entries(old.db(), new_db, progress)
                .and_then(|()| old.close())
                .map_err(|cause| sled_error("cannot copy its data", cause))
        };
        self.build_and_swap(copy).map_err(|error| {
            error.with_subject("cannot compact the database, which is unchanged")
        })?;
        let after = size_on_disk(&self.path);
        Ok(Compacted { before, after })
    }

    /// Creates a new database, lets `fill` write to it, and puts it in place once it is whole and
    /// on the disk.
    pub(super) fn build_and_swap<T>(&self, fill: impl FnOnce(&sled::Db) -> Result<T>) -> Result<T> {
        let partial = DataDir(self.absolute_path.join(PARTIAL_DIR));
        let filled = durable::build(&partial, fill).inspect_err(|_| {
            // If the partial copy cannot be removed now, the next opening removes it.
            let _ = fs::remove_dir_all(&partial.0);
        })?;
        fs::rename(partial.0, self.absolute_path.join(READY_DIR))
            .and_then(|()| self.finish_swap())
            .map_err(|cause| Error::storage("cannot put the new database in place", cause))?;
        // The folder itself may be new.
        sync_parent(&self.absolute_path);
        Ok(filled)
    }

    /// Puts a ready database in place, and removes what is left of partial and old ones. It can
    /// start from wherever a crash stopped an earlier call.
    fn finish_swap(&self) -> io::Result<()> {
        let data = self.absolute_path.join(DATA_DIR);
        let partial = self.absolute_path.join(PARTIAL_DIR);
        let ready = self.absolute_path.join(READY_DIR);
        let old = self.absolute_path.join(OLD_DIR);
        if ready.exists() {
            if data.exists() {
                fs::rename(&data, &old)?;
            }
            fs::rename(ready, data)?;
            sync_path(&self.absolute_path)?;
        }
        for leftover in [partial, old] {
            if leftover.exists() {
                fs::remove_dir_all(leftover)?;
            }
        }
        Ok(())
    }
}

/// A database's files, locked by someone who changes nothing in its folder.
pub(super) struct ReadOnlyFolder {
    pub data: DataDir,
    /// This is `None` if the lock file is among what was lost.
    _lock_file: Option<File>,
}

impl ReadOnlyFolder {
    pub(super) fn lock(path: &Path) -> Result<Self> {
        let lock_file = match File::open(path.join(LOCK_FILE)) {
            Ok(file) => Some(file),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
            Err(cause) => return Err(open_error(path, cause)),
        };
        if let Some(file) = &lock_file {
            acquire(file, path)?;
        }
        let data = current_data(path);
        if !data.0.is_dir() {
            return Err(not_found_error(path));
        }
        refuse_later_format(path)?;
        Ok(Self {
            data,
            _lock_file: lock_file,
        })
    }
}

fn is_database(path: &Path) -> bool {
    path.join(LOCK_FILE).exists()
}

/// Returns the files that count in the folder `path`, even if a swap is unfinished.
fn current_data(path: &Path) -> DataDir {
    let ready = path.join(READY_DIR);
    if ready.exists() {
        return DataDir(ready);
    }
    DataDir(path.join(DATA_DIR))
}

fn refuse_later_format(path: &Path) -> Result<()> {
    match current_data(path).format() {
        Ok(Some(format)) if format > FORMAT => {
            let message = format!(
                "the database {} has format {format}, and this version of stepgraph reads up to \
                 format {FORMAT}",
                path.display()
            );
            Err(Error::new(ErrorKind::NewerFormat, message))
        }
        Ok(_) => Ok(()),
        Err(cause) => Err(open_error(path, cause)),
    }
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

/// Locks `lock_file`, which is that of the folder `path`.
fn acquire(lock_file: &File, path: &Path) -> Result<()> {
    match files::lock(lock_file) {
        Ok(()) => Ok(()),
        Err(TryLockError::Error(cause)) => Err(open_error(path, cause)),
        Err(TryLockError::WouldBlock) => {
            let contents = fs::read_to_string(path.join(LOCK_FILE)).unwrap_or_default();
            let process = contents.trim();
            let path = path.display();
            let message = format!("the database {path} is in use by process {process}");
            Err(Error::new(ErrorKind::Busy, message))
        }
    }
}

fn write_process_id(file: &mut File) -> io::Result<()> {
    file.set_len(0)?;
    write!(file, "{}", std::process::id())
}

/// Gives a new database the empty entries that keep summaries and records on separate pages.
pub(super) fn insert_padding(db: &sled::Db) -> Result<()> {
    for key in keys::padding_keys() {
        db.insert(key, &[]).map_err(build_error)?;
    }
    Ok(())
}

/// Copies every entry, and calls `progress` after each with the number of bytes copied so far.
fn copy_entries(from: &sled::Db, to: &sled::Db, mut progress: impl FnMut(u64)) -> sled::Result<()> {
    let mut copied = 0;
    for entry in from.iter() {
        let (key, value) = entry?;
        copied += (key.len() + value.len()) as u64;
        to.insert(key, value)?;
        progress(copied);
    }
    Ok(())
}

fn not_found_error(path: &Path) -> Error {
    let message = format!("there is no database at {}", path.display());
    Error::new(ErrorKind::NotFound, message)
}
