//! Several small records of one write as one value, since sled's cost is by the entry.
//!
//! A pack holds records with consecutive numbers, each after its length.

use std::ops::Range;

use super::chunks::CHUNK;
use crate::checkpoint::Records;
use crate::error::{Error, Result};

/// Hands `store` each pack, with the number of its last record.
pub(super) fn pack(records: &Records, mut store: impl FnMut(u64, &[u8])) {
    let (mut pack, mut records) = (Vec::new(), records.iter().peekable());
    while let Some((number, record)) = records.next() {
        pack.extend_from_slice(&(record.len() as u32).to_be_bytes());
        pack.extend_from_slice(record);
        if records
            .peek()
            .is_none_or(|(next, more)| *next != number + 1 || pack.len() + 4 + more.len() > CHUNK)
        {
            store(number, &pack);
            pack.clear();
        }
    }
}

/// Adds those of a pack's records that are `wanted`.
pub(super) fn unpack(
    last: u64,
    mut pack: &[u8],
    wanted: &Range<u64>,
    into: &mut Records,
) -> Result<()> {
    let mut records = Vec::new();
    while !pack.is_empty() {
        let split = pack
            .split_first_chunk()
            .and_then(|(size, rest)| rest.split_at_checked(u32::from_be_bytes(*size) as usize));
        let (record, rest) = split.ok_or_else(|| Error::damaged("is cut short"))?;
        records.push(record);
        pack = rest;
    }
    let numbered =
        (last.saturating_add(1).saturating_sub(records.len() as u64)..=last).zip(records);
    numbered
        .filter(|(number, _)| wanted.contains(number))
        .for_each(|(number, record)| into.push(number, record));
    Ok(())
}
