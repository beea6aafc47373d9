//! Engines that are running: alone and together, idle, drained and cancelled.
//!
//! With tokio's time paused, a long sleep in a test returns once the engine has nothing left to do,
//! and never returns if the engine spins.

use stepgraph::engine::{IfBusy, RunStatus};
use tokio::time::sleep;

use crate::engine_rig::*;
use crate::support::*;

/// Runs go to `a` and are awaited and stopped through `b`, which may be the same engine.
async fn exercise(world: &World, a: &Engine, b: &Engine) -> Result<()> {
    let calls = &world.calls;
    for turn in 0..3 {
        for thread in 0..10 {
            let engine = [a, b][(thread + turn) % 2];
            let run = order(engine, &format!("t{thread}"), &format!("{thread}.{turn}"));
            engine.accept(run).id(turn.to_string()).await?;
        }
    }
    for thread in 0..10 {
        let id = format!("t{thread}");
        assert_eq!(soon(b.join(&id, "2")).await?.status(), RunStatus::Done);
        let expected: Vec<_> = (0..3)
            .flat_map(|turn| [format!("{thread}.{turn}"), "ok".into()])
            .collect();
        assert_eq!(items(a, &id).await?, expected);
    }
    assert_eq!(calls.all().len(), 30);

    a.accept(order(a, "stopped", "hang")).id("1").await?;
    calls.wait_for("hang", 1).await;
    let refused = b
        .accept(order(b, "stopped", "x"))
        .if_busy(IfBusy::Reject)
        .await;
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Busy);
    b.cancel("stopped", "1").await?;
    assert_eq!(
        soon(b.join("stopped", "1")).await?.status(),
        RunStatus::Cancelled
    );
    assert_eq!(calls.count("dropped"), 1);

    for (hangs, policy, status) in [
        (2, IfBusy::Interrupt, RunStatus::Cancelled),
        (3, IfBusy::RollBack, RunStatus::RolledBack),
    ] {
        let hanging = a.accept(order(a, "stopped", "hang")).await?;
        calls.wait_for("hang", hangs).await;
        let next = b
            .accept(order(b, "stopped", "next"))
            .if_busy(policy)
            .await?;
        assert_eq!(
            soon(b.join("stopped", next.id())).await?.status(),
            RunStatus::Done
        );
        assert_eq!(b.join("stopped", hanging.id()).await?.status(), status);
    }
    assert_eq!(
        items(a, "stopped").await?,
        ["hang", "hang", "next", "ok", "next", "ok"]
    );

    // A timer and an answer that no engine set or gave, each with a run waiting behind it.
    graph(a)
        .thread("timer")
        .start(json!({ "items": ["sleep"], "value": 5 }))
        .await?;
    order(a, "asked", "ask").await?;
    for thread in ["timer", "asked"] {
        b.accept(order(b, thread, "behind")).id("r").await?;
    }
    world.clock.advance(5 * SECOND);
    soon(a.join("timer", "r")).await?;
    graph(a).thread("asked").answer(json!("yes")).await?;
    soon(a.join("asked", "r")).await?;
    assert_eq!(items(b, "timer").await?, ["sleep", "ok", "behind", "ok"]);
    assert_eq!(items(b, "asked").await?, ["ask", "yes", "behind", "ok"]);

    a.accept(order(a, "paid", "pay")).await?;
    a.accept(order(a, "paid", "behind")).id("r").await?;
    graph(b)
        .thread("paid")
        .signal_json("Paid", json!("cash"))
        .await?;
    soon(a.join("paid", "r")).await?;
    assert_eq!(items(b, "paid").await?, ["pay", "cash", "behind", "ok"]);
    Ok(())
}

async fn exercise_alone(database: impl Checkpointer) -> Result<()> {
    let world = World::default();
    let engine = world.engine(database).concurrency(4);
    let _running = spawn(&engine);
    exercise(&world, &engine, &engine).await
}

#[tokio::test(flavor = "multi_thread")]
async fn an_engine_serves_on_memory() -> Result<()> {
    exercise_alone(MemoryCheckpointer::new()).await
}

#[tokio::test(flavor = "multi_thread")]
async fn an_engine_serves_on_sled() -> Result<()> {
    let folder = tempfile::tempdir()?;
    exercise_alone(SledCheckpointer::open(folder.path())?).await
}

#[tokio::test(start_paused = true)]
async fn an_engine_serves_on_a_back_end_of_format_1() -> Result<()> {
    exercise_alone(Probe::default()).await
}

#[tokio::test(start_paused = true)]
async fn an_engine_reads_nothing_of_sleeping_threads_and_does_nothing_while_idle() -> Result<()> {
    let (world, process) = (World::default(), Process::on(&MemoryCheckpointer::new()));
    let engine = world.engine(process.clone());
    for seconds in 1..=1000 {
        let nap = json!({ "items": ["sleep"], "value": seconds });
        graph(&engine)
            .thread(format!("t{seconds}"))
            .start(nap)
            .await?;
    }
    let _running = spawn(&engine);
    sleep(SECOND).await;
    process.take_calls();
    sleep(3600 * SECOND).await;
    assert_eq!(process.take_calls(), 0);

    // No time passes for tokio but this millisecond, so no poll can have found the thread.
    world.clock.advance(SECOND);
    sleep(Duration::from_millis(1)).await;
    assert_eq!(items(&engine, "t1").await?, ["sleep", "ok"]);
    assert!(process.listed() < 50, "{}", process.listed());

    world.clock.advance(999 * SECOND);
    sleep(Duration::from_millis(1)).await;
    assert_eq!(world.calls.count("sleep"), 2000);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_drained_run_is_finished_by_the_next_engine() -> Result<()> {
    let (calls, database, shutdown) = (Calls::default(), MemoryCheckpointer::new(), Control::new());
    let drainer = shutdown.clone();
    let two = built("two", |graph| {
        let a = graph.node_fn("a", move |_, _| {
            drainer.drain();
            async {
                sleep(SECOND).await;
                Ok(item("a"))
            }
        });
        let b = say(graph, "b");
        graph.sequence([a, b]);
    });
    let next = Engine::new(database.clone()).graph(two.clone().with_context(calls.clone()));
    let first = Engine::new(database).graph(two).control(&shutdown);
    first.accept(order(&first, "t", "in")).id("r").await?;
    soon(first.run()).await?;
    assert_eq!(first.runs("t").await?[0].status(), RunStatus::Running);
    assert_eq!(next.run_until_idle().await?, 1);
    assert_eq!(next.join("t", "r").await?.status(), RunStatus::Done);
    assert_eq!(items(&next, "t").await?, ["in", "a", "b"]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn cancelling_the_engine_cancels_its_runs_and_keeps_those_that_wait() -> Result<()> {
    let (world, shutdown) = (World::default(), Control::new());
    let engine = world
        .engine(MemoryCheckpointer::new())
        .control(&shutdown)
        .concurrency(1);
    let running = spawn(&engine);
    engine.accept(order(&engine, "a", "hang")).await?;
    world.calls.wait_for("hang", 1).await;
    assert_eq!(
        engine.run_until_idle().await.unwrap_err().kind(),
        ErrorKind::Usage
    );
    engine.accept(order(&engine, "b", "x")).await?;
    sleep(SECOND).await;
    shutdown.cancel();
    running.await??;
    assert_eq!(engine.runs("a").await?[0].status(), RunStatus::Cancelled);
    assert_eq!(engine.runs("b").await?[0].status(), RunStatus::Waiting);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_run_that_is_stopped_undoes_its_steps_whether_or_not_its_engine_lives() -> Result<()> {
    for (is_crashed, rolls_back) in [(false, false), (false, true), (true, false), (true, true)] {
        let (world, database) = (World::default(), MemoryCheckpointer::new());
        // Only `prepare` gives the context that the clean-up needs.
        let start_engine = || {
            let calls = world.calls.clone();
            let engine = Engine::new(Process::on(&database)).graph(orders());
            engine.prepare(move |run, _| run.context(calls.clone()))
        };
        let engine = start_engine();
        let running = spawn(&engine);
        engine
            .accept(order(&engine, "t", "reserve"))
            .id("r")
            .await?;
        world.calls.wait_for("reserved", 1).await;
        if is_crashed {
            running.abort();
            sleep(SECOND).await;
        }
        let expected = if rolls_back {
            engine.roll_back("t", "r").await?;
            RunStatus::RolledBack
        } else {
            engine.cancel("t", "r").await?;
            RunStatus::Cancelled
        };
        let _next = is_crashed.then(|| spawn(&start_engine()));
        assert_eq!(soon(engine.join("t", "r")).await?.status(), expected);
        assert_eq!(
            world.calls.count("released"),
            1,
            "{is_crashed} {expected:?}"
        );
        assert_eq!(database.summary("t").await?.is_none(), rolls_back);
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_child_is_run_by_the_engine_that_has_its_graph() -> Result<()> {
    let (world, database) = (World::default(), MemoryCheckpointer::new());
    let parent = built::<Log>("parent", |graph| {
        let child = orders();
        let delegate = graph.node_fn("delegate", move |_, ctx| {
            let child = child.clone();
            async move {
                let done = ctx
                    .spawn("child", &child, item("x"))
                    .await?
                    .result()
                    .await?;
                Ok(Log::update().items(done.items))
            }
        });
        graph.edge(START, delegate);
    });
    let parents = Engine::new(database.clone())
        .graph(parent)
        .clock(world.clock.clone());
    let _parents = spawn(&parents);
    parents.accept(order(&parents, "t", "go")).await?;
    sleep(SECOND).await;
    assert_eq!(items(&parents, "t").await?, ["go"]);
    let _children = spawn(&world.engine(database));
    sleep(SECOND).await;
    assert_eq!(items(&parents, "t").await?, ["go", "x", "ok"]);
    assert_eq!(world.calls.all(), ["x"]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_signal_for_a_busy_thread_makes_no_spin_and_is_delivered_when_it_stops() -> Result<()> {
    let (world, process) = (World::default(), Process::on(&MemoryCheckpointer::new()));
    let slow = built::<Log>("slow", |graph| {
        let wait = graph.node_fn("wait", |_, ctx| async move {
            let pause = |_| async {
                sleep(100 * SECOND).await;
                Ok(())
            };
            let (paid, paused) = tokio::join!(ctx.signal::<Paid>("paid"), ctx.step("pause", pause));
            paused?;
            Ok(item(paid?.0))
        });
        graph.edge(START, wait);
    });
    let slow = slow.with_grace_period(200 * SECOND);
    let engine = Engine::new(process.clone())
        .graph(slow)
        .clock(world.clock.clone());
    let _running = spawn(&engine);
    let thread = graph(&engine).typed::<Log>().unwrap().thread("t");
    let direct = tokio::spawn(thread.start(Log::update()).into_future());
    sleep(SECOND).await;
    thread.signal(Paid("cash".into())).await?;
    process.take_calls();
    direct.await??;
    assert!(process.take_calls() < 250);
    sleep(Duration::from_millis(1)).await;
    assert_eq!(thread.status().await?.state().items, ["cash"]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn background_delivers_signals() -> Result<()> {
    let graph = orders()
        .with_context(Calls::default())
        .with_checkpointer(MemoryCheckpointer::new());
    for id in ["a", "b"] {
        graph.thread(id).start(item("pay")).await?;
    }
    graph.thread("a").signal(Paid("cash".into())).await?;
    assert_eq!(graph.background().wake_due().await?, 1);

    let background = graph.background();
    let _waking = tokio::spawn(async move { background.keep_waking().await });
    sleep(SECOND).await;
    graph.thread("b").signal(Paid("card".into())).await?;
    sleep(Duration::from_millis(1)).await;
    assert_eq!(
        graph.thread("b").status().await?.state().items,
        ["pay", "card"]
    );
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn one_group_cannot_take_all_the_room() -> Result<()> {
    let world = World::default();
    let engine = world.engine(MemoryCheckpointer::new()).concurrency(3);
    let engine = engine.concurrency_per_group(2, |thread| thread[..3].into());
    let _running = spawn(&engine);
    for number in 0..100 {
        engine
            .accept(order(&engine, &format!("ada{number}"), "hang"))
            .id("r")
            .await?;
    }
    world.clock.advance(SECOND);
    engine.accept(order(&engine, "bob", "x")).id("r").await?;
    sleep(SECOND).await;
    assert_eq!((world.calls.count("hang"), world.calls.count("x")), (2, 1));

    for round in 1..=50 {
        assert_eq!(world.calls.count("hang"), 2 * round);
        for thread in running_threads_of_ada(&engine).await? {
            engine.cancel(&thread, "r").await?;
        }
        sleep(SECOND).await;
    }
    assert_eq!(world.calls.count("dropped"), 100);
    Ok(())
}

async fn running_threads_of_ada(engine: &Engine) -> Result<Vec<String>> {
    let mut at_work = Vec::new();
    for thread in (0..100).map(|number| format!("ada{number}")) {
        if engine.runs(&thread).await?[0].status() == RunStatus::Running {
            at_work.push(thread);
        }
    }
    Ok(at_work)
}

#[tokio::test(start_paused = true)]
async fn deleting_a_thread_stops_its_run() -> Result<()> {
    let (world, database) = (World::default(), MemoryCheckpointer::new());
    let engine = world.engine(database.clone());
    let _running = spawn(&engine);
    engine.accept(order(&engine, "t", "hang")).await?;
    engine.accept(order(&engine, "t", "never")).await?;
    world.calls.wait_for("hang", 1).await;
    Archive::new(database.clone()).delete("t").await?;
    sleep(10 * SECOND).await;
    assert_eq!(world.calls.all(), ["hang", "dropped"]);
    assert!(database.summary("t").await?.is_none() && engine.runs("t").await?.is_empty());
    Ok(())
}

#[cfg(feature = "postgres")]
mod on_postgres {
    use super::*;
    use crate::postgres::{SERVER, new_database};

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs PostgreSQL"]
    async fn two_engines_share_the_work() -> Result<()> {
        let _turn = SERVER.lock().await;
        let (world, url) = (World::default(), new_database().await?);
        // No poll comes in time to cover for a notification.
        let connect = async || {
            let engine = world.engine(PostgresCheckpointer::connect(&url).await?);
            anyhow::Ok(engine.concurrency(4).poll_interval(3600 * SECOND))
        };
        let (a, b) = (connect().await?, connect().await?);
        let _running = [spawn(&a), spawn(&b)];
        exercise(&world, &a, &b).await
    }

    #[tokio::test(flavor = "multi_thread")]
    #[ignore = "needs PostgreSQL"]
    async fn a_running_engine_finishes_the_run_of_one_that_dies() -> Result<()> {
        let _turn = SERVER.lock().await;
        let (world, url) = (World::default(), new_database().await?);
        let doomed = world.engine(PostgresCheckpointer::connect(&url).await?);
        let running = spawn(&doomed);
        doomed
            .accept(order(&doomed, "t", "hang once"))
            .id("r")
            .await?;
        world.calls.wait_for("hang once", 1).await;

        let survivor = world.engine(PostgresCheckpointer::connect(&url).await?);
        let survivor = survivor.poll_interval(Duration::from_millis(20));
        let _running = spawn(&survivor);
        survivor
            .accept(order(&survivor, "other", "x"))
            .id("r")
            .await?;
        soon(survivor.join("other", "r")).await?;
        assert_eq!(world.calls.count("hang once"), 1);

        drop((running, doomed));
        assert_eq!(
            soon(survivor.join("t", "r")).await?.status(),
            RunStatus::Done
        );
        assert_eq!(items(&survivor, "t").await?, ["hang once", "ok"]);
        Ok(())
    }
}
