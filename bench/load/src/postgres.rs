//! A new PostgreSQL database, and the server's own counts of the work that is done on it.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use serde_json::{Value as Json, json};
use tokio_postgres::{Client, NoTls};

use crate::figures::rounded;

/// Transaction ids and the WAL belong to the whole server, so nothing else may be using it.
const SELECT_COUNTS: &str = "SELECT coalesce(sum(calls), 0)::bigint,
        coalesce(sum(calls) FILTER (WHERE query LIKE 'SELECT count(pg_notify%'), 0)::bigint,
        txid_snapshot_xmax(txid_current_snapshot()),
        (pg_current_wal_insert_lsn() - '0/0')::bigint
    FROM pg_stat_statements WHERE dbid = (SELECT oid FROM pg_database WHERE datname = $1)";

pub(crate) struct Database {
    pub url: String,
    name: String,
    /// It is connected to another database, so that its own statements are not counted.
    observer: Client,
}

#[derive(Clone, Copy)]
pub(crate) struct Counts {
    pub statements: i64,
    /// The statements that only notify. Each takes a transaction id, but changes no row.
    notifications: i64,
    transaction_ids: i64,
    pub wal_bytes: i64,
}

impl Database {
    pub(crate) async fn create() -> Result<Self> {
        let url = std::env::var("STEPGRAPH_TEST_POSTGRES")
            .context("run this under scripts/with-postgres")?;
        let (observer, connection) = tokio_postgres::connect(&url, NoTls).await?;
        tokio::spawn(connection);
        let now = SystemTime::now().duration_since(UNIX_EPOCH)?;
        let name = format!("load_{}", now.as_micros());
        let add_extension = "CREATE EXTENSION IF NOT EXISTS pg_stat_statements";
        observer.batch_execute(add_extension).await?;
        let create = format!("CREATE DATABASE {name}");
        observer.batch_execute(&create).await?;
        let (server, _) = url.rsplit_once('/').context("the URL names no database")?;
        Ok(Self {
            url: format!("{server}/{name}"),
            name,
            observer,
        })
    }

    pub(crate) async fn counts(&self) -> Result<Counts> {
        let row = self
            .observer
            .query_one(SELECT_COUNTS, &[&self.name])
            .await?;
        Ok(Counts {
            statements: row.get(0),
            notifications: row.get(1),
            transaction_ids: row.get(2),
            wal_bytes: row.get(3),
        })
    }

    pub(crate) async fn counts_since(&self, before: Counts) -> Result<Counts> {
        let now = self.counts().await?;
        Ok(Counts {
            statements: now.statements - before.statements,
            notifications: now.notifications - before.notifications,
            transaction_ids: now.transaction_ids - before.transaction_ids,
            wal_bytes: now.wal_bytes - before.wal_bytes,
        })
    }
}

impl Counts {
    pub(crate) fn per_run(self, runs: usize) -> Json {
        let average = |count: i64| rounded(count as f64 / runs as f64);
        json!({
            "statements": average(self.statements),
            "write_transactions": average(self.transaction_ids - self.notifications),
            "notifying_transactions": average(self.notifications),
            "wal_kb": average(self.wal_bytes / 1000),
        })
    }
}
