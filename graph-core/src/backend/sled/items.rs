//! The keys of the store: `i`, then the item's key with each 0 written as 0 1, then 0 0.
//!
//! That keeps the order of keys, and no key is the beginning of another. A value is the time at
//! which it expires, then its bytes.

use std::time::SystemTime;

use async_trait::async_trait;

use super::SledCheckpointer;
use super::chunks::{self, Batch};
use crate::clock::Time;
use crate::error::{Error, Result};
use crate::store::StoreBackend;

const NEVER: u64 = u64::MAX;

fn escape(key: &[u8]) -> Vec<u8> {
    [
        b"i",
        &key.split(|&byte| byte == 0)
            .collect::<Vec<_>>()
            .join(&[0, 1][..])[..],
        &[0, 0],
    ]
    .concat()
}

fn unescape(stored: &[u8]) -> Vec<u8> {
    let pairs = stored[..stored.len().saturating_sub(2)].windows(2);
    pairs
        .filter(|pair| pair[0] != 0)
        .map(|pair| pair[1])
        .collect()
}

fn split(key: &[u8], stored: Result<Vec<u8>>) -> Result<(u64, Vec<u8>)> {
    let parts = stored.and_then(|stored| {
        let (expires, value) = stored
            .split_first_chunk()
            .ok_or_else(|| Error::damaged("is cut short"))?;
        Ok((u64::from_be_bytes(*expires), value.to_vec()))
    });
    parts.map_err(|error| {
        error.about(format_args!(
            "store item {:?}",
            String::from_utf8_lossy(key)
        ))
    })
}

impl SledCheckpointer {
    fn item_now(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let _paused = self.0.writer.pause();
        chunks::get(self.db()?, &escape(key))
            .transpose()
            .map(|stored| Ok(split(key, stored)?.1))
            .transpose()
    }
}

#[async_trait]
impl StoreBackend for SledCheckpointer {
    async fn put(&self, key: &[u8], value: Vec<u8>, expires: Option<SystemTime>) -> Result<()> {
        let expires = expires.map_or(NEVER, |time| Time::from(time).0);
        let (key, value) = (escape(key), [&expires.to_be_bytes()[..], &value].concat());
        let change = move |batch: &mut Batch<'_>| {
            let old = match batch.get(&key) {
                Ok(old) => old.map_or(0, |old| old.len()),
                Err(_) => batch.remove_all(&key).map(|_| 0)?,
            };
            batch.put(&key, &value, old);
            Ok(0)
        };
        self.0.writer.write(change).await.map(drop)
    }

    async fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.item_now(key)
    }

    async fn remove(&self, key: &[u8]) -> Result<bool> {
        let key = escape(key);
        Ok(self
            .0
            .writer
            .write(move |batch| batch.remove_all(&key).map(u64::from))
            .await?
            > 0)
    }

    async fn scan(
        &self,
        start: &[u8],
        end: &[u8],
        limit: usize,
    ) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        let (start, end) = (escape(start), escape(end));
        self.scan_with(move |this| {
            let _paused = this.0.writer.pause();
            let item = |entry: Result<(Vec<u8>, _)>| {
                let (key, stored) = entry.map(|(key, stored)| (unescape(&key), stored))?;
                split(&key, stored).map(|(_, value)| (key, value))
            };
            chunks::scan(this.db()?, &start, &end)
                .take(limit)
                .map(item)
                .collect()
        })
        .await
    }

    async fn sweep(&self, now: SystemTime) -> Result<u64> {
        let expired =
            move |stored| split(&[], stored).is_ok_and(|(expires, _)| expires <= Time::from(now).0);
        let find = move |this: &Self| -> Result<Vec<_>> {
            let entries = chunks::scan(this.db()?, b"i", b"j");
            entries
                .filter_map(|entry| {
                    entry
                        .map(|(key, stored)| expired(stored).then_some(key))
                        .transpose()
                })
                .collect()
        };
        let mut removed = 0;
        for keys in self.scan_with(find).await?.chunks(256).map(<[_]>::to_vec) {
            let change = move |batch: &mut Batch<'_>| {
                let mut removed = 0;
                for key in keys {
                    // It may have been put again since the scan.
                    if batch.get(&key).transpose().is_some_and(expired) {
                        removed += u64::from(batch.remove_all(&key)?);
                    }
                }
                Ok(removed)
            };
            removed += self.0.writer.write(change).await?;
        }
        Ok(removed)
    }
}
