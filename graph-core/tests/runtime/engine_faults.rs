//! Running engines that meet outages, panics, crashes and clocks that differ.
//!
//! With tokio's time paused, a long sleep never returns if the engine spins.

use stepgraph::engine::RunStatus;
use tokio::time::sleep;

use crate::engine_rig::*;
use crate::support::*;

#[tokio::test(start_paused = true)]
async fn an_engine_outlasts_an_outage_without_spinning() -> Result<()> {
    let (world, process) = (World::default(), Process::on(&MemoryCheckpointer::new()));
    let cutter = process.clone();
    let tries = world.calls.clone();
    let engine = world.engine(process.clone()).prepare(move |run, _| {
        cutter.cut_off(tries.note("prepared") == 1);
        run
    });
    graph(&engine)
        .thread("timer")
        .start(json!({ "items": ["sleep"], "value": 5 }))
        .await?;
    let _running = spawn(&engine);
    engine.accept(order(&engine, "t", "x")).id("r").await?;
    sleep(SECOND).await;
    world.clock.advance(5 * SECOND);
    process.take_calls();
    sleep(100 * SECOND).await;
    assert!((50..300).contains(&process.take_calls()));

    process.cut_off(false);
    sleep(6 * SECOND).await;
    assert_eq!(items(&engine, "t").await?, ["x", "ok"]);
    assert_eq!(items(&engine, "timer").await?, ["sleep", "ok"]);
    Ok(())
}

/// `Log` as a later program has it, whose migration panics.
#[derive(State, Clone, Default)]
#[state(migrations = panicking)]
struct NewLog {
    #[state(append)]
    items: Vec<String>,
    value: i64,
}

fn panicking() -> Vec<Migration> {
    vec![Migration::to(2).field("value", |_: i64| -> i64 { panic!("on purpose") })]
}

#[tokio::test(start_paused = true)]
async fn threads_that_cannot_be_loaded_neither_spin_nor_starve_the_others() -> Result<()> {
    let (world, process) = (World::default(), Process::on(&MemoryCheckpointer::new()));
    let old = world.engine(process.clone());
    for number in 0..20 {
        let nap = json!({ "items": ["sleep"], "value": 1 });
        graph(&old)
            .thread(format!("old{number}"))
            .start(nap)
            .await?;
    }
    order(&old, "done", "x").await?;
    let new = built::<NewLog>("orders", |graph| {
        let obey = graph.node_fn("obey", |_, _| async { Ok(NewLog::update().items(["new"])) });
        graph.edge(START, obey);
    });
    let told = world.calls.clone();
    let engine = Engine::new(process.clone())
        .graph(new)
        .clock(world.clock.clone())
        .concurrency(1);
    let engine = engine.on_outcome(move |_, outcome| {
        told.note(if outcome.is_ok() { "ran" } else { "failed" });
        panic!("on purpose");
    });
    world.clock.advance(2 * SECOND);
    let _running = spawn(&engine);
    engine.accept(order(&engine, "done", "y")).id("r").await?;
    engine.accept(order(&engine, "fresh", "z")).id("r").await?;
    assert_eq!(
        soon(engine.join("done", "r")).await?.status(),
        RunStatus::Failed
    );
    assert_eq!(
        soon(engine.join("fresh", "r")).await?.status(),
        RunStatus::Done
    );

    sleep(1000 * SECOND).await;
    process.take_calls();
    sleep(300 * SECOND).await;
    let calls = process.take_calls();
    assert!((20..400).contains(&calls), "{calls}");
    assert_eq!(
        (world.calls.count("ran"), world.calls.count("failed")),
        (1, 21)
    );
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_prepare_fails_an_accepted_run_and_only_delays_a_timer() -> Result<()> {
    let world = World::default();
    let tries = world.calls.clone();
    let engine = world
        .engine(MemoryCheckpointer::new())
        .prepare(move |run, info| {
            assert!(tries.note(info.thread()) > 3, "on purpose");
            run
        });
    graph(&engine)
        .thread("timer")
        .start(json!({ "items": ["sleep"], "value": 1 }))
        .await?;
    engine.accept(order(&engine, "t", "x")).id("r").await?;
    world.clock.advance(SECOND);
    let _running = spawn(&engine);
    sleep(SECOND).await;
    assert_eq!(engine.join("t", "r").await?.status(), RunStatus::Failed);
    assert_eq!(items(&engine, "timer").await?, ["sleep", "ok"]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn an_engine_whose_clock_is_behind_runs_what_is_due_by_its_own() -> Result<()> {
    let (behind, ahead, database) = (
        World::default(),
        World::default(),
        MemoryCheckpointer::new(),
    );
    ahead.clock.advance(10 * SECOND);
    let (engine, client) = (behind.engine(database.clone()), ahead.engine(database));
    let _running = spawn(&engine);
    graph(&client)
        .thread("timer")
        .start(json!({ "items": ["sleep"], "value": 1 }))
        .await?;
    client.accept(order(&client, "t", "first")).await?;
    engine.accept(order(&engine, "t", "second")).await?;
    sleep(SECOND).await;
    behind.clock.advance(11 * SECOND);
    sleep(SECOND).await;
    assert_eq!(items(&engine, "t").await?, ["first", "ok", "second", "ok"]);
    assert_eq!(items(&engine, "timer").await?, ["sleep", "ok"]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn work_that_keeps_killing_its_process_is_given_up() -> Result<()> {
    let (world, database) = (World::default(), MemoryCheckpointer::new());
    let first = world.engine(Process::on(&database));
    first
        .accept(order(&first, "accepted", "hang"))
        .id("bad")
        .await?;
    first
        .accept(order(&first, "accepted", "next"))
        .id("next")
        .await?;
    let direct = tokio::time::timeout(SECOND, order(&first, "direct", "hang").into_future());
    assert!(direct.await.is_err());
    for _ in 0..12 {
        let _process = spawn(&world.engine(Process::on(&database)));
        sleep(SECOND).await;
    }
    assert_eq!(world.calls.count("hang"), 10);
    let error = first.join("accepted", "bad").await?.error().unwrap();
    assert!(error.to_string().contains("died 5 times"), "{error}");
    assert_eq!(items(&first, "accepted").await?, ["hang", "next", "ok"]);
    assert_eq!(
        graph(&first).thread("direct").status().await?.phase(),
        Phase::Failed
    );
    Ok(())
}
