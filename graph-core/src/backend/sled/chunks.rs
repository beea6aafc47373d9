//! Values of any size as small sled entries.
//!
//! sled moves a page of more than about 128 kB into a file of its own, which it never syncs. A page
//! holds up to 16 entries, so values are cut into chunks that keep every page well below that.
//! A chunk's key is the value's key, then its position. The first begins with the value's length.

use std::collections::HashMap;

use sled::IVec;

use crate::error::{Error, Result};

pub(super) const CHUNK: usize = 4096;
const POSITION: usize = size_of::<u16>();

pub(super) fn failed(cause: sled::Error) -> Error {
    Error::storage("cannot read the database", cause.to_string())
}

fn chunk_key(key: &[u8], position: usize) -> Vec<u8> {
    [key, &(position as u16).to_be_bytes()].concat()
}

fn count(length: usize) -> usize {
    length.div_ceil(CHUNK).max(1)
}

fn split_length(first: &[u8]) -> Option<(usize, &[u8])> {
    first
        .split_first_chunk()
        .map(|(length, rest)| (u32::from_be_bytes(*length) as usize, rest))
}

fn incomplete() -> Error {
    Error::damaged("lacks a chunk or is cut short")
}

/// Joins a value from `first` and the later chunks that `next` supplies.
fn join(first: &[u8], mut next: impl FnMut(usize) -> Result<Option<IVec>>) -> Result<Vec<u8>> {
    let (length, start) = split_length(first).ok_or_else(incomplete)?;
    let mut value = start.to_vec();
    for position in 1..count(length) {
        value.extend_from_slice(&next(position)?.ok_or_else(incomplete)?);
    }
    if value.len() == length {
        Ok(value)
    } else {
        Err(incomplete())
    }
}

/// A value as it is between two commits.
pub(super) fn get(db: &sled::Db, key: &[u8]) -> Result<Option<Vec<u8>>> {
    Batch::new(db).get(key)
}

/// The keys from `start` to `end` with their values. A damaged value is an error beside its key.
pub(super) fn scan(
    db: &sled::Db,
    start: &[u8],
    end: &[u8],
) -> impl Iterator<Item = Result<(Vec<u8>, Result<Vec<u8>>)>> + use<> {
    let mut entries = db.range(start..end.max(start)).peekable();
    std::iter::from_fn(move || {
        let (first_key, first) = match entries.next()? {
            Ok(entry) => entry,
            Err(cause) => return Some(Err(failed(cause))),
        };
        let (key, position) = first_key.split_at(first_key.len().saturating_sub(POSITION));
        let mut next = |position| {
            let wanted = chunk_key(key, position);
            let entry =
                entries.next_if(|entry| entry.as_ref().is_ok_and(|(found, _)| *found == wanted));
            Ok(entry.and_then(Result::ok).map(|(_, chunk)| chunk))
        };
        let value = if position == [0; POSITION] {
            join(&first, &mut next)
        } else {
            Err(incomplete())
        };
        // Leave no stray chunks of a damaged value to be reported again.
        let stray = |found: &IVec| found.len() == first_key.len() && found.starts_with(key);
        while value.is_err()
            && entries
                .next_if(|entry| entry.as_ref().is_ok_and(|(k, _)| stray(k)))
                .is_some()
        {}
        Some(Ok((key.to_vec(), value)))
    })
}

/// Changes that will be committed together. Reads see the changes made so far.
pub(super) struct Batch<'a> {
    db: &'a sled::Db,
    changes: HashMap<Vec<u8>, Option<IVec>>,
}

impl<'a> Batch<'a> {
    pub(super) fn new(db: &'a sled::Db) -> Self {
        Self {
            db,
            changes: HashMap::new(),
        }
    }

    pub(super) fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.chunk(key, 0)?
            .map(|first| join(&first, |position| self.chunk(key, position)))
            .transpose()
    }

    /// Sets a key that held `old` bytes, 0 if it is new.
    pub(super) fn put(&mut self, key: &[u8], value: &[u8], old: usize) {
        let (first, rest) = value.split_at(value.len().min(CHUNK));
        let first = [&(value.len() as u32).to_be_bytes(), first].concat();
        self.changes.insert(chunk_key(key, 0), Some(first.into()));
        for (position, chunk) in (1..).zip(rest.chunks(CHUNK)) {
            self.changes
                .insert(chunk_key(key, position), Some(chunk.into()));
        }
        for position in count(value.len())..count(old) {
            self.changes.insert(chunk_key(key, position), None);
        }
    }

    /// Removes a value of one chunk.
    pub(super) fn remove_small(&mut self, key: &[u8]) {
        self.changes.insert(chunk_key(key, 0), None);
    }

    /// Removes every value whose key begins with `prefix`, damaged or not. Says if there were any.
    pub(super) fn remove_all(&mut self, prefix: &[u8]) -> Result<bool> {
        let stored = self
            .db
            .scan_prefix(prefix)
            .keys()
            .collect::<Result<Vec<_>, _>>()
            .map_err(failed)?;
        let mut any = false;
        for (_, change) in self
            .changes
            .iter_mut()
            .filter(|(key, _)| key.starts_with(prefix))
        {
            any |= change.take().is_some();
        }
        for key in stored {
            any |= self.changes.insert(key.to_vec(), None).is_none();
        }
        Ok(any)
    }

    /// `None` if nothing changed.
    pub(super) fn finish(self) -> Option<sled::Batch> {
        let mut batch = sled::Batch::default();
        let changed = !self.changes.is_empty();
        for (key, change) in self.changes {
            match change {
                Some(chunk) => batch.insert(key, chunk),
                None => batch.remove(key),
            }
        }
        changed.then_some(batch)
    }

    fn chunk(&self, key: &[u8], position: usize) -> Result<Option<IVec>> {
        let key = chunk_key(key, position);
        self.changes
            .get(&key)
            .cloned()
            .map_or_else(|| self.db.get(key).map_err(failed), Ok)
    }
}
