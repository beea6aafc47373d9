//! Holds streams open while many connections send runs.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use axum::body::to_bytes;
use serde_json::{Value as Json, json};
use tokio::task::JoinSet;

use crate::postgres::Database;
use crate::server::{Connection, Server, percentiles};

#[derive(clap::Args)]
pub(crate) struct Load {
    /// Streams that stay open throughout, each on a run that takes a step every ten seconds
    #[arg(long, default_value_t = 1000)]
    streams: usize,
    /// Connections that each send one three-step run after another, on new threads
    #[arg(long, default_value_t = 128)]
    clients: usize,
    /// How long they go on
    #[arg(long, default_value_t = 20)]
    seconds: u64,
}

impl Load {
    /// Fails if any run fails or any stream ends.
    pub(crate) async fn measure(
        &self,
        server: &Server,
        database: Option<&Database>,
    ) -> Result<Json> {
        let mut streams = JoinSet::new();
        for number in 0..self.streams {
            let mut connection = server.connect().await?;
            let thread = format!("open-{number}");
            let input = json!({ "steps": 9999, "pause": 10_000 });
            let events = connection.run(&thread, "runs/stream", input).await?;
            streams.spawn(async move { (to_bytes(events, usize::MAX).await, connection) });
        }

        let counts_before = match database {
            Some(database) => Some(database.counts().await?),
            None => None,
        };
        let cpu_before = server.cpu_time();
        let began = Instant::now();
        let until = began + Duration::from_secs(self.seconds);
        let mut clients = JoinSet::new();
        for number in 0..self.clients {
            clients.spawn(send_runs(server.connect().await?, number, until));
        }
        let mut times = Vec::new();
        for client_times in clients.join_all().await {
            times.extend(client_times?);
        }
        let elapsed = began.elapsed();
        ensure!(streams.try_join_next().is_none(), "a stream has ended");
        let runs = times.len();
        ensure!(runs > 0, "no run was sent");

        let cpu = server.cpu_time().zip(cpu_before);
        let mut report = json!({
            "runs": runs,
            "runs_per_second": (runs as f64 / elapsed.as_secs_f64()).round(),
            "latency_ms": percentiles(times),
            "open_streams": self.streams,
            "server_peak_mb": server.peak_megabytes(),
            "server_cpu_us_per_run": cpu.map(|(after, before)| (after - before).as_micros() as usize / runs),
        });
        if let Some((database, before)) = database.zip(counts_before) {
            report["per_run"] = database.counts_since(before).await?.per_run(runs);
        }
        Ok(report)
    }
}

/// Returns how long each run took.
async fn send_runs(
    mut connection: Connection,
    client: usize,
    until: Instant,
) -> Result<Vec<Duration>> {
    let mut times = Vec::new();
    while Instant::now() < until {
        let began = Instant::now();
        let thread = format!("{client}-{}", times.len());
        connection.run_three_steps(&thread).await?;
        times.push(began.elapsed());
    }
    Ok(times)
}
