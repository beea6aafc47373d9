//! Threads that park while they wait for a limit. Most of these tests stop tokio's time.

use std::time::UNIX_EPOCH;

use futures_util::future::try_join_all;

use crate::limits_rig::*;
use crate::support::*;

#[tokio::test(start_paused = true)]
async fn threads_park_until_their_turns_under_a_rate_and_do_not_rush_in_when_late() -> Result<()> {
    let work = Work::default();
    let rig = Rig::new(limited(&work, |_| vec![per_minute(2)]));
    start(&rig.graph, "a").await?;
    start(&rig.graph, "b").await?;
    for (name, minutes) in [("c", 1), ("d", 1), ("e", 2), ("f", 2), ("g", 3)] {
        let wake = parks(start(&rig.graph, name), "api").await?;
        assert_eq!(wake, UNIX_EPOCH + minutes * MINUTE);
    }
    rig.clock.advance(60 * MINUTE);
    for expected in ["abcd", "abcdef", "abcdefg"] {
        rig.graph.background().wake_due().await?;
        let mut started = work.started();
        started.sort();
        assert_eq!(started.concat(), expected);
        rig.clock.advance(MINUTE);
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_parked_thread_keeps_its_place_and_is_told_of_its_turn() -> Result<()> {
    let work = Work::holding(&["first"]);
    let rig = Rig::new(limited(&work, |_| vec![gpus(1)]));
    launch(start(&rig.graph, "first")).await;
    parks(start(&rig.graph, "cancelled"), "gpu").await?;
    let wake = parks(start(&rig.graph, "parked"), "gpu").await?;
    assert_eq!(wake, UNIX_EPOCH + 2 * MINUTE);
    let later = launch(start(&rig.graph, "later")).await;
    rig.graph.thread("cancelled").cancel().await?;
    let parked = rig.graph.thread("parked");
    assert!(parked.wake().await.is_err());
    // To look again too early costs no place.
    parks(parked.proceed(), "gpu").await?;

    work.release("first");
    settle().await;
    assert_eq!(work.started(), ["first"]);
    assert!(parked.wake().await?.is_done());
    later.await??;
    assert_eq!(work.started(), ["first", "parked", "later"]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn an_engine_wakes_parked_threads_in_turn_before_their_wake_times() -> Result<()> {
    let work = Work::holding(&["first"]);
    let graph = built("test", limited(&work, |_| vec![gpus(1)]));
    let (database, clock) = (MemoryCheckpointer::new(), ManualClock::default());
    let engine = Engine::new(database.clone()).clock(clock.clone());
    let engine = engine.graph(graph.clone());
    tokio::spawn(async move { engine.run().await });
    let graph = graph.with_checkpointer(database).with_clock(clock);
    launch(start(&graph, "first")).await;
    for name in ["c", "b", "a"] {
        parks(start(&graph, name), "gpu").await?;
    }
    work.release("first");
    settle().await;
    assert_eq!(work.started(), ["first", "c", "b", "a"]);
    assert_eq!(work.peak(), 1);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_parked_thread_that_does_not_come_is_passed_over_and_then_goes_first() -> Result<()> {
    let work = Work::holding(&["first", "second"]);
    let rig = Rig::new(limited(&work, |_| vec![gpus(1)]));
    launch(start(&rig.graph, "first")).await;
    parks(start(&rig.graph, "late"), "gpu").await?;
    launch(start(&rig.graph, "second")).await;
    launch(start(&rig.graph, "third")).await;
    work.release("first");
    settle().await;
    rig.clock.advance(MINUTE);
    settle().await;
    assert_eq!(work.started(), ["first", "second"]);
    parks(rig.graph.thread("late").wake(), "gpu").await?;
    work.release("second");
    settle().await;
    rig.graph.thread("late").wake().await?;
    settle().await;
    assert_eq!(work.started(), ["first", "second", "late", "third"]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_rate_counts_the_real_start_of_work_that_parked_for_another_limit() -> Result<()> {
    let work = Work::holding(&["gpu"]);
    let rig = Rig::new(limited(&work, |thread| match thread {
        "gpu" => vec![gpus(1)],
        "both" => vec![gpus(1), per_minute(1)],
        _ => vec![per_minute(1)],
    }));
    launch(start(&rig.graph, "gpu")).await;
    parks(start(&rig.graph, "both"), "gpu").await?;
    launch(start(&rig.graph, "api")).await;
    rig.clock.advance(30 * SECOND);
    work.release("gpu");
    settle().await;
    rig.graph.thread("both").wake().await?;
    for (seconds, started) in [(59, 2), (1, 3)] {
        rig.clock.advance(seconds * SECOND);
        settle().await;
        assert_eq!(work.started(), ["gpu", "both", "api"][..started]);
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_node_with_many_steps_parks_only_when_none_is_in_flight() -> Result<()> {
    let work = Work::holding(&["0"]);
    let in_node = work.clone();
    let rig = Rig::single(move |_, ctx| {
        let work = in_node.clone();
        async move {
            let names = ["0", "1", "2", "3", "4"];
            let steps = names.map(|name| ctx.step(name, |_| work.run(name)).limit(per_minute(2)));
            try_join_all(steps.map(IntoFuture::into_future)).await?;
            Ok(item("done"))
        }
    });
    let run = launch(rig.start().park_after(SECOND)).await;
    // This is longer than a step may go on once its task has paused.
    rig.clock.advance(50 * SECOND);
    settle().await;
    work.release("0");
    assert_eq!(run.await??.status().wake_at(), Some(UNIX_EPOCH + MINUTE));
    for started in [4, 5] {
        rig.clock.advance(MINUTE);
        assert_eq!(rig.thread().wake().await?.is_done(), started == 5);
        assert_eq!(work.started(), ["0", "1", "2", "3", "4"][..started]);
    }
    Ok(())
}
