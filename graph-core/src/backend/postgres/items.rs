//! The store's items in PostgreSQL, one row of `stepgraph_items` for each.
//!
//! Keys are `bytea`, which sorts in the byte order that a scan needs, whatever the locale.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use async_trait::async_trait;

use super::checkpointer::PostgresCheckpointer;
use super::convert::{to_bigint, to_micros};
use super::notice::Notice;
use super::retry::Param;
use crate::error::Result;
use crate::store::{AtomicWrite, Cursor, NewValue, Puts, StoreBackend, Watch, key_digest};

#[async_trait]
impl StoreBackend for PostgresCheckpointer {
    async fn put(&self, key: &[u8], value: Vec<u8>, expires: Option<SystemTime>) -> Result<()> {
        let sql = "INSERT INTO stepgraph_items VALUES ($1, $2, $3)
            ON CONFLICT (key) DO UPDATE
            SET value = excluded.value, expires = excluded.expires, written = excluded.written";
        let expires = expires.map(to_micros);
        self.pool.query(sql, &[&key, &value, &expires]).await?;
        self.announce_item(key);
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
        // Even if nothing was deleted, an attempt whose answer was lost may have done it.
        self.announce_item(key);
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

    async fn sweep_range(&self, start: &[u8], end: &[u8], now: SystemTime) -> Result<u64> {
        let sql = "WITH deleted AS (
                DELETE FROM stepgraph_items WHERE expires <= $1 AND key >= $2 AND key < $3 RETURNING 1)
            SELECT count(*) FROM deleted";
        let params: [Param<'_>; 3] = [&to_micros(now), &start, &end];
        self.pool.query_number(sql, &params).await
    }

    async fn write_if(&self, write: &AtomicWrite) -> Result<bool> {
        let conditions: BTreeMap<_, _> = write.conditions().collect();
        let changes: BTreeMap<_, _> = write.changes().collect();
        // The keys are locked in this order, so two writes cannot each wait for the other.
        let keys: BTreeSet<_> = conditions.keys().chain(changes.keys()).copied().collect();
        let mut columns = WriteColumns::default();
        for key in keys {
            columns.push(key, conditions.get(key).copied(), changes.get(key).copied());
        }

        let sql = "SELECT stepgraph_write_items($1, $2, $3, $4, $5, $6, $7)::int::bigint";
        let receipt = to_bigint(crate::random::token());
        let params: [Param<'_>; 7] = [
            &receipt,
            &columns.keys,
            &columns.is_tested,
            &columns.expected,
            &columns.is_changed,
            &columns.values,
            &columns.expiries,
        ];
        let is_written = self.pool.query_number(sql, &params).await? > 0;
        if is_written {
            for key in changes.keys() {
                self.announce_item(key);
            }
        }
        Ok(is_written)
    }

    fn watch(&self, key: &[u8]) -> Option<Watch> {
        Some(self.relay.watch(key))
    }

    /// The cursor is a snapshot: PostgreSQL's own record of which transactions had committed. The
    /// rows that are new since then were written by a transaction that had not begun, or not ended.
    async fn puts_since(&self, prefix: &[u8], cursor: Option<&Cursor>) -> Result<Option<Puts>> {
        // After a failover the server can be behind a cursor, which then says nothing.
        let sql = "SELECT present::text,
                CASE WHEN txid_snapshot_xmax(seen) <= txid_snapshot_xmax(present) THEN ARRAY(
                    SELECT key FROM stepgraph_items
                    WHERE (written >= txid_snapshot_xmax(seen) AND written < txid_snapshot_xmax(present)
                            OR written = ANY (ARRAY(SELECT txid_snapshot_xip(seen))))
                        AND substring(key FOR length($2::bytea)) = $2)
                END
            FROM txid_current_snapshot() AS present, CAST($1::text AS txid_snapshot) AS seen";
        let seen = cursor.map(|cursor| cursor.0.as_str());
        let rows = self.pool.query(sql, &[&seen, &prefix]).await?;
        Ok(rows.first().map(|row| Puts {
            cursor: Cursor(row.get(0)),
            keys: row.get(1),
        }))
    }
}

impl PostgresCheckpointer {
    fn announce_item(&self, key: &[u8]) {
        self.relay.announce(Notice::Item(key_digest(key)));
    }
}

/// The arguments of `stepgraph_write_items`, which have one element for each key.
#[derive(Default)]
struct WriteColumns<'a> {
    keys: Vec<&'a [u8]>,
    is_tested: Vec<bool>,
    expected: Vec<Option<&'a [u8]>>,
    is_changed: Vec<bool>,
    values: Vec<Option<&'a [u8]>>,
    expiries: Vec<Option<i64>>,
}

impl<'a> WriteColumns<'a> {
    /// Adds a key. The outer `None` means that it has no condition, or no change.
    fn push(
        &mut self,
        key: &'a [u8],
        condition: Option<Option<&'a [u8]>>,
        change: Option<Option<&'a NewValue>>,
    ) {
        let value = change.flatten();
        self.keys.push(key);
        self.is_tested.push(condition.is_some());
        self.expected.push(condition.flatten());
        self.is_changed.push(change.is_some());
        self.values.push(value.map(NewValue::bytes));
        let expires = value.and_then(NewValue::expires_at);
        self.expiries.push(expires.map(to_micros));
    }
}
