//! Times searches of threads, at two numbers of threads.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value as Json, json};
use tokio::task::JoinSet;

use crate::figures::percentiles;
use crate::server::{Connection, Server};

const SIZES: [usize; 2] = [5_000, 50_000];
const CONNECTIONS: usize = 32;
const REPEATS: usize = 51;
const PAGE: usize = 10;

/// Each user has this many threads. Those of the first user, the oldest of all, wait for an answer.
const THREADS_PER_USER: usize = 20;

/// `database` is an empty folder, or the URL of an empty PostgreSQL database.
pub(crate) async fn measure(program: &Path, database: &str) -> Result<Json> {
    let server = Server::start(program, &[database, "--keys"])?;
    let mut reports = Vec::new();
    let mut created = 0;
    for threads in SIZES {
        let mut creating = JoinSet::new();
        for first in created..created + CONNECTIONS {
            let numbers = (first..threads).step_by(CONNECTIONS);
            creating.spawn(create_threads(server.connect().await?, numbers));
        }
        for result in creating.join_all().await {
            result?;
        }
        created = threads;
        let peak_before = server.peak_megabytes();
        let medians = time_searches(server.connect().await?).await?;
        reports.push(json!({
            "threads": threads,
            "median_ms": medians,
            "server_peak_mb_before_and_after": [peak_before, server.peak_megabytes()],
        }));
    }
    Ok(json!({ "sizes": reports }))
}

async fn create_threads(
    mut connection: Connection,
    numbers: impl Iterator<Item = usize>,
) -> Result<()> {
    for number in numbers {
        let user = number / THREADS_PER_USER;
        let metadata = json!({ "user": { "id": user, "plan": "free" } });
        let thread = json!({ "thread_id": number.to_string(), "metadata": metadata });
        connection.post("/threads", &thread).await?;
        if user == 0 {
            let run = json!({ "assistant_id": "approval", "input": {} });
            let path = format!("/threads/{number}/runs/wait");
            connection.post(&path, &run).await?;
        }
    }
    Ok(())
}

/// Returns the median time of each search for one page.
async fn time_searches(mut connection: Connection) -> Result<Json> {
    let searches = [
        ("owner", json!({})),
        ("owner_by_update", json!({ "sort_by": "updated_at" })),
        (
            "rare_metadata",
            json!({ "metadata": { "user": { "id": 7 } } }),
        ),
        (
            "common_metadata_by_update",
            json!({ "metadata": { "user": { "plan": "free" } }, "sort_by": "updated_at" }),
        ),
        ("status", json!({ "status": "interrupted" })),
        ("graph", json!({ "metadata": { "graph_id": "approval" } })),
    ];
    let mut medians = json!({});
    for (name, search) in searches {
        let mut times = Vec::new();
        for _ in 0..REPEATS {
            let began = Instant::now();
            let page = connection.post("/threads/search", &search).await?;
            times.push(began.elapsed());
            let found = page.as_array().map(Vec::len);
            ensure!(found == Some(PAGE), "{name} found {page}");
        }
        medians[name] = percentiles(times)["p50"].take();
    }
    Ok(medians)
}
