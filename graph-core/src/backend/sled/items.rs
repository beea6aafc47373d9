//! The store's items in sled.
//!
//! An item's value is the time at which it expires, in eight bytes, big-endian, followed by the
//! bytes that the store gave. There is no index of expiry times, so a sweep reads every item.
//! Functions whose names begin with `stage_` run on the writer thread; the others only read.

use std::ops::Range;
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;

use super::checkpointer::SledCheckpointer;
use super::chunks::{self, Batch, Scanned};
use super::database::Database;
use super::keys;
use crate::clock::Time;
use crate::error::{Error, Result};
use crate::store::{AtomicWrite, Cursor, Puts, StoreBackend, Watch};

/// The expiry time of an item that never expires.
const NEVER: Time = Time(u64::MAX);

/// How many items a sweep removes in one commit, so that other writes get their turn in between.
const SWEEP_BATCH_SIZE: usize = 256;

#[async_trait]
impl StoreBackend for SledCheckpointer {
    async fn put(&self, key: &[u8], value: Vec<u8>, expires: Option<SystemTime>) -> Result<()> {
        let mut write = AtomicWrite::new();
        write.put(key, value, expires);
        commit(&self.database, write).await?;
        Ok(())
    }

    async fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        read_item(&self.database, key)
    }

    async fn remove(&self, key: &[u8]) -> Result<bool> {
        let sled_key = keys::item_key(key);
        let change = move |batch: &mut Batch<'_>| stage_remove(batch, &sled_key);
        let key = key.to_vec();
        let item_changes = Arc::clone(self.database.item_changes());
        let notify = move |_| item_changes.removed(&key);
        let removed = self.database.writer().write_then(change, notify).await?;
        Ok(removed > 0)
    }

    async fn scan(
        &self,
        start: &[u8],
        end: &[u8],
        limit: usize,
    ) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        let start = keys::item_key(start);
        let end = keys::item_key(end);
        self.database
            .spawn_read(move |database| scan_items(database, &start, &end, limit))
            .await
    }

    async fn sweep(&self, now: SystemTime) -> Result<u64> {
        let all = keys::ITEMS_START.to_vec()..keys::ITEMS_END.to_vec();
        sweep(&self.database, all, now.into()).await
    }

    async fn sweep_range(&self, start: &[u8], end: &[u8], now: SystemTime) -> Result<u64> {
        let range = keys::item_key(start)..keys::item_key(end);
        sweep(&self.database, range, now.into()).await
    }

    async fn write_if(&self, write: &AtomicWrite) -> Result<bool> {
        commit(&self.database, write.clone()).await
    }

    fn watch(&self, key: &[u8]) -> Option<Watch> {
        Some(self.database.item_changes().watchers.watch(key))
    }

    async fn puts_since(&self, prefix: &[u8], cursor: Option<&Cursor>) -> Result<Option<Puts>> {
        let puts = self.database.item_changes().puts.since(prefix, cursor);
        Ok(Some(puts))
    }
}

/// Sends a write to the writer thread, and returns whether its conditions held.
async fn commit(database: &Database, write: AtomicWrite) -> Result<bool> {
    let write = Arc::new(write);
    let to_stage = Arc::clone(&write);
    let change = move |batch: &mut Batch<'_>| stage_write(batch, &to_stage).map(u64::from);
    let item_changes = Arc::clone(database.item_changes());
    let notify = move |written| {
        if written > 0 {
            item_changes.written(&write);
        }
    };
    let written = database.writer().write_then(change, notify).await?;
    Ok(written > 0)
}

/// Removes the expired items in a range of sled keys, and returns how many there were.
async fn sweep(database: &Arc<Database>, range: Range<Vec<u8>>, now: Time) -> Result<u64> {
    let expired_keys = database
        .spawn_read(move |database| find_expired(database, range, now))
        .await?;
    let mut removed = 0;
    for group in expired_keys.chunks(SWEEP_BATCH_SIZE) {
        let group = group.to_vec();
        let change = move |batch: &mut Batch<'_>| stage_sweep(batch, &group, now);
        removed += database.writer().write(change).await?;
    }
    Ok(removed)
}

/// Stages the write's changes if its conditions hold, and returns whether they do.
fn stage_write(batch: &mut Batch<'_>, write: &AtomicWrite) -> Result<bool> {
    for (store_key, expected) in write.conditions() {
        let lookup = batch.get(&keys::item_key(store_key));
        if decode_item(store_key, lookup)?.as_deref() != expected {
            return Ok(false);
        }
    }

    // The reads, which can fail, come before the changes, so that a failure leaves none of those.
    let mut replacements = Vec::new();
    for (store_key, value) in write.changes() {
        let key = keys::item_key(store_key);
        let old_length = stage_make_replaceable(batch, &key)?;
        replacements.push((key, old_length, value));
    }
    for (key, old_length, value) in replacements {
        match value {
            Some(value) => {
                let stored = encode_value(value.bytes(), value.expires_at());
                batch.replace(&key, &stored, old_length);
            }
            None => {
                // Replacing it with an empty value removes all chunks but the first.
                batch.replace(&key, &[], old_length);
                batch.remove_single_chunk(&key);
            }
        }
    }
    Ok(true)
}

/// Returns the length of an item's stored value, or 0 if it has none. The length of a damaged value
/// is unknown, so that one is removed, by finding its chunks from their key.
fn stage_make_replaceable(batch: &mut Batch<'_>, key: &[u8]) -> Result<usize> {
    match batch.get(key) {
        Ok(old) => Ok(old.map_or(0, |old| old.len())),
        Err(_) => batch.remove_prefix(key).map(|_| 0),
    }
}

/// Stages the removal of an item. Returns 1 if the item existed, and 0 if it did not.
fn stage_remove(batch: &mut Batch<'_>, key: &[u8]) -> Result<u64> {
    // No item's key is a prefix of another's, so this finds the chunks of one item only.
    let existed = batch.remove_prefix(key)?;
    Ok(u64::from(existed))
}

/// Stages the removal of the items that a scan found expired, and returns how many it removed.
fn stage_sweep(batch: &mut Batch<'_>, expired_keys: &[Vec<u8>], now: Time) -> Result<u64> {
    let mut removed = 0;
    for key in expired_keys {
        // The item is checked again, because it may have been put anew since the scan.
        if let Ok(Some(stored)) = batch.get(key)
            && is_expired(&stored, now)
        {
            removed += stage_remove(batch, key)?;
        }
    }
    Ok(removed)
}

fn read_item(database: &Database, store_key: &[u8]) -> Result<Option<Vec<u8>>> {
    let _paused = database.pause_writer();
    let lookup = chunks::get(database.reader()?, &keys::item_key(store_key));
    decode_item(store_key, lookup)
}

/// Decodes the result of looking up an item's key. Any error names the item.
fn decode_item(store_key: &[u8], lookup: Result<Option<Vec<u8>>>) -> Result<Option<Vec<u8>>> {
    let value = match lookup {
        Ok(Some(stored)) => decode_value(&stored).map(Some),
        Ok(None) => Ok(None),
        Err(error) => Err(error),
    };
    value.map_err(|error| name_item(error, store_key))
}

/// Returns the store's keys and values for up to `limit` items between two sled keys.
fn scan_items(
    database: &Database,
    start: &[u8],
    end: &[u8],
    limit: usize,
) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
    let _paused = database.pause_writer();
    let mut entries = Vec::new();
    for scanned in chunks::scan(database.reader()?, start, end).take(limit) {
        let Scanned { key, value } = scanned?;
        let store_key = keys::store_key_of_item(&key);
        match value.and_then(|stored| decode_value(&stored)) {
            Ok(value) => entries.push((store_key, value)),
            Err(error) => return Err(name_item(error, &store_key)),
        }
    }
    Ok(entries)
}

/// Returns the sled keys of the items that have expired. A damaged item is left alone, so that it
/// does not stop the sweep and is still reported when someone reads it.
fn find_expired(database: &Database, range: Range<Vec<u8>>, now: Time) -> Result<Vec<Vec<u8>>> {
    let mut expired_keys = Vec::new();
    for scanned in chunks::scan(database.reader()?, &range.start, &range.end) {
        let Scanned { key, value } = scanned?;
        if let Ok(stored) = value
            && is_expired(&stored, now)
        {
            expired_keys.push(key);
        }
    }
    Ok(expired_keys)
}

/// Puts the expiry time before the store's bytes.
fn encode_value(value: &[u8], expires: Option<SystemTime>) -> Vec<u8> {
    let expires = expires.map_or(NEVER, Time::from);
    [&expires.0.to_be_bytes(), value].concat()
}

/// Returns the store's bytes, without the expiry time before them.
fn decode_value(stored: &[u8]) -> Result<Vec<u8>> {
    match stored.get(size_of::<u64>()..) {
        Some(value) => Ok(value.to_vec()),
        None => Err(Error::damaged("is cut short")),
    }
}

fn is_expired(stored: &[u8], now: Time) -> bool {
    match stored.first_chunk() {
        Some(expires) => Time(u64::from_be_bytes(*expires)) <= now,
        None => false,
    }
}

/// Adds to an error the item that it is about.
fn name_item(error: Error, store_key: &[u8]) -> Error {
    let key = String::from_utf8_lossy(store_key);
    error.with_subject(format!("store item {key:?}"))
}
