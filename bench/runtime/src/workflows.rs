//! The workloads that DBOS and Temporal run too.

use std::time::Instant;

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::json;
use stepgraph::{Context, NodeResult, Signal, workflow};

use crate::sample::{Latencies, Place, Sample};
use crate::serving::Serving;

/// How many workflows are under way at a time. As many run first as a warm-up.
const AT_ONCE: u64 = 100;

/// How many round trips come first and are not counted.
const WARM_UP_TRIPS: u64 = 10;

#[derive(Signal, Serialize, Deserialize)]
pub(crate) struct Number(pub u64);

/// Counts to `steps`, one recorded step at a time.
#[workflow]
pub(crate) async fn counting(steps: u64, ctx: &Context) -> NodeResult<u64> {
    let mut count = 0;
    for index in 0..steps {
        let add_one = move |_| async move { Ok(count + 1) };
        count = ctx.step(("add", index), add_one).await?;
    }
    Ok(count)
}

#[workflow]
async fn echo(ctx: &Context) -> NodeResult<u64> {
    Ok(ctx.signal::<Number>("number").await?.0)
}

/// Runs `work` in a task for each number below `count`, [`AT_ONCE`] at a time.
pub(crate) async fn for_each<F>(count: u64, work: impl Fn(u64) -> F) -> Result<()>
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    stream::iter(0..count)
        .map(|index| tokio::spawn(work(index)))
        .buffer_unordered(AT_ONCE as usize)
        .map(|joined| joined?)
        .try_collect()
        .await
}

/// Times `count` runs after a warm-up. Their ids are new, since PostgreSQL keeps earlier samples.
async fn throughput<F>(count: u64, run: impl Fn(String) -> F) -> Result<Sample>
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    let batch = fastrand::u64(..);
    for_each(AT_ONCE, |index| run(format!("{batch:x}-warm-{index}"))).await?;
    let start = Instant::now();
    for_each(count, |index| run(format!("{batch:x}-{index}"))).await?;
    Ok(Sample::since(start, count))
}

/// Ten-step workflows that their callers run.
pub(crate) async fn started(place: &Place, count: u64) -> Result<Sample> {
    let counting = counting().with_checkpointer(place.database().await?);
    throughput(count, |id| {
        let run = counting.start(id, 10);
        async move {
            ensure!(run.await?.state().output() == Some(10));
            Ok(())
        }
    })
    .await
}

/// Ten-step workflows that an engine accepts and runs, while their callers wait.
pub(crate) async fn accepted(place: &Place, count: u64) -> Result<Sample> {
    let serving = Serving::begin(place.database().await?, counting());
    let sample = throughput(count, |id| {
        let engine = serving.engine.clone();
        let thread = serving.workflow.thread(&id);
        async move {
            let run = engine.get("counting")?.thread(&id);
            let run = engine.accept(run.start(json!({ "input": 10 }))).await?;
            engine.join(&id, run.id()).await?;
            ensure!(thread.status().await?.state().output() == Some(10));
            Ok(())
        }
    })
    .await?;
    serving.end().await?;
    Ok(sample)
}

/// Sends a signal to a workflow that waits for it, and reads the workflow's result, one at a time.
pub(crate) async fn signal(place: &Place, trips: u64) -> Result<Sample> {
    ensure!(trips > 0, "`signal` needs a round trip to time");
    let serving = Serving::begin(place.database().await?, echo());
    let batch = fastrand::u64(..);
    let id_of = |number| format!("{batch:x}-{number}");
    let numbers = 0..WARM_UP_TRIPS + trips;
    for number in numbers.clone() {
        ensure!(!serving.workflow.start(id_of(number), ()).await?.is_done());
    }
    let mut times = Vec::new();
    for number in numbers {
        let id = id_of(number);
        let start = Instant::now();
        let send = serving.workflow.thread(&id).signal(Number(number));
        ensure!(serving.output_after(&id, send).await? == number);
        times.push(start.elapsed());
    }
    serving.end().await?;
    let times = times.split_off(WARM_UP_TRIPS as usize);
    Ok(Sample {
        elapsed: times.iter().sum(),
        units: trips,
        more: json!(Latencies::of(times)),
    })
}
