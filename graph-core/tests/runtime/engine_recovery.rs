//! What an engine keeps, and what it lets through, when work is cut off, taken back or held up.

use std::future::pending;

use stepgraph::engine::RunStatus;
use tokio::time::sleep;

use crate::engine_rig::*;
use crate::support::*;

/// Lets a new process serve for a second, and kills it.
async fn live_and_die(engine: Engine) {
    let running = spawn(&engine);
    sleep(SECOND).await;
    drop(running);
    sleep(SECOND).await;
}

/// A graph of one node, which does what the thread's first item says.
fn chores(calls: &Calls) -> Graph<Log> {
    let graph = built::<Log>("chores", |graph| {
        let work = graph.node_fn("work", |log, ctx| async move {
            let calls = crate::support::calls(&ctx).clone();
            let chore = log.items[0].as_str();
            let tries = calls.note(chore);
            match chore {
                "one step a try" => {
                    for step in 0..tries {
                        ctx.step(format!("step {step}"), |_| async { Ok(()) })
                            .await?;
                    }
                    if tries == 9 {
                        return Ok(item("ok"));
                    }
                }
                "late step" | "other late step" if tries == 4 => {
                    ctx.step("late", |_| async { Ok(()) }).await?;
                }
                "bad undo" => {
                    let undo = move |(), _| {
                        let is_first = calls.note("undo") == 1;
                        async move {
                            if is_first {
                                Err("on purpose".into())
                            } else {
                                Ok(())
                            }
                        }
                    };
                    ctx.step("hold", |_| async { Ok(()) }).undo(undo).await?;
                }
                "take" => {
                    calls.note(&ctx.signal::<Paid>("paid").await?.0);
                }
                _ => {}
            }
            pending().await
        });
        graph.edge(START, work).receives::<Paid>();
    });
    graph.with_context(calls.clone())
}

#[tokio::test(start_paused = true)]
async fn giving_up_undoes_nothing_and_leaves_the_choice_to_an_operator() -> Result<()> {
    let (world, database) = (World::default(), MemoryCheckpointer::new());
    let first = world.engine(Process::on(&database));
    first.accept(order(&first, "accepted", "reserve")).await?;
    let direct = tokio::time::timeout(SECOND, order(&first, "direct", "reserve").into_future());
    assert!(direct.await.is_err());
    for _ in 0..12 {
        live_and_die(world.engine(Process::on(&database))).await;
    }
    assert_eq!(world.calls.count("released"), 0);
    for id in ["accepted", "direct"] {
        let thread = graph(&first).thread(id);
        let status = thread.status().await?;
        assert_eq!(status.phase(), Phase::Failed);
        assert!(status.error().unwrap().contains("died 5 times"));
        assert!(thread.cancel().await?);
    }
    assert_eq!(world.calls.count("released"), 2);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn one_step_between_crashes_is_progress() -> Result<()> {
    let (calls, database) = (Calls::default(), MemoryCheckpointer::new());
    let start = || Engine::new(Process::on(&database)).graph(chores(&calls));
    let first = start();
    first.accept(order(&first, "t", "one step a try")).await?;
    for _ in 0..9 {
        live_and_die(start()).await;
    }
    assert_eq!(items(&first, "t").await?, ["one step a try", "ok"]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn suspects_wait_without_room_and_only_until_the_first_makes_progress() -> Result<()> {
    for (suspects, tries) in [(["a", "b"], 7), (["late step", "other late step"], 8)] {
        let (calls, database) = (Calls::default(), MemoryCheckpointer::new());
        let start = || {
            Engine::new(Process::on(&database))
                .graph(chores(&calls))
                .concurrency(2)
        };
        let engine = start();
        for chore in suspects {
            engine.accept(order(&engine, chore, chore)).await?;
        }
        for _ in 0..3 {
            live_and_die(start()).await;
        }
        let engine = start();
        let _running = spawn(&engine);
        sleep(10 * SECOND).await;
        assert_eq!(calls.all().len(), tries);
        engine.accept(order(&engine, "t", "bystander")).await?;
        sleep(SECOND).await;
        assert_eq!(calls.count("bystander"), 8 - tries);
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_rollback_keeps_an_undo_that_has_failed() -> Result<()> {
    for exists in [false, true] {
        let (calls, database) = (Calls::default(), MemoryCheckpointer::new());
        let engine = Engine::new(database.clone()).graph(chores(&calls));
        let thread = graph(&engine).typed::<Log>().unwrap().thread("t");
        if exists {
            let direct = tokio::time::timeout(
                SECOND,
                thread
                    .start(item("bad undo"))
                    .pause_before("work")
                    .into_future(),
            );
            direct.await??;
        }
        let _running = spawn(&engine);
        engine
            .accept(order(&engine, "t", "bad undo").discard_pending())
            .id("r")
            .await?;
        sleep(SECOND).await;
        engine.roll_back("t", "r").await?;
        let run = soon(engine.join("t", "r")).await?;
        assert_eq!(
            run.error().map(|error| error.kind()),
            Some(ErrorKind::Pending)
        );
        assert_eq!(calls.count("undo"), 1);
        assert_eq!(thread.proceed().await?.status().phase(), Phase::Cancelled);
        assert_eq!(calls.count("undo"), 2);
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn signals_stay_taken_when_a_rollback_removes_the_thread() -> Result<()> {
    let calls = Calls::default();
    let engine = Engine::new(MemoryCheckpointer::new()).graph(chores(&calls));
    let _running = spawn(&engine);
    for payment in ["cash", "card"] {
        graph(&engine)
            .thread("t")
            .signal_json("Paid", json!(payment))
            .await?;
    }
    for id in ["1", "2"] {
        engine.accept(order(&engine, "t", "take")).id(id).await?;
        sleep(SECOND).await;
        engine.roll_back("t", id).await?;
        assert_eq!(
            soon(engine.join("t", id)).await?.status(),
            RunStatus::RolledBack
        );
    }
    assert_eq!((calls.count("cash"), calls.count("card")), (1, 1));
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn what_waits_behind_a_dropped_run_goes_on() -> Result<()> {
    for is_signal in [false, true] {
        let world = World::default();
        let engine = world.engine(MemoryCheckpointer::new());
        let _running = spawn(&engine);
        let direct = tokio::spawn(order(&engine, "t", "hang once").into_future());
        sleep(SECOND).await;
        let mut expected = vec!["hang once", "ok"];
        if is_signal {
            graph(&engine)
                .thread("t")
                .signal_json("Paid", json!("cash"))
                .await?;
        } else {
            engine.accept(order(&engine, "t", "behind")).await?;
            expected.extend(["behind", "ok"]);
        }
        sleep(60 * SECOND).await;
        direct.abort();
        sleep(SECOND).await;
        assert_eq!(items(&engine, "t").await?, expected);
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn blocked_queues_are_swept_in_pages_and_after_timers() -> Result<()> {
    let (world, database) = (World::default(), MemoryCheckpointer::new());
    let first = world.engine(database.clone());
    let ids: Vec<_> = (0..600).map(|number| format!("t{number}")).collect();
    for id in &ids {
        order(&first, id, "ask").await?;
        first.accept(order(&first, id, "behind")).await?;
    }
    first.run_until_idle().await?;
    graph(&first).thread("t99").answer(json!("yes")).await?;
    graph(&first)
        .thread("timer")
        .start(json!({ "items": ["sleep"], "value": 1 }))
        .await?;

    // Each call takes some milliseconds, so the sweep takes many seconds.
    let process = Process::on(&database).join(&Cluster::default());
    let _running = spawn(&world.engine(process.clone()).concurrency(1));
    sleep(SECOND / 2).await;
    world.clock.advance(SECOND);
    sleep(SECOND / 2).await;
    assert_eq!(items(&first, "timer").await?, ["sleep", "ok"]);
    assert!(process.listed() < 300, "{}", process.listed());
    sleep(30 * SECOND).await;
    assert_eq!(world.calls.count("behind"), 1);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn without_notifications_only_what_is_nearly_due_is_listed() -> Result<()> {
    let world = World::default();
    let process = Process::on(&MemoryCheckpointer::new()).without_notifications();
    let engine = world.engine(process.clone());
    let graph = graph(&engine).typed::<Log>().unwrap().clone();
    graph.thread("t").start(item("sleep").value(3600)).await?;
    let background = graph.background();
    let _waking = tokio::spawn(async move { background.keep_waking().await });
    sleep(10 * SECOND).await;
    assert_eq!(process.listed(), 0);
    world.clock.advance(3600 * SECOND);
    sleep(2 * SECOND).await;
    assert_eq!(items(&engine, "t").await?, ["sleep", "ok"]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn work_that_is_due_at_once_does_not_wait_for_a_clock_that_is_a_little_behind() -> Result<()>
{
    let (behind, ahead) = (World::default(), World::default());
    let today = 50 * 365 * 86_400 * SECOND;
    behind.clock.advance(today);
    ahead.clock.advance(today + 50 * SECOND);
    let database = MemoryCheckpointer::new();
    let (engine, client) = (behind.engine(database.clone()), ahead.engine(database));
    order(&client, "paid", "pay").await?;
    graph(&client)
        .thread("paid")
        .signal_json("Paid", json!("cash"))
        .await?;
    client.accept(order(&client, "t", "x")).await?;
    assert_eq!(engine.run_until_idle().await?, 2);
    assert_eq!(items(&engine, "paid").await?, ["pay", "cash"]);
    assert_eq!(items(&engine, "t").await?, ["x", "ok"]);
    Ok(())
}

/// The server cancels a run in this way, so that it can choose the context.
#[tokio::test(start_paused = true)]
async fn a_recovery_that_is_cancelled_from_the_start_undoes_with_its_own_context() -> Result<()> {
    let (first, second, control) = (Calls::default(), Calls::default(), Control::new());
    let thread = orders()
        .with_checkpointer(MemoryCheckpointer::new())
        .thread("t");
    let run = thread.start(item("reserve")).context(first.clone());
    assert!(
        tokio::time::timeout(SECOND, run.into_future())
            .await
            .is_err()
    );
    control.cancel();
    let run = thread.recover().take_over().control(&control);
    let outcome = soon(run.context(second.clone())).await?;
    assert_eq!(outcome.status().phase(), Phase::Cancelled);
    assert_eq!((first.count("released"), second.count("released")), (0, 1));
    Ok(())
}
