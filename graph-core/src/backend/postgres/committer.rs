//! Group commit: appends that arrive together share one statement and one sync of the disk.
//!
//! Only a few statements are under way at a time. An append that finds a free turn is sent at once
//! and alone, so a lone writer waits for nobody. The others queue, and the next turn takes them all.
//!
//! A turn makes one attempt, and settles only the writes that it knows to be stored. Each of the
//! others is then stored alone, with retries, by the rule of [`Write::admit`]. So a write that is
//! refused or fails does not affect its group, and one whose answer was lost is not stored twice.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::Arc;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};

use super::group_write;
use super::notice::Notice;
use super::relay::Relay;
use super::retry::RetryingPool;
use super::thread_write::ThreadWrite;
use crate::checkpoint::{Write, WriteMode};
use crate::error::{Error, ErrorKind, Result};

/// How many statements may be under way at once. Fewer make larger groups, which cost the server
/// less for each write. More keep it busy while one statement waits for the network or the disk.
const TURNS: usize = 4;
/// The most writes in one group.
const MAX_GROUP: usize = 256;
/// A write of more bytes than this goes alone, so that small ones do not wait for it.
const MAX_GROUPED_SIZE: usize = 64 << 10;

/// Stores all writes to threads, and announces them. The clones of one `PostgresCheckpointer`
/// share it.
///
/// Each write spawns one task, and each task that finds the queue not empty takes at least its
/// first job, so no job is left behind. Since callers only wait for a reply, one whose future is
/// dropped takes nothing from its group, and its write is still announced if it is stored.
pub(super) struct Committer {
    pool: RetryingPool,
    relay: Arc<Relay>,
    queue: Mutex<VecDeque<Job>>,
    turns: Semaphore,
}

struct Job {
    write: ThreadWrite,
    reply: oneshot::Sender<Result<()>>,
}

impl Committer {
    pub(super) fn new(pool: RetryingPool, relay: Arc<Relay>) -> Self {
        Self {
            pool,
            relay,
            queue: Mutex::default(),
            turns: Semaphore::new(TURNS),
        }
    }

    /// Returns once the write has committed.
    pub(super) async fn commit(self: &Arc<Self>, write: Write<'_>, mode: WriteMode) -> Result<()> {
        let write = ThreadWrite::new(write, mode)?;
        let (reply, response) = oneshot::channel();
        let job = Job { write, reply };
        let committer = Arc::clone(self);
        if mode == WriteMode::Append && job.write.size() <= MAX_GROUPED_SIZE {
            self.queue.lock().push_back(job);
            tokio::spawn(async move { committer.take_turn().await });
        } else {
            tokio::spawn(async move { committer.store_alone(job).await });
        }
        response.await.unwrap_or_else(|_| {
            let message = "the runtime shut down during a write to PostgreSQL";
            Err(Error::new(ErrorKind::Storage, message))
        })
    }

    /// Waits for a turn, and stores the jobs that are queued by then.
    async fn take_turn(&self) {
        let turn = self.turns.acquire().await;
        let group = self.take_group();
        let stored = self.try_store(&group).await;
        drop(turn);

        let mut unsettled = Vec::new();
        for job in group {
            if stored.contains(job.write.summary.id()) {
                self.settle(job, Ok(()));
            } else {
                unsettled.push(self.store_alone(job));
            }
        }
        join_all(unsettled).await;
    }

    /// Takes jobs from the front of the queue, one for each thread at most, and sorts them by id.
    fn take_group(&self) -> Vec<Job> {
        let mut queue = self.queue.lock();
        let mut group = BTreeMap::new();
        while group.len() < MAX_GROUP
            && let Some(job) = queue.pop_front()
        {
            let thread = job.write.summary.id();
            if group.contains_key(thread) {
                queue.push_front(job);
                break;
            }
            // A write whose caller has gone need not happen, and should not happen long after.
            if !job.reply.is_closed() {
                group.insert(thread.to_owned(), job);
            }
        }
        group.into_values().collect()
    }

    /// Makes one attempt, and returns the threads whose write is known to be stored.
    async fn try_store(&self, group: &[Job]) -> HashSet<String> {
        match group {
            [] => HashSet::new(),
            [Job { write, .. }] => {
                let is_stored = write.try_store(&self.pool).await;
                let thread = is_stored.then(|| write.summary.id().to_owned());
                thread.into_iter().collect()
            }
            _ => {
                let writes: Vec<_> = group.iter().map(|job| &job.write).collect();
                group_write::try_store(&self.pool, &writes).await
            }
        }
    }

    /// Stores a write by itself, and keeps trying while the server is away.
    async fn store_alone(&self, job: Job) {
        let result = job.write.store(&self.pool).await;
        self.settle(job, result);
    }

    fn settle(&self, job: Job, result: Result<()>) {
        if result.is_ok()
            && let Some(notice) = Notice::of_write(&job.write.summary)
        {
            self.relay.announce(notice);
        }
        // A caller that has gone away needs no answer.
        let _ = job.reply.send(result);
    }
}
