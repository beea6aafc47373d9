//! The store's items in PostgreSQL, one row of `stepgraph_items` for each.
//!
//! Keys are `bytea`, which sorts in the byte order that a scan needs, whatever the locale.

use std::time::SystemTime;

use async_trait::async_trait;

use super::checkpointer::PostgresCheckpointer;
use super::convert::{to_bigint, to_micros};
use crate::error::Result;
use crate::store::StoreBackend;

#[async_trait]
impl StoreBackend for PostgresCheckpointer {
    async fn put(&self, key: &[u8], value: Vec<u8>, expires: Option<SystemTime>) -> Result<()> {
        let sql = "INSERT INTO stepgraph_items VALUES ($1, $2, $3)
            ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires = excluded.expires";
        let expires = expires.map(to_micros);
        self.pool.query(sql, &[&key, &value, &expires]).await?;
        Ok(())
    }

    async fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT value FROM stepgraph_items WHERE key = $1";
        let rows = self.pool.query(sql, &[&key]).await?;
        Ok(rows.first().map(|row| row.get(0)))
    }

    async fn remove(&self, key: &[u8]) -> Result<bool> {
        let sql = "DELETE FROM stepgraph_items WHERE key = $1 RETURNING key";
        let deleted = self.pool.query(sql, &[&key]).await?;
        Ok(!deleted.is_empty())
    }

    async fn scan(
        &self,
        start: &[u8],
        end: &[u8],
        limit: usize,
    ) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        let sql = "SELECT key, value FROM stepgraph_items
            WHERE key >= $1 AND key < $2 ORDER BY key LIMIT $3";
        let limit = to_bigint(limit as u64);
        let rows = self.pool.query(sql, &[&start, &end, &limit]).await?;
        Ok(rows.iter().map(|row| (row.get(0), row.get(1))).collect())
    }

    async fn sweep(&self, now: SystemTime) -> Result<u64> {
        let sql = "WITH deleted AS (DELETE FROM stepgraph_items WHERE expires <= $1 RETURNING 1)
            SELECT count(*) FROM deleted";
        self.pool.query_number(sql, &[&to_micros(now)]).await
    }
}
