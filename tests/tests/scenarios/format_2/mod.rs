//! The databases in `tests/data/format-2`: that they hold what they held, and that their work goes on.

mod contents;
mod continuing;
mod files;
mod served;

use std::path::Path;

use anyhow::Result;
use stepgraph::{MemoryCheckpointer, PostgresCheckpointer, SledCheckpointer};
use stepgraph_tests::format_2::Database;

use files::{fixture, read_export};

const SLED: [(&str, bool); 2] = [("sled-plain", false), ("sled-encrypted", true)];
const POSTGRES: [(&str, bool); 2] = [("postgres-plain", false), ("postgres-encrypted", true)];

async fn check(name: &str, database: Database) -> Result<()> {
    contents::check(name, &database).await?;
    continuing::check_limits(&database).await?;
    continuing::check(name, &database).await?;
    served::check(name, &database).await
}

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    std::fs::create_dir_all(to)?;
    for entry in std::fs::read_dir(from)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            copy_folder(&entry.path(), &to.join(entry.file_name()))?;
        } else {
            std::fs::copy(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_sled_folder_opens_whole_and_goes_on() -> Result<()> {
    for (name, is_encrypted) in SLED {
        let copy = tempfile::tempdir()?;
        copy_folder(&fixture(name, "database"), copy.path())?;
        let sled = SledCheckpointer::open_existing(copy.path())?;
        check(name, Database::new(sled, is_encrypted)).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_backup_is_restored_whole_and_goes_on() -> Result<()> {
    for (name, is_encrypted) in SLED {
        let folder = tempfile::tempdir()?;
        SledCheckpointer::restore(fixture(name, "backup"), folder.path(), |_| {})?;
        let sled = SledCheckpointer::open_existing(folder.path())?;
        check(name, Database::new(sled, is_encrypted)).await?;
    }
    Ok(())
}

#[tokio::test]
async fn an_export_is_imported_whole_and_goes_on() -> Result<()> {
    let database = Database::new(MemoryCheckpointer::new(), false);
    let export = std::fs::read(fixture("sled-plain", "export.jsonl"))?;
    database.archive().import(&export[..], |_| {}).await?;
    // An export leaves the limits out.
    contents::check("sled-plain", &database).await?;
    continuing::check("sled-plain", &database).await?;
    served::check("sled-plain", &database).await
}

async fn execute(url: &str, statements: &str) -> Result<()> {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await?;
    tokio::spawn(connection);
    Ok(client.batch_execute(statements).await?)
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_postgres_database_opens_whole_and_goes_on() -> Result<()> {
    let first_url = std::env::var("STEPGRAPH_TEST_POSTGRES")?;
    let (server, _) = first_url
        .rsplit_once('/')
        .expect("the URL names a database");
    for (name, is_encrypted) in POSTGRES {
        let new = format!("fixture_{}", fastrand::u64(..));
        execute(&first_url, &format!("CREATE DATABASE {new}")).await?;
        let url = format!("{server}/{new}");
        execute(&url, &std::fs::read_to_string(fixture(name, "dump.sql"))?).await?;
        let postgres = PostgresCheckpointer::connect(&url).await?;
        check(name, Database::new(postgres, is_encrypted)).await?;
    }
    Ok(())
}

/// The variants of one of format 2's tables, in lower case.
fn variants_of(table: &str) -> Vec<String> {
    let tables = include_str!("../../../../graph-core/src/record/stored/v2.rs");
    let (_, rest) = tables
        .split_once(&format!("variants! {{ {table} {{\n"))
        .unwrap();
    let rows = rest.lines().take_while(|row| *row != "} }");
    let name_in = |row: &str| {
        let (_, variant) = row.split_once("=> ").unwrap();
        variant
            .split([' ', '(', ','])
            .next()
            .unwrap()
            .to_lowercase()
    };
    rows.map(name_in).collect()
}

/// The name of an exported variant, in the same form.
fn name_of(variant: &serde_json::Value) -> Option<String> {
    let name = match variant.as_object() {
        Some(fields) => fields.keys().next()?,
        None => variant.as_str()?,
    };
    Some(name.replace('_', ""))
}

#[test]
fn each_database_has_every_kind_of_record() -> Result<()> {
    for (name, _) in [SLED, POSTGRES].concat() {
        let export = read_export(name)?;
        for (table, place) in [
            ("Record", "/record/1"),
            ("TaskRecord", "/record/1/task/entry"),
            ("Awaited", "/record/1/task/entry/wait/wait/awaited"),
        ] {
            let found: Vec<_> = export
                .iter()
                .filter_map(|line| name_of(line.pointer(place)?))
                .collect();
            let mut missing = variants_of(table);
            // Only a state of over 64 MiB has parts. `graph-core/tests/format-2` pins their bytes.
            missing.retain(|variant| !found.contains(variant) && variant != "part");
            assert!(missing.is_empty(), "{name} has no {table} of {missing:?}");
        }
    }
    Ok(())
}
