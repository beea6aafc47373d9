//! The graphs of this fixture. Release 1 and today's tests compile this same file.

use std::sync::{Arc, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use stepgraph::{
    Context, Graph, ManualClock, NodeResult, Phase, Question, Result, Retry, START, State, Step,
    node,
};

pub(crate) const HOUR: Duration = Duration::from_secs(3600);
pub(crate) const KEY: [u8; 32] = [7; 32];

#[derive(State, Clone, Default)]
pub(crate) struct Work {
    /// The idempotency keys that the steps have returned.
    #[state(append)]
    pub keys: Vec<String>,
}

#[derive(Question, Serialize, Deserialize)]
#[question(answer = bool)]
pub(crate) struct GoOn;

/// Notes each step that runs, as `THREAD STEP ATTEMPT KEY`.
#[derive(Clone, Default)]
pub(crate) struct World {
    /// Steps that are meant to be cut off hang, and those that are meant to be retried fail.
    pub is_before_crash: bool,
    pub effects: Arc<Mutex<Vec<String>>>,
}

fn effect(ctx: &Context, name: &str, step: &Step) -> NodeResult<String> {
    let key = step.idempotency_key();
    let line = format!("{} {name} {} {key}", ctx.thread(), step.attempt());
    ctx.get::<World>()?.effects.lock().unwrap().push(line);
    Ok(key)
}

async fn plain_step(ctx: &Context, name: &'static str) -> Result<String> {
    ctx.step(name, |step| async move { effect(ctx, name, &step) })
        .await
}

async fn hang(ctx: &Context, step: Step) -> NodeResult<String> {
    let key = effect(ctx, "last", &step)?;
    if ctx.get::<World>()?.is_before_crash {
        std::future::pending::<()>().await;
    }
    Ok(key)
}

async fn fail(ctx: &Context, step: Step) -> NodeResult<String> {
    let key = effect(ctx, "last", &step)?;
    if ctx.get::<World>()?.is_before_crash {
        return Err("busy".into());
    }
    Ok(key)
}

fn hourly() -> Retry {
    let retry = Retry::attempts(3).backoff(HOUR, 1.0);
    retry.max_wait(HOUR).jitter(false)
}

#[node]
async fn asks(_: &Work, ctx: &Context) -> NodeResult<WorkUpdate> {
    let first = plain_step(ctx, "first").await?;
    assert!(ctx.interrupt("ask", GoOn).await?);
    Ok(Work::update().keys([first, plain_step(ctx, "last").await?]))
}

#[node]
async fn sleeps(_: &Work, ctx: &Context) -> NodeResult<WorkUpdate> {
    let first = plain_step(ctx, "first").await?;
    ctx.sleep("nap", HOUR).await?;
    Ok(Work::update().keys([first, plain_step(ctx, "last").await?]))
}

#[node]
async fn hangs(_: &Work, ctx: &Context) -> NodeResult<WorkUpdate> {
    let first = plain_step(ctx, "first").await?;
    let last = ctx.step("last", |step| hang(ctx, step)).await?;
    Ok(Work::update().keys([first, last]))
}

#[node]
async fn retries(_: &Work, ctx: &Context) -> NodeResult<WorkUpdate> {
    let first = plain_step(ctx, "first").await?;
    let last = ctx.step("last", |step| fail(ctx, step)).retry(hourly());
    Ok(Work::update().keys([first, last.await?]))
}

#[node]
async fn fails(_: &Work, ctx: &Context) -> NodeResult<WorkUpdate> {
    let first = plain_step(ctx, "first").await?;
    let last = ctx.step("last", |step| fail(ctx, step)).await?;
    Ok(Work::update().keys([first, last]))
}

#[node]
async fn earlier(_: &Work, ctx: &Context) -> NodeResult<WorkUpdate> {
    Ok(Work::update().keys([plain_step(ctx, "earlier").await?]))
}

#[node]
async fn sibling(_: &Work, ctx: &Context) -> NodeResult<WorkUpdate> {
    Ok(Work::update().keys([plain_step(ctx, "sibling").await?]))
}

/// A graph whose only node is `$node`.
macro_rules! single {
    ($name:literal, $node:expr) => {{
        let mut graph = Graph::builder($name);
        let only = graph.node($node);
        graph.edge(START, only);
        graph.build()?
    }};
}

/// Each graph has one thread, whose id is the graph's name.
pub(crate) fn graphs() -> Result<Vec<Graph<Work>>> {
    let mut inner = Graph::builder("inner");
    let earlier = inner.node(Earlier);
    let (hangs, sibling) = (inner.node(Hangs), inner.node(Sibling));
    inner.edge(START, earlier);
    inner.edge(earlier, hangs).edge(earlier, sibling);

    let mut retried = Graph::builder("node-retry");
    let fails = retried.node(Fails);
    retried.configure(fails).retry(hourly());
    retried.edge(START, fails);

    Ok(vec![
        single!("cut-off", Hangs),
        retried.build()?,
        single!("paused", Asks),
        single!("sleeping", Sleeps),
        single!("step-retry", Retries),
        single!("subgraph", inner.build()?),
    ])
}

/// The threads were written at the start of 1970. By this clock, all their waits are over.
pub(crate) fn later_clock() -> ManualClock {
    ManualClock::new(UNIX_EPOCH + 2 * HOUR)
}

/// Carries the graph's thread to its end, with no engine.
pub(crate) async fn finish(graph: &Graph<Work>) -> Result<()> {
    let thread = graph.thread(graph.name());
    let status = thread.status().await?;
    let run = match (status.phase(), status.question::<GoOn>()) {
        (_, Ok(question)) => thread.resume(question.answer(true)),
        (Phase::Paused, _) => thread.wake(),
        _ => thread.recover(),
    };
    assert_eq!(run.await?.status().phase(), Phase::Done);
    Ok(())
}
