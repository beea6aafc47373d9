//! Databases that release 1 wrote to PostgreSQL.

use crate::postgres::{SERVER, new_database, sql_client};
use crate::support::*;
use crate::upgrades::check_fixture;

/// Loads a dump into a new database, and connects to it.
async fn upgrade(dump: &str) -> Result<PostgresCheckpointer> {
    let url = new_database().await?;
    let client = sql_client(&url).await?;
    let folder = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../tests/data/format-1-postgres"
    );
    client
        .batch_execute(&std::fs::read_to_string(format!("{folder}/{dump}"))?)
        .await?;
    let postgres = PostgresCheckpointer::connect(&url).await?;

    // Release 1 refuses to connect if this is more than 1.
    let version = client.query_one("SELECT max(version) FROM stepgraph_version", &[]);
    assert!(version.await?.get::<_, i32>(0) > 1);
    Ok(postgres)
}

async fn check_upgraded(checkpointer: impl Checkpointer + Clone, store: Store) -> Result<()> {
    check_fixture(checkpointer, store.clone()).await?;
    let namespace = ["users", "ada"];
    let version = store.item(&namespace, "scores").await?.unwrap().version();
    assert!(
        store
            .compare_and_set(&namespace, "scores", version, &[4])
            .await?
    );
    Ok(())
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn what_format_1_stored_in_postgres_still_opens() -> Result<()> {
    let _turn = SERVER.lock().await;
    let postgres = upgrade("plain.sql").await?;
    check_upgraded(postgres.clone(), postgres.store()).await
}

#[cfg(feature = "encryption")]
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn what_format_1_encrypted_in_postgres_still_opens() -> Result<()> {
    let _turn = SERVER.lock().await;
    let encrypted = Encrypted::new(upgrade("encrypted.sql").await?, &[7; 32]);
    check_upgraded(encrypted.clone(), encrypted.store()).await
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tables_of_a_later_release_are_refused() -> Result<()> {
    let _turn = SERVER.lock().await;
    let url = new_database().await?;
    PostgresCheckpointer::connect(&url).await?;
    let mark = "INSERT INTO stepgraph_version SELECT max(version) + 1 FROM stepgraph_version";
    sql_client(&url).await?.batch_execute(mark).await?;
    let error = PostgresCheckpointer::connect(&url).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NewerFormat);
    Ok(())
}
