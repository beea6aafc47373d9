//! Threads in PostgreSQL.
//!
//! A thread's row holds its encoded summary. Its other columns repeat parts of the summary, so that
//! SQL can check the tip and answer a query without decoding anything.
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

use std::ops::Range;

use async_trait::async_trait;
use serde_json::Value as Json;
use sha2::{Digest, Sha256};
use tokio_postgres::types::ToSql;

use super::checkpointer::PostgresCheckpointer;
use super::convert::{to_bigint, to_micros};
use super::notice::Notice;
use super::presence;
use super::retry::Param;
use crate::checkpoint::{
    Changes, Checkpointer, Phase, Query, Records, Summary, Tip, Write, WriteMode,
};
use crate::error::Result;

/// Creates the thread's row, unless it exists.
const INSERT_THREAD: &str = "INSERT INTO stepgraph_threads
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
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

/// How many bytes of its hash stand for a metadata entry.
const TAG_SIZE: usize = 16;

#[async_trait]
impl Checkpointer for PostgresCheckpointer {
    async fn append(&self, write: Write<'_>) -> Result<()> {
        self.write_thread(write, WriteMode::Append).await
    }

    async fn rewrite(&self, write: Write<'_>) -> Result<()> {
        self.write_thread(write, WriteMode::Rewrite).await
    }

    async fn summary(&self, thread: &str) -> Result<Option<Summary>> {
        let sql = "SELECT summary FROM stepgraph_threads WHERE id = $1";
        let rows = self.pool.query(sql, &[&thread]).await?;
        match rows.first() {
            Some(row) => Ok(Some(Summary::from_bytes(thread, row.get(0))?)),
            None => Ok(None),
        }
    }

    async fn read(&self, thread: &str, range: Range<u64>) -> Result<Records> {
        let sql = "SELECT number, record FROM stepgraph_records
            WHERE thread = $1 AND number >= $2 AND number < $3 ORDER BY number";
        let start = to_bigint(range.start);
        let end = to_bigint(range.end);
        let rows = self.pool.query(sql, &[&thread, &start, &end]).await?;
        let mut records = Records::new();
        for row in &rows {
            let number: i64 = row.get(0);
            let record: &[u8] = row.get(1);
            records.push(number as u64, record);
        }
        Ok(records)
    }

    async fn list(&self, query: &Query) -> Result<Vec<Summary>> {
        let limit = query.limit.map(|limit| to_bigint(limit as u64));
        let phase = query.phase.map(Phase::as_str);
        let updated_before = query.updated_before.map(to_micros);
        let updated_since = query.updated_since.map(to_micros);
        let due_by = query.due_by.map(to_micros);
        let mut tags = Vec::new();
        for (key, value) in &query.metadata {
            tags.push(metadata_tag(key, value));
        }
        let tags = if tags.is_empty() { None } else { Some(tags) };

        let after = query.lower_bound();

        let mut conditions = Conditions::new(&limit);
        conditions.add("graph =", &query.graph);
        conditions.add("phase =", &phase);
        conditions.add("tags @>", &tags);
        conditions.add("updated <", &updated_before);
        conditions.add("updated >=", &updated_since);
        conditions.add("wake <=", &due_by);
        conditions.add("id >", &after);
        let sql = format!(
            "SELECT id, summary FROM stepgraph_threads WHERE {} ORDER BY id LIMIT $1",
            conditions.sql
        );
        let rows = self.pool.query(&sql, &conditions.params).await?;

        let mut summaries = Vec::new();
        for row in &rows {
            let thread: &str = row.get(0);
            match Summary::from_bytes(thread, row.get(1)) {
                Ok(summary) => summaries.push(summary),
                Err(_) => summaries.push(Summary::placeholder(thread)),
            }
        }
        Ok(summaries)
    }

    async fn list_due(&self, graphs: &[String], limit: usize) -> Result<Vec<Summary>> {
        let sql = "SELECT id, summary
            FROM (SELECT DISTINCT unnest($1::text[]) AS name) AS graphs,
                LATERAL (SELECT id, wake, summary FROM stepgraph_threads
                    WHERE graph = name AND wake IS NOT NULL ORDER BY wake, id LIMIT $2) AS due
            ORDER BY wake, id LIMIT $2";
        let mut row_limit = limit;
        loop {
            let params: [Param<'_>; 2] = [&graphs, &to_bigint(row_limit as u64)];
            let rows = self.pool.query(sql, &params).await?;
            let decoded = rows
                .iter()
                .filter_map(|row| Summary::from_bytes(row.get(0), row.get(1)).ok());
            let due: Vec<_> = decoded.take(limit).collect();
            if due.len() == limit || rows.len() < row_limit {
                return Ok(due);
            }
            // A thread with a damaged summary cannot be woken, and must not hide those behind it.
            row_limit = row_limit.saturating_mul(2);
        }
    }

    async fn delete(&self, thread: &str) -> Result<bool> {
        // The records' foreign key deletes them with the thread.
        let sql = "DELETE FROM stepgraph_threads WHERE id = $1 RETURNING id";
        let deleted = self.pool.query(sql, &[&thread]).await?;
        let existed = !deleted.is_empty();
        if existed {
            self.relay.announce(Notice::Deleted(thread.into()));
        }
        Ok(existed)
    }

    fn subscribe(&self) -> Option<Changes> {
        Some(self.relay.subscribe())
    }

    fn owner(&self) -> u64 {
        self.presence.owner()
    }

    async fn is_alive(&self, owner: u64) -> Result<bool> {
        presence::is_present(&self.pool, owner).await
    }
}

impl PostgresCheckpointer {
    async fn write_thread(&self, write: Write<'_>, mode: WriteMode) -> Result<()> {
        self.store_write(write, mode).await?;
        if let Some(notice) = Notice::of_write(write.summary()) {
            self.relay.announce(notice);
        }
        Ok(())
    }

    async fn store_write(&self, write: Write<'_>, mode: WriteMode) -> Result<()> {
        let values = WriteValues::new(write)?;
        let params = values.params();
        let sql = write_statement(write, mode);
        loop {
            let claimed_rows = self.pool.query_number(&sql, &params).await?;
            if claimed_rows > 0 {
                return Ok(());
            }
            // The tip was not the expected one. Either another writer came first, which `admit`
            // turns into an error, or the pool repeated a statement that had already gone through.
            let stored = self.summary(write.thread()).await?;
            let should_write = write.admit(stored.as_ref().map(Summary::tip))?;
            if !should_write {
                return Ok(());
            }
            // The thread has changed again and now has the expected tip, so the write can succeed.
        }
    }
}

/// Builds the statement for a write. It selects 1 if the write was stored, and 0 if it was not.
fn write_statement(write: Write<'_>, mode: WriteMode) -> String {
    let claim = match write.after() {
        Some(_) => UPDATE_THREAD,
        None => INSERT_THREAD,
    };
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

/// The values for the placeholders of a write's statement, in the types of the columns.
struct WriteValues<'a> {
    id: &'a str,
    graph: &'a str,
    phase: &'static str,
    updated: i64,
    wake: Option<i64>,
    tags: Vec<Vec<u8>>,
    tip: TipColumns,
    summary: Vec<u8>,
    numbers: Vec<i64>,
    records: Vec<&'a [u8]>,
    expected_tip: Option<TipColumns>,
}

struct TipColumns {
    next: i64,
    writer: i64,
}

impl From<Tip> for TipColumns {
    fn from(tip: Tip) -> Self {
        Self {
            next: to_bigint(tip.next()),
            writer: to_bigint(tip.writer()),
        }
    }
}

impl<'a> WriteValues<'a> {
    fn new(write: Write<'a>) -> Result<Self> {
        let summary = write.summary();
        let mut tags = Vec::new();
        for (key, value) in &summary.metadata() {
            tags.push(metadata_tag(key, value));
        }
        let mut numbers = Vec::new();
        let mut records = Vec::new();
        for (number, record) in write.records().iter() {
            numbers.push(to_bigint(number));
            records.push(record);
        }
        Ok(Self {
            id: summary.id(),
            graph: summary.graph(),
            phase: summary.phase().as_str(),
            updated: to_micros(summary.updated_at()),
            wake: summary.wake_at().map(to_micros),
            tags,
            tip: summary.tip().into(),
            summary: summary.to_bytes()?,
            numbers,
            records,
            expected_tip: write.after().map(TipColumns::from),
        })
    }

    /// Lists the values in the order of their placeholders.
    fn params(&self) -> Vec<Param<'_>> {
        let mut params: Vec<Param<'_>> = vec![
            &self.id,
            &self.graph,
            &self.phase,
            &self.updated,
            &self.wake,
            &self.tags,
            &self.tip.next,
            &self.tip.writer,
            &self.summary,
            &self.numbers,
            &self.records,
        ];
        if let Some(expected_tip) = &self.expected_tip {
            params.push(&expected_tip.next);
            params.push(&expected_tip.writer);
        }
        params
    }
}

/// The `WHERE` clause of a listing, with the values for the statement's placeholders.
///
/// It holds only the conditions that the query sets. Each combination is thus a statement of its
/// own, and gets a plan that uses the right index.
struct Conditions<'a> {
    sql: String,
    params: Vec<Param<'a>>,
}

impl<'a> Conditions<'a> {
    /// Starts a clause that matches every thread. The listing's `limit` takes the placeholder `$1`.
    fn new(limit: Param<'a>) -> Self {
        Self {
            sql: String::from("true"),
            params: vec![limit],
        }
    }

    /// Adds a comparison, such as `graph =`, with `value` on its right, unless `value` is `None`.
    fn add(&mut self, comparison: &str, value: &'a Option<impl ToSql + Sync>) {
        if let Some(value) = value {
            self.params.push(value);
            let placeholder = self.params.len();
            self.sql += &format!(" AND {comparison} ${placeholder}");
        }
    }
}

/// Returns the hash that stands for one metadata entry in the `tags` column.
///
/// The entry itself cannot be stored there: `jsonb` refuses a NUL, and an index refuses a long
/// value. Objects are sorted first, so that equal values have equal hashes.
fn metadata_tag(key: &str, value: &Json) -> Vec<u8> {
    let mut entry = Json::Array(vec![key.into(), value.clone()]);
    entry.sort_all_objects();
    let hash = Sha256::digest(entry.to_string());
    hash[..TAG_SIZE].to_vec()
}
