//! sled with the write-ahead log in front of it: opening, committing and closing.
//!
//! A small commit is synced in the write-ahead log, and then handed to sled one edit at a time. sled
//! keeps those in memory until it has a segment's worth. After a crash sled may have any first part
//! of them, and the next opening applies them all again. A large commit skips the write-ahead log,
//! and goes to sled as an atomic batch that is flushed and synced.

use std::fs::File;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use super::edits::Edit;
use super::files::{self, build_error, damage_error, open_error, sled_error, sync_path, sync_tree};
use super::inspection::{FULL_CHECK_LIMIT, inspect};
use super::layout::{DataDir, FORMAT};
use super::raw::{LOG_FILE, remove_unfinished_snapshots};
use super::wal::{self, Wal};
use crate::error::Result;

/// The size of sled's cache, in place of its default of 1 GB. sled counts stored bytes, and takes
/// about twice as much memory.
const CACHE_SIZE: u64 = 32 << 20;

/// An open sled database and its write-ahead log.
///
/// The writer thread owns it, or a compaction does. Every acknowledged edit is on the disk in one of
/// the two, and the write-ahead log never claims more of sled's log than has been synced. After a
/// method has failed, this must only be dropped, which is as safe as a crash.
pub(super) struct DurableSled {
    db: sled::Db,
    data: DataDir,
    /// A second handle to sled's log. sled's `flush` only calls `sync_file_range`, which does not
    /// survive a power cut, so the file is synced through this.
    log_file: File,
    /// This is `None` in a folder of format 1, until the first commit.
    wal: Option<Wal>,
    /// The position up to which sled's log is on the disk.
    synced: u64,
    syncs: u64,
}

impl DurableSled {
    /// Checks the files in `data` and opens them. `name` is the database's path, for messages.
    pub(super) fn open(data: DataDir, name: &Path) -> Result<Self> {
        let io_error = |cause| open_error(name, cause);
        if data.is_half_moved() {
            data.move_sled_files().map_err(io_error)?;
        }
        // An earlier opening in this process may still be finishing a write.
        wait_until_released(&data);
        let inspection = inspect(&data, FULL_CHECK_LIMIT).map_err(io_error)?;
        if !inspection.problems.is_empty() {
            return Err(damage_error(name, &inspection.problems.join("; ")));
        }
        drop(inspection.sled);

        let recover = AssertUnwindSafe(|| Self::recover(data, inspection.wal));
        match catch_unwind(recover) {
            Ok(Ok(durable)) => Ok(durable),
            Ok(Err(cause)) => {
                let operation = format!("cannot open the database {}", name.display());
                Err(sled_error(&operation, cause))
            }
            Err(_) => Err(damage_error(name, "sled cannot make sense of its files")),
        }
    }

    /// Opens sled, and gives it the edits that are in the write-ahead log.
    fn recover(data: DataDir, logged: wal::Contents) -> sled::Result<Self> {
        let mut wal = None;
        if let Some(header) = logged.header {
            data.move_sled_files()?;
            if logged.edits.is_empty() {
                // This forgets the closed length, before sled gets a chance to shorten its file.
                wal = Some(Wal::reopen(&data.wal_file(), header.synced)?);
            } else {
                // The last frame may be one that a killed process wrote and did not get to sync.
                sync_path(&data.wal_file())?;
            }
        }

        let sled_dir = data.sled_dir();
        remove_unfinished_snapshots(&sled_dir)?;
        let db = open_sled(&sled_dir)?;
        // sled does not sync the name of its new snapshot.
        sync_path(&sled_dir)?;
        let mut durable = Self {
            db,
            log_file: File::options().write(true).open(sled_dir.join(LOG_FILE))?,
            data,
            wal,
            synced: logged.header.map_or(0, |header| header.synced),
            syncs: 0,
        };
        if !logged.edits.is_empty() {
            durable.apply_each(&logged.edits)?;
            durable.flush_sled()?;
            durable.wal = Some(Wal::reopen(&durable.data.wal_file(), durable.synced)?);
        }
        durable.syncs = 0;
        Ok(durable)
    }

    pub(super) fn db(&self) -> &sled::Db {
        &self.db
    }

    /// Returns how many times the disk was synced for commits.
    pub(super) fn syncs(&self) -> u64 {
        self.syncs
    }

    /// Applies `edits` so that a crash leaves all or none, and returns once they are on the disk.
    /// What `exclude_readers` returns is held for as long as sled has only some of them.
    pub(super) fn commit<Guard>(
        &mut self,
        edits: &[Edit],
        exclude_readers: impl FnOnce() -> Guard,
    ) -> sled::Result<()> {
        let mut wal = match self.wal.take() {
            Some(wal) => wal,
            None => self.upgrade_from_format_1()?,
        };
        let size = edits.iter().map(Edit::size).sum();
        if size <= wal::MAX_PAYLOAD {
            if !wal.has_room(size) {
                self.drain(&mut wal)?;
            }
            wal.append(edits)?;
            self.syncs += 1;
            let _guard = exclude_readers();
            self.apply_each(edits)?;
        } else {
            // After a crash, older edits in the write-ahead log would be applied over these.
            self.drain(&mut wal)?;
            let guard = exclude_readers();
            self.db.apply_batch(to_sled_batch(edits))?;
            drop(guard);
            self.flush_sled()?;
            wal.write_header(self.synced, None)?;
        }
        self.wal = Some(wal);
        Ok(())
    }

    /// Closes sled, of which there must be no other handle, and records the length of its file.
    pub(super) fn close(mut self) -> sled::Result<()> {
        let Some(mut wal) = self.wal.take() else {
            return Ok(());
        };
        self.drain(&mut wal)?;
        drop(self.db);
        if wait_until_released(&self.data) {
            self.log_file.sync_data()?;
            wal.write_header(self.synced, Some(self.log_file.metadata()?.len()))?;
        }
        Ok(())
    }

    fn upgrade_from_format_1(&mut self) -> sled::Result<Wal> {
        self.flush_sled()?;
        let wal = Wal::create(&self.data.wal_file(), self.synced)?;
        self.data.write_marker(FORMAT)?;
        Ok(wal)
    }

    fn apply_each(&mut self, edits: &[Edit]) -> sled::Result<()> {
        for edit in edits {
            edit.apply(&self.db)?;
            // sled takes what it has written to be durable, and goes on to reuse the segments that
            // it replaces. So whatever sled writes is synced before it can write much more.
            if written_position(&self.db) > self.synced {
                self.sync_sled()?;
            }
        }
        Ok(())
    }

    /// Gets the edits in the write-ahead log onto the disk in sled, and empties the log.
    fn drain(&mut self, wal: &mut Wal) -> sled::Result<()> {
        if !wal.is_empty() {
            self.flush_sled()?;
            wal.clear(self.synced)?;
            self.syncs += 1;
        }
        Ok(())
    }

    fn flush_sled(&mut self) -> sled::Result<()> {
        self.db.flush()?;
        Ok(self.sync_sled()?)
    }

    /// Syncs what sled has written to its file so far.
    fn sync_sled(&mut self) -> io::Result<()> {
        let written = written_position(&self.db);
        self.log_file.sync_data()?;
        self.synced = written;
        self.syncs += 1;
        Ok(())
    }
}

/// Creates a database in `data`, lets `fill` write to it, and returns once it is closed and durable.
pub(super) fn build<T>(data: &DataDir, fill: impl FnOnce(&sled::Db) -> Result<T>) -> Result<T> {
    data.create().map_err(|cause| build_error(cause.into()))?;
    let db = open_sled(&data.sled_dir()).map_err(build_error)?;
    let filled = fill(&db)?;
    finish_building(data, db).map_err(build_error)?;
    Ok(filled)
}

fn finish_building(data: &DataDir, db: sled::Db) -> sled::Result<()> {
    db.flush()?;
    let written = written_position(&db);
    drop(db);
    wait_until_released(data);
    sync_tree(&data.sled_dir())?;
    Wal::create(&data.wal_file(), written)?;
    Ok(data.write_marker(FORMAT)?)
}

fn open_sled(path: &Path) -> sled::Result<sled::Db> {
    let config = sled::Config::new()
        .path(path)
        .cache_capacity(CACHE_SIZE)
        // `DurableSled` does all the flushing, so sled needs no timer for it.
        .flush_every_ms(None);
    // sled has a lock of its own, and only the text of its error says that the lock is held.
    files::retry_while_locked(
        || config.open(),
        |error| error.to_string().contains("could not acquire lock"),
    )
}

/// Waits briefly until sled's background threads have let go of its file, which they may still be
/// shortening after the last handle is dropped. Returns whether they have.
fn wait_until_released(data: &DataDir) -> bool {
    match File::open(data.sled_dir().join(LOG_FILE)) {
        Ok(file) => files::lock(&file).is_ok() && file.unlock().is_ok(),
        Err(_) => false,
    }
}

/// Returns the position up to which sled has written its log to the file. It never lies inside an
/// atomic batch. The fields are hidden from sled's documentation, which is safe at a pinned version.
fn written_position(db: &sled::Db) -> u64 {
    let last_byte = db.context.pagecache.log.stable_offset();
    (last_byte + 1) as u64
}

fn to_sled_batch(edits: &[Edit]) -> sled::Batch {
    let mut batch = sled::Batch::default();
    for Edit { key, value } in edits {
        match value {
            Some(value) => batch.insert(&key[..], value.clone()),
            None => batch.remove(&key[..]),
        }
    }
    batch
}
