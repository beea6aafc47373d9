//! Whether time and memory grow faster than the work.

use std::time::Instant;

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use stepgraph::{Graph, START};

use crate::process;
use crate::sample::{Place, Sample};
use crate::workloads::{Ask, Bump, HowMany, Tally, asking};

const CASES: [(&str, &str, u64); 6] = [
    ("fanout", "none", 10_000),
    ("fanout", "sled", 10_000),
    ("chain", "none", 1000),
    ("chain", "sled", 1000),
    ("cold_resume", "sled", 10_000),
    ("paused", "sled", 10_000),
];

pub(crate) fn run_all() -> Result<()> {
    for (name, store, size) in CASES {
        run_alone(name, store, size)?;
        run_alone(name, store, 10 * size)?;
    }
    Ok(())
}

/// Runs the long workflows at 1,000 and 10,000, and then 100,000 waiting threads.
pub(crate) fn run_workflows() -> Result<()> {
    for name in [
        "steps",
        "signals_buffered",
        "signals_repeating",
        "signals_replayed",
    ] {
        for store in ["memory", "sled"] {
            run_alone(name, store, 1000)?;
            run_alone(name, store, 10_000)?;
        }
    }
    run_alone("waiting", "sled", 100_000)
}

/// Gives one case a process of its own, so that the peak memory is that case's.
fn run_alone(name: &str, store: &str, size: u64) -> Result<()> {
    let size = size.to_string();
    let arguments = ["--only", name, "--store", store, "--size", &size];
    print!("{}", process::run_again(&arguments)?);
    Ok(())
}

/// Reads and answers a thread that stopped after `steps` supersteps, in a database just opened.
pub(crate) async fn cold_resume(place: &Place, steps: u64) -> Result<Sample> {
    let mut graph = Graph::builder("long");
    let bump = graph.node(Bump);
    let ask = graph.node(Ask);
    graph.edge(START, bump);
    graph.conditional(
        bump,
        move |tally: &Tally| tally.n < steps,
        |again| if again { bump } else { ask }.into(),
    );
    let graph = graph.build()?;
    let thread = place.attach(graph.clone())?.thread("0");
    thread.start(Tally::update()).step_limit(u64::MAX).await?;
    drop(thread);

    let opening = Instant::now();
    let thread = place.attach(graph)?.thread("0");
    let opened = opening.elapsed();
    let start = Instant::now();
    let answer = thread.status().await?.question::<HowMany>()?.answer(5);
    ensure!(thread.resume(answer).await?.state().n == steps + 5);
    Ok(Sample {
        more: serde_json::json!({ "open_us": opened.as_micros() }),
        ..Sample::since(start, 1)
    })
}

/// Leaves many threads waiting for an answer, 100 at a time.
pub(crate) async fn paused(place: &Place, threads: u64) -> Result<Sample> {
    let graph = asking(place)?;
    let tasks_before = live_tasks();
    let start = Instant::now();
    let runs = stream::iter(0..threads).map(|id| {
        graph
            .thread(id.to_string())
            .start(Tally::update())
            .into_future()
    });
    let asked = |count, outcome: stepgraph::Outcome<_>| async move {
        Ok(count + outcome.status().questions().len() as u64)
    };
    ensure!(runs.buffer_unordered(100).try_fold(0, asked).await? == threads);
    ensure!(live_tasks() == tasks_before, "a paused thread holds a task");
    Ok(Sample::since(start, threads))
}

fn live_tasks() -> usize {
    tokio::runtime::Handle::current()
        .metrics()
        .num_alive_tasks()
}
