//! The statement that appends to several threads at once.
//!
//! Each placeholder is an array. `$1` to `$9` are the columns of the threads' rows, `$10` and `$11`
//! the tips that the writes expect, `$12` to `$14` the columns of the records, and `$15` the queues
//! that must be running for new threads.

use std::collections::HashSet;

use super::convert::to_bigint;
use super::retry::{Param, RetryingPool};
use super::thread_write::{ThreadWrite, TipColumns};

/// Stores the writes whose threads have the expected tips, and selects the ids of those threads.
///
/// New and existing threads go through one `INSERT`, since that takes its rows in the order of the
/// arrays whatever the planner thinks of the table. For an existing thread, the subquery locks the
/// row and tests its tip, and the conflict then updates it. For a thread that must be new, the
/// conflict does nothing.
const APPEND_TO_THREADS: &str = "
    WITH given AS (
        SELECT * FROM unnest(
            $1::text[], $2::text[], $3::text[], $4::bigint[], $5::bigint[], $6::text[],
            $7::bigint[], $8::bigint[], $9::bytea[], $10::bigint[], $11::bigint[], $15::text[]
        ) AS given (id, graph, phase, updated, wake, tags, next, writer, summary, old_next, old_writer, queue)
        WHERE queue IS NULL OR (SELECT phase FROM stepgraph_threads WHERE id = queue) = 'running'
    ), claimed AS (
        INSERT INTO stepgraph_threads
        SELECT id, graph, phase, updated, wake, tags::bytea[], next, writer, summary FROM given
        WHERE old_next IS NULL OR EXISTS (
            SELECT FROM stepgraph_threads AS stored
            WHERE stored.id = given.id AND stored.next = old_next AND stored.writer = old_writer
            FOR NO KEY UPDATE)
        ON CONFLICT (id) DO UPDATE
        SET graph = excluded.graph, phase = excluded.phase, updated = excluded.updated,
            wake = excluded.wake, tags = excluded.tags, next = excluded.next,
            writer = excluded.writer, summary = excluded.summary
        WHERE excluded.id NOT IN (SELECT id FROM given WHERE old_next IS NULL)
        RETURNING id
    ), added AS (
        INSERT INTO stepgraph_records
        SELECT * FROM unnest($12::text[], $13::bigint[], $14::bytea[]) AS new (thread, number, record)
        WHERE thread IN (SELECT id FROM claimed)
    )
    SELECT id FROM claimed";

/// Sends the appends once, in one statement. Returns the threads whose append is known to be stored.
///
/// They must be to different threads, and sorted by id. Every process then locks rows in the same
/// order, so two groups cannot deadlock.
pub(super) async fn try_store(pool: &RetryingPool, writes: &[&ThreadWrite]) -> HashSet<String> {
    let mut arrays = Arrays::default();
    for write in writes {
        arrays.push(write);
    }
    match pool.query_once(APPEND_TO_THREADS, &arrays.params()).await {
        Ok(rows) => rows.iter().map(|row| row.get(0)).collect(),
        Err(error) => {
            tracing::debug!(%error, "a group of writes failed, so each is sent alone");
            HashSet::new()
        }
    }
}

/// The values for the statement's placeholders.
#[derive(Default)]
struct Arrays<'a> {
    ids: Vec<&'a str>,
    graphs: Vec<&'a str>,
    phases: Vec<&'static str>,
    updated: Vec<i64>,
    wakes: Vec<Option<i64>>,
    /// Each thread's tags as the text of an array, since an array of arrays cannot be ragged.
    tags: Vec<String>,
    nexts: Vec<i64>,
    writers: Vec<i64>,
    summaries: Vec<&'a [u8]>,
    old_nexts: Vec<Option<i64>>,
    old_writers: Vec<Option<i64>>,
    required_queues: Vec<Option<&'a str>>,
    record_threads: Vec<&'a str>,
    record_numbers: Vec<i64>,
    records: Vec<&'a [u8]>,
}

impl<'a> Arrays<'a> {
    fn push(&mut self, write: &'a ThreadWrite) {
        let ThreadWrite {
            summary, columns, ..
        } = write;
        self.ids.push(summary.id());
        self.graphs.push(summary.graph());
        self.phases.push(summary.phase().as_str());
        self.updated.push(columns.updated);
        self.wakes.push(columns.wake);
        self.tags.push(array_text(&columns.tags));
        self.nexts.push(columns.tip.next);
        self.writers.push(columns.tip.writer);
        self.summaries.push(&columns.summary);

        let old_tip = write.expected_tip.map(TipColumns::from);
        self.old_nexts.push(old_tip.as_ref().map(|tip| tip.next));
        self.old_writers.push(old_tip.map(|tip| tip.writer));
        self.required_queues.push(write.required_queue.as_deref());

        for (number, record) in write.records.iter() {
            self.record_threads.push(summary.id());
            self.record_numbers.push(to_bigint(number));
            self.records.push(record);
        }
    }

    fn params(&self) -> [Param<'_>; 15] {
        [
            &self.ids,
            &self.graphs,
            &self.phases,
            &self.updated,
            &self.wakes,
            &self.tags,
            &self.nexts,
            &self.writers,
            &self.summaries,
            &self.old_nexts,
            &self.old_writers,
            &self.record_threads,
            &self.record_numbers,
            &self.records,
            &self.required_queues,
        ]
    }
}

/// Writes a `bytea[]` as PostgreSQL reads one from text.
fn array_text(elements: &[Vec<u8>]) -> String {
    let to_text = |bytes| format!(r"\\x{}", hex::encode(bytes));
    let elements: Vec<_> = elements.iter().map(to_text).collect();
    format!("{{{}}}", elements.join(","))
}
