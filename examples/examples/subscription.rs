//! A subscription that charges each month until it is cancelled. It runs on a manual clock, so its
//! months pass at once.
//!
//! A step's own retries do not hear signals, so the wait after a declined card is a loop here.

use std::ops::ControlFlow;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use stepgraph::wait::{First, after, signal};
use stepgraph::{Context, Engine, ManualClock, MemoryCheckpointer, NodeResult, Signal, workflow};

const DAY: Duration = Duration::from_secs(86_400);

/// How many times one month's payment is tried.
const TRIES: u32 = 3;

#[derive(Signal, Serialize, Deserialize)]
struct Cancel;

/// Returns whether the card was accepted. This one is declined once, in the second month.
async fn charge(month: u32, attempt: u32) -> NodeResult<bool> {
    let is_paid = (month, attempt) != (2, 1);
    println!("Month {month}, try {attempt}: paid is {is_paid}.");
    Ok(is_paid)
}

/// Bills one month, and then starts anew with the next.
#[workflow(repeats)]
async fn subscription(month: u32, ctx: &Context) -> NodeResult<ControlFlow<String, u32>> {
    for attempt in 1..=TRIES {
        let is_paid = ctx
            .step(("charge", attempt), |_| charge(month, attempt))
            .await?;
        let pause = if is_paid { 30 * DAY } else { DAY };
        let next = (signal::<Cancel>(), after(pause));
        if let First::A(Cancel) = ctx.first(("wait", attempt), next).await? {
            return Ok(ControlFlow::Break(format!("Cancelled in month {month}.")));
        }
        if is_paid {
            return Ok(ControlFlow::Continue(month + 1));
        }
    }
    Ok(ControlFlow::Break(format!("Lapsed in month {month}.")))
}

#[tokio::main]
async fn main() -> NodeResult<()> {
    let clock = ManualClock::default();
    let engine = Engine::new(MemoryCheckpointer::new())
        .graph(subscription())
        .clock(clock.clone());
    let thread = engine.thread(&subscription(), "ada")?;

    engine.accept(subscription().start(thread.id(), 1)).await?;
    // A service would keep `engine.run()` going instead.
    engine.run_until_idle().await?;
    for days in [30, 1, 30] {
        clock.advance(days * DAY);
        engine.run_until_idle().await?;
    }
    thread.signal(Cancel).await?;
    engine.run_until_idle().await?;

    let ended = thread.status().await?;
    println!("{}", ended.state().output().ok_or("it has not ended")?);
    Ok(())
}
