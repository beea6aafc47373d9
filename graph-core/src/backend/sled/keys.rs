//! The layout of the keys, which is part of the stored format.
//!
//! The first byte says what a key is for. Numbers and times take eight bytes, big-endian, so that
//! sled's byte order is also their numeric order.
//!
//! | Key | Value |
//! |---|---|
//! | `d`, the CRC-32 of a graph's name, time, thread id | Nothing: the key says that the thread wakes then |
//! | `i`, the escaped key of a store item, 0, 0 | The time at which the item expires, then its bytes |
//! | `r`, thread id, 0, number | A pack of records, the last of which has that number |
//! | `r`, thread id, 0, the largest number, a piece's id | A piece of one or more large packs |
//! | `r`, 255, one byte | Nothing: this is padding (see [`padding_keys`]) |
//! | `s`, thread id, 0 | The thread's summary |
//! | `w`, time, thread id | Nothing: this is what format 1 had in place of a `d` key |
//! | `x`, `c` or `u`, term, time, thread id | Nothing: the thread has the term, and was created or updated then |
//! | `x`, `e`, thread id, 0 | The thread's entry in the index of terms |
//! | `x`, `s` | Whether that index is built; without this key it is not kept |
//!
//! A thread's id never contains a zero byte, so the 0 after it keeps one thread's keys from being a
//! prefix of another's. An item's key may contain any byte, so each 0 in it is escaped as 0, 1. That
//! keeps the order of the keys, and lets 0, 0 mark the end.
//!
//! `chunks` appends two more bytes to each of these keys, except for the padding.

use std::borrow::Cow;
use std::ops::Range;

use crate::checkpoint::index::{Position, SortBy};
use crate::checkpoint::terms::Term;
use crate::clock::Time;

const ITEM: u8 = b'i';
const RECORD: u8 = b'r';
const SUMMARY: u8 = b's';
const WAKE: u8 = b'd';
const FORMAT_1_WAKE: u8 = b'w';
const INDEX: u8 = b'x';

pub(super) const INDEX_STATE: &[u8] = &[INDEX, b's'];

/// Sorts before the key of every item.
pub(super) const ITEMS_START: &[u8] = &[ITEM];
/// Sorts after the key of every item.
pub(super) const ITEMS_END: &[u8] = &[ITEM + 1];
/// Sorts before the key of every pack of records.
pub(super) const RECORDS_START: &[u8] = &[RECORD];
/// Sorts before the key of every summary.
pub(super) const SUMMARIES_START: &[u8] = &[SUMMARY];
/// Sorts after the key of every summary.
pub(super) const SUMMARIES_END: &[u8] = &[SUMMARY + 1];
/// Sorts before every key in the index of timers and deadlines.
pub(super) const WAKES_START: &[u8] = &[WAKE];
/// Sorts after every key in the index of timers and deadlines.
pub(super) const WAKES_END: &[u8] = &[WAKE + 1];

/// Follows each zero byte that belongs to an item's key.
const AFTER_ZERO: u8 = 1;
const ITEM_TERMINATOR: [u8; 2] = [0, 0];

/// Returns the sled key for the store's key `store_key`.
pub(super) fn item_key(store_key: &[u8]) -> Vec<u8> {
    let mut key = vec![ITEM];
    for &byte in store_key {
        key.push(byte);
        if byte == 0 {
            key.push(AFTER_ZERO);
        }
    }
    key.extend_from_slice(&ITEM_TERMINATOR);
    key
}

/// Reverses [`item_key`].
pub(super) fn store_key_of_item(key: &[u8]) -> Vec<u8> {
    let end = key.len().saturating_sub(ITEM_TERMINATOR.len());
    let escaped = key.get(1..end).unwrap_or_default();
    let mut store_key = Vec::new();
    let mut follows_zero = false;
    for &byte in escaped {
        if !follows_zero {
            store_key.push(byte);
        }
        follows_zero = byte == 0;
    }
    store_key
}

/// Returns the bytes that begin the keys of all of a thread's records.
pub(super) fn records_prefix(thread: &str) -> Vec<u8> {
    [&[RECORD], thread.as_bytes(), &[0]].concat()
}

/// Returns the key of the pack whose last record has the number `last_number`.
pub(super) fn pack_key(thread: &str, last_number: u64) -> Vec<u8> {
    [
        &[RECORD],
        thread.as_bytes(),
        &[0],
        &last_number.to_be_bytes(),
    ]
    .concat()
}

/// Returns the key of a piece. It sorts after the keys of all of the thread's packs.
pub(super) fn piece_key(thread: &str, id: [u8; 8]) -> Vec<u8> {
    [&pack_key(thread, u64::MAX)[..], &id].concat()
}

/// Returns the number in a key that [`pack_key`] made.
pub(super) fn last_number_of_pack(key: &[u8]) -> u64 {
    match key.last_chunk() {
        Some(number) => u64::from_be_bytes(*number),
        None => 0,
    }
}

/// Returns the keys of the empty entries that lie between the records and the summaries.
///
/// sled writes a whole page again after every ten changes to it, and every write changes a summary.
/// A summary that shared a page with records would have them written over and over. A page holds up
/// to 16 entries, so 32 keep the two kinds apart. A thread's id is UTF-8 and never has the byte 255,
/// so these keys sort after all records.
pub(super) fn padding_keys() -> impl Iterator<Item = [u8; 3]> {
    (0..32).map(|index| [RECORD, 0xFF, index])
}

pub(super) fn summary_key(thread: &str) -> Vec<u8> {
    [&[SUMMARY], thread.as_bytes(), &[0]].concat()
}

/// Returns the thread's id in a key that [`summary_key`] made.
pub(super) fn thread_of_summary(key: &[u8]) -> Cow<'_, str> {
    let end = key.len().saturating_sub(1);
    String::from_utf8_lossy(key.get(1..end).unwrap_or_default())
}

/// Returns the thread's id in the key of a chunk of a summary or a pack, and `None` for padding.
pub(super) fn thread_of_key(key: &[u8]) -> Option<&[u8]> {
    let rest = key.get(1..).filter(|rest| !rest.starts_with(&[0xFF]))?;
    rest.split(|&byte| byte == 0).next()
}

/// Returns the bytes that begin the keys of a thread's records and of its summary.
pub(super) fn prefixes_of_thread(id: &[u8]) -> [Vec<u8>; 2] {
    [RECORD, SUMMARY].map(|kind| [&[kind], id, &[0]].concat())
}

/// Returns whether a key belongs to an index, and so can be made again from the summaries.
pub(super) fn is_derived(key: &[u8]) -> bool {
    matches!(key.first(), Some(&(WAKE | FORMAT_1_WAKE | INDEX)))
}

/// Returns the number under which a graph's wake keys lie together. A name could be too long for a
/// key, and two graphs that share a number only make each other's listings slower.
pub(super) fn wake_group(graph: &str) -> u32 {
    crc32fast::hash(graph.as_bytes())
}

/// Returns the key which says that `thread` has a timer or deadline at `time`.
pub(super) fn wake_key(group: u32, time: Time, thread: &str) -> Vec<u8> {
    let group = group.to_be_bytes();
    let time = time.0.to_be_bytes();
    [&[WAKE], &group[..], &time[..], thread.as_bytes()].concat()
}

/// Returns the range of a group's wake keys of `time` and earlier.
pub(super) fn wakes_of_group(group: u32, time: Time) -> Range<Vec<u8>> {
    wake_key(group, Time(0), "")..wake_key(group, Time(time.0 + 1), "")
}

/// Returns the group in a key that [`wake_key`] made.
pub(super) fn group_of_wake(key: &[u8]) -> u32 {
    let group = key.get(1..).and_then(<[u8]>::first_chunk);
    group.map_or(0, |group| u32::from_be_bytes(*group))
}

/// Returns the key that format 1 had in place of [`wake_key`].
pub(super) fn format_1_wake_key(time: Time, thread: &str) -> Vec<u8> {
    [
        &[FORMAT_1_WAKE],
        &time.0.to_be_bytes()[..],
        thread.as_bytes(),
    ]
    .concat()
}

/// Returns the range of format 1's wake keys of `time` and earlier.
pub(super) fn format_1_wakes(time: Time) -> Range<Vec<u8>> {
    format_1_wake_key(Time(0), "")..format_1_wake_key(Time(time.0 + 1), "")
}

/// Returns the time and the thread's id in a wake key of either format.
pub(super) fn split_wake_key(key: &[u8]) -> (Time, Cow<'_, str>) {
    let time_start = match key.first() {
        Some(&WAKE) => 1 + size_of::<u32>(),
        _ => 1,
    };
    match key.get(time_start..).and_then(<[u8]>::split_first_chunk) {
        Some((time, thread)) => (
            Time(u64::from_be_bytes(*time)),
            String::from_utf8_lossy(thread),
        ),
        None => (Time(0), Cow::Borrowed("")),
    }
}

/// Returns a key that sorts after the one chunk of the wake key `key`, and before the next wake key.
pub(super) fn after(key: &[u8]) -> Vec<u8> {
    [key, &[0, 1]].concat()
}

/// Returns a key that sorts after all chunks of a thread's summary, and before the next summary.
pub(super) fn after_summary(thread: &str) -> Vec<u8> {
    [&[SUMMARY], thread.as_bytes(), &[1]].concat()
}

pub(super) fn index_entry_key(thread: &str) -> Vec<u8> {
    [&[INDEX, b'e'], thread.as_bytes(), &[0]].concat()
}

/// Returns the key that puts `thread` in a list of `term`.
pub(super) fn index_key(sort_by: SortBy, term: Term, time: Time, thread: &str) -> Vec<u8> {
    let list = match sort_by {
        SortBy::Created => b'c',
        SortBy::Updated => b'u',
    };
    let numbers = [term.to_be_bytes(), time.0.to_be_bytes()];
    [&[INDEX, list], numbers.as_flattened(), thread.as_bytes()].concat()
}

/// Returns the range of a list's keys that a scan in the given direction meets after `position`.
pub(super) fn index_list(
    sort_by: SortBy,
    term: Term,
    position: Option<&Position>,
    is_ascending: bool,
) -> Range<Vec<u8>> {
    let start = index_key(sort_by, term, Time(0), "");
    let end = index_key(sort_by, term, Time(u64::MAX), "");
    match position.map(|(time, thread)| index_key(sort_by, term, *time, thread)) {
        None => start..end,
        Some(key) if is_ascending => after(&key)..end,
        Some(key) => start..key,
    }
}

/// Returns the time and the thread's id in the key of the one chunk of an [`index_key`].
pub(super) fn split_index_chunk_key(key: &[u8]) -> Position {
    let time_start = 2 + size_of::<Term>();
    let end = key.len().saturating_sub(size_of::<u16>());
    match key.get(time_start..end).and_then(<[u8]>::split_first_chunk) {
        Some((time, thread)) => (
            Time(u64::from_be_bytes(*time)),
            String::from_utf8_lossy(thread).into_owned(),
        ),
        None => Position::default(),
    }
}
