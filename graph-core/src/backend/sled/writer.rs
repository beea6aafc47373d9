//! The one thread that writes to sled.
//!
//! sled's own `flush_async` hangs with eight or more callers at once, so callers queue their changes
//! for this thread instead. It takes all the changes that are waiting, stages them in one batch,
//! commits it with one sync, and only then answers each caller. This is group commit:
//! the more callers wait, the more of them share a sync.
//!
//! Since changes are staged one after another, a change can read a value and write according to it
//! with no other writer in between. That is what makes the check of a thread's tip atomic.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use tokio::sync::oneshot;

use super::chunks::Batch;
use super::durable::DurableSled;
use super::files::sled_error;
use super::read_handle::ReadHandle;
use crate::error::{Error, ErrorKind, Result};

/// How many more jobs may join the first in one commit. Without a limit, a steady stream of jobs
/// could put the commit off for ever.
const MAX_EXTRA_JOBS: usize = 4096;

/// Stages a change in the batch. The number that it returns is for its caller: how many threads or
/// items it removed, or 1 if a conditional write was made. It is 0 where nobody asks.
///
/// If it fails, nothing that it has staged is committed.
type StageFn = Box<dyn FnOnce(&mut Batch<'_>) -> Result<u64> + Send>;

/// Takes the result of a change once the batch is on the disk, or has failed.
type Reply = Box<dyn FnOnce(Result<u64>) + Send>;

/// A change that waits in the queue.
struct Job {
    change: StageFn,
    reply: Reply,
}

/// A job whose change has run, and whose caller is answered once the batch is on the disk.
struct StagedJob {
    result: Result<u64>,
    reply: Reply,
}

/// The handle to the writer thread. The open database owns it, and sends every change through it.
///
/// No write is acknowledged before it is on the disk, and none after a commit has failed. Dropping
/// the handle waits until the thread has committed what is queued and has closed sled.
pub(super) struct Writer {
    /// The sending end of the queue. It is `None` only during `drop`.
    queue: Option<mpsc::Sender<Job>>,
    /// The writer thread. It is `None` only during `drop`.
    thread: Option<JoinHandle<()>>,
    syncs: Arc<AtomicU64>,
}

impl Writer {
    /// Starts the thread. `read_handle` must be for the same sled database as `durable`.
    pub(super) fn spawn(durable: DurableSled, read_handle: Arc<ReadHandle>) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let syncs = Arc::new(AtomicU64::new(0));
        let committer = Committer {
            durable,
            read_handle,
            syncs: Arc::clone(&syncs),
        };
        let thread = std::thread::Builder::new()
            .name("stepgraph-sled".into())
            .spawn(move || committer.run(receiver))
            .map_err(|cause| Error::storage("cannot start the writer thread", cause))?;
        Ok(Self {
            queue: Some(sender),
            thread: Some(thread),
            syncs,
        })
    }

    /// Queues a change, and returns its result once it is on the disk.
    pub(super) async fn write(
        &self,
        change: impl FnOnce(&mut Batch<'_>) -> Result<u64> + Send + 'static,
    ) -> Result<u64> {
        self.write_then(change, |_| {}).await
    }

    /// Does the same as [`write`](Self::write), and has the writer thread call `on_durable` with
    /// the result of a change that succeeded. That happens even if this future has been dropped.
    pub(super) async fn write_then(
        &self,
        change: impl FnOnce(&mut Batch<'_>) -> Result<u64> + Send + 'static,
        on_durable: impl FnOnce(u64) + Send + 'static,
    ) -> Result<u64> {
        let (sender, response) = oneshot::channel();
        let reply = move |result: Result<u64>| {
            if let Ok(count) = result {
                on_durable(count);
            }
            // A caller that has gone away needs no answer.
            let _ = sender.send(result);
        };
        let job = Job {
            change: Box::new(change),
            reply: Box::new(reply),
        };
        if let Some(queue) = &self.queue {
            // If the thread has stopped, the job is dropped with its `reply`, which is reported below.
            let _ = queue.send(job);
        }
        match response.await {
            Ok(result) => result,
            Err(_) => Err(Error::new(
                ErrorKind::Storage,
                "the writer thread has stopped",
            )),
        }
    }

    /// Returns how many times the thread has synced the disk.
    pub(super) fn syncs(&self) -> u64 {
        self.syncs.load(Ordering::Relaxed)
    }
}

impl Drop for Writer {
    /// Waits for the thread, so that the database can be opened again at once.
    fn drop(&mut self) {
        // Closing the queue is what tells the thread to stop.
        self.queue = None;
        if let Some(thread) = self.thread.take() {
            // If the thread panicked, its callers have already been told that it stopped.
            let _ = thread.join();
        }
    }
}

/// What the writer thread owns.
struct Committer {
    durable: DurableSled,
    read_handle: Arc<ReadHandle>,
    /// How many times the disk has been synced.
    syncs: Arc<AtomicU64>,
}

impl Committer {
    /// Commits groups of jobs until the queue is closed and empty, and then closes sled.
    fn run(mut self, queue: mpsc::Receiver<Job>) {
        while let Ok(first_job) = queue.recv() {
            let waiting_jobs = queue.try_iter().take(MAX_EXTRA_JOBS);
            self.commit(std::iter::once(first_job).chain(waiting_jobs));
        }
        let is_healthy = self.read_handle.db().is_ok();
        drop(self.read_handle);
        if is_healthy && let Err(error) = self.durable.close() {
            // Nothing is lost: the next opening recovers as it does after a crash.
            tracing::warn!(%error, "the database was not closed cleanly");
        }
    }

    /// Stages the jobs in one batch, makes the batch durable, and answers the callers.
    fn commit(&mut self, jobs: impl Iterator<Item = Job>) {
        let mut batch = Batch::new(self.durable.db());
        let mut staged_jobs = Vec::new();
        for Job { change, reply } in jobs {
            let result = self
                .read_handle
                .db()
                .and_then(|_| batch.all_or_nothing(change));
            staged_jobs.push(StagedJob { result, reply });
        }

        let edits = batch.into_edits();
        if !edits.is_empty() {
            let exclude_readers = || self.read_handle.begin_applying(&edits);
            if let Err(cause) = self.durable.commit(&edits, exclude_readers) {
                let operation = "a write to the database failed, and it must be opened again before further use";
                self.read_handle.fail(sled_error(operation, cause));
            }
            self.syncs.store(self.durable.syncs(), Ordering::Relaxed);
        }

        for StagedJob { result, reply } in staged_jobs {
            reply(self.read_handle.db().and(result));
        }
    }
}
