//! Threads in PostgreSQL.
//!
//! A thread's row holds its encoded summary. Its other columns repeat parts of the summary, so that
//! SQL can check the tip and answer a query without decoding anything.

use std::ops::Range;

use async_trait::async_trait;
use tokio_postgres::types::ToSql;

use super::checkpointer::PostgresCheckpointer;
use super::convert::{to_bigint, to_micros};
use super::index;
use super::notice::Notice;
use super::presence;
use super::retry::Param;
use super::summaries::summary_or_placeholder;
use super::tags::tags_required_by;
use crate::checkpoint::{
    Channels, Checkpointer, IndexPage, IndexScan, Phase, Query, Records, Summary, ThreadChanges,
    Write, WriteMode,
};
use crate::error::Result;

#[async_trait]
impl Checkpointer for PostgresCheckpointer {
    async fn append(&self, write: Write<'_>) -> Result<()> {
        self.committer.commit(write, WriteMode::Append).await
    }

    async fn rewrite(&self, write: Write<'_>) -> Result<()> {
        self.committer.commit(write, WriteMode::Rewrite).await?;
        // An import or a copy may bring a thread that was created before its last update.
        if write.after().is_none() {
            index::add(&self.pool, std::slice::from_ref(write.summary())).await?;
        }
        Ok(())
    }

    async fn summary(&self, thread: &str) -> Result<Option<Summary>> {
        self.summaries.read(thread).await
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
        let tags = tags_required_by(query);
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
        Ok(rows.iter().map(summary_or_placeholder).collect())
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

    async fn list_in_phase(
        &self,
        graphs: &[String],
        phase: Phase,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Summary>> {
        let sql = "SELECT id, summary
            FROM (SELECT DISTINCT unnest($1::text[]) AS name) AS graphs,
                LATERAL (SELECT id, summary FROM stepgraph_threads
                    WHERE graph = name AND phase = $2 AND id > $3 ORDER BY id LIMIT $4) AS found
            ORDER BY id LIMIT $4";
        let params: [Param<'_>; 4] = [&graphs, &phase.as_str(), &after, &to_bigint(limit as u64)];
        let rows = self.pool.query(sql, &params).await?;
        Ok(rows.iter().map(summary_or_placeholder).collect())
    }

    async fn delete(&self, thread: &str) -> Result<bool> {
        // A trigger deletes the records with the thread.
        let sql = "DELETE FROM stepgraph_threads WHERE id = $1 RETURNING id";
        let deleted = self.pool.query(sql, &[&thread]).await?;
        let existed = !deleted.is_empty();
        if existed {
            self.relay.announce(Notice::Deleted(thread.into()));
        }
        Ok(existed)
    }

    fn channels(&self) -> Option<Channels> {
        Some(Channels::new(self.relay.clone()))
    }

    async fn build_index(&self) -> Result<()> {
        index::build(&self.pool).await
    }

    async fn scan_index(&self, scan: &IndexScan) -> Result<Option<IndexPage>> {
        index::scan(&self.pool, scan).await
    }

    fn subscribe(&self) -> Option<ThreadChanges> {
        Some(self.relay.changes())
    }

    fn owner(&self) -> u64 {
        self.presence.owner()
    }

    async fn is_alive(&self, owner: u64) -> Result<bool> {
        presence::is_present(&self.pool, owner).await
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
