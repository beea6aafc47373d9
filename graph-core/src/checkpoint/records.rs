//! A batch of opaque records in one buffer.

use crate::error::Result;

/// Numbered records, in rising order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Records {
    bytes: Vec<u8>,
    /// Each record's number, and where its bytes end.
    index: Vec<(u64, usize)>,
}

impl Records {
    /// No records.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a record.
    pub fn push(&mut self, number: u64, record: &[u8]) {
        self.bytes.extend_from_slice(record);
        self.index.push((number, self.bytes.len()));
    }

    /// Each record's number and bytes.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u64, &[u8])> {
        (0..self.len()).map(|at| self.get(at))
    }

    /// How many records there are.
    pub fn len(&self) -> usize {
        self.index.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    /// The bytes of all records together.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Adds the record that `write` appends to the buffer, and returns its size.
    #[inline]
    pub(crate) fn push_with(
        &mut self,
        number: u64,
        write: impl FnOnce(&mut Vec<u8>) -> Result<()>,
    ) -> Result<usize> {
        let start = self.bytes.len();
        write(&mut self.bytes)?;
        self.index.push((number, self.bytes.len()));
        Ok(self.bytes.len() - start)
    }

    pub(crate) fn extend(&mut self, more: &Self) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(&more.bytes);
        self.index.extend(
            more.index
                .iter()
                .map(|&(number, end)| (number, start + end)),
        );
    }

    pub(crate) fn within(&self, range: std::ops::Range<u64>) -> impl Iterator<Item = (u64, &[u8])> {
        let position = |bound| self.index.partition_point(|&(number, _)| number < bound);
        (position(range.start)..position(range.end)).map(|at| self.get(at))
    }

    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
        self.index.clear();
    }

    fn get(&self, at: usize) -> (u64, &[u8]) {
        let start = at.checked_sub(1).map_or(0, |before| self.index[before].1);
        let (number, end) = self.index[at];
        (number, &self.bytes[start..end])
    }
}

impl<B: AsRef<[u8]>> FromIterator<(u64, B)> for Records {
    fn from_iter<I: IntoIterator<Item = (u64, B)>>(records: I) -> Self {
        let mut all = Self::new();
        records
            .into_iter()
            .for_each(|(number, record)| all.push(number, record.as_ref()));
        all
    }
}
