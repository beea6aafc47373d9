//! Stores several small records of one write as one value, since sled's cost is mostly by the entry.
//!
//! A pack holds records with consecutive numbers. Each record is preceded by its length, in four
//! bytes, big-endian. The numbers are not in the pack: its key has the number of the last record,
//! and the others count back from that. Using the last number means that a scan which starts at any
//! record's number finds the pack with that record first.
//!
//! A pack takes records for as long as they fit into one chunk. A larger record gets its own pack.

use std::ops::Range;

use super::chunks::CHUNK_SIZE;
use crate::checkpoint::Records;
use crate::error::{Error, Result};

/// How many bytes the length before each record takes.
const LENGTH_SIZE: usize = size_of::<u32>();

/// Groups `records` into packs, and calls `store` with the number of each pack's last record and
/// the pack's bytes.
pub(super) fn pack(records: &Records, mut store: impl FnMut(u64, &[u8])) {
    let mut pack = Vec::new();
    let mut records = records.iter().peekable();
    while let Some((number, record)) = records.next() {
        pack.extend_from_slice(&(record.len() as u32).to_be_bytes());
        pack.extend_from_slice(record);

        let next_joins_pack = match records.peek() {
            Some(&(next_number, next_record)) => {
                let size_with_next = pack.len() + LENGTH_SIZE + next_record.len();
                next_number == number + 1 && size_with_next <= CHUNK_SIZE
            }
            None => false,
        };
        if !next_joins_pack {
            store(number, &pack);
            pack.clear();
        }
    }
}

/// Adds to `output` those records of `pack` whose numbers are in `wanted`.
pub(super) fn unpack(
    pack: &[u8],
    last_number: u64,
    wanted: &Range<u64>,
    output: &mut Records,
) -> Result<()> {
    let mut records = Vec::new();
    let mut remaining = pack;
    while !remaining.is_empty() {
        let Some((record, rest)) = split_first_record(remaining) else {
            return Err(Error::damaged("is cut short"));
        };
        records.push(record);
        remaining = rest;
    }

    // The arithmetic saturates so that a damaged key cannot cause a panic.
    let end_number = last_number.saturating_add(1);
    let first_number = end_number.saturating_sub(records.len() as u64);
    for (number, record) in (first_number..=last_number).zip(records) {
        if wanted.contains(&number) {
            output.push(number, record);
        }
    }
    Ok(())
}

/// Returns the first record in `bytes` and what follows it, or `None` if the record is cut short.
fn split_first_record(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk::<LENGTH_SIZE>()?;
    rest.split_at_checked(u32::from_be_bytes(*length) as usize)
}
