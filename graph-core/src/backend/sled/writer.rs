//! The one thread that writes to sled.
//!
//! sled's own `flush_async` hangs with eight or more callers at once, so callers queue their changes
//! for this thread instead. It takes all the changes that are waiting, stages them in one batch,
//! applies the batch, syncs the disk once, and only then answers each caller. This is group commit:
//! the more callers wait, the more of them share a sync.
//!
//! Since changes are staged one after another, a change can read a value and write according to it
//! with no other writer in between. That is what makes the check of a thread's tip atomic.

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::JoinHandle;

use parking_lot::{RwLock, RwLockReadGuard};
use tokio::sync::oneshot;

use super::chunks::Batch;
use crate::error::{Error, ErrorKind, Result};

/// How many more jobs may join the first in one commit. Without a limit, a steady stream of jobs
/// could put the commit off for ever.
const MAX_EXTRA_JOBS: usize = 4096;

/// Stages a change in the batch, and returns how many threads or items it removed.
///
/// The batch is shared with other callers and is committed regardless, so a change that fails must
/// not leave half of its work in it.
type Change = Box<dyn FnOnce(&mut Batch<'_>) -> Result<u64> + Send>;

/// Takes the result of a change once the batch is on the disk, or has failed.
type Reply = Box<dyn FnOnce(Result<u64>) + Send>;

/// A change that waits in the queue.
struct Job {
    change: Change,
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
/// the handle waits until the thread has committed what is queued and has let go of sled.
pub(super) struct Writer {
    /// The sending end of the queue. It is `None` only during `drop`.
    queue: Option<mpsc::Sender<Job>>,
    /// The writer thread. It is `None` only during `drop`.
    thread: Option<JoinHandle<()>>,
    shared: Arc<Shared>,
}

/// What the writer thread shares with its handle.
#[derive(Default)]
struct Shared {
    /// The error of the first commit that failed. sled still shows the lost changes to readers, and
    /// later calls to it can hang, so every later read and write returns this error instead.
    failure: OnceLock<Error>,
    /// How many times the disk has been synced.
    syncs: AtomicU64,
    /// The writer thread locks this exclusively while it applies a batch. Readers share it while
    /// they read a value's chunks one by one, so that they never mix two versions of the value.
    apply_lock: RwLock<()>,
}

impl Shared {
    fn check_healthy(&self) -> Result<()> {
        match self.failure.get() {
            Some(error) => Err(error.clone()),
            None => Ok(()),
        }
    }
}

impl Writer {
    /// Starts the thread. `log_file` is the file to which `db` appends its changes.
    pub(super) fn spawn(db: sled::Db, log_file: File) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let shared = Arc::new(Shared::default());
        let committer = Committer {
            db,
            log_file,
            shared: Arc::clone(&shared),
        };
        let thread = std::thread::Builder::new()
            .name("stepgraph-sled".into())
            .spawn(move || committer.run(receiver))
            .map_err(|cause| Error::storage("cannot start the writer thread", cause))?;
        Ok(Self {
            queue: Some(sender),
            thread: Some(thread),
            shared,
        })
    }

    /// Queues a [`Change`], and returns its result once it is on the disk.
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

    /// Fails if any commit has failed since the database was opened.
    pub(super) fn check_healthy(&self) -> Result<()> {
        self.shared.check_healthy()
    }

    /// Keeps the thread from applying a batch until the guard is dropped. Hold it while reading a
    /// value that a write may replace, such as a summary or an item.
    pub(super) fn pause(&self) -> RwLockReadGuard<'_, ()> {
        self.shared.apply_lock.read()
    }

    /// Returns how many times the thread has synced the disk.
    pub(super) fn syncs(&self) -> u64 {
        self.shared.syncs.load(Ordering::Relaxed)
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
    db: sled::Db,
    log_file: File,
    shared: Arc<Shared>,
}

impl Committer {
    /// Commits groups of jobs until the queue is closed and empty.
    fn run(self, queue: mpsc::Receiver<Job>) {
        while let Ok(first_job) = queue.recv() {
            let waiting_jobs = queue.try_iter().take(MAX_EXTRA_JOBS);
            self.commit(std::iter::once(first_job).chain(waiting_jobs));
        }
    }

    /// Stages the jobs in one batch, makes the batch durable, and answers the callers.
    fn commit(&self, jobs: impl Iterator<Item = Job>) {
        let mut batch = Batch::new(&self.db);
        let mut staged_jobs = Vec::new();
        for Job { change, reply } in jobs {
            let result = match self.shared.check_healthy() {
                Ok(()) => change(&mut batch),
                Err(failure) => Err(failure),
            };
            staged_jobs.push(StagedJob { result, reply });
        }

        if !batch.is_empty()
            && let Err(cause) = self.persist(batch.into_sled_batch())
        {
            let message =
                "a write to the database failed, and it must be opened again before further use";
            self.shared
                .failure
                .get_or_init(|| Error::storage(message, cause));
        }

        for StagedJob { result, reply } in staged_jobs {
            let response = match self.shared.check_healthy() {
                Ok(()) => result,
                Err(failure) => Err(failure),
            };
            reply(response);
        }
    }

    /// Applies a batch, and returns once it is on the disk.
    fn persist(&self, batch: sled::Batch) -> io::Result<()> {
        {
            let _readers_excluded = self.shared.apply_lock.write();
            self.db.apply_batch(batch)?;
        }
        // sled's `flush` only calls `sync_file_range`, which does not survive a power cut. Syncing
        // the file afterwards does.
        self.db.flush()?;
        self.shared.syncs.fetch_add(1, Ordering::Relaxed);
        self.log_file.sync_data()
    }
}
