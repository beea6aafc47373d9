//! What the writer thread shares with readers, and how a reader copies everything while it writes.
//!
//! sled has no snapshots. A copy therefore goes through the keys in order, a few at a time, and the
//! writer hands it each edit to a key that it has already passed. The entries and those edits, taken
//! in turn, add up to the database as it is at the instant when the copy reaches the last key.

use std::ops::Bound;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::edits::Edit;
use super::files::read_error;
use crate::error::{Error, ErrorKind, Result};

/// About how many bytes a copy reads while it holds up the writer.
const STEP_SIZE: usize = 256 << 10;

/// A copy that has this many bytes of edits waiting when more arrive is given up. The alternatives
/// are to hold up all writes, or to let memory grow without bound.
const MAX_BACKLOG: usize = 64 << 20;

/// sled's handle for reading, with what keeps readers and the writer thread out of each other's way.
pub(super) struct ReadHandle {
    db: sled::Db,
    /// The error of the first commit that failed. sled may still show the lost changes, and later
    /// calls to it can hang, so every later read and write returns this error instead.
    failure: OnceLock<Error>,
    /// The copies that are under way. The writer thread locks this exclusively while it applies a
    /// commit. Readers share it while they read a value's chunks one by one, so that they never mix
    /// two versions of the value.
    copies: RwLock<Copies>,
}

#[derive(Default)]
pub(super) struct Copies(Vec<Weak<Mutex<CopyState>>>);

/// How far a copy has got.
#[derive(Default)]
struct CopyState {
    /// The last key that it has read. No key is empty, so the default lies before them all.
    last_key: Vec<u8>,
    /// The edits to keys up to `last_key` that it has yet to pass on.
    backlog: Vec<Edit>,
    backlog_size: usize,
    has_fallen_behind: bool,
}

impl ReadHandle {
    pub(super) fn new(db: sled::Db) -> Self {
        Self {
            db,
            failure: OnceLock::new(),
            copies: RwLock::default(),
        }
    }

    /// Returns sled's handle, or fails if any commit has failed since the database was opened.
    pub(super) fn db(&self) -> Result<&sled::Db> {
        match self.failure.get() {
            Some(error) => Err(error.clone()),
            None => Ok(&self.db),
        }
    }

    pub(super) fn fail(&self, error: Error) {
        self.failure.get_or_init(|| error);
    }

    /// Keeps the writer thread from applying a commit until the guard is dropped.
    pub(super) fn pause_writer(&self) -> RwLockReadGuard<'_, Copies> {
        self.copies.read()
    }

    /// Announces the edits that the writer thread is about to apply, and keeps readers who pause it
    /// waiting until the guard is dropped.
    pub(super) fn begin_applying(&self, edits: &[Edit]) -> RwLockWriteGuard<'_, Copies> {
        let mut copies = self.copies.write();
        copies.0.retain(|copy| copy.strong_count() > 0);
        for copy in copies.0.iter().filter_map(Weak::upgrade) {
            copy.lock().add_to_backlog(edits);
        }
        copies
    }

    /// Calls `output` with edits which, applied in order to an empty database, make it what this
    /// one was at one instant during the call. The writer is not held up while `output` runs.
    pub(super) fn copy(&self, mut output: impl FnMut(&[Edit]) -> Result<()>) -> Result<()> {
        let state = Arc::new(Mutex::new(CopyState::default()));
        self.copies.write().0.push(Arc::downgrade(&state));
        loop {
            let paused = self.pause_writer();
            let (edits, is_complete) = state.lock().step(self.db()?)?;
            drop(paused);
            output(&edits)?;
            if is_complete {
                // A commit that failed may have been applied in part before the last step.
                return self.db().map(drop);
            }
        }
    }
}

impl CopyState {
    fn add_to_backlog(&mut self, edits: &[Edit]) {
        if self.backlog_size > MAX_BACKLOG {
            self.has_fallen_behind = true;
            self.backlog = Vec::new();
            return;
        }
        for edit in edits {
            if edit.key <= self.last_key {
                self.backlog_size += edit.size();
                self.backlog.push(edit.clone());
            }
        }
    }

    /// Returns the backlog followed by the next entries, and whether those were the last.
    fn step(&mut self, db: &sled::Db) -> Result<(Vec<Edit>, bool)> {
        if self.has_fallen_behind {
            let message = "the backup fell too far behind the writes to the database; \
                           write it to a faster disk, or at a quieter time";
            return Err(Error::new(ErrorKind::Busy, message));
        }
        let mut edits = std::mem::take(&mut self.backlog);
        self.backlog_size = 0;
        let mut size = 0;
        let unread = (Bound::Excluded(self.last_key.clone()), Bound::Unbounded);
        for entry in db.range(unread) {
            let (key, value) = entry.map_err(read_error)?;
            let edit = Edit {
                key: key.to_vec(),
                value: Some(value),
            };
            size += edit.size();
            edits.push(edit);
            if size >= STEP_SIZE {
                self.last_key = key.to_vec();
                return Ok((edits, false));
            }
        }
        Ok((edits, true))
    }
}
