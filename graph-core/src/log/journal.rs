//! How a run writes its thread's log.
//!
//! Writing has two stages. *Appending* is synchronous: it numbers a record, encodes it and keeps it
//! in memory. *Flushing* sends all that has been appended to the checkpointer as one atomic write.
//! So records that are appended while a write is under way share the next one.
//!
//! The journal also knows what the records add up to. Part of that is the *progress*: what the tasks
//! of the current superstep have recorded, such as the results of their steps (`Context::step`).
//! A *tip* names the end of a log, and the run that wrote it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, MutexGuard};

use super::checkpoint::CheckpointId;
use super::tail::{LogPosition, LogTail};
use crate::checkpoint::{
    Checkpointer, ImmediateAppend, Records, Summary, ThreadHeader, Tip, Write,
};
use crate::clock::Time;
use crate::error::{Error, Result};
use crate::progress::Arrivals;
use crate::record::{
    Commit, Durability, Execution, Fields, Frontier, Progress, Record, Stop, TaskRecord,
};

/// Under [`Durability::AtStop`], unsent records are flushed anyway once they take this many bytes.
const MAX_UNSENT: usize = 8 << 20;

/// One run's writer of its thread's log.
///
/// It owns the log's [`LogTail`] and the write that is under way. The run's drivers append commits,
/// and its tasks append steps and waits, from any thread. What must stay true:
///
/// - Records reach the checkpointer in the order of their numbers, one write at a time.
/// - Each write names the tip that it expects. If another run has taken the thread over, the
///   checkpointer refuses it.
/// - After a write has failed, every append and flush fails with the same error.
///
/// A run with no checkpointer has a journal too. It stores nothing, but it keeps the progress, so
/// that a retried node finds its steps.
pub(crate) struct Journal {
    /// Locked only briefly, and never across an await.
    tail: Mutex<LogTail>,
    /// Locked for the whole of a write. `None` if the run has no checkpointer, or an `immediate` one.
    outbox: Option<Arc<tokio::sync::Mutex<Outbox>>>,
    /// A checkpointer that never waits needs no outbox: a write is made under the tail's lock.
    immediate: Option<Box<dyn ImmediateAppend>>,
    durability: Durability,
    /// Whether anything has been appended since [`clear_progress`](Self::clear_progress), which is
    /// spared the lock if not.
    has_appended: AtomicBool,
}

/// The write that is under way.
///
/// If the future that sends it is dropped, the records stay here and the next flush sends them
/// again. That is safe, because a checkpointer accepts a repeat of the write that it made last.
struct Outbox {
    checkpointer: Arc<dyn Checkpointer>,
    /// The tip that the stored thread has before this write. `None` for a new thread.
    stored_tip: Option<Tip>,
    /// Empty between writes.
    records: Records,
    /// The thread's summary after these records.
    summary: Summary,
}

/// What the journal says of a commit that it has appended.
pub(crate) struct Committed {
    pub checkpoint: CheckpointId,
    /// The log has grown so long that the driver should offer a snapshot.
    pub snapshot_is_due: bool,
}

impl Journal {
    /// Continues the log from `position`. `writer` is the id by which the run's writes are known.
    pub(crate) fn new(
        checkpointer: Option<Arc<dyn Checkpointer>>,
        mut position: LogPosition,
        execution: Execution,
        writer: u64,
        durability: Durability,
    ) -> Self {
        let summary = &mut position.summary;
        let stored_tip = (summary.tip.next > 0).then_some(summary.tip);
        summary.tip.writer = writer;
        let unsent = checkpointer.is_some().then(Records::new);
        let mut immediate = None;
        if let Some(checkpointer) = &checkpointer {
            summary.owner = checkpointer.owner();
            immediate = checkpointer.immediate();
        }
        let mut outbox = None;
        if let Some(checkpointer) = checkpointer
            && immediate.is_none()
        {
            outbox = Some(Arc::new(tokio::sync::Mutex::new(Outbox {
                checkpointer,
                stored_tip,
                records: Records::new(),
                summary: summary.clone(),
            })));
        }
        let tail = LogTail {
            execution,
            position,
            unsent,
            stored_tip,
            closed: None,
        };
        Self {
            tail: Mutex::new(tail),
            outbox,
            immediate,
            durability,
            has_appended: AtomicBool::new(false),
        }
    }

    /// Whether the run has a checkpointer.
    #[inline]
    pub(crate) fn is_stored(&self) -> bool {
        self.outbox.is_some() || self.immediate.is_some()
    }

    /// Whether a write can take time. If not, no flush is ever pending.
    #[inline]
    pub(crate) fn can_wait(&self) -> bool {
        self.outbox.is_some()
    }

    /// Fails if an earlier write has failed or the run has ended.
    pub(crate) fn check_open(&self) -> Result<()> {
        self.tail.lock().check_open()
    }

    /// Lets `read` see the progress, unsent records included. It must not call the journal.
    pub(crate) fn with_progress<T>(&self, read: impl FnOnce(&Progress) -> T) -> T {
        read(&self.tail.lock().execution.progress)
    }

    /// Lets `read` see all that the records add up to. It must not call the journal.
    pub(crate) fn with_execution<T>(&self, read: impl FnOnce(&Execution) -> T) -> T {
        read(&self.tail.lock().execution)
    }

    pub(crate) fn usage(&self, name: &str) -> u64 {
        self.with_execution(|execution| execution.usage.get(name).copied().unwrap_or(0))
    }

    /// The thread's id, graph and cursors, unsent records included.
    pub(crate) fn header(&self) -> Arc<ThreadHeader> {
        self.tail.lock().position.summary.header.clone()
    }

    /// The thread's summary, unsent records included, if the thread has a parent.
    pub(crate) fn summary_if_child(&self) -> Option<Summary> {
        let summary = &self.tail.lock().position.summary;
        summary.header.parent.is_some().then(|| summary.clone())
    }

    /// By name, the number of the last signal that the thread has taken.
    pub(crate) fn signals_taken(&self) -> BTreeMap<String, u64> {
        self.header().signals_taken.clone()
    }

    /// Ends every pending wait whose time has come or for which something has arrived, and returns
    /// whether there was any.
    pub(crate) fn end_waits(&self, arrivals: &Arrivals, now: Time) -> Result<bool> {
        let mut tail = self.lock_for_append();
        let pending = tail.execution.progress.pending();
        let records = arrivals.endings(pending, tail.signals_taken(), now);
        tail.append_all(records)
    }

    /// As [`end_waits`](Self::end_waits), for one key of the task at `path`, and unless `check` fails.
    pub(crate) fn end_wait(
        &self,
        path: &[u32],
        key: &str,
        arrivals: &Arrivals,
        now: Time,
        check: impl FnOnce() -> Result<()>,
    ) -> Result<bool> {
        let mut tail = self.lock_for_append();
        check()?;
        let pending = tail.execution.progress.pending_at(path, key);
        let records = arrivals.endings(pending, tail.signals_taken(), now);
        tail.append_all(records)
    }

    /// Appends the records with which the task at `path` takes signals. `take` is told which ones
    /// have been taken so far, and no other task can take any before its records are in.
    pub(crate) fn take_signals(
        &self,
        path: &[u32],
        take: impl FnOnce(&BTreeMap<String, u64>) -> Result<Vec<TaskRecord>>,
    ) -> Result<()> {
        let mut tail = self.lock_for_append();
        for entry in take(tail.signals_taken())? {
            let path = path.into();
            tail.append(Record::Task { path, entry })?;
        }
        Ok(())
    }

    pub(crate) fn append(&self, record: Record) -> Result<()> {
        self.lock_for_append().append(record)
    }

    /// Appends a run's last record. A child also notes the time, by which its parent tells whether it
    /// ended before a deadline.
    pub(crate) fn append_stop(&self, stop: Stop, now: impl FnOnce() -> Time) -> Result<()> {
        let mut tail = self.lock_for_append();
        let summary = &mut tail.position.summary;
        if summary.header.parent.is_some() {
            summary.updated = now();
        }
        tail.append(Record::Stop(stop))
    }

    /// Appends `record` unless `check` fails. No other record can come between the two.
    pub(crate) fn append_checked(
        &self,
        record: Record,
        check: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let mut tail = self.lock_for_append();
        check()?;
        tail.append(record)
    }

    /// Appends a commit of the root graph, after setting its `base` to the latest snapshot. The commit
    /// is only borrowed, so that the driver can reuse its allocations.
    #[inline]
    pub(crate) fn append_root_commit(&self, commit: &mut Commit) -> Result<Committed> {
        let mut tail = self.tail.lock();
        let number = tail.append_root_commit(commit)?;
        Ok(Committed {
            checkpoint: CheckpointId(number),
            snapshot_is_due: tail.position.read_cost.snapshot_is_due(),
        })
    }

    /// Ends a superstep in a run that has no checkpointer, and so has no use for a commit record.
    #[inline]
    pub(crate) fn clear_progress(&self) {
        if self.has_appended.load(Ordering::Relaxed) {
            self.tail.lock().execution.progress.clear();
            self.has_appended.store(false, Ordering::Relaxed);
        }
    }

    pub(crate) fn append_snapshot(&self, values: Fields, frontier: Frontier) -> Result<()> {
        self.tail.lock().append_snapshot(values, frontier)
    }

    /// Appends a snapshot if that would at least halve the cost of loading the thread. Otherwise the
    /// next one is put off for as long as if this one had been taken.
    pub(crate) fn offer_snapshot(&self, values: Fields, frontier: Frontier) -> Result<()> {
        let size = values.values().map(|value| value.bytes().len()).sum();
        let mut tail = self.tail.lock();
        if tail.position.read_cost.is_halved_by(size) {
            return tail.append_snapshot(values, frontier);
        }
        tail.position.read_cost.count_as_snapshot(size);
        Ok(())
    }

    /// Puts the next snapshot off, as if the records so far had been one.
    pub(crate) fn postpone_snapshot(&self) {
        let cost = &mut self.tail.lock().position.read_cost;
        cost.count_as_snapshot(cost.total());
    }

    /// Returns once every record appended so far is durable.
    pub(crate) async fn flush(&self) -> Result<()> {
        let Some(outbox) = &self.outbox else {
            return self.flush_now();
        };
        // The lock is nearly always free, and `try_lock` costs less than awaiting it.
        let mut outbox = match outbox.try_lock() {
            Ok(guard) => guard,
            Err(_) => outbox.lock().await,
        };
        if !outbox.records.is_empty() {
            // An earlier flush was dropped in the middle of this write.
            self.send(&mut outbox).await?;
        }
        self.fill_outbox(&mut outbox)?;
        if !outbox.records.is_empty() {
            self.send(&mut outbox).await?;
        }
        Ok(())
    }

    /// Flushes as far as the run's [`Durability`] asks. It is called after each piece of work.
    pub(crate) async fn persist(self: &Arc<Self>) -> Result<()> {
        match self.durability {
            Durability::Pipelined => self.flush_in_background().await,
            Durability::AtStop if self.unsent_size() < MAX_UNSENT => Ok(()),
            Durability::EveryStep | Durability::AtStop => self.flush().await,
        }
    }

    /// Does what [`persist`](Self::persist) does, for a journal that [cannot wait](Self::can_wait).
    #[inline]
    pub(crate) fn persist_now(&self) -> Result<()> {
        if self.immediate.is_none()
            || (self.durability == Durability::AtStop && self.unsent_size() < MAX_UNSENT)
        {
            return Ok(());
        }
        self.flush_now()
    }

    #[inline]
    fn flush_now(&self) -> Result<()> {
        match &self.immediate {
            Some(checkpointer) => self.tail.lock().write_to(&**checkpointer),
            None => Ok(()),
        }
    }

    /// Ends the run's right to append, and returns the thread as the run leaves it. A node may
    /// have kept a clone of its context, which from now on gets an error.
    pub(crate) fn close(&self) -> (LogPosition, Execution) {
        let mut tail = self.tail.lock();
        if tail.closed.is_none() {
            tail.closed = Some(Error::usage("the context is used after its run has ended"));
        }
        (tail.position.clone(), std::mem::take(&mut tail.execution))
    }

    fn lock_for_append(&self) -> MutexGuard<'_, LogTail> {
        self.has_appended.store(true, Ordering::Relaxed);
        self.tail.lock()
    }

    fn unsent_size(&self) -> usize {
        self.tail.lock().unsent.as_ref().map_or(0, Records::size)
    }

    /// Waits for the previous write, and starts the next without waiting for it.
    async fn flush_in_background(self: &Arc<Self>) -> Result<()> {
        let Some(outbox) = &self.outbox else {
            return self.flush_now();
        };
        let mut outbox = outbox.clone().lock_owned().await;
        self.fill_outbox(&mut outbox)?;
        if !outbox.records.is_empty() {
            let journal = self.clone();
            // A failure closes the journal, so the run learns of it at its next append or flush.
            tokio::spawn(async move { journal.send(&mut outbox).await });
        }
        Ok(())
    }

    /// Moves the unsent records into the outbox, unless it still holds an earlier write.
    fn fill_outbox(&self, outbox: &mut Outbox) -> Result<()> {
        let tail = &mut *self.tail.lock();
        tail.check_open()?;
        if let Some(unsent) = &mut tail.unsent
            && outbox.records.is_empty()
        {
            // A swap lets the two buffers take turns, so that a write allocates nothing.
            std::mem::swap(unsent, &mut outbox.records);
            outbox.summary.clone_from(&tail.position.summary);
        }
        Ok(())
    }

    /// Makes the write that is in the outbox. A failure closes the journal.
    async fn send(&self, outbox: &mut Outbox) -> Result<()> {
        let write = Write {
            expected_tip: outbox.stored_tip,
            records: &outbox.records,
            summary: &outbox.summary,
        };
        // `Arc` is a checkpointer too, and calling through it would box a second future.
        let checkpointer: &dyn Checkpointer = &*outbox.checkpointer;
        let result = checkpointer.append(write).await;
        // After a failure the journal is closed, so the outbox is never sent again.
        outbox.records.clear();
        outbox.stored_tip = Some(outbox.summary.tip);
        if let Err(error) = &result {
            self.tail.lock().closed = Some(error.clone());
        }
        result
    }
}
