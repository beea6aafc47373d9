//! A batch of opaque records in one buffer.

use std::ops::Range;

use crate::error::Result;

/// A list of records, each a number and some bytes, in rising order of their numbers.
///
/// A run fills one for each write, and a checkpointer fills one for each read. All the bytes share
/// one buffer, so a record needs no allocation of its own.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Records {
    /// The bytes of all records, back to back.
    bytes: Vec<u8>,
    /// One entry for each record, in the order of `bytes`.
    index: Vec<IndexEntry>,
}

/// Locates one record. Its bytes begin where those of the previous record end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct IndexEntry {
    number: u64,
    /// The offset in the buffer just past the record's last byte.
    end: usize,
}

impl Records {
    /// Creates an empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a record at the end. Its number must be greater than those of the records before it.
    pub fn push(&mut self, number: u64, record: &[u8]) {
        self.bytes.extend_from_slice(record);
        let end = self.bytes.len();
        self.index.push(IndexEntry { number, end });
    }

    /// Iterates over each record's number and bytes.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u64, &[u8])> {
        (0..self.len()).map(|position| self.get(position))
    }

    /// Returns how many records there are.
    pub fn len(&self) -> usize {
        self.index.len()
    }

    /// Returns whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    /// Returns how many bytes all the records take together.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Adds a record by letting `encode` append its bytes to the buffer, which saves a copy, and
    /// returns the record's size. If `encode` fails, it must leave the buffer as it found it.
    #[inline]
    pub(crate) fn push_with(
        &mut self,
        number: u64,
        encode: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> Result<usize> {
        let start = self.bytes.len();
        encode(&mut self.bytes)?;
        self.index.push(IndexEntry {
            number,
            end: self.bytes.len(),
        });
        Ok(self.bytes.len() - start)
    }

    /// Adds all the records of `other` at the end.
    pub(crate) fn extend(&mut self, other: &Self) {
        let offset = self.bytes.len();
        self.bytes.extend_from_slice(&other.bytes);
        let shifted = other.index.iter().map(|entry| IndexEntry {
            number: entry.number,
            end: offset + entry.end,
        });
        self.index.extend(shifted);
    }

    /// Iterates over the records whose numbers are in `range`.
    pub(crate) fn within(&self, range: Range<u64>) -> impl Iterator<Item = (u64, &[u8])> {
        let start = self.count_before(range.start);
        let end = self.count_before(range.end);
        (start..end).map(|position| self.get(position))
    }

    /// Removes all records, and keeps the memory for the next ones.
    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
        self.index.clear();
    }

    /// Counts the records whose numbers are less than `number`.
    fn count_before(&self, number: u64) -> usize {
        self.index.partition_point(|entry| entry.number < number)
    }

    /// Returns the number and bytes of the record at `position` in the list.
    fn get(&self, position: usize) -> (u64, &[u8]) {
        let start = match position.checked_sub(1) {
            Some(previous) => self.index[previous].end,
            None => 0,
        };
        let IndexEntry { number, end } = self.index[position];
        (number, &self.bytes[start..end])
    }
}

impl<B: AsRef<[u8]>> FromIterator<(u64, B)> for Records {
    fn from_iter<I: IntoIterator<Item = (u64, B)>>(records: I) -> Self {
        let mut all = Self::new();
        for (number, record) in records {
            all.push(number, record.as_ref());
        }
        all
    }
}
