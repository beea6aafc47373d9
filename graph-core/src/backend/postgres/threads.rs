//! Threads in PostgreSQL. An append is one statement, which checks the tip under the row's lock.

use std::ops::Range;

use async_trait::async_trait;
use serde_json::Value as Json;
use sha2::{Digest, Sha256};
use tokio_postgres::types::ToSql;

use super::{PostgresCheckpointer, bigint, micros};
use crate::checkpoint::{Checkpointer, Query, Records, Summary, Write};
use crate::error::Result;

const CREATE: &str = "INSERT INTO stepgraph_threads VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
    ON CONFLICT DO NOTHING RETURNING id";

const ADVANCE: &str = "UPDATE stepgraph_threads
    SET graph = $2, phase = $3, updated = $4, wake = $5, tags = $6, next = $7, writer = $8, summary = $9
    WHERE id = $1 AND next = $12 AND writer = $13 RETURNING id";

const ADD: &str = "INSERT INTO stepgraph_records
    SELECT id, number, record FROM claimed, unnest($10::bigint[], $11::bytea[]) AS new (number, record)";

/// The two halves touch different rows, as they must within one statement.
const REPLACE: &str = " ON CONFLICT (thread, number) DO UPDATE SET record = excluded.record),
    removed AS (DELETE FROM stepgraph_records USING claimed WHERE thread = id AND number NOT IN (SELECT unnest($10))";

/// Stands for one metadata entry. `jsonb` would refuse a NUL, and an index a long value.
fn tag(key: &str, value: &Json) -> Vec<u8> {
    let mut entry = Json::from(vec![key.into(), value.clone()]);
    entry.sort_all_objects();
    Sha256::digest(entry.to_string())[..16].to_vec()
}

impl PostgresCheckpointer {
    async fn write(&self, write: Write<'_>, replace: bool) -> Result<()> {
        let summary = write.summary();
        let (id, graph, phase) = (summary.id(), summary.graph(), summary.phase().as_str());
        let (updated, wake) = (micros(summary.updated_at()), summary.wake_at().map(micros));
        let tags: Vec<_> = summary
            .metadata()
            .iter()
            .map(|(key, value)| tag(key, value))
            .collect();
        let (next, writer, bytes) = (
            bigint(summary.tip.next),
            bigint(summary.tip.writer),
            summary.to_bytes()?,
        );
        let (numbers, records): (Vec<_>, Vec<_>) = write
            .records()
            .iter()
            .map(|(n, bytes)| (bigint(n), bytes))
            .unzip();
        let after = write
            .after()
            .map(|tip| [bigint(tip.next), bigint(tip.writer)]);

        let mut params: Vec<&(dyn ToSql + Sync)> = vec![
            &id, &graph, &phase, &updated, &wake, &tags, &next, &writer, &bytes, &numbers, &records,
        ];
        params.extend(
            after
                .iter()
                .flatten()
                .map(|part| part as &(dyn ToSql + Sync)),
        );
        let claim = if after.is_some() { ADVANCE } else { CREATE };
        let replace = if replace { REPLACE } else { "" };
        let sql = format!(
            "WITH claimed AS ({claim}), added AS ({ADD}{replace}) SELECT count(*) FROM claimed"
        );
        // A refusal may mean that an earlier try went through.
        while self.count(&sql, &params).await? == 0 {
            if !write.admit(self.summary(id).await?.map(|stored| stored.tip()))? {
                break;
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Checkpointer for PostgresCheckpointer {
    async fn append(&self, write: Write<'_>) -> Result<()> {
        self.write(write, false).await
    }

    async fn rewrite(&self, write: Write<'_>) -> Result<()> {
        self.write(write, true).await
    }

    async fn summary(&self, thread: &str) -> Result<Option<Summary>> {
        let rows = self
            .query(
                "SELECT summary FROM stepgraph_threads WHERE id = $1",
                &[&thread],
            )
            .await?;
        rows.first()
            .map(|row| Summary::from_bytes(thread, row.get(0)))
            .transpose()
    }

    async fn read(&self, thread: &str, range: Range<u64>) -> Result<Records> {
        let sql = "SELECT number, record FROM stepgraph_records
            WHERE thread = $1 AND number >= $2 AND number < $3 ORDER BY number";
        let rows = self
            .query(sql, &[&thread, &bigint(range.start), &bigint(range.end)])
            .await?;
        Ok(rows
            .iter()
            .map(|row| (row.get::<_, i64>(0) as u64, row.get::<_, &[u8]>(1)))
            .collect())
    }

    async fn list(&self, query: &Query) -> Result<Vec<Summary>> {
        let tags: Vec<_> = query
            .metadata
            .iter()
            .map(|(key, value)| tag(key, value))
            .collect();
        let [before, since, due] =
            [query.updated_before, query.updated_since, query.due_by].map(|t| t.map(micros));
        let (phase, limit) = (
            query.phase.map(|phase| phase.as_str()),
            query.limit.map(|n| bigint(n as u64)),
        );
        // Only the conditions in use are sent, so that each form gets a plan that uses its index.
        let conditions: [(bool, &str, &(dyn ToSql + Sync)); 7] = [
            (query.graph.is_some(), "graph =", &query.graph),
            (phase.is_some(), "phase =", &phase),
            (!tags.is_empty(), "tags @>", &tags),
            (before.is_some(), "updated <", &before),
            (since.is_some(), "updated >=", &since),
            (due.is_some(), "wake <=", &due),
            (query.after.is_some(), "id >", &query.after),
        ];
        let mut sql = String::from("SELECT id, summary FROM stepgraph_threads WHERE true");
        let mut params: Vec<&(dyn ToSql + Sync)> = vec![&limit];
        for (_, condition, param) in conditions.into_iter().filter(|(used, ..)| *used) {
            params.push(param);
            sql += &format!(" AND {condition} ${}", params.len());
        }
        let rows = self
            .query(&(sql + " ORDER BY id LIMIT $1"), &params)
            .await?;
        let summaries = rows.iter().map(|row| (row.get(0), row.get(1)));
        Ok(summaries
            .map(|(id, bytes)| Summary::or_placeholder(id, Summary::from_bytes(id, bytes)))
            .collect())
    }

    async fn delete(&self, thread: &str) -> Result<bool> {
        Ok(!self
            .query(
                "DELETE FROM stepgraph_threads WHERE id = $1 RETURNING id",
                &[&thread],
            )
            .await?
            .is_empty())
    }

    fn owner(&self) -> u64 {
        self.presence.owner
    }

    async fn is_alive(&self, owner: u64) -> Result<bool> {
        let sql = "SELECT (NOT pg_try_advisory_xact_lock_shared($1))::int::bigint";
        Ok(self.count(sql, &[&bigint(owner)]).await? > 0)
    }
}
