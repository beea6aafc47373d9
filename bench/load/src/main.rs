//! A bounded load test on loopback: it starts `serve` on sled, holds streams open, and sends runs.

use std::io::BufRead;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::body::{Body, to_bytes};
use axum::http::Request;
use clap::Parser;
use hyper::client::conn::http1::{SendRequest, handshake};
use serde_json::{Value as Json, json};
use tokio::task::JoinSet;

#[derive(Parser)]
struct Arguments {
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

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

async fn connect(address: &str) -> Result<SendRequest<Body>> {
    let stream = tokio::net::TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    let (sender, connection) = handshake(hyper_util::rt::TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(sender)
}

async fn post(sender: &mut SendRequest<Body>, path: String, input: Json) -> Result<Body> {
    let body =
        json!({ "assistant_id": "count", "input": input, "if_not_exists": "create" }).to_string();
    sender.ready().await?;
    let response = sender
        .send_request(
            Request::post(path)
                .header("host", "localhost")
                .body(body.into())?,
        )
        .await?;
    ensure!(response.status().is_success(), "{}", response.status());
    Ok(Body::new(response.into_body()))
}

/// Each run's time, or `None` if it failed.
async fn client(address: String, number: usize, until: Instant) -> Result<Vec<Option<Duration>>> {
    let (mut sender, mut times) = (connect(&address).await?, Vec::new());
    while Instant::now() < until {
        let (began, path) = (
            Instant::now(),
            format!("/threads/{number}-{}/runs/wait", times.len()),
        );
        let run = async {
            let values = to_bytes(
                post(&mut sender, path, json!({ "steps": 3 })).await?,
                usize::MAX,
            )
            .await?;
            anyhow::Ok(serde_json::from_slice::<Json>(&values)?["log"] == json!(["1", "2", "3"]))
        };
        times.push(run.await.unwrap_or(false).then(|| began.elapsed()));
    }
    Ok(times)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let (
        Arguments {
            streams,
            clients,
            seconds,
        },
        folder,
    ) = (Arguments::parse(), tempfile::tempdir()?);
    let mut command = Command::new(std::env::current_exe()?.with_file_name("serve"));
    let mut server = Server(
        command
            .arg(folder.path())
            .stdout(Stdio::piped())
            .spawn()
            .context("build `serve` too")?,
    );
    let line = std::io::BufReader::new(server.0.stdout.take().context("no output")?)
        .lines()
        .next();
    let address = line
        .context("it did not start")??
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .to_owned();

    let mut open = JoinSet::new();
    for number in 0..streams {
        let (mut sender, path) = (
            connect(&address).await?,
            format!("/threads/open-{number}/runs/stream"),
        );
        let events = post(&mut sender, path, json!({ "steps": 9999, "pause": 10_000 })).await?;
        open.spawn(async move { (to_bytes(events, usize::MAX).await, sender) });
    }
    let began = Instant::now();
    let sending = (0..clients).map(|number| {
        client(
            address.clone(),
            number,
            began + Duration::from_secs(seconds),
        )
    });
    let all = sending
        .collect::<JoinSet<_>>()
        .join_all()
        .await
        .into_iter()
        .collect::<Result<Vec<_>>>()?
        .concat();
    let (elapsed, mut times) = (began.elapsed(), all.iter().flatten().collect::<Vec<_>>());
    times.sort();
    let millis = |percent: usize| {
        times
            .get(times.len() * percent / 100)
            .map(|time| time.as_millis() as u64)
    };
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", server.0.id())).unwrap_or_default();
    let peak = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?
            .trim()
            .strip_suffix(" kB")?
            .parse::<u64>()
            .ok()
    });
    let (failed, lost) = (
        all.len() - times.len(),
        std::iter::from_fn(|| open.try_join_next()).count(),
    );
    let report = json!({ "runs": times.len(), "failed": failed, "runs_per_second": (times.len() as f64 / elapsed.as_secs_f64()).round(),
        "p50_ms": millis(50), "p99_ms": millis(99), "open_streams": streams - lost, "server_peak_mb": peak.map(|kb| kb * 1024 / 1_000_000) });
    println!("{report}");
    ensure!(failed == 0 && lost == 0, "some runs or streams failed");
    Ok(())
}
