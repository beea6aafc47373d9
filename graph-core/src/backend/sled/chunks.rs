//! Stores values of any size as small sled entries.
//!
//! sled moves a page of more than about 128 kB into a file of its own, which it never syncs, so a
//! power cut can lose it. A page holds up to 16 entries. Cutting every value into chunks of
//! [`CHUNK_SIZE`] bytes therefore keeps every page well below that size.
//!
//! A chunk's key is the value's key followed by the chunk's index, in two bytes. The first chunk
//! begins with the length of the whole value, in four bytes, which tells a reader how many chunks to
//! expect. Both numbers are big-endian. An empty value still has a first chunk.

use std::collections::BTreeMap;
use std::iter::Peekable;

use sled::IVec;

use super::edits::Edit;
use super::files::read_error;
use crate::error::{Error, Result};

/// The most bytes of a value that one chunk holds.
pub(super) const CHUNK_SIZE: usize = 4096;

/// How many bytes the chunk's index takes at the end of its key.
const INDEX_SIZE: usize = size_of::<u16>();

/// Reads one value. If the value can be replaced, the caller must pause the writer meanwhile, or
/// the chunks may come from two different versions.
pub(super) fn get(db: &sled::Db, key: &[u8]) -> Result<Option<Vec<u8>>> {
    Batch::new(db).get(key)
}

/// Reads the values whose keys lie from `start` up to but not including `end`, in order.
pub(super) fn scan(db: &sled::Db, start: &[u8], end: &[u8]) -> Scan {
    let end = end.max(start);
    Scan {
        chunks: db.range(start..end).peekable(),
    }
}

/// An iterator that joins the chunks in a range of keys into values.
///
/// It yields an error if sled itself fails. A damaged value is no such error: it is yielded with
/// its key, so that the caller can name it or go on to the next.
pub(super) struct Scan {
    chunks: Peekable<sled::Iter>,
}

/// One value that a [`Scan`] found.
pub(super) struct Scanned {
    pub key: Vec<u8>,
    /// The value's bytes, or an error if its chunks are incomplete.
    pub value: Result<Vec<u8>>,
}

impl Iterator for Scan {
    type Item = Result<Scanned>;

    fn next(&mut self) -> Option<Self::Item> {
        match self.chunks.next()? {
            Ok((chunk_key, chunk)) => Some(Ok(self.read_value(&chunk_key, &chunk))),
            Err(cause) => Some(Err(read_error(cause))),
        }
    }
}

impl Scan {
    /// Reads the rest of the value whose first remaining chunk has just been taken.
    fn read_value(&mut self, first_key: &[u8], first_chunk: &[u8]) -> Scanned {
        let key_length = first_key.len().saturating_sub(INDEX_SIZE);
        let (key, first_index) = first_key.split_at(key_length);
        let value = if first_index == [0; INDEX_SIZE] {
            join_chunks(first_chunk, |index| {
                let expected = chunk_key(key, index);
                Ok(self.next_chunk_if(|found| found == expected))
            })
        } else {
            Err(incomplete_error())
        };
        if value.is_err() {
            // Skip the value's other chunks, or each would be reported as another damaged value.
            let is_same_value =
                |found: &[u8]| found.len() == first_key.len() && found.starts_with(key);
            while self.next_chunk_if(is_same_value).is_some() {}
        }
        Scanned {
            key: key.to_vec(),
            value,
        }
    }

    /// Takes the next chunk if its key passes `test`. An error from sled stays for `next` to yield.
    fn next_chunk_if(&mut self, test: impl FnOnce(&[u8]) -> bool) -> Option<IVec> {
        let Some(Ok((key, _))) = self.chunks.peek() else {
            return None;
        };
        if !test(key) {
            return None;
        }
        let (_, chunk) = self.chunks.next()?.ok()?;
        Some(chunk)
    }
}

/// Changes to values that will be committed together.
///
/// The writer thread lends one batch to each of the waiting writes in turn. Reads through the batch
/// see the changes made so far, so a write can check its tip against an earlier write in the same
/// commit. Nothing reaches sled until the writer applies [`into_edits`](Self::into_edits).
pub(super) struct Batch<'a> {
    db: &'a sled::Db,
    /// The new content of each changed chunk by its key, or `None` if the chunk is to be removed.
    pending: BTreeMap<Vec<u8>, Option<IVec>>,
    /// What the current write has replaced in `pending`, or `None` for a key that it has added.
    undo: Vec<(Vec<u8>, Option<Option<IVec>>)>,
}

impl<'a> Batch<'a> {
    pub(super) fn new(db: &'a sled::Db) -> Self {
        Self {
            db,
            pending: BTreeMap::new(),
            undo: Vec::new(),
        }
    }

    /// Runs one write's `change`. If it fails, whatever it has staged is taken back.
    pub(super) fn all_or_nothing<T>(
        &mut self,
        change: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.undo.clear();
        let result = change(self);
        if result.is_err() {
            for (key, replaced) in self.undo.drain(..).rev() {
                match replaced {
                    Some(chunk) => self.pending.insert(key, chunk),
                    None => self.pending.remove(&key),
                };
            }
        }
        result
    }

    /// Reads a value as it will be once the changes so far are committed.
    pub(super) fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let Some(first_chunk) = self.get_chunk(key, 0)? else {
            return Ok(None);
        };
        let value = join_chunks(&first_chunk, |index| self.get_chunk(key, index))?;
        Ok(Some(value))
    }

    /// Sets a key that has no value yet.
    pub(super) fn insert(&mut self, key: &[u8], value: &[u8]) {
        let (head, tail) = value.split_at(value.len().min(CHUNK_SIZE));
        let length = (value.len() as u32).to_be_bytes();
        let first_chunk = [&length, head].concat();
        self.set_chunk(key, 0, first_chunk.into());
        for (index, chunk) in (1..).zip(tail.chunks(CHUNK_SIZE)) {
            self.set_chunk(key, index, chunk.into());
        }
    }

    /// Sets a key whose present value has `old_length` bytes, or 0 if it has no value, and removes
    /// the chunks that the new value no longer needs.
    pub(super) fn replace(&mut self, key: &[u8], value: &[u8], old_length: usize) {
        self.insert(key, value);
        for index in chunk_count(value.len())..chunk_count(old_length) {
            self.remove_chunk(key, index);
        }
    }

    /// Removes a value that is known to have `length` bytes, without reading anything.
    pub(super) fn remove(&mut self, key: &[u8], length: usize) {
        for index in 0..chunk_count(length) {
            self.remove_chunk(key, index);
        }
    }

    /// Removes a value that is known to have only one chunk, without reading anything.
    pub(super) fn remove_single_chunk(&mut self, key: &[u8]) {
        self.remove_chunk(key, 0);
    }

    /// Removes every value whose key begins with `prefix`, damaged or not. Returns whether there
    /// were any.
    pub(super) fn remove_prefix(&mut self, prefix: &[u8]) -> Result<bool> {
        let mut keys = Vec::new();
        for key in self.db.scan_prefix(prefix).keys() {
            let key = key.map_err(read_error)?;
            if !self.pending.contains_key(&key[..]) {
                keys.push(key.to_vec());
            }
        }
        for (key, chunk) in self.pending.range(prefix.to_vec()..) {
            if !key.starts_with(prefix) {
                break;
            }
            if chunk.is_some() {
                keys.push(key.clone());
            }
        }

        let removed_any = !keys.is_empty();
        for key in keys {
            self.stage(key, None);
        }
        Ok(removed_any)
    }

    /// Returns the changes to sled's entries, in the order of their keys.
    pub(super) fn into_edits(self) -> Vec<Edit> {
        let pending = self.pending.into_iter();
        pending.map(|(key, value)| Edit { key, value }).collect()
    }

    fn get_chunk(&self, key: &[u8], index: usize) -> Result<Option<IVec>> {
        let key = chunk_key(key, index);
        match self.pending.get(&key) {
            Some(chunk) => Ok(chunk.clone()),
            None => self.db.get(key).map_err(read_error),
        }
    }

    fn set_chunk(&mut self, key: &[u8], index: usize, chunk: IVec) {
        self.stage(chunk_key(key, index), Some(chunk));
    }

    fn remove_chunk(&mut self, key: &[u8], index: usize) {
        self.stage(chunk_key(key, index), None);
    }

    fn stage(&mut self, key: Vec<u8>, chunk: Option<IVec>) {
        let replaced = self.pending.insert(key.clone(), chunk);
        self.undo.push((key, replaced));
    }
}

fn chunk_key(key: &[u8], index: usize) -> Vec<u8> {
    [key, &(index as u16).to_be_bytes()].concat()
}

/// Returns how many chunks hold a value of `length` bytes.
fn chunk_count(length: usize) -> usize {
    length.div_ceil(CHUNK_SIZE).max(1)
}

/// Rebuilds a value from its first chunk and the later ones, which `get_chunk` returns by index.
fn join_chunks(
    first_chunk: &[u8],
    mut get_chunk: impl FnMut(usize) -> Result<Option<IVec>>,
) -> Result<Vec<u8>> {
    let Some((length, head)) = first_chunk.split_first_chunk() else {
        return Err(incomplete_error());
    };
    let length = u32::from_be_bytes(*length) as usize;
    let mut value = head.to_vec();
    for index in 1..chunk_count(length) {
        let Some(chunk) = get_chunk(index)? else {
            return Err(incomplete_error());
        };
        value.extend_from_slice(&chunk);
    }
    if value.len() != length {
        return Err(incomplete_error());
    }
    Ok(value)
}

fn incomplete_error() -> Error {
    Error::damaged("lacks a chunk or is cut short")
}
