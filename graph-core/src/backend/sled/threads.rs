//! The keys of threads:
//!
//! - `r`, id, 0, number: a pack of records, which ends with that number
//! - `r`, 255, byte: nothing, to keep the two kinds on separate pages
//! - `s`, id, 0: the summary
//! - `w`, time, id: an index of the threads that have a timer or deadline

use std::ops::Range;

use async_trait::async_trait;

use super::chunks::{self, Batch};
use super::{SledCheckpointer, packs};
use crate::checkpoint::{Checkpointer, Query, Records, Summary, Write};
use crate::clock::Time;
use crate::error::{ErrorKind, Result};

fn key(kind: u8, thread: &str) -> Vec<u8> {
    [&[kind], thread.as_bytes(), &[0]].concat()
}

pub(super) fn record_key(thread: &str, number: u64) -> Vec<u8> {
    [b"r", thread.as_bytes(), &[0], &number.to_be_bytes()].concat()
}

fn wake_key(time: Time, thread: &str) -> Vec<u8> {
    [b"w", &time.0.to_be_bytes()[..], thread.as_bytes()].concat()
}

/// The summary, and the bytes that it takes.
fn decode(thread: &str, bytes: Result<Option<Vec<u8>>>) -> Result<Option<(Summary, usize)>> {
    let bytes = bytes.map_err(|error| error.about("the summary").in_thread(thread))?;
    bytes
        .map(|bytes| Ok((Summary::from_bytes(thread, &bytes)?, bytes.len())))
        .transpose()
}

fn store(batch: &mut Batch<'_>, write: Write<'_>, summary: &[u8], replace: bool) -> Result<u64> {
    let (thread, summary_key) = (write.thread(), key(b's', write.thread()));
    let old = decode(thread, batch.get(&summary_key))?;
    if !write.admit(old.as_ref().map(|(old, _)| old.tip()))? {
        return Ok(0);
    }
    if replace {
        batch.remove_all(&key(b'r', thread))?;
    }
    packs::pack(write.records(), |last, pack| {
        batch.put(&record_key(thread, last), pack, 0)
    });
    let (old_wake, old_size) = old.map_or((None, 0), |(old, size)| (old.wake, size));
    batch.put(&summary_key, summary, old_size);
    if old_wake != write.summary.wake {
        old_wake.inspect(|&time| batch.remove_small(&wake_key(time, thread)));
        write
            .summary
            .wake
            .inspect(|&time| batch.put(&wake_key(time, thread), &[], 0));
    }
    Ok(0)
}

impl SledCheckpointer {
    async fn write(&self, write: Write<'_>, replace: bool) -> Result<()> {
        let (after, records, summary) = (write.after, write.records.clone(), write.summary.clone());
        let bytes = summary.to_bytes()?;
        let change = move |batch: &mut Batch<'_>| {
            store(
                batch,
                Write {
                    after,
                    records: &records,
                    summary: &summary,
                },
                &bytes,
                replace,
            )
        };
        self.0.writer.write(change).await.map(drop)
    }

    fn summary_now(&self, thread: &str) -> Result<Option<Summary>> {
        let _paused = self.0.writer.pause();
        Ok(
            decode(thread, chunks::get(self.db()?, &key(b's', thread)))?
                .map(|(summary, _)| summary),
        )
    }

    fn list_due(&self, query: &Query, time: Time) -> Result<Vec<Summary>> {
        let mut due = Vec::new();
        for entry in chunks::scan(self.db()?, b"w", &wake_key(Time(time.0 + 1), "")) {
            let (key, _) = entry?;
            let thread = String::from_utf8_lossy(key.get(9..).unwrap_or_default());
            due.extend(
                self.summary_now(&thread)
                    .transpose()
                    .map(|read| Summary::or_placeholder(&thread, read)),
            );
        }
        Ok(query.select(due.into_iter()))
    }

    fn list_all(&self, query: &Query) -> Result<Vec<Summary>> {
        let mut found = Vec::new();
        for entry in chunks::scan(
            self.db()?,
            &key(b's', query.after.as_deref().unwrap_or("")),
            b"t",
        ) {
            if Some(found.len()) == query.limit {
                break;
            }
            let (key, bytes) = entry?;
            let thread = String::from_utf8_lossy(key.get(1..key.len() - 1).unwrap_or_default());
            // A summary of several chunks may have changed under the scan.
            let read = bytes
                .and_then(|bytes| Summary::from_bytes(&thread, &bytes))
                .map(Some);
            let read = read.or_else(|_| self.summary_now(&thread)).transpose();
            found.extend(
                read.map(|read| Summary::or_placeholder(&thread, read))
                    .filter(|s| query.matches(s)),
            );
        }
        Ok(found)
    }
}

#[async_trait]
impl Checkpointer for SledCheckpointer {
    async fn append(&self, write: Write<'_>) -> Result<()> {
        self.write(write, false).await
    }

    async fn rewrite(&self, write: Write<'_>) -> Result<()> {
        self.write(write, true).await
    }

    async fn summary(&self, thread: &str) -> Result<Option<Summary>> {
        self.summary_now(thread)
    }

    async fn read(&self, thread: &str, range: Range<u64>) -> Result<Records> {
        let thread = thread.to_owned();
        self.scan_with(move |this| {
            let mut records = Records::new();
            for entry in chunks::scan(
                this.db()?,
                &record_key(&thread, range.start),
                &record_key(&thread, u64::MAX),
            ) {
                let (key, pack) = entry?;
                let last = key
                    .last_chunk()
                    .map_or(0, |number| u64::from_be_bytes(*number));
                let unpacked =
                    pack.and_then(|pack| packs::unpack(last, &pack, &range, &mut records));
                unpacked.map_err(|error| {
                    error
                        .about(format_args!("record {last}"))
                        .in_thread(&thread)
                })?;
                if last >= range.end.saturating_sub(1) {
                    break;
                }
            }
            Ok(records)
        })
        .await
    }

    async fn list(&self, query: &Query) -> Result<Vec<Summary>> {
        let query = query.clone();
        self.scan_with(move |this| match query.due_by {
            Some(time) => this.list_due(&query, time.into()),
            None => this.list_all(&query),
        })
        .await
    }

    async fn delete(&self, thread: &str) -> Result<bool> {
        let thread = thread.to_owned();
        let change = move |batch: &mut Batch<'_>| {
            let wake = match decode(&thread, batch.get(&key(b's', &thread))) {
                Ok(summary) => summary.and_then(|(summary, _)| summary.wake),
                Err(error) if error.kind() == ErrorKind::Storage => return Err(error),
                // Deleting is how one gets rid of a damaged thread.
                Err(_) => None,
            };
            batch.remove_all(&key(b'r', &thread))?;
            wake.inspect(|&time| batch.remove_small(&wake_key(time, &thread)));
            batch.remove_all(&key(b's', &thread)).map(u64::from)
        };
        Ok(self.0.writer.write(change).await? > 0)
    }

    fn owner(&self) -> u64 {
        self.0.owner
    }
}
