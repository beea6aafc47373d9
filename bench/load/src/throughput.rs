//! Holds streams open while many connections send runs.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use axum::body::to_bytes;
use serde_json::{Value as Json, json};
use tokio::task::JoinSet;

use crate::figures::percentiles;
use crate::postgres::Database;
use crate::server::{Connection, Server};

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
        let outcomes = clients.join_all().await.concat();
        let elapsed = began.elapsed();
        let times: Vec<_> = outcomes.iter().flatten().copied().collect();
        let runs = times.len();
        ensure!(runs > 0, "no run has succeeded");
        let failed = outcomes.len() - runs;
        let ended_streams = std::iter::from_fn(|| streams.try_join_next()).count();
        let latency = percentiles(times);

        let cpu = server.cpu_time().zip(cpu_before);
        let mut report = json!({
            "runs": runs,
            "failed": failed,
            "runs_per_second": (runs as f64 / elapsed.as_secs_f64()).round(),
            "p50_ms": latency["p50"],
            "p99_ms": latency["p99"],
            "open_streams": self.streams - ended_streams,
            "server_peak_mb": server.peak_megabytes(),
            "server_cpu_us_per_run": cpu.map(|(after, before)| (after - before).as_micros() as usize / runs),
        });
        if let Some((database, before)) = database.zip(counts_before) {
            report["per_run"] = database.counts_since(before).await?.per_run(runs);
        }
        ensure!(
            failed == 0 && ended_streams == 0,
            "some runs or streams failed: {report}"
        );
        Ok(report)
    }
}

/// Returns how long each run took, or `None` for one that failed.
async fn send_runs(
    mut connection: Connection,
    client: usize,
    until: Instant,
) -> Vec<Option<Duration>> {
    let mut times = Vec::new();
    while Instant::now() < until {
        let began = Instant::now();
        let thread = format!("{client}-{}", times.len());
        let outcome = connection.run_three_steps(&thread).await;
        times.push(outcome.ok().map(|()| began.elapsed()));
    }
    times
}
