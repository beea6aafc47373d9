//! The tables, and the steps that bring an older database's tables up to date.

use deadpool_postgres::{Client, GenericClient, Pool};
use tokio_postgres::error::SqlState;

use super::convert::storage_error;
use super::retry::RetryingPool;
use crate::error::{Error, ErrorKind, Result};

/// The SQL that takes the tables from each version to the next, starting from none. The table
/// `stepgraph_version` records which entries have run, so a released entry must never change.
const MIGRATIONS: [&str; 2] = [FORMAT_1, FORMAT_2];

/// Times are microseconds since the start of 1970. Ids have the collation "C", so that they sort in
/// byte order. A thread's row is updated by every write, and the fill factor leaves room on its page
/// for the new version.
const FORMAT_1: &str = r#"
    CREATE TABLE stepgraph_threads (
        id text COLLATE "C" PRIMARY KEY,
        graph text NOT NULL,
        phase text NOT NULL,
        updated bigint NOT NULL,
        wake bigint,
        tags bytea[] NOT NULL,
        next bigint NOT NULL,
        writer bigint NOT NULL,
        summary bytea NOT NULL
    ) WITH (fillfactor = 70);
    CREATE INDEX ON stepgraph_threads (graph, phase);
    CREATE INDEX ON stepgraph_threads (wake) WHERE wake IS NOT NULL;
    CREATE INDEX ON stepgraph_threads USING gin (tags);
    CREATE TABLE stepgraph_records (
        thread text COLLATE "C" REFERENCES stepgraph_threads ON DELETE CASCADE,
        number bigint,
        record bytea NOT NULL,
        PRIMARY KEY (thread, number)
    );
    CREATE TABLE stepgraph_items (key bytea PRIMARY KEY, value bytea NOT NULL, expires bigint);
    CREATE INDEX ON stepgraph_items (expires) WHERE expires IS NOT NULL;
"#;

/// Rows stay as they are. A release that knows only format 1 refuses tables of this version, which
/// keeps it from reading records that it does not understand.
const FORMAT_2: &str = concat!(include_str!("format_2.sql"), include_str!("index.sql"));

/// Brings the tables to the latest version. Fails if a later stepgraph has already gone past it.
pub(super) async fn migrate(pool: &Pool) -> Result<()> {
    let mut client = pool
        .get()
        .await
        .map_err(|error| storage_error("cannot connect to PostgreSQL", error))?;
    let version = run_missing_migrations(&mut client).await.map_err(explain)?;
    if version > MIGRATIONS.len() {
        let message =
            format!("the tables have version {version}, which is newer than this stepgraph");
        return Err(Error::new(ErrorKind::NewerFormat, message));
    }
    Ok(())
}

/// Runs the migrations that the database lacks, all in one transaction. Returns the version that
/// the tables had before.
async fn run_missing_migrations(client: &mut Client) -> Result<usize, tokio_postgres::Error> {
    // A role that may not create tables gets no further than this if they are up to date.
    let version = read_version(client).await?;
    if version >= MIGRATIONS.len() {
        return Ok(version);
    }
    let transaction = client.transaction().await?;
    // Replicas often start together, and `IF NOT EXISTS` alone races. The lock makes them take turns.
    let lock_and_create = "SELECT pg_advisory_xact_lock(hashtext('stepgraph_version'),
            CASE current_schema() WHEN 'public' THEN 0 ELSE hashtext(current_schema()) END);
        CREATE TABLE IF NOT EXISTS stepgraph_version (version integer PRIMARY KEY)";
    transaction.batch_execute(lock_and_create).await?;

    let old_version = read_version(&transaction).await?;
    for (index, migration) in MIGRATIONS.iter().enumerate().skip(old_version) {
        transaction.batch_execute(migration).await?;
        let new_version = index as i32 + 1;
        let insert_version = "INSERT INTO stepgraph_version VALUES ($1)";
        transaction.execute(insert_version, &[&new_version]).await?;
    }
    transaction.commit().await?;
    Ok(old_version)
}

/// Returns the version of the tables in the first schema of the search path, or 0 if it has none.
/// Tables further along the path belong to another deployment.
async fn read_version(client: &impl GenericClient) -> Result<usize, tokio_postgres::Error> {
    let find_table = "SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'stepgraph_version'";
    if client.query_opt(find_table, &[]).await?.is_none() {
        return Ok(0);
    }
    let select_version = "SELECT coalesce(max(version), 0) FROM stepgraph_version";
    let row = client.query_one(select_version, &[]).await?;
    Ok(row.get::<_, i32>(0) as usize)
}

fn explain(error: tokio_postgres::Error) -> Error {
    let message = match error.code() {
        Some(&SqlState::INSUFFICIENT_PRIVILEGE) => {
            "this role may not create, upgrade or read the tables; \
             run `stepgraph migrate --grant ROLE` as one that may"
        }
        Some(&SqlState::INVALID_SCHEMA_NAME) => {
            "the search path names no schema that exists and that this role may use"
        }
        _ => "cannot create the tables",
    };
    storage_error(message, error)
}

/// Lets `role` read and write the rows of every table, and only read the version.
pub(super) async fn grant(pool: &RetryingPool, role: &str) -> Result<()> {
    let make_statements = r"
        SELECT format('GRANT %s ON %I.%I TO %I',
            CASE tablename WHEN 'stepgraph_version' THEN 'SELECT' ELSE 'SELECT, INSERT, UPDATE, DELETE' END,
            schemaname, tablename, $1::text)
        FROM pg_tables WHERE schemaname = current_schema() AND tablename LIKE 'stepgraph\_%'
        UNION ALL SELECT format('GRANT USAGE ON SCHEMA %I TO %I', current_schema(), $1::text)";
    for row in pool.query(make_statements, &[&role]).await? {
        pool.query(row.get(0), &[]).await?;
    }
    Ok(())
}

/// Fails unless this role owns the tables. `GRANT` and `VACUUM` would only warn, and do nothing.
pub(super) async fn require_owner(pool: &RetryingPool, action: &str) -> Result<()> {
    let sql = "SELECT count(*) FROM pg_class
        WHERE oid = 'stepgraph_threads'::regclass AND pg_has_role(relowner, 'USAGE')";
    if pool.query_number(sql, &[]).await? == 0 {
        let message = format!("only the role that owns the tables can {action}");
        return Err(Error::usage(message));
    }
    Ok(())
}
