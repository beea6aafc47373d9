//! The one thread that writes, and commits all waiting writes with one sync.
//!
//! sled's own `flush_async` hangs with eight or more callers at once.

use std::fs::File;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::JoinHandle;

use parking_lot::{RwLock, RwLockReadGuard};
use tokio::sync::oneshot;

use super::chunks::Batch;
use crate::error::{Error, ErrorKind, Result};

/// Adds its changes to the batch or fails without any. The number is for its caller.
type Change = Box<dyn FnOnce(&mut Batch<'_>) -> Result<u64> + Send>;
type Job = (Change, oneshot::Sender<Result<u64>>);

pub(super) struct Writer {
    jobs: Option<mpsc::Sender<Job>>,
    thread: Option<JoinHandle<()>>,
    health: Arc<Health>,
}

#[derive(Default)]
struct Health {
    /// After a failed write sled still shows it to readers, and later calls can hang.
    broken: OnceLock<Error>,
    syncs: AtomicU64,
    /// Held while a batch is applied, since a value's chunks are read one by one.
    applying: RwLock<()>,
}

impl Writer {
    pub(super) fn spawn(db: sled::Db, log: File) -> Result<Self> {
        let (jobs, queue) = mpsc::channel();
        let health = Arc::new(Health::default());
        let shared = health.clone();
        let work = move || {
            while let Ok(first) = queue.recv() {
                commit(
                    &db,
                    &log,
                    &shared,
                    std::iter::once(first).chain(queue.try_iter().take(4096)),
                );
            }
        };
        let thread = std::thread::Builder::new()
            .name("stepgraph-sled".into())
            .spawn(work);
        let thread =
            thread.map_err(|cause| Error::storage("cannot start the writer thread", cause))?;
        Ok(Self {
            jobs: Some(jobs),
            thread: Some(thread),
            health,
        })
    }

    pub(super) async fn write(
        &self,
        change: impl FnOnce(&mut Batch<'_>) -> Result<u64> + Send + 'static,
    ) -> Result<u64> {
        let (reply, result) = oneshot::channel();
        if let Some(jobs) = &self.jobs {
            // If the thread is gone, so is `reply`, and that is reported below.
            let _ = jobs.send((Box::new(change), reply));
        }
        result.await.unwrap_or_else(|_| {
            Err(Error::new(
                ErrorKind::Storage,
                "the writer thread has stopped",
            ))
        })
    }

    pub(super) fn check(&self) -> Result<()> {
        self.health.check()
    }

    /// Keeps batches out, for a read of values that are replaced in place.
    pub(super) fn pause(&self) -> RwLockReadGuard<'_, ()> {
        self.health.applying.read()
    }

    pub(super) fn syncs(&self) -> u64 {
        self.health.syncs.load(Ordering::Relaxed)
    }
}

impl Health {
    fn check(&self) -> Result<()> {
        self.broken.get().cloned().map_or(Ok(()), Err)
    }
}

fn commit(db: &sled::Db, log: &File, health: &Health, jobs: impl Iterator<Item = Job>) {
    let mut batch = Batch::new(db);
    let results: Vec<_> = jobs
        .map(|(change, reply)| (health.check().and_then(|()| change(&mut batch)), reply))
        .collect();
    let persist = |batch| -> std::io::Result<()> {
        let applying = health.applying.write();
        db.apply_batch(batch)?;
        drop(applying);
        // `flush` only calls `sync_file_range`, which does not survive a power cut.
        db.flush()?;
        health.syncs.fetch_add(1, Ordering::Relaxed);
        log.sync_data()
    };
    if let Some(Err(cause)) = batch.finish().map(persist) {
        let message =
            "a write to the database failed, and it must be opened again before further use";
        let _ = health.broken.set(Error::storage(message, cause));
    }
    for (result, reply) in results {
        // A caller that has gone away needs no answer.
        let _ = reply.send(health.check().and(result));
    }
}

impl Drop for Writer {
    /// Waits for the thread, so that the database can be opened again at once.
    fn drop(&mut self) {
        self.jobs = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
