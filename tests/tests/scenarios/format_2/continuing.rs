//! An engine carries all unfinished work to its end, and repeats nothing that was recorded.

use anyhow::Result;
use serde_json::json;
use stepgraph::{Engine, ManualClock, Phase};
use stepgraph_tests::format_2::graphs;
use stepgraph_tests::format_2::world::{Effect, World};
use stepgraph_tests::format_2::{Database, HOUR, MINUTE, time_of_crash};

use super::files::read_json;

/// By thread, all the effects that are left, in order.
const EFFECTS: [&str; 20] = [
    "calling slow-render",
    "hourly@2026-01-01T02:00:00Z greet",
    "later greet",
    "limited-parked send",
    "order-cancelling release",
    "order-cleared flaky-coupon",
    "order-cleared-parcel ship",
    "order-paid-parcel ship",
    "order-shipping-parcel ship",
    "order-unpaid release",
    "retrying flaky-call",
    "retrying flaky-call",
    "review-cancelling dismiss",
    "review-cancelling discard",
    "review-edited publish",
    "review-failed flaky-draft",
    "review-failed draft",
    "review-new draft",
    "undoing slow-cancel-hotel",
    "undoing cancel-flight",
];

pub(super) async fn check(name: &str, database: &Database) -> Result<()> {
    let world = World::default();
    let clock = ManualClock::new(time_of_crash());
    let engine = graphs::engine(database, &clock, &world)?
        .graph(graphs::calling().with_context(world.clone()))
        .graph(graphs::undoing().with_context(world.clone()));
    act_as_people(&engine).await?;
    for _ in 0..6 {
        engine.run_until_idle().await?;
        clock.advance(30 * MINUTE);
    }

    let mut effects = world.effects();
    effects.sort_by(|a, b| a.thread.cmp(&b.thread));
    let describe = |effect: &Effect| format!("{} {}", effect.thread, effect.name);
    assert_eq!(Vec::from_iter(effects.iter().map(describe)), EFFECTS);
    let retry = effects.iter().find(|effect| effect.name == "flaky-call");
    assert_eq!(retry.unwrap().attempt, 2);
    for cut_off in read_json::<Vec<Effect>>(name, "cut-off.json")? {
        let is_served = cut_off.thread.starts_with("ada/");
        assert!(
            is_served || effects.contains(&cut_off),
            "{cut_off:?} got another key"
        );
    }
    assert!(engine.open_runs("retrying").await?.is_empty());
    results(&engine).await
}

/// A rate remembers its last start. The thread that shows it is cancelled again.
pub(super) async fn check_limits(database: &Database) -> Result<()> {
    let clock = ManualClock::new(time_of_crash());
    let engine = graphs::engine(database, &clock, &World::default())?;
    let thread = engine.get("limited")?.thread("limited-new");
    let status = thread.start(json!({ "input": null })).await?;
    assert_eq!(status.phase(), Phase::Paused);
    // `limited-parked` is ahead of it in the line.
    assert_eq!(status.wake_at(), Some(time_of_crash() + 2 * HOUR));
    thread.cancel().await?;
    Ok(())
}

/// Does what no engine does by itself.
async fn act_as_people(engine: &Engine) -> Result<()> {
    let review = engine.get("review")?;
    review.thread("review-edited").proceed().await?;
    review.thread("review-failed").proceed().await?;
    // Its node `check` is in the cache.
    review.thread("review-new").start(json!({})).await?;
    engine
        .get("survey")?
        .thread("survey")
        .answer(json!("yes"))
        .await?;

    let order = engine.get("order")?.thread("order-paid");
    let is_new = order
        .signal_json("Paid", json!({ "cents": 1 }))
        .id("payment")
        .await?;
    assert!(!is_new);
    Ok(())
}

async fn results(engine: &Engine) -> Result<()> {
    for (graph, thread, output) in [
        (
            "order",
            "order-done",
            "shipped tea for 250 with no coupon and 1 notes",
        ),
        (
            "order",
            "order-shipping",
            "shipped tea for 250 with no coupon and 1 notes",
        ),
        (
            "order",
            "order-paid",
            "shipped tea for 250 with no coupon and 1 notes",
        ),
        (
            "order",
            "order-cleared",
            "shipped tea for 250 with a coupon and 1 notes",
        ),
        ("greeting", "later", "hello kept"),
        ("survey", "survey", "4 stars"),
    ] {
        let status = engine.get(graph)?.thread(thread).status().await?;
        assert_eq!(status.values()?["output"], output, "{status:?}");
    }
    for (graph, thread, phase) in [
        ("order", "order-unpaid", Phase::Failed),
        ("order", "order-cancelling", Phase::Cancelled),
        ("shipping", "order-cancelling-parcel", Phase::Cancelled),
        ("review", "review-cancelling", Phase::Cancelled),
        ("review", "review-edited", Phase::Done),
        ("calling", "calling", Phase::Done),
        ("undoing", "undoing", Phase::Failed),
    ] {
        let status = engine.get(graph)?.thread(thread).status().await?;
        assert_eq!(status.phase(), phase, "{thread}");
    }
    let answered = engine
        .get("review")?
        .thread("review-answered")
        .status()
        .await?;
    assert_eq!(
        answered.values()?["log"],
        json!(["check", "draft", "a stored answer"])
    );
    Ok(())
}
