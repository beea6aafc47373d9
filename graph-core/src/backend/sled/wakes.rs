//! The index of the threads that have a wake time, by graph and then by time.
//!
//! Format 1 had one index for all graphs. Its entries stay valid: a write removes the thread's
//! entry from both indexes, and the first listing of due threads moves those that are left.
//! Functions whose names begin with `stage_` run on the writer thread; the others only read.

use std::ops::Range;

use super::chunks::{self, Batch};
use super::database::Database;
use super::keys;
use crate::checkpoint::Summary;
use crate::clock::Time;
use crate::error::{ErrorKind, Result};

/// How many entries of format 1 are moved in one commit, so that other writes get their turn.
const MOVE_BATCH_SIZE: usize = 1024;

/// One entry of the index. It may be stale, so whoever finds it must read the thread's summary.
pub(super) struct Wake {
    pub time: Time,
    pub thread: String,
}

/// Updates the index for a thread whose summary goes from `old` to `new`. `None` means that the
/// thread does not exist.
pub(super) fn stage_change(batch: &mut Batch<'_>, old: Option<&Summary>, new: Option<&Summary>) {
    let old_key = old.and_then(index_key);
    let new_key = new.and_then(index_key);
    if old_key == new_key {
        return;
    }
    if let Some(key) = old_key {
        batch.remove_single_chunk(&key);
    }
    if let Some(old) = old
        && let Some(time) = old.wake
    {
        batch.remove_single_chunk(&keys::format_1_wake_key(time, old.id()));
    }
    if let Some(key) = new_key {
        batch.insert(&key, &[]);
    }
}

/// Iterates over the entries of a graph, the earliest first. It does not see those of format 1.
pub(super) fn of_graph(
    database: &Database,
    graph: &str,
) -> Result<impl Iterator<Item = Result<Wake>>> {
    let Range { start, end } = keys::wakes_of_group(keys::wake_group(graph), Time::LATEST);
    let scan = chunks::scan(database.reader()?, &start, &end);
    Ok(scan.map(|scanned| Ok(decode(&scanned?.key))))
}

/// Returns the threads that either index has at `time` or earlier, of one graph or of all. Threads
/// of other graphs may be among them.
pub(super) fn due_by(database: &Database, graph: Option<&str>, time: Time) -> Result<Vec<String>> {
    // Entries move from the old index to the new, so reading in that order misses none.
    let mut threads = read_threads(database, keys::format_1_wakes(time))?;
    let groups = match graph {
        Some(graph) => vec![keys::wake_group(graph)],
        None => groups(database)?,
    };
    for group in groups {
        threads.extend(read_threads(database, keys::wakes_of_group(group, time))?);
    }
    threads.sort();
    threads.dedup();
    Ok(threads)
}

/// Moves every entry of format 1 to the index by graph. Once none is left, this is one look-up.
pub(super) async fn move_format_1_entries(database: &Database) -> Result<()> {
    let Range { mut start, end } = keys::format_1_wakes(Time::LATEST);
    loop {
        let mut old_keys = Vec::new();
        for scanned in chunks::scan(database.reader()?, &start, &end).take(MOVE_BATCH_SIZE) {
            old_keys.push(scanned?.key);
        }
        let Some(last_key) = old_keys.last() else {
            return Ok(());
        };
        start = keys::after(last_key);
        let change = move |batch: &mut Batch<'_>| {
            old_keys.iter().try_for_each(|key| stage_move(batch, key))?;
            Ok(0)
        };
        database.writer().write(change).await?;
    }
}

/// Replaces one entry of format 1 with the entry that the thread's summary calls for, if any.
fn stage_move(batch: &mut Batch<'_>, old_key: &[u8]) -> Result<()> {
    let Wake { thread, .. } = decode(old_key);
    let summary = match batch.get(&keys::summary_key(&thread)) {
        Ok(bytes) => bytes.and_then(|bytes| Summary::from_bytes(&thread, &bytes).ok()),
        Err(error) if error.kind() == ErrorKind::Storage => return Err(error),
        // A thread with a damaged summary cannot be woken.
        Err(_) => None,
    };
    batch.remove_single_chunk(old_key);
    stage_change(batch, None, summary.as_ref());
    Ok(())
}

/// Returns the groups that have entries, with one look-up for each.
fn groups(database: &Database) -> Result<Vec<u32>> {
    let mut groups = Vec::new();
    let mut start = keys::WAKES_START.to_vec();
    while let Some(scanned) = chunks::scan(database.reader()?, &start, keys::WAKES_END).next() {
        let key = scanned?.key;
        let group = keys::group_of_wake(&key);
        groups.push(group);
        // The second bound keeps a damaged key from being found again and again.
        let group_end = keys::wakes_of_group(group, Time::LATEST).end;
        start = group_end.max(keys::after(&key));
    }
    Ok(groups)
}

fn read_threads(database: &Database, keys: Range<Vec<u8>>) -> Result<Vec<String>> {
    let scan = chunks::scan(database.reader()?, &keys.start, &keys.end);
    scan.map(|scanned| Ok(decode(&scanned?.key).thread))
        .collect()
}

fn index_key(summary: &Summary) -> Option<Vec<u8>> {
    let time = summary.wake?;
    let group = keys::wake_group(summary.graph());
    Some(keys::wake_key(group, time, summary.id()))
}

fn decode(key: &[u8]) -> Wake {
    let (time, thread) = keys::split_wake_key(key);
    let thread = thread.into_owned();
    Wake { time, thread }
}

#[cfg(test)]
mod tests {
    use super::super::checkpointer::SledCheckpointer;
    use super::*;
    use crate::checkpoint::{Checkpointer, Query};

    #[tokio::test]
    async fn threads_that_sleep_in_format_1_are_due_before_and_after_their_move() -> Result<()> {
        let folder = tempfile::tempdir().unwrap();
        let sled = SledCheckpointer::open(&folder)?;
        let count = MOVE_BATCH_SIZE as u64 + 100;
        let write_format_1 = move |batch: &mut Batch<'_>| {
            for number in 0..count {
                let graph = if number < count - 3 { "many" } else { "few" };
                let mut summary = Summary::new(&number.to_string(), graph, Time(0));
                summary.wake = Some(Time(number));
                batch.insert(&keys::summary_key(summary.id()), &summary.to_bytes()?);
                batch.insert(&keys::format_1_wake_key(Time(number), summary.id()), &[]);
            }
            batch.insert(&keys::format_1_wake_key(Time(0), "gone"), &[]);
            Ok(0)
        };
        sled.database.writer().write(write_format_1).await?;
        sled.delete("0").await?;

        let all_due = Query::new().due_by(Time::LATEST.into());
        assert_eq!(sled.list(&all_due).await?.len() as u64, count - 1);
        let first = sled.list_due(&["many".into()], 2).await?;
        assert!(first.iter().map(Summary::id).eq(["1", "2"]));
        assert_eq!(sled.list(&all_due).await?.len() as u64, count - 1);

        let left = read_threads(&sled.database, keys::format_1_wakes(Time::LATEST))?;
        assert_eq!(left, [""; 0]);
        assert_eq!(of_graph(&sled.database, "few")?.count(), 3);
        Ok(())
    }
}
