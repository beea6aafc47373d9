//! The index of threads by their terms, as [`checkpoint::index`](crate::checkpoint::index) defines it.
//!
//! A thread has one entry, and two keys for each of its terms: one in the term's list by creation
//! time, and one in that by update time. Functions whose names begin with `stage_` run on the writer
//! thread; the others only read.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::chunks::{self, Batch};
use super::database::Database;
use super::files::sled_error;
use super::keys;
use crate::checkpoint::Summary;
use crate::checkpoint::index::{
    IndexEntry, IndexPage, IndexScan, Parts, SortBy, may_change_entry, thread_of_log,
};
use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};

/// How many threads are added in one commit while the index is built, so that other writes get
/// their turn.
const BUILD_BATCH_SIZE: usize = 512;

/// The values of [`keys::INDEX_STATE`]. Writes keep the index up to date in both states.
const BUILDING: &[u8] = &[0];
const BUILT: &[u8] = &[1];

/// Updates the index, if there is one, once the write of the log `id` has been staged. `old` and
/// `new` are its summaries, if they exist and can be read.
pub(super) fn stage_change(
    batch: &mut Batch<'_>,
    id: &str,
    old: Option<&Summary>,
    new: Option<&Summary>,
) -> Result<()> {
    if let (Some(old), Some(new)) = (old, new)
        && !may_change_entry(old, new)
    {
        return Ok(());
    }
    match thread_of_log(id) {
        Some(thread) if batch.get(keys::INDEX_STATE)?.is_some() => stage_entry(batch, thread),
        _ => Ok(()),
    }
}

/// Adds every thread to the index, unless that has been done.
pub(super) async fn build(database: &Arc<Database>) -> Result<()> {
    if is_built(database)? {
        return Ok(());
    }
    set_state(database, BUILDING).await?;
    let mut start = keys::SUMMARIES_START.to_vec();
    loop {
        let mut ids = Vec::new();
        let summaries = chunks::scan(database.reader()?, &start, keys::SUMMARIES_END);
        for scanned in summaries.take(BUILD_BATCH_SIZE) {
            ids.push(keys::thread_of_summary(&scanned?.key).into_owned());
        }
        let Some(last) = ids.last() else {
            return set_state(database, BUILT).await;
        };
        start = keys::after_summary(last);
        let add = move |batch: &mut Batch<'_>| {
            for thread in ids.iter().filter_map(|id| thread_of_log(id)) {
                stage_entry(batch, thread)?;
            }
            Ok(0)
        };
        database.writer().write(add).await?;
    }
}

/// Returns `None` if the index has not been built.
pub(super) fn scan(database: &Database, scan: &IndexScan) -> Result<Option<IndexPage>> {
    if !is_built(database)? {
        return Ok(None);
    }
    let db = database.reader()?;
    let mut found = Vec::new();
    // A thread that a commit is moving would be in neither of its places.
    let _paused = database.pause_writer();
    for &term in scan.terms() {
        let range = keys::index_list(scan.sort_by, term, scan.after.as_ref(), scan.is_ascending);
        let mut list = db.range(range).keys();
        for _ in 0..scan.limit {
            let key = if scan.is_ascending {
                list.next()
            } else {
                list.next_back()
            };
            let Some(key) = key else { break };
            let key = key.map_err(|cause| sled_error("cannot read the index", cause))?;
            let (time, thread) = keys::split_index_chunk_key(&key);
            let entry = chunks::get(db, &keys::index_entry_key(&thread))?;
            let entry = entry.as_deref().map(decode).transpose()?;
            let terms = entry.map(|entry| entry.terms).unwrap_or_default();
            found.push(((time, thread), terms));
        }
    }
    Ok(Some(scan.page(found)))
}

fn is_built(database: &Database) -> Result<bool> {
    let state = chunks::get(database.reader()?, keys::INDEX_STATE)?;
    Ok(state.as_deref() == Some(BUILT))
}

async fn set_state(database: &Database, state: &'static [u8]) -> Result<()> {
    let change = move |batch: &mut Batch<'_>| {
        batch.insert(keys::INDEX_STATE, state);
        Ok(0)
    };
    database.writer().write(change).await.map(drop)
}

/// Makes the thread's entry and keys agree with its summaries.
fn stage_entry(batch: &mut Batch<'_>, thread: &str) -> Result<()> {
    let new = read_parts(batch, thread)?.entry(thread);
    let key = keys::index_entry_key(thread);
    let old_bytes = batch.get(&key)?;
    let old = old_bytes.as_deref().map(decode).transpose()?;
    if let (Some(old), Some(new)) = (&old, &new)
        && old.may_stand_for(new)
    {
        return Ok(());
    }

    let old_keys = list_keys(thread, old.as_ref());
    let new_keys = list_keys(thread, new.as_ref());
    for key in old_keys.difference(&new_keys) {
        batch.remove_single_chunk(key);
    }
    for key in new_keys.difference(&old_keys) {
        batch.insert(key, &[]);
    }
    match (new, old_bytes) {
        (Some(new), old) => batch.replace(&key, &encode(&new), old.map_or(0, |old| old.len())),
        (None, Some(old)) => batch.remove(&key, old.len()),
        (None, None) => {}
    }
    Ok(())
}

fn read_parts(batch: &Batch<'_>, thread: &str) -> Result<Parts> {
    let mut parts = Parts::default();
    for id in Parts::ids(thread) {
        let Some(bytes) = batch.get(&keys::summary_key(&id)).transpose() else {
            continue;
        };
        match bytes.and_then(|bytes| Summary::from_bytes(&id, &bytes)) {
            Ok(summary) => parts.add(summary),
            Err(error) if error.kind() == ErrorKind::Storage => return Err(error),
            Err(_) => parts.add(Summary::placeholder(&id)),
        }
    }
    Ok(parts)
}

fn list_keys(thread: &str, entry: Option<&IndexEntry>) -> BTreeSet<Vec<u8>> {
    let mut all = BTreeSet::new();
    let Some(entry) = entry else { return all };
    for &term in &entry.terms {
        for sort_by in [SortBy::Created, SortBy::Updated] {
            all.insert(keys::index_key(sort_by, term, entry.time(sort_by), thread));
        }
    }
    all
}

/// An entry is stored as its two times and then its terms, in eight bytes each.
fn encode(entry: &IndexEntry) -> Vec<u8> {
    let times = [entry.created.0, entry.updated.0];
    let numbers = times.iter().chain(&entry.terms);
    numbers.flat_map(|number| number.to_be_bytes()).collect()
}

fn decode(bytes: &[u8]) -> Result<IndexEntry> {
    let ([created, updated, terms @ ..], []) = bytes.as_chunks() else {
        return Err(Error::damaged("an entry of the index is cut short"));
    };
    Ok(IndexEntry {
        created: Time(u64::from_be_bytes(*created)),
        updated: Time(u64::from_be_bytes(*updated)),
        terms: terms.iter().copied().map(u64::from_be_bytes).collect(),
    })
}
