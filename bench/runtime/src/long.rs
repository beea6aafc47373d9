//! Workflows with a long life: many steps, or many signals.

use std::ops::ControlFlow;
use std::time::Instant;

use anyhow::{Result, ensure};
use stepgraph::{Context, Data, NodeResult, Workflow, workflow};

use crate::sample::{Place, Sample};
use crate::workflows::{Number, counting};

const ID: &str = "0";

/// Adds up `signals` numbers. Each wake replays all that it has taken.
#[workflow]
async fn summing(signals: u64, ctx: &Context) -> NodeResult<u64> {
    let mut sum = 0;
    for index in 0..signals {
        sum += ctx.signal::<Number>(("number", index)).await?.0;
    }
    Ok(sum)
}

/// How many signals are still to come, and the sum of those before them.
type Round = (u64, u64);

/// Adds up numbers too, but starts anew after each.
#[workflow(repeats)]
async fn summing_anew(round: Round, ctx: &Context) -> NodeResult<ControlFlow<u64, Round>> {
    let (left, sum) = round;
    if left == 0 {
        return Ok(ControlFlow::Break(sum));
    }
    let Number(number) = ctx.signal("number").await?;
    Ok(ControlFlow::Continue((left - 1, sum + number)))
}

/// Sends the numbers below `count`.
async fn send_numbers<I: Data>(workflow: &Workflow<I, u64>, count: u64) -> Result<()> {
    for number in 0..count {
        workflow.thread(ID).signal(Number(number)).await?;
    }
    Ok(())
}

pub(crate) async fn steps(place: &Place, steps: u64) -> Result<Sample> {
    let counting = counting().with_checkpointer(place.database().await?);
    let start = Instant::now();
    ensure!(counting.start(ID, steps).await?.state().output() == Some(steps));
    Ok(Sample::since(start, steps))
}

/// All the signals are sent, and then one run takes them. Both halves are timed.
pub(crate) async fn signals_buffered(place: &Place, signals: u64) -> Result<Sample> {
    let summing = summing().with_checkpointer(place.database().await?);
    let start = Instant::now();
    send_numbers(&summing, signals).await?;
    let outcome = summing.start(ID, signals).await?;
    ensure!(outcome.state().output() == Some((0..signals).sum()));
    Ok(Sample::since(start, signals))
}

/// Each signal is sent to a paused thread, which is then woken.
pub(crate) async fn signals_repeating(place: &Place, signals: u64) -> Result<Sample> {
    let summing = summing_anew().with_checkpointer(place.database().await?);
    let thread = summing.thread(ID);
    let mut outcome = summing.start(ID, (signals, 0)).await?;
    let start = Instant::now();
    for number in 0..signals {
        ensure!(!outcome.is_done());
        thread.signal(Number(number)).await?;
        outcome = thread.wake().await?;
    }
    ensure!(outcome.state().output() == Some((0..signals).sum()));
    Ok(Sample::since(start, signals))
}

/// One more signal and wake, for a workflow that has taken `signals` and has to replay them.
pub(crate) async fn signals_replayed(place: &Place, signals: u64) -> Result<Sample> {
    let summing = summing().with_checkpointer(place.database().await?);
    let thread = summing.thread(ID);
    send_numbers(&summing, signals).await?;
    ensure!(!summing.start(ID, signals + 1).await?.is_done());
    let start = Instant::now();
    thread.signal(Number(signals)).await?;
    ensure!(thread.wake().await?.state().output() == Some((0..=signals).sum()));
    Ok(Sample::since(start, signals))
}
