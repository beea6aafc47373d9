//! The store in PostgreSQL.

use std::time::SystemTime;

use async_trait::async_trait;

use super::{PostgresCheckpointer, bigint, micros};
use crate::error::Result;
use crate::store::StoreBackend;

#[async_trait]
impl StoreBackend for PostgresCheckpointer {
    async fn put(&self, key: &[u8], value: Vec<u8>, expires: Option<SystemTime>) -> Result<()> {
        let sql = "INSERT INTO stepgraph_items VALUES ($1, $2, $3)
            ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires = excluded.expires";
        self.query(sql, &[&key, &value, &expires.map(micros)])
            .await
            .map(drop)
    }

    async fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let rows = self
            .query("SELECT value FROM stepgraph_items WHERE key = $1", &[&key])
            .await?;
        Ok(rows.first().map(|row| row.get(0)))
    }

    async fn remove(&self, key: &[u8]) -> Result<bool> {
        Ok(!self
            .query(
                "DELETE FROM stepgraph_items WHERE key = $1 RETURNING key",
                &[&key],
            )
            .await?
            .is_empty())
    }

    async fn scan(
        &self,
        start: &[u8],
        end: &[u8],
        limit: usize,
    ) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        let sql = "SELECT key, value FROM stepgraph_items WHERE key >= $1 AND key < $2 ORDER BY key LIMIT $3";
        let rows = self
            .query(sql, &[&start, &end, &bigint(limit as u64)])
            .await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    async fn sweep(&self, now: SystemTime) -> Result<u64> {
        let sql = "WITH gone AS (DELETE FROM stepgraph_items WHERE expires <= $1 RETURNING 1) SELECT count(*) FROM gone";
        self.count(sql, &[&micros(now)]).await
    }
}
