//! Times searches of threads on loopback: it starts `serve`, and fills it with ever more threads.

use std::io::BufRead;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use axum::body::{Body, to_bytes};
use axum::http::Request;
use clap::Parser;
use hyper::client::conn::http1::{SendRequest, handshake};
use serde_json::{Value as Json, json};
use tokio::task::JoinSet;

const CONNECTIONS: usize = 32;
const REPEATS: usize = 51;

/// Each user has this many threads. Those of the first user, the oldest of all, wait for an answer.
const THREADS_PER_USER: usize = 20;

#[derive(Parser)]
struct Arguments {
    /// The URL of an empty PostgreSQL database [default: a new sled folder]
    #[arg(long)]
    db: Option<String>,
    /// The numbers of threads at which to measure, in rising order
    #[arg(long, value_delimiter = ',', default_value = "5000,50000")]
    threads: Vec<usize>,
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Server {
    /// Returns it with the address that it reports.
    fn start(db: &str) -> Result<(Self, String)> {
        let mut command = Command::new(std::env::current_exe()?.with_file_name("serve"));
        command.args([db, "--keys"]).stdout(Stdio::piped());
        let mut server = Self(command.spawn().context("build `serve` too")?);
        let output = std::io::BufReader::new(server.0.stdout.take().context("no output")?);
        let line = output.lines().next().context("it did not start")??;
        let address = line.rsplit('/').next().unwrap_or_default().to_owned();
        Ok((server, address))
    }

    fn peak_megabytes(&self) -> Option<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.id())).ok()?;
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:"))?;
        let kibibytes: u64 = peak.trim().strip_suffix(" kB")?.parse().ok()?;
        Some(kibibytes * 1024 / 1_000_000)
    }
}

struct Connection(SendRequest<Body>);

impl Connection {
    async fn open(address: &str) -> Result<Self> {
        let stream = tokio::net::TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let (sender, connection) = handshake(hyper_util::rt::TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(Self(sender))
    }

    async fn post(&mut self, path: &str, body: &Json) -> Result<Json> {
        let request = Request::post(path)
            .header("host", "localhost")
            .header("x-api-key", "ada-0123456789abcdef")
            .body(body.to_string().into())?;
        self.0.ready().await?;
        let response = self.0.send_request(request).await?;
        ensure!(
            response.status().is_success(),
            "{path}: {}",
            response.status()
        );
        let bytes = to_bytes(Body::new(response.into_body()), usize::MAX).await?;
        Ok(serde_json::from_slice(&bytes)?)
    }
}

async fn create_threads(address: String, numbers: impl Iterator<Item = usize>) -> Result<()> {
    let mut connection = Connection::open(&address).await?;
    for number in numbers {
        let user = number / THREADS_PER_USER;
        let metadata = json!({ "user": { "id": user, "plan": "free" } });
        let thread = json!({ "thread_id": number.to_string(), "metadata": metadata });
        connection.post("/threads", &thread).await?;
        if user == 0 {
            let run = json!({ "assistant_id": "approval", "input": {} });
            connection
                .post(&format!("/threads/{number}/runs/wait"), &run)
                .await?;
        }
    }
    Ok(())
}

/// Returns the median time, in milliseconds, of each search for a page of ten.
async fn time_searches(address: &str) -> Result<Json> {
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
    let mut connection = Connection::open(address).await?;
    let mut medians = json!({});
    for (name, search) in searches {
        let mut times = Vec::new();
        for _ in 0..REPEATS {
            let began = Instant::now();
            let page = connection.post("/threads/search", &search).await?;
            times.push(began.elapsed());
            ensure!(
                page.as_array().map(Vec::len) == Some(10),
                "{name} found {page}"
            );
        }
        times.sort();
        medians[name] = json!(times[REPEATS / 2].as_micros() as f64 / 1000.0);
    }
    Ok(medians)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let folder = tempfile::tempdir()?;
    let db = arguments
        .db
        .unwrap_or_else(|| folder.path().display().to_string());
    let (server, address) = Server::start(&db)?;
    let mut created = 0;
    for threads in arguments.threads {
        let mut creating = JoinSet::new();
        for first in created..created + CONNECTIONS {
            creating.spawn(create_threads(
                address.clone(),
                (first..threads).step_by(CONNECTIONS),
            ));
        }
        creating
            .join_all()
            .await
            .into_iter()
            .collect::<Result<()>>()?;
        created = threads;
        let peak_before = server.peak_megabytes();
        let medians = time_searches(&address).await?;
        let peaks = [peak_before, server.peak_megabytes()];
        println!(
            "{}",
            json!({ "threads": threads, "median_ms": medians, "server_peak_mb_before_and_after": peaks })
        );
    }
    Ok(())
}
