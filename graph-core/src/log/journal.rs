//! One run's end of the log: it numbers and batches records, and sends them to the checkpointer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, MutexGuard};

use crate::checkpoint::{Checkpointer, Phase, Records, Summary, Tip, Write};
use crate::error::{Error, Result};
use crate::record::{
    self, Commit, Durability, Fields, Frontier, Ledger, MAX_RECORD, MAX_SNAPSHOT, Record, Snapshot,
    Stop,
};

/// A snapshot is due when the bytes since the last exceed both this and [`GROWTH`] times its size.
/// So a cold read is short, and snapshots take a bounded share of the log.
const MIN_SEGMENT: usize = 64 << 10;
const GROWTH: usize = 4;

/// Reading a record costs about as much as this many more bytes would, so it counts as that much larger.
pub(super) const RECORD_COST: usize = 100;

/// What [`Durability::AtStop`] holds back at most.
const MAX_HELD: usize = 8 << 20;

/// Where a thread's log ends.
#[derive(Clone)]
pub(crate) struct Position {
    pub summary: Summary,
    pub sizes: Sizes,
}

/// The bytes of the latest snapshot, and of the records after it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sizes {
    pub snapshot: usize,
    pub since: usize,
}

pub(crate) struct Journal {
    book: Mutex<Book>,
    /// `None` with no checkpointer. The ledger is kept all the same, so that retries find their steps.
    outbox: Option<Arc<tokio::sync::Mutex<Outbox>>>,
    durability: Durability,
    /// Whether a task has recorded anything, so that a bare superstep needs no lock.
    touched: AtomicBool,
}

pub(crate) struct Book {
    pub ledger: Ledger,
    pub position: Position,
    unsent: Option<Records>,
    /// Once set, nothing more is written.
    closed: Option<Error>,
}

/// The write under way. If its sender is dropped it stays here, and the next sender repeats it.
struct Outbox {
    checkpointer: Arc<dyn Checkpointer>,
    after: Option<Tip>,
    records: Records,
    summary: Summary,
}

impl Journal {
    /// Goes on from `position` as the run `writer`.
    pub(crate) fn new(
        checkpointer: Option<Arc<dyn Checkpointer>>,
        mut position: Position,
        ledger: Ledger,
        writer: u64,
        durability: Durability,
    ) -> Self {
        let summary = &mut position.summary;
        let after = Some(summary.tip).filter(|tip| tip.next > 0);
        summary.tip.writer = writer;
        let outbox = checkpointer.map(|checkpointer| {
            summary.owner = checkpointer.owner();
            Arc::new(
                Outbox {
                    checkpointer,
                    after,
                    records: Records::new(),
                    summary: summary.clone(),
                }
                .into(),
            )
        });
        let book = Book {
            ledger,
            position,
            unsent: outbox.as_ref().map(|_| Records::new()),
            closed: None,
        };
        Self {
            book: Mutex::new(book),
            outbox,
            durability,
            touched: AtomicBool::new(false),
        }
    }

    #[inline]
    pub(crate) fn is_stored(&self) -> bool {
        self.outbox.is_some()
    }

    #[inline]
    pub(crate) fn book(&self) -> MutexGuard<'_, Book> {
        self.touched.store(true, Ordering::Relaxed);
        self.book.lock()
    }

    /// Stands in for a commit that is not stored.
    #[inline]
    pub(crate) fn forget_progress(&self) {
        if self.touched.load(Ordering::Relaxed) {
            self.book.lock().ledger.progress.clear();
            self.touched.store(false, Ordering::Relaxed);
        }
    }

    /// The failure of an earlier write, which no node may retry or handle.
    pub(crate) fn check(&self) -> Result<()> {
        self.book.lock().check()
    }

    /// Returns once everything recorded so far is durable.
    pub(crate) async fn flush(&self) -> Result<()> {
        let Some(outbox) = &self.outbox else {
            return Ok(());
        };
        let mut outbox = match outbox.try_lock() {
            Ok(free) => free,
            Err(_) => outbox.lock().await,
        };
        if !outbox.records.is_empty() {
            self.send(&mut outbox).await?;
        }
        if self.load(&mut outbox)? {
            self.send(&mut outbox).await
        } else {
            Ok(())
        }
    }

    /// Does what the run's durability asks for after a piece of work.
    pub(crate) async fn settle(self: &Arc<Self>) -> Result<()> {
        match (self.durability, &self.outbox) {
            (Durability::Pipelined, Some(outbox)) => {
                let mut outbox = outbox.clone().lock_owned().await;
                if self.load(&mut outbox)? {
                    let journal = self.clone();
                    // A failure closes the book, where the run finds it.
                    tokio::spawn(async move { journal.send(&mut outbox).await });
                }
                Ok(())
            }
            (Durability::AtStop, _)
                if self
                    .book
                    .lock()
                    .unsent
                    .as_ref()
                    .is_none_or(|held| held.size() < MAX_HELD) =>
            {
                Ok(())
            }
            _ => self.flush().await,
        }
    }

    /// Moves the waiting records into an empty outbox, and says whether it has anything to send.
    fn load(&self, outbox: &mut Outbox) -> Result<bool> {
        let book = &mut *self.book.lock();
        book.check()?;
        if let Some(unsent) = book.unsent.as_mut().filter(|_| outbox.records.is_empty()) {
            std::mem::swap(unsent, &mut outbox.records);
            outbox.summary.clone_from(&book.position.summary);
        }
        Ok(!outbox.records.is_empty())
    }

    async fn send(&self, outbox: &mut Outbox) -> Result<()> {
        let write = Write {
            after: outbox.after,
            records: &outbox.records,
            summary: &outbox.summary,
        };
        // Past the `Arc`, whose own implementation would box a second future.
        let sent = (*outbox.checkpointer).append(write).await;
        outbox.records.clear();
        outbox.after = Some(outbox.summary.tip);
        sent.inspect_err(|error| self.book.lock().closed = Some(error.clone()))
    }
}

impl Book {
    /// Adds a record. One that is refused changes nothing.
    pub(crate) fn push(&mut self, record: Record) -> Result<()> {
        let number = self.write(&record)?;
        let summary = &mut self.position.summary;
        match &record {
            Record::Commit(commit) => summary.updated = commit.time,
            Record::Claim(claim) => {
                (summary.phase, summary.wake, summary.updated) = (Phase::Running, None, claim.time)
            }
            Record::Stop(stop) => {
                summary.phase = Phase::after(Some(stop));
                summary.wake = self
                    .ledger
                    .progress
                    .wake_at()
                    .filter(|_| matches!(stop, Stop::Paused | Stop::Edited));
            }
            _ => {}
        }
        self.ledger.apply(number, record);
        Ok(())
    }

    /// The same for a commit of the root graph, which its caller keeps.
    #[inline]
    pub(crate) fn push_commit(&mut self, commit: &Commit) -> Result<()> {
        let number = self.write(&commit.as_record())?;
        self.position.summary.updated = commit.time;
        self.ledger.commit(number, commit);
        Ok(())
    }

    #[inline]
    fn write(&mut self, record: &impl bincode::Encode) -> Result<u64> {
        self.check()?;
        let number = self.position.summary.tip.next;
        if let Some(unsent) = &mut self.unsent {
            self.position.sizes.since += RECORD_COST
                + unsent.push_with(number, |out| record::seal(record, number, MAX_RECORD, out))?;
        }
        self.position.summary.tip.next += 1;
        Ok(number)
    }

    pub(crate) fn wants_snapshot(&self) -> bool {
        let Sizes { snapshot, since } = self.position.sizes;
        since > MIN_SEGMENT.max(GROWTH * snapshot)
    }

    /// Whether a snapshot of this size would halve a cold read. A state that only grows is as large as
    /// its log; then the next look is put off as if the snapshot had been taken.
    pub(crate) fn gains_from_snapshot(&mut self, size: usize) -> bool {
        let sizes = &mut self.position.sizes;
        let to_read = sizes.snapshot + sizes.since;
        if to_read < 2 * size {
            *sizes = Sizes {
                snapshot: size,
                since: to_read.saturating_sub(size),
            };
        }
        to_read >= 2 * size
    }

    /// Puts the next snapshot off, as if the records so far had been one.
    pub(crate) fn count_as_snapshot(&mut self) {
        let sizes = &mut self.position.sizes;
        sizes.snapshot += std::mem::take(&mut sizes.since);
    }

    pub(crate) fn push_snapshot(&mut self, values: Fields, frontier: Frontier) -> Result<()> {
        self.check()?;
        let (Position { summary, sizes }, Some(unsent)) = (&mut self.position, &mut self.unsent)
        else {
            return Ok(());
        };
        let start = summary.tip.next;
        let previous = Some(summary.base).filter(|_| start > 0);
        let snapshot = Snapshot {
            previous,
            ledger: self.ledger.clone(),
            frontier,
            values,
        };
        let records = snapshot_records(snapshot, |_| Some(start))?;
        unsent.extend(&records);
        (summary.base, summary.tip.next) = (start, start + records.len() as u64);
        *sizes = Sizes {
            snapshot: records.size(),
            since: 0,
        };
        Ok(())
    }

    /// Ends the run's right to write, for the sake of contexts that outlive it.
    pub(crate) fn close(&mut self, reason: impl FnOnce() -> Error) {
        self.closed.get_or_insert_with(reason);
    }

    #[inline]
    fn check(&self) -> Result<()> {
        self.closed
            .as_ref()
            .map_or(Ok(()), |error| Err(error.clone()))
    }
}

/// A snapshot as one record or as several parts. `start` is told how many, and gives the first number.
pub(crate) fn snapshot_records(
    snapshot: Snapshot,
    start: impl Fn(u64) -> Option<u64>,
) -> Result<Records> {
    const PART: usize = MAX_RECORD - 1024;
    let start = |count| {
        start(count).ok_or_else(|| Error::usage("there is no room for a snapshot of this size"))
    };
    let (mut records, record) = (Records::new(), Record::Snapshot(Box::new(snapshot)));
    let number = start(1)?;
    let (Err(_), Record::Snapshot(snapshot)) = (
        records.push_with(number, |out| record::seal(&record, number, MAX_RECORD, out)),
        &record,
    ) else {
        return Ok(records);
    };
    let mut whole = Vec::new();
    record::seal(snapshot, 0, MAX_SNAPSHOT, &mut whole)?;
    let count = whole.len().div_ceil(PART);
    for (number, part) in (start(count as u64)?..).zip(whole.chunks(PART)) {
        let part = Record::Part {
            bytes: part.into(),
            last: records.len() + 1 == count,
        };
        records.push_with(number, |out| record::seal(&part, number, MAX_RECORD, out))?;
    }
    Ok(records)
}
