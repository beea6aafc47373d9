//! Times what passes between two replicas. The first works on each run, and both stream it.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use axum::body::{Body, BodyDataStream};
use futures_util::StreamExt;
use serde_json::{Value as Json, json};

use crate::figures::percentiles;
use crate::postgres::Database;
use crate::server::{Server, read_json};

const RUNS: usize = 30;
/// The steps whose events are timed. Earlier ones may come before the second replica has joined.
const TIMED_STEPS: std::ops::Range<usize> = 3..8;

pub(crate) async fn measure(program: &Path) -> Result<Json> {
    let database = Database::create().await?;
    let working = Server::start(program, &[&database.url])?;
    let other = Server::start(program, &[&database.url])?;
    let mut event_times = Vec::new();
    let mut cancel_times = Vec::new();
    for number in 0..RUNS {
        let thread = format!("t{number}");
        let input = json!({ "steps": 1000, "pause": 50 });
        let mut near = working.connect().await?;
        let run = read_json(near.run(&thread, "runs", input).await?).await?;
        let id = run["run_id"].as_str().context("the run has no id")?;
        let path = format!("/threads/{thread}/runs/{id}");

        let mut far = other.connect().await?;
        let stream = format!("{path}/stream");
        let mut near_events = Events::new(near.send("GET", &stream, Body::empty()).await?);
        let mut far_events = Events::new(far.send("GET", &stream, Body::empty()).await?);
        for step in TIMED_STEPS {
            let (near_time, far_time) =
                tokio::try_join!(near_events.arrival(step), far_events.arrival(step))?;
            event_times.push(far_time.saturating_duration_since(near_time));
        }

        let mut canceller = other.connect().await?;
        let cancel = format!("{path}/cancel");
        let began = Instant::now();
        drop(canceller.send("POST", &cancel, Body::empty()).await?);
        while near_events.chunks.next().await.is_some() {}
        cancel_times.push(began.elapsed());
    }
    Ok(json!({ "event_ms": percentiles(event_times), "cancel_ms": percentiles(cancel_times) }))
}

/// A stream of `values` events, and all of it that has been read.
struct Events {
    chunks: BodyDataStream,
    text: String,
}

impl Events {
    fn new(body: Body) -> Self {
        Self {
            chunks: body.into_data_stream(),
            text: String::new(),
        }
    }

    /// Returns when the state after `step` has come.
    async fn arrival(&mut self, step: usize) -> Result<Instant> {
        let mark = format!("\"taken\":{step}");
        while !self.text.contains(&mark) {
            let Some(chunk) = self.chunks.next().await else {
                bail!("the stream ended before step {step}: {}", self.text);
            };
            self.text += &String::from_utf8_lossy(&chunk?);
        }
        Ok(Instant::now())
    }
}
