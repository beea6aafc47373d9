//! The database's folder: its lock, and the swap that compaction ends with.
//!
//! sled lives in `data/`, one level down, so that a compacted copy can take its place by a rename.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::error::{Error, ErrorKind, Result};

const LOCK: &str = "stepgraph.lock";
const DATA: &str = "data";
/// A database that is still being built.
const PARTIAL: &str = "data.partial";
/// A complete one that is about to replace `data`.
const READY: &str = "data.ready";
const OLD: &str = "data.old";

/// A process that has just closed the database can take a few milliseconds to let go of it.
const PATIENCE: Duration = Duration::from_millis(500);

pub(super) struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    pub(super) fn lock(path: &Path, create: bool) -> Result<Self> {
        let shown = path.display();
        let failed = |cause| Error::storage(format!("cannot open the database {shown}"), cause);
        if !path.join(LOCK).exists() {
            if !create {
                return Err(Error::new(
                    ErrorKind::NotFound,
                    format!("there is no database at {shown}"),
                ));
            }
            fs::create_dir_all(path).map_err(failed)?;
            // File managers and mounts leave these in folders that are otherwise empty.
            let foreign = |name: &str| !name.starts_with('.') && name != "lost+found";
            let mut entries = fs::read_dir(path).map_err(failed)?.flatten();
            // Another process may be creating the database right now, and its lock comes first.
            if entries.any(|entry| foreign(&entry.file_name().to_string_lossy()))
                && !path.join(LOCK).exists()
            {
                return Err(Error::usage(format!(
                    "{shown} holds other files; a database needs its own folder"
                )));
            }
        }
        let mut lock = File::options()
            .create(true)
            .append(true)
            .open(path.join(LOCK))
            .map_err(failed)?;
        match patiently(
            || lock.try_lock(),
            |error| matches!(error, TryLockError::WouldBlock),
        ) {
            Ok(()) => {}
            Err(TryLockError::Error(cause)) => return Err(failed(cause)),
            Err(TryLockError::WouldBlock) => {
                let holder = fs::read_to_string(path.join(LOCK)).unwrap_or_default();
                let message = format!(
                    "the database {shown} is in use by process {}",
                    holder.trim()
                );
                return Err(Error::new(ErrorKind::Busy, message));
            }
        }
        // Only for the message above, so a full disk need not stop us here.
        let _ = lock
            .set_len(0)
            .and_then(|()| write!(lock, "{}", std::process::id()));
        let folder = Self {
            path: path.into(),
            _lock: lock,
        };
        folder.settle().map_err(failed)?;
        Ok(folder)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// The database, and its log file for syncing.
    pub(super) fn open(&self) -> Result<(sled::Db, File)> {
        let open = || {
            if !self.path.join(DATA).exists() {
                // sled cannot open a database whose creation was cut short.
                self.build(put_fence)?;
            }
            Ok((
                open_sled(&self.path.join(DATA))?,
                File::options()
                    .write(true)
                    .open(self.path.join(DATA).join("db"))?,
            ))
        };
        open().map_err(|cause: io::Error| {
            Error::storage(
                format!("cannot open the database {}", self.path.display()),
                cause,
            )
        })
    }

    pub(super) fn compact(&self, mut progress: impl FnMut(u64)) -> Result<(u64, u64)> {
        let before = size(&self.path);
        let (old, _) = self.open()?;
        let copy = move |new: &sled::Db| {
            let mut copied = 0;
            for entry in old.iter() {
                let (key, value) = entry?;
                copied += (key.len() + value.len()) as u64;
                new.insert(key, value)?;
                progress(copied);
            }
            Ok(())
        };
        self.build(copy).map_err(|cause| {
            let _ = fs::remove_dir_all(self.path.join(PARTIAL));
            Error::storage("cannot compact the database, which is unchanged", cause)
        })?;
        Ok((before, size(&self.path)))
    }

    /// Makes a new database, and puts it in place once it is whole and on the disk.
    fn build(&self, fill: impl FnOnce(&sled::Db) -> io::Result<()>) -> io::Result<()> {
        let partial = self.path.join(PARTIAL);
        let db = open_sled(&partial)?;
        fill(&db)?;
        db.flush()?;
        drop(db);
        for entry in fs::read_dir(&partial)? {
            sync(&entry?.path())?;
        }
        sync(&partial)?;
        fs::rename(partial, self.path.join(READY))?;
        self.settle()?;
        sync(&self.path.canonicalize()?.join("..")).or(Ok(()))
    }

    /// Finishes a swap from wherever a crash left it.
    fn settle(&self) -> io::Result<()> {
        let [data, partial, ready, old] =
            [DATA, PARTIAL, READY, OLD].map(|name| self.path.join(name));
        if ready.exists() {
            if data.exists() {
                fs::rename(&data, &old)?;
            }
            fs::rename(ready, data)?;
            sync(&self.path)?;
        }
        [partial, old]
            .into_iter()
            .filter(|path| path.exists())
            .try_for_each(fs::remove_dir_all)
    }
}

/// Empty entries between the records and the summaries. sled writes a page again after every ten
/// changes to it, so a summary, which every write changes, must not share a page with records.
fn put_fence(db: &sled::Db) -> io::Result<()> {
    (0..32).try_for_each(|post| Ok(db.insert([b'r', 0xff, post], &[]).map(drop)?))
}

fn open_sled(path: &Path) -> io::Result<sled::Db> {
    // The default cache is 1 GB, and the writer thread does all the flushing.
    let config = sled::Config::new()
        .path(path)
        .cache_capacity(CACHE)
        .flush_every_ms(None);
    Ok(patiently(
        || config.open(),
        |error| error.to_string().contains("could not acquire lock"),
    )?)
}

/// sled counts stored bytes, and takes about twice as much memory.
const CACHE: u64 = 32 << 20;

fn patiently<T, E>(
    mut attempt: impl FnMut() -> Result<T, E>,
    held: impl Fn(&E) -> bool,
) -> Result<T, E> {
    let began = Instant::now();
    loop {
        match attempt() {
            Err(error) if held(&error) && began.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(2))
            }
            result => return result,
        }
    }
}

fn sync(path: &Path) -> io::Result<()> {
    match (path.is_dir(), cfg!(unix)) {
        (true, true) => File::open(path)?.sync_all(),
        // Elsewhere a folder cannot be opened as a file.
        (true, false) => Ok(()),
        (false, _) => File::options().write(true).open(path)?.sync_all(),
    }
}

fn size(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| size(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}
