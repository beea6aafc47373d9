//! Writes one database of `tests/data/format-2`, and exits as a crash would, with runs under way.
//!
//! A released fixture is never written again, so it refuses a folder that exists.

mod served;
mod threads;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use stepgraph::{ManualClock, PostgresCheckpointer, Query, SledCheckpointer};
use stepgraph_tests::format_2::served::{Client, until};
use stepgraph_tests::format_2::world::World;
use stepgraph_tests::format_2::{Database, MINUTE, time_of_crash};

#[derive(Parser)]
struct Options {
    /// The new folder.
    folder: PathBuf,
    /// The URL of an empty database to use in place of sled.
    #[arg(long)]
    postgres: Option<String>,
    #[arg(long)]
    encrypted: bool,
}

#[tokio::main]
async fn main() -> Result<()> {
    let Options {
        folder,
        postgres,
        encrypted,
    } = Options::parse();
    fs::create_dir(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    if let Some(url) = postgres {
        let database = Database::new(PostgresCheckpointer::connect(&url).await?, encrypted);
        let _server = run_until_crash(&database, &folder).await?;
        fs::write(folder.join("dump.sql"), dump(&url)?)?;
        std::process::exit(0)
    }
    let sled = SledCheckpointer::open(folder.join("database"))?;
    let _server = run_until_crash(&Database::new(sled.clone(), encrypted), &folder).await?;
    sled.backup(folder.join("backup")).await?;
    fs::remove_file(folder.join("database/backup.sock"))?;
    std::process::exit(0)
}

/// Fills the database, and writes what tests expect of it. The server must be kept until the exit,
/// since dropping it would drain its run.
async fn run_until_crash(database: &Database, folder: &Path) -> Result<Client> {
    let archive = database.archive();
    ensure!(
        archive.list(&Query::new()).await?.is_empty(),
        "the database is not empty"
    );
    let world = World::before_crash();
    let clock = ManualClock::new(time_of_crash() - 30 * MINUTE);
    threads::write(database, &clock, &world).await?;
    let client = Client::start(database, &clock, &world).await?;
    let replies = served::write(&client).await?;

    let hanging = || {
        world
            .effects()
            .into_iter()
            .filter(|effect| effect.name.starts_with("slow"))
    };
    until(async || Ok(hanging().count() == 3)).await?;
    // The writes that nothing waits for, such as the start of the webhook's workflow, land meanwhile.
    tokio::time::sleep(Duration::from_secs(3)).await;

    fs::write(
        folder.join("replies.json"),
        serde_json::to_vec_pretty(&replies)?,
    )?;
    let cut_off: Vec<_> = hanging().collect();
    fs::write(
        folder.join("cut-off.json"),
        serde_json::to_vec_pretty(&cut_off)?,
    )?;
    let export = File::create_new(folder.join("export.jsonl"))?;
    archive.export_all(export, |_| {}).await?;
    Ok(client)
}

/// The database as plain SQL, without the commands that only `psql` knows.
fn dump(url: &str) -> Result<String> {
    let options = ["--inserts", "--no-owner", "--no-privileges", url];
    let output = Command::new("pg_dump").args(options).output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let text = String::from_utf8(output.stdout)?;
    Ok(text
        .split_inclusive('\n')
        .filter(|line| !line.starts_with('\\'))
        .collect())
}
