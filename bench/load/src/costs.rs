//! What the server asks of PostgreSQL. These are counts, so they need no release build.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use axum::body::to_bytes;
use serde_json::{Value as Json, json};
use tokio::time::sleep;

use crate::figures::rounded;
use crate::postgres::Database;
use crate::server::{Server, read_json};

const RUNS: usize = 100;
/// Lets what the server does after its response be counted with the same run.
const PAUSE: Duration = Duration::from_millis(20);
/// This is long enough to include what a replica does only once a minute.
const IDLE_TIME: Duration = Duration::from_secs(61);
const STATE_SIZE: usize = 1_000_000;

pub(crate) async fn alone(program: &Path) -> Result<Json> {
    let database = Database::create().await?;
    let server = Server::start(program, &[&database.url])?;
    let mut connection = server.connect().await?;
    connection.run_three_steps("warm-up").await?;
    sleep(PAUSE).await;
    let before = database.counts().await?;
    for number in 0..RUNS {
        connection.run_three_steps(&format!("t{number}")).await?;
        sleep(PAUSE).await;
    }
    Ok(json!({ "per_run": database.counts_since(before).await?.per_run(RUNS) }))
}

pub(crate) async fn idle(program: &Path) -> Result<Json> {
    let database = Database::create().await?;
    // A replica polls and beats by this setting, whose default in a real server is 30 s.
    let arguments = [&database.url, "--more-graphs", "100", "--silence", "30"];
    let server = Server::start(program, &arguments)?;
    server.connect().await?.run_three_steps("warm-up").await?;
    let before = database.counts().await?;
    sleep(IDLE_TIME).await;
    let statements = database.counts_since(before).await?.statements;
    Ok(json!({ "statements_per_second": rounded(statements as f64 / IDLE_TIME.as_secs_f64()) }))
}

pub(crate) async fn wal(program: &Path) -> Result<Json> {
    let database = Database::create().await?;
    let server = Server::start(program, &[&database.url])?;
    let mut connection = server.connect().await?;
    // Random text keeps PostgreSQL from compressing it away.
    let mut random = fastrand::Rng::with_seed(1);
    let text: String = (0..STATE_SIZE).map(|_| random.alphanumeric()).collect();
    let input = json!({ "seen": text });
    let values = read_json(connection.run("t", "runs/wait", input).await?).await?;
    ensure!(values["seen"] == text, "the state was not stored");
    sleep(PAUSE).await;

    let before = database.counts().await?;
    for _ in 0..RUNS {
        let input = json!({ "steps": 3 });
        let events = connection.run("t", "runs/stream", input).await?;
        let size = to_bytes(events, usize::MAX).await?.len();
        ensure!(size > 3 * STATE_SIZE, "the stream lacks its values");
    }
    let bytes = database.counts_since(before).await?.wal_bytes;
    Ok(json!({ "wal_kb_per_run": rounded(bytes as f64 / 1000.0 / RUNS as f64) }))
}
