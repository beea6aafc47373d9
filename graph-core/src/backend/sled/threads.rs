//! Threads in sled.
//!
//! A thread is a summary, packs of records and, while it waits for a timer or deadline, an entry in
//! the index of wake times. A write changes all three in one batch, so they always agree. Functions
//! whose names begin with `stage_` run on the writer thread; the others only read.

use std::ops::Range;

use async_trait::async_trait;

use super::checkpointer::SledCheckpointer;
use super::chunks::{self, Batch, Scanned};
use super::database::Database;
use super::{index, keys, packs, pieces, wakes};
use crate::checkpoint::{
    Channels, Checkpointer, IndexPage, IndexScan, Query, Records, Summary, ThreadChange,
    ThreadChanges, Write, WriteMode, earliest_due,
};
use crate::clock::Time;
use crate::error::{ErrorKind, Result};

#[async_trait]
impl Checkpointer for SledCheckpointer {
    async fn append(&self, write: Write<'_>) -> Result<()> {
        write_thread(&self.database, write, WriteMode::Append).await
    }

    async fn rewrite(&self, write: Write<'_>) -> Result<()> {
        write_thread(&self.database, write, WriteMode::Rewrite).await
    }

    async fn summary(&self, thread: &str) -> Result<Option<Summary>> {
        read_summary(&self.database, thread)
    }

    async fn read(&self, thread: &str, range: Range<u64>) -> Result<Records> {
        let thread = thread.to_owned();
        self.database
            .spawn_read(move |database| read_records(database, &thread, range))
            .await
    }

    async fn list(&self, query: &Query) -> Result<Vec<Summary>> {
        let query = query.clone();
        self.database
            .spawn_read(move |database| match query.due_by {
                Some(time) => list_from_wake_index(database, &query, time.into()),
                None => list_from_summaries(database, &query),
            })
            .await
    }

    async fn list_due(&self, graphs: &[String], limit: usize) -> Result<Vec<Summary>> {
        wakes::move_format_1_entries(&self.database).await?;
        let graphs = graphs.to_vec();
        let read = move |database: &Database| {
            let mut due = Vec::new();
            for graph in &graphs {
                due.extend(list_due_of_graph(database, graph, limit)?);
            }
            Ok(earliest_due(due, limit))
        };
        self.database.spawn_read(read).await
    }

    async fn delete(&self, thread: &str) -> Result<bool> {
        let id = thread.to_owned();
        let change = move |batch: &mut Batch<'_>| stage_delete(batch, &id);
        let id = thread.to_owned();
        let notifier = self.database.notifier().clone();
        let notify = move |removed| {
            if removed > 0 {
                notifier.deleted(&id);
            }
        };
        let removed = self.database.writer().write_then(change, notify).await?;
        Ok(removed > 0)
    }

    fn channels(&self) -> Option<Channels> {
        Some(self.database.channels().clone())
    }

    async fn build_index(&self) -> Result<()> {
        index::build(&self.database).await
    }

    async fn scan_index(&self, scan: &IndexScan) -> Result<Option<IndexPage>> {
        let scan = scan.clone();
        let read = move |database: &Database| index::scan(database, &scan);
        self.database.spawn_read(read).await
    }

    fn subscribe(&self) -> Option<ThreadChanges> {
        Some(self.database.notifier().subscribe())
    }

    fn is_shared(&self) -> bool {
        false
    }

    fn owner(&self) -> u64 {
        self.database.owner()
    }
}

/// Sends a write to the writer thread, and waits until it is on the disk.
async fn write_thread(database: &Database, write: Write<'_>, mode: WriteMode) -> Result<()> {
    // The writer thread cannot borrow from the caller, so it gets copies. The summary is encoded
    // here because all writes queue up behind whatever that thread does.
    let after = write.after();
    let records = write.records().clone();
    let summary = write.summary().clone();
    let summary_bytes = summary.to_bytes()?;
    let change = move |batch: &mut Batch<'_>| {
        let write = Write {
            expected_tip: after,
            records: &records,
            summary: &summary,
        };
        stage_write(batch, write, &summary_bytes, mode)?;
        Ok(0)
    };
    if ThreadChange::is_reported(write.summary()) {
        let notifier = database.notifier().clone();
        let summary = write.summary().clone();
        let notify = move |_| notifier.written(&summary);
        database.writer().write_then(change, notify).await?;
    } else {
        database.writer().write(change).await?;
    }
    Ok(())
}

/// Checks the write's tip and, if the write is admitted, stages its records and summary.
fn stage_write(
    batch: &mut Batch<'_>,
    write: Write<'_>,
    summary_bytes: &[u8],
    mode: WriteMode,
) -> Result<()> {
    let thread = write.thread();
    let summary_key = keys::summary_key(thread);
    let old = decode_summary(thread, batch.get(&summary_key))?;
    let old_tip = old.as_ref().map(|old| old.summary.tip());
    if !write.admit(old_tip)? {
        return Ok(());
    }

    if mode == WriteMode::Rewrite {
        batch.remove_prefix(&keys::records_prefix(thread))?;
    }
    packs::pack(write.records(), |last_number, pack| {
        pieces::insert_pack(batch, thread, last_number, pack);
    });

    let old_length = old.as_ref().map_or(0, |old| old.length);
    batch.replace(&summary_key, summary_bytes, old_length);

    let old_summary = old.as_ref().map(|old| &old.summary);
    wakes::stage_change(batch, old_summary, Some(write.summary()));
    index::stage_change(batch, thread, old_summary, Some(write.summary()))
}

/// Stages the removal of a thread. Returns 1 if the thread existed, and 0 if it did not.
fn stage_delete(batch: &mut Batch<'_>, thread: &str) -> Result<u64> {
    let summary_key = keys::summary_key(thread);
    let old_summary = match decode_summary(thread, batch.get(&summary_key)) {
        Ok(old) => old.map(|old| old.summary),
        Err(error) if error.kind() == ErrorKind::Storage => return Err(error),
        // Deleting is how one gets rid of a damaged thread, so damage must not prevent it. The
        // thread's wake key, if it has one, stays behind, and listings skip it.
        Err(_) => None,
    };
    batch.remove_prefix(&keys::records_prefix(thread))?;
    wakes::stage_change(batch, old_summary.as_ref(), None);
    let existed = batch.remove_prefix(&summary_key)?;
    if existed {
        index::stage_change(batch, thread, None, None)?;
    }
    Ok(u64::from(existed))
}

/// A summary that was read from sled.
struct StoredSummary {
    summary: Summary,
    /// How many bytes it takes, which a write needs to know to replace all of its chunks.
    length: usize,
}

/// Decodes the result of looking up a thread's summary key. Any error names the thread.
fn decode_summary(thread: &str, lookup: Result<Option<Vec<u8>>>) -> Result<Option<StoredSummary>> {
    match lookup {
        Ok(Some(bytes)) => Ok(Some(StoredSummary {
            summary: Summary::from_bytes(thread, &bytes)?,
            length: bytes.len(),
        })),
        Ok(None) => Ok(None),
        Err(error) => Err(error.with_subject("the summary").in_thread(thread)),
    }
}

fn read_summary(database: &Database, thread: &str) -> Result<Option<Summary>> {
    let _paused = database.pause_writer();
    let lookup = chunks::get(database.reader()?, &keys::summary_key(thread));
    let stored = decode_summary(thread, lookup)?;
    Ok(stored.map(|stored| stored.summary))
}

/// Reads a summary for a listing, in which one that cannot be read shows as a placeholder.
fn read_summary_or_placeholder(database: &Database, thread: &str) -> Option<Summary> {
    match read_summary(database, thread) {
        Ok(summary) => summary,
        Err(_) => Some(Summary::placeholder(thread)),
    }
}

fn read_records(database: &Database, thread: &str, range: Range<u64>) -> Result<Records> {
    // A long scan must not hold up the writer, so it may meet a pack that is only partly applied. A
    // second scan, which does pause the writer, tells that from damage.
    scan_records(database, thread, range.clone()).or_else(|_| {
        let _paused = database.pause_writer();
        scan_records(database, thread, range)
    })
}

fn scan_records(database: &Database, thread: &str, range: Range<u64>) -> Result<Records> {
    // The pack with the last wanted record may also hold later ones, and then its key lies past the
    // range. So the scan has no end within the thread, and the loop stops after that pack.
    let start = keys::pack_key(thread, range.start);
    let end = keys::pack_key(thread, u64::MAX);
    let last_wanted = range.end.saturating_sub(1);

    let mut records = Records::new();
    let db = database.reader()?;
    for scanned in chunks::scan(db, &start, &end) {
        let Scanned { key, value } = scanned?;
        let last_number = keys::last_number_of_pack(&key);
        let unpacked = value
            .and_then(|stored| pieces::read_pack(db, thread, stored))
            .and_then(|pack| packs::unpack(&pack, last_number, &range, &mut records));
        if let Err(error) = unpacked {
            return Err(error
                .with_subject(format!("record {last_number}"))
                .in_thread(thread));
        }
        if last_number >= last_wanted {
            break;
        }
    }
    Ok(records)
}

/// Answers a query for due threads by reading only the summaries that the index points to.
fn list_from_wake_index(database: &Database, query: &Query, due_by: Time) -> Result<Vec<Summary>> {
    let mut due = Vec::new();
    for thread in wakes::due_by(database, query.graph.as_deref(), due_by)? {
        if let Some(summary) = read_summary_or_placeholder(database, &thread) {
            due.push(summary);
        }
    }
    Ok(query.select(due.into_iter()))
}

/// Returns summaries among which are those of the `limit` threads of `graph` that wake first.
fn list_due_of_graph(database: &Database, graph: &str, limit: usize) -> Result<Vec<Summary>> {
    let mut due = Vec::new();
    let mut in_order = 0;
    for wake in wakes::of_graph(database, graph)? {
        if in_order == limit {
            break;
        }
        let wake = wake?;
        if let Some(summary) = read_summary_or_placeholder(database, &wake.thread)
            && summary.graph() == graph
        {
            // A thread whose time has changed since the entry was read may belong anywhere.
            if summary.wake == Some(wake.time) {
                in_order += 1;
            }
            due.push(summary);
        }
    }
    Ok(due)
}

/// Answers a query by scanning the summaries in the order of their ids, until it has enough.
fn list_from_summaries(database: &Database, query: &Query) -> Result<Vec<Summary>> {
    let start = keys::summary_key(query.lower_bound().unwrap_or(""));
    let mut matches = Vec::new();
    for scanned in chunks::scan(database.reader()?, &start, keys::SUMMARIES_END) {
        if query.limit == Some(matches.len()) {
            break;
        }
        let Scanned { key, value } = scanned?;
        let thread = keys::thread_of_summary(&key);
        let summary = match value.and_then(|bytes| Summary::from_bytes(&thread, &bytes)) {
            Ok(summary) => Some(summary),
            // The scan does not pause the writer, so a summary of several chunks may have been
            // replaced under it. A second read, which does pause it, tells that from damage.
            Err(_) => read_summary_or_placeholder(database, &thread),
        };
        if let Some(summary) = summary
            && query.matches(&summary)
        {
            matches.push(summary);
        }
    }
    Ok(matches)
}
