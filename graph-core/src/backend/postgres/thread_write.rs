//! One write to a thread, and the statement that stores it alone.
//!
//! A write is one statement of two parts. The first, `claimed`, inserts or updates the thread's row
//! if the tip is the expected one, which PostgreSQL checks under the row's lock. The second stores
//! the records once for each row that `claimed` returned, so it stores none if the tip was wrong.
//! The parts share these placeholders:
//!
//! | Placeholders | Values |
//! |---|---|
//! | `$1` to `$9` | The columns of the thread's row, in the table's order |
//! | `$10`, `$11` | The records' numbers and their bytes, as two arrays |
//! | `$12`, `$13` | The expected tip's `next` and `writer`, unless the thread is new |
//! | `$12` | For a new thread, the queue that must be running, or null |

use super::convert::{to_bigint, to_micros};
use super::retry::{Param, RetryingPool};
use super::summaries::read_summary;
use super::tags::tags_of;
use crate::checkpoint::{Records, Summary, Tip, Write, WriteMode};
use crate::error::{Error, ErrorKind, Result};

/// Creates the thread's row, unless it exists or its run is over.
const INSERT_THREAD: &str = "INSERT INTO stepgraph_threads
    SELECT $1::text, $2::text, $3::text, $4::bigint, $5::bigint, $6::bytea[], $7::bigint, $8::bigint, $9::bytea
    WHERE $12::text IS NULL OR (SELECT phase FROM stepgraph_threads WHERE id = $12) = 'running'
    ON CONFLICT DO NOTHING RETURNING id";

/// Updates the thread's row, if it has the expected tip.
const UPDATE_THREAD: &str = "UPDATE stepgraph_threads
    SET graph = $2, phase = $3, updated = $4, wake = $5, tags = $6, next = $7, writer = $8, summary = $9
    WHERE id = $1 AND next = $12 AND writer = $13 RETURNING id";

/// Inserts the write's records.
const INSERT_RECORDS: &str = "INSERT INTO stepgraph_records
    SELECT id, number, record FROM claimed, unnest($10::bigint[], $11::bytea[]) AS new (number, record)";

/// Deletes the thread's records whose numbers are not among those of the write.
const DELETE_OTHER_RECORDS: &str = "DELETE FROM stepgraph_records USING claimed
    WHERE thread = id AND number NOT IN (SELECT unnest($10))";

/// A copy of a [`Write`] that can outlive its caller, with its values in the types of the columns.
pub(super) struct ThreadWrite {
    pub mode: WriteMode,
    pub summary: Summary,
    pub records: Records,
    pub expected_tip: Option<Tip>,
    /// See [`Write::required_queue`].
    pub required_queue: Option<String>,
    pub columns: Columns,
}

/// Those values of the thread's row that are not text.
pub(super) struct Columns {
    pub updated: i64,
    pub wake: Option<i64>,
    pub tags: Vec<Vec<u8>>,
    pub tip: TipColumns,
    pub summary: Vec<u8>,
}

pub(super) struct TipColumns {
    pub next: i64,
    pub writer: i64,
}

impl From<Tip> for TipColumns {
    fn from(tip: Tip) -> Self {
        Self {
            next: to_bigint(tip.next()),
            writer: to_bigint(tip.writer()),
        }
    }
}

impl ThreadWrite {
    pub(super) fn new(write: Write<'_>, mode: WriteMode) -> Result<Self> {
        let summary = write.summary();
        let columns = Columns {
            updated: to_micros(summary.updated_at()),
            wake: summary.wake_at().map(to_micros),
            tags: tags_of(summary),
            tip: summary.tip().into(),
            summary: summary.to_bytes()?,
        };
        Ok(Self {
            mode,
            summary: summary.clone(),
            records: write.records().clone(),
            expected_tip: write.after(),
            required_queue: write.required_queue().filter(|_| mode == WriteMode::Append),
            columns,
        })
    }

    /// Returns about how many bytes the write sends to the server.
    pub(super) fn size(&self) -> usize {
        self.records.size() + self.columns.summary.len()
    }

    /// Stores the write, unless it is stored already. It keeps trying while the server is away.
    pub(super) async fn store(&self, pool: &RetryingPool) -> Result<()> {
        loop {
            let values = self.values();
            let stored_count = pool
                .query_number(&self.statement(), &values.params())
                .await?;
            if stored_count > 0 {
                return Ok(());
            }
            // The tip was not the expected one. Either another writer came first, which `admit`
            // turns into an error, or an earlier attempt went through and its answer was lost.
            let stored = read_summary(pool, self.summary.id()).await?;
            let write = Write {
                expected_tip: self.expected_tip,
                records: &self.records,
                summary: &self.summary,
            };
            let should_write = write.admit(stored.as_ref().map(Summary::tip))?;
            if !should_write {
                return Ok(());
            }
            if self.required_queue.is_some() {
                let error = Error::new(ErrorKind::Busy, "its accepted run is over");
                return Err(error.in_thread(self.summary.id()));
            }
            // The thread has changed again and now has the expected tip, so the write can succeed.
        }
    }

    /// Sends the write once. Returns whether it is known to be stored.
    pub(super) async fn try_store(&self, pool: &RetryingPool) -> bool {
        let values = self.values();
        let rows = pool.query_once(&self.statement(), &values.params()).await;
        rows.is_ok_and(|rows| rows.iter().any(|row| row.get::<_, i64>(0) > 0))
    }

    fn statement(&self) -> String {
        write_statement(self.expected_tip.is_none(), self.mode)
    }

    fn values(&self) -> StatementValues<'_> {
        let records = self.records.iter();
        let (numbers, records) = records
            .map(|(number, bytes)| (to_bigint(number), bytes))
            .unzip();
        StatementValues {
            id: self.summary.id(),
            graph: self.summary.graph(),
            phase: self.summary.phase().as_str(),
            columns: &self.columns,
            numbers,
            records,
            expected_tip: self.expected_tip.map(TipColumns::from),
            required_queue: self.required_queue.as_deref(),
        }
    }
}

/// Builds the statement for a write. It selects 1 if the write was stored, and 0 if it was not.
fn write_statement(is_new: bool, mode: WriteMode) -> String {
    let claim = if is_new { INSERT_THREAD } else { UPDATE_THREAD };
    match mode {
        WriteMode::Append => format!(
            "WITH claimed AS ({claim}),
                added AS ({INSERT_RECORDS})
            SELECT count(*) FROM claimed"
        ),
        // One statement may not change a row twice, so a rewrite cannot delete every record and
        // then insert. It overwrites the numbers that it has, and deletes the others.
        WriteMode::Rewrite => format!(
            "WITH claimed AS ({claim}),
                added AS ({INSERT_RECORDS}
                    ON CONFLICT (thread, number) DO UPDATE SET record = excluded.record),
                removed AS ({DELETE_OTHER_RECORDS})
            SELECT count(*) FROM claimed"
        ),
    }
}

/// The values for the placeholders of a write's statement.
struct StatementValues<'a> {
    id: &'a str,
    graph: &'a str,
    phase: &'static str,
    columns: &'a Columns,
    numbers: Vec<i64>,
    records: Vec<&'a [u8]>,
    expected_tip: Option<TipColumns>,
    required_queue: Option<&'a str>,
}

impl StatementValues<'_> {
    /// Lists the values in the order of their placeholders.
    fn params(&self) -> Vec<Param<'_>> {
        let mut params: Vec<Param<'_>> = vec![
            &self.id,
            &self.graph,
            &self.phase,
            &self.columns.updated,
            &self.columns.wake,
            &self.columns.tags,
            &self.columns.tip.next,
            &self.columns.tip.writer,
            &self.columns.summary,
            &self.numbers,
            &self.records,
        ];
        if let Some(expected_tip) = &self.expected_tip {
            params.push(&expected_tip.next);
            params.push(&expected_tip.writer);
        } else {
            params.push(&self.required_queue);
        }
        params
    }
}
