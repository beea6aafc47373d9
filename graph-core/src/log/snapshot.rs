//! When to take a snapshot, and how a large one is split into records.

use crate::checkpoint::Records;
use crate::error::{Error, Result};
use crate::record::{self, MAX_RECORD, MAX_SNAPSHOT, Record, Snapshot};

/// A snapshot is due when the bytes since the last one exceed both this and [`GROWTH`] times the
/// last one's size. So a cold read is short, and snapshots take a bounded share of the log.
const MIN_BYTES_BETWEEN: usize = 64 << 10;
const GROWTH: usize = 4;

/// Reading a record costs about as much as reading this many more bytes, so it counts as that much
/// larger.
const RECORD_OVERHEAD: usize = 100;

/// The bytes of a snapshot in one [`Record::Part`], which leaves room for the envelope.
const PART_SIZE: usize = MAX_RECORD - 1024;

/// The bytes that a process has to read to load a thread which it has not cached.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct ReadCost {
    snapshot: usize,
    since_snapshot: usize,
}

impl ReadCost {
    /// The cost just after a snapshot of this size.
    pub(super) fn of_snapshot(size: usize) -> Self {
        Self {
            snapshot: size,
            since_snapshot: 0,
        }
    }

    pub(crate) fn total(self) -> usize {
        self.snapshot + self.since_snapshot
    }

    #[inline]
    pub(super) fn add_record(&mut self, size: usize) {
        self.since_snapshot += RECORD_OVERHEAD + size;
    }

    #[inline]
    pub(super) fn snapshot_is_due(self) -> bool {
        self.since_snapshot > MIN_BYTES_BETWEEN.max(GROWTH * self.snapshot)
    }

    /// Whether a snapshot of this size would at least halve the cost. It would not for a state that
    /// only grows, which is as large as its log.
    pub(super) fn is_halved_by(self, size: usize) -> bool {
        self.total() >= 2 * size
    }

    /// Puts the next snapshot off, by counting `size` of the bytes so far as a snapshot.
    pub(super) fn count_as_snapshot(&mut self, size: usize) {
        self.since_snapshot = self.total().saturating_sub(size);
        self.snapshot = size;
    }
}

/// Encodes a snapshot as one record or, if it is too large for that, as several parts.
///
/// `first_number` is told how many records there will be, and gives the number of the first.
pub(crate) fn snapshot_records(
    snapshot: Snapshot,
    first_number: impl Fn(u64) -> Option<u64>,
) -> Result<Records> {
    let no_room = || Error::usage("there is no room for a snapshot of this size");
    let mut records = Records::new();
    let record = Record::Snapshot(Box::new(snapshot));
    let number = first_number(1).ok_or_else(no_room)?;
    let as_one = records.push_with(number, |out| record::seal(&record, number, MAX_RECORD, out));
    if as_one.is_err()
        && let Record::Snapshot(snapshot) = &record
    {
        let mut whole = Vec::new();
        record::seal(snapshot, 0, MAX_SNAPSHOT, &mut whole)?;
        let count = whole.len().div_ceil(PART_SIZE);
        let first = first_number(count as u64).ok_or_else(no_room)?;
        push_parts(&whole, first, &mut records)?;
    }
    Ok(records)
}

/// Cuts an encoded snapshot into [`Record::Part`]s, which are numbered from `first`.
fn push_parts(whole: &[u8], first: u64, records: &mut Records) -> Result<()> {
    let mut parts = (first..).zip(whole.chunks(PART_SIZE)).peekable();
    while let Some((number, bytes)) = parts.next() {
        let part = Record::Part {
            bytes: bytes.into(),
            last: parts.peek().is_none(),
        };
        records.push_with(number, |out| record::seal(&part, number, MAX_RECORD, out))?;
    }
    Ok(())
}

/// Decodes a snapshot from the bytes of all its parts.
pub(crate) fn join_parts(bytes: &[u8]) -> Result<Snapshot> {
    record::unseal(bytes, 0)
}
