//! Reading summaries. Reads that arrive together share one statement.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};
use tokio_postgres::Row;

use super::retry::RetryingPool;
use crate::checkpoint::Summary;
use crate::error::{Error, ErrorKind, Result};

/// How many statements may be under way at once.
const TURNS: usize = 2;
/// The most reads in one statement.
const MAX_GROUP: usize = 256;

/// Gives one row for each id, in order. The subquery keeps the planner to the primary key.
const SELECT_SUMMARIES: &str = "SELECT (SELECT summary FROM stepgraph_threads WHERE id = wanted.id)
    FROM unnest($1::text[]) WITH ORDINALITY AS wanted (id, place) ORDER BY place";

/// Reads threads' summaries. The clones of one `PostgresCheckpointer` share it.
///
/// A read that finds a free turn is sent at once. The others queue, and the next turn takes them
/// all. No read joins a statement that has been sent, so each sees every write that came before it.
pub(super) struct SummaryReader {
    pool: RetryingPool,
    queue: Mutex<Vec<Read>>,
    turns: Semaphore,
}

struct Read {
    thread: String,
    reply: oneshot::Sender<Result<Option<Summary>>>,
}

impl SummaryReader {
    pub(super) fn new(pool: RetryingPool) -> Self {
        Self {
            pool,
            queue: Mutex::default(),
            turns: Semaphore::new(TURNS),
        }
    }

    pub(super) async fn read(self: &Arc<Self>, thread: &str) -> Result<Option<Summary>> {
        // The server refuses a NUL in text, which must not fail the reads of others.
        if thread.contains('\0') {
            return read_summary(&self.pool, thread).await;
        }
        let (reply, response) = oneshot::channel();
        let thread = thread.into();
        self.queue.lock().push(Read { thread, reply });
        let reader = Arc::clone(self);
        tokio::spawn(async move { reader.take_turn().await });
        response.await.unwrap_or_else(|_| {
            let message = "the runtime shut down during a read from PostgreSQL";
            Err(Error::new(ErrorKind::Storage, message))
        })
    }

    async fn take_turn(&self) {
        let _turn = self.turns.acquire().await;
        let mut group = self.take_group();
        group.retain(|read| !read.reply.is_closed());
        if group.is_empty() {
            return;
        }
        let threads: Vec<&str> = group.iter().map(|read| read.thread.as_str()).collect();
        let rows = self.pool.query(SELECT_SUMMARIES, &[&threads]).await;
        for (index, Read { thread, reply }) in group.into_iter().enumerate() {
            let summary = rows.as_ref().map_err(Error::clone).and_then(|rows| {
                let bytes: Option<&[u8]> = rows[index].get(0);
                let decoded = bytes.map(|bytes| Summary::from_bytes(&thread, bytes));
                decoded.transpose()
            });
            // A caller that has gone away needs no answer.
            let _ = reply.send(summary);
        }
    }

    fn take_group(&self) -> Vec<Read> {
        let mut queue = self.queue.lock();
        let size = queue.len().min(MAX_GROUP);
        queue.drain(..size).collect()
    }
}

/// Returns a thread's summary, or `None` if the thread does not exist.
pub(super) async fn read_summary(pool: &RetryingPool, thread: &str) -> Result<Option<Summary>> {
    let sql = "SELECT summary FROM stepgraph_threads WHERE id = $1";
    let rows = pool.query(sql, &[&thread]).await?;
    match rows.first() {
        Some(row) => Ok(Some(Summary::from_bytes(thread, row.get(0))?)),
        None => Ok(None),
    }
}

/// Decodes a row of an id and a summary for a listing, in which a damaged one shows as a placeholder.
pub(super) fn summary_or_placeholder(row: &Row) -> Summary {
    let thread: &str = row.get(0);
    Summary::from_bytes(thread, row.get(1)).unwrap_or_else(|_| Summary::placeholder(thread))
}
