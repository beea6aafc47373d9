//! Measures the server from outside, on loopback. It starts the `serve` program of stepgraph-tests,
//! checks every result, and prints one JSON line for each measurement.
//!
//! All but `sled` and `search` need the server that `scripts/with-postgres` starts.

mod costs;
mod crossing;
mod figures;
mod postgres;
mod search;
mod server;
mod throughput;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use serde_json::{Value as Json, json};

use crate::postgres::Database;
use crate::server::Server;
use crate::throughput::Load;

#[derive(Parser)]
struct Arguments {
    #[arg(value_enum, default_value = "sled")]
    measurements: Vec<Measurement>,
    /// The program to measure [default: the `serve` beside this one]
    #[arg(long, value_name = "FILE")]
    serve: Option<PathBuf>,
    #[command(flatten)]
    load: Load,
}

#[derive(Clone, Copy, ValueEnum)]
enum Measurement {
    /// Runs a second, latency and memory on sled
    Sled,
    /// The same on PostgreSQL, with the statements and write transactions for each run
    Postgres,
    /// The statements and write transactions of a run that shares them with no other
    Alone,
    /// The statements a second of an idle replica with 100 more graphs
    Idle,
    /// The WAL of a run beside 1 MB of untouched state
    Wal,
    /// How long an event and a cancel take between two replicas
    Crossing,
    /// Searches among 5,000 and 50,000 threads on sled
    Search,
    /// The same on PostgreSQL
    SearchPostgres,
}

impl Arguments {
    async fn measure(&self, measurement: Measurement) -> Result<Json> {
        let program = match &self.serve {
            Some(program) => program.clone(),
            None => std::env::current_exe()?.with_file_name("serve"),
        };
        match measurement {
            Measurement::Sled => {
                let folder = tempfile::tempdir()?;
                let server = Server::start(&program, &[&folder.path().to_string_lossy()])?;
                self.load.measure(&server, None).await
            }
            Measurement::Postgres => {
                let database = Database::create().await?;
                let server = Server::start(&program, &[&database.url])?;
                self.load.measure(&server, Some(&database)).await
            }
            Measurement::Alone => costs::alone(&program).await,
            Measurement::Idle => costs::idle(&program).await,
            Measurement::Wal => costs::wal(&program).await,
            Measurement::Crossing => crossing::measure(&program).await,
            Measurement::Search => {
                let folder = tempfile::tempdir()?;
                search::measure(&program, &folder.path().to_string_lossy()).await
            }
            Measurement::SearchPostgres => {
                search::measure(&program, &Database::create().await?.url).await
            }
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments = Arguments::parse();
    for &measurement in &arguments.measurements {
        let mut report = arguments.measure(measurement).await?;
        let name = measurement.to_possible_value();
        report["measurement"] = json!(name.as_ref().map(|name| name.get_name()));
        println!("{report}");
    }
    Ok(())
}
