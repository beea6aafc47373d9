//! Limits on concurrency and rate.
//!
//! Most of these tests stop tokio's time. A short sleep then ends only when nothing else can go on,
//! and before any inspection is due, so it shows what happens without polling.

use std::time::UNIX_EPOCH;

use futures_util::future::try_join_all;
use stepgraph::flow::Limit;

use crate::limits_rig::*;
use crate::probe::Crash;
use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_thousand_waiters_are_served_in_order_at_a_cost_in_proportion() -> Result<()> {
    let mut costs = Vec::new();
    for count in [100, 1000] {
        let work = Work::default();
        let rig = Rig::new(limited(&work, |_| vec![gpus(1)]));
        let names: Vec<String> = (0..count).map(|n| format!("{n:04}")).collect();
        let mut runs = Vec::new();
        work.0.lock().held.push(names[0].clone());
        for name in &names {
            runs.push(tokio::spawn(start(&rig.graph, name).into_future()));
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        assert_eq!(work.started(), names[..1]);
        work.release(&names[0]);
        for run in runs {
            assert!(run.await??.is_done());
        }
        assert_eq!((work.started(), work.peak()), (names, 1));
        let probe = rig.probe.state.lock();
        costs.push([probe.writes, probe.bytes + probe.bytes_read].map(|cost| cost / count));
    }
    assert!(costs[1][0] <= costs[0][0] + 1, "{costs:?}");
    assert!(costs[1][1] <= costs[0][1] * 5 / 4, "{costs:?}");
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn each_key_has_a_budget_and_graphs_on_one_database_share_it() -> Result<()> {
    let work = Work::holding(&["a1", "a2", "b1"]);
    let by_tenant = |thread: &str| vec![gpus(3), gpus(2).key(&thread[..1])];
    let rig = Rig::new(limited(&work, by_tenant));
    let other = rig.deploy(limited(&work, by_tenant));
    for name in ["a1", "a2"] {
        launch(start(&rig.graph, name)).await;
    }
    for name in ["a3", "b1", "b2"] {
        launch(start(&other.graph, name)).await;
    }
    assert_eq!(work.started(), ["a1", "a2", "b1"]);
    work.release("a1");
    settle().await;
    assert_eq!(work.started(), ["a1", "a2", "b1", "b2", "a3"]);
    assert_eq!(work.peak(), 3);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn limits_in_any_order_do_not_deadlock_with_or_without_a_checkpointer() -> Result<()> {
    for is_stored in [false, true] {
        let work = Work::default();
        let graph = built(
            "test",
            limited(&work, |thread| {
                let mut limits = ["x", "y", "z", "x"].map(|name| Limit::concurrency(name, 2));
                limits.rotate_left(thread.parse::<usize>().unwrap_or(0) % 4);
                limits.into()
            }),
        );
        let stored = graph.clone().with_checkpointer(MemoryCheckpointer::new());
        let runs = (0..40).map(|n| match is_stored {
            true => tokio::spawn(start(&stored, &n.to_string()).into_future()),
            false => tokio::spawn(graph.run(Log::update()).into_future()),
        });
        for outcome in try_join_all(runs).await? {
            assert!(outcome?.is_done());
        }
        assert_eq!(work.started().len(), 40);
        assert!(work.peak() <= 2);
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_permit_comes_back_from_a_holder_that_is_dropped_or_cancelled() -> Result<()> {
    let work = Work::holding(&["dropped", "cancelled"]);
    let rig = Rig::new(limited(&work, |_| vec![gpus(1)]));
    let control = Control::new();
    let dropped = launch(start(&rig.graph, "dropped")).await;
    let drained = launch(start(&rig.graph, "drained").control(&control)).await;
    launch(start(&rig.graph, "cancelled")).await;
    launch(start(&rig.graph, "last")).await;
    control.drain();
    assert_eq!(drained.await??.status().phase(), Phase::Drained);
    dropped.abort();
    settle().await;
    assert_eq!(work.started(), ["dropped", "cancelled"]);
    rig.graph.thread("cancelled").cancel().await?;
    settle().await;
    assert_eq!(work.started(), ["dropped", "cancelled", "last"]);
    assert_eq!(work.peak(), 1);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_node_holds_its_permit_only_while_an_attempt_runs() -> Result<()> {
    let work = Work::holding(&["hangs"]);
    let rig = Rig::<Log>::new(|graph| {
        let work = work.clone();
        let only = graph.node_fn("only", move |_, ctx| {
            let work = work.clone();
            async move {
                work.run(ctx.thread()).await?;
                Ok(item(ctx.interrupt("ask", ask("?")).await?))
            }
        });
        graph.edge(START, only);
        let only = graph.configure(only).timeout(MINUTE);
        only.limit(|log| gpus(1).key(log.value));
    });
    let hangs = launch(start(&rig.graph, "hangs")).await;
    let waits = launch(start(&rig.graph, "waits")).await;
    parks(start(&rig.graph, "parks"), "gpu").await?;
    let other_key = rig.graph.thread("other").start(Log::update().value(1));
    other_key.await?.status().question::<Ask>()?;
    assert_eq!(work.started(), ["hangs", "other"]);

    rig.clock.advance(MINUTE);
    assert_eq!(hangs.await?.unwrap_err().kind(), ErrorKind::Timeout);
    waits.await??.status().question::<Ask>()?;
    let woken = rig.graph.thread("parks").wake().await?;
    woken.status().question::<Ask>()?;
    assert_eq!(work.started(), ["hangs", "other", "waits", "parks"]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn each_attempt_at_a_step_counts_and_a_replay_does_not() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        let fails_once = |_| async {
            match calls(&ctx).note("body") {
                1 => Err("down".into()),
                _ => Ok(()),
            }
        };
        let at_once = Retry::attempts(2).backoff(Duration::ZERO, 1.0);
        let step = ctx.step("call", fails_once).retry(at_once);
        step.limit(per_minute(1)).await?;
        Ok(item(ctx.interrupt("ask", ask("?")).await?))
    });
    let run = launch(rig.start()).await;
    assert_eq!(rig.calls.count("body"), 1);
    rig.clock.advance(MINUTE);
    run.await??;
    assert!(rig.answer("yes").await?.is_done());
    assert_eq!(rig.calls.count("body"), 2);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_crash_at_any_write_loses_no_permit() -> Result<()> {
    for stored in [false, true] {
        for write in 0.. {
            let work = Work::default();
            let rig = Rig::new(limited(&work, |_| vec![gpus(1)]));
            rig.probe.state.lock().crash = Some(Crash { write, stored });
            let runs = ["a", "b", "c"].map(|name| start(&rig.graph, name).into_future());
            let outcomes = futures_util::future::join_all(runs).await;
            if outcomes.iter().all(Result::is_ok) {
                assert!(write > 10);
                break;
            }
            let crashed = tokio::time::Instant::now();
            assert!(rig.restarted().start(Log::update()).await?.is_done());
            assert!(crashed.elapsed() < SECOND, "write {write}");
            assert_eq!(work.started().last().unwrap(), "t");
            assert_eq!(work.peak(), 1);
        }
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn no_span_of_a_period_has_more_starts_than_the_rate_even_over_a_restart() -> Result<()> {
    let work = Work::default();
    let rig = Rig::new(limited(&work, |_| vec![per_minute(2)]));
    start(&rig.graph, "a").await?;
    rig.clock.advance(40 * SECOND);
    start(&rig.graph, "b").await?;
    let restarted = rig.deploy(limited(&work, |_| vec![per_minute(2)]));
    for name in ["c", "d", "e"] {
        launch(start(&restarted.graph, name)).await;
    }
    for (seconds, started) in [(19, 2), (1, 3), (39, 3), (1, 4), (19, 4), (1, 5)] {
        rig.clock.advance(seconds * SECOND);
        settle().await;
        assert_eq!(work.started(), ["a", "b", "c", "d", "e"][..started]);
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_long_used_line_is_compacted_and_forgets_nothing() -> Result<()> {
    let work = Work::holding(&["first", "second"]);
    let limits = |_: &str| vec![gpus(2), per_minute(603)];
    let rig = Rig::new(limited(&work, limits));
    launch(start(&rig.graph, "first")).await;
    for n in 0..600 {
        start(&rig.graph, &n.to_string()).await?;
    }
    let restarted = rig.deploy(limited(&work, limits));
    launch(start(&restarted.graph, "second")).await;
    let bytes_read = rig.probe.state.lock().bytes_read;
    assert!(bytes_read < 64 << 10, "{bytes_read}");
    parks(start(&restarted.graph, "third"), "gpu").await?;
    parks(start(&restarted.graph, "fourth"), "api").await?;
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_waiter_is_held_to_its_own_count() -> Result<()> {
    let work = Work::holding(&["1a", "2a"]);
    let rig = Rig::new(limited(&work, |thread| {
        vec![gpus(thread[..1].parse().unwrap())]
    }));
    for name in ["1a", "2a", "1b"] {
        launch(start(&rig.graph, name)).await;
    }
    for (ends, started) in [("1a", 2), ("2a", 3)] {
        work.release(ends);
        settle().await;
        assert_eq!(work.started(), ["1a", "2a", "1b"][..started]);
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_limit_that_cannot_work_is_refused_and_nothing_runs() -> Result<()> {
    let work = Work::default();
    for (limit, complaint) in [
        (gpus(0), "`gpu` has a count of 0"),
        (per_minute(u32::MAX), "from 1 to 1000000"),
        (Limit::rate("api", 1, Duration::ZERO), "from 1 ms"),
        (Limit::rate("api", 1, Duration::MAX), "366 days"),
        (Limit::concurrency("", 1), "1 to 255 bytes"),
        (Limit::concurrency("node", 1), "holds it already"),
    ] {
        let rig = Rig::<Log>::new(|graph| {
            let inner = built("inner", limited(&work, move |_| vec![limit.clone()]));
            let outer = graph.node_fn("outer", move |_, ctx| {
                let inner = inner.clone();
                async move {
                    ctx.call("inner", &inner, Log::update()).await?;
                    Ok(item("done"))
                }
            });
            graph.edge(START, outer);
            graph
                .configure(outer)
                .limit(|_| Limit::concurrency("node", 1));
        });
        let error = rig.start().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Usage, "{error}");
        assert!(error.to_string().contains(complaint), "{error}");
    }
    assert!(work.started().is_empty());
    Ok(())
}

#[tokio::test]
async fn sled_keeps_a_rate_and_can_be_opened_again_as_soon_as_the_run_has_ended() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let work = Work::default();
    let open = || -> Result<Graph<Log>> {
        let graph = built("test", limited(&work, |_| vec![per_minute(1), gpus(1)]));
        let graph = graph.with_clock(ManualClock::default());
        Ok(graph.with_checkpointer(SledCheckpointer::open(folder.path())?))
    };
    start(&open()?, "a").await?;
    let wake = parks(start(&open()?, "b"), "api").await?;
    assert_eq!(wake, UNIX_EPOCH + MINUTE);
    assert_eq!(work.started(), ["a"]);
    Ok(())
}

#[cfg(feature = "postgres")]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn two_processes_share_a_limit_and_outlive_a_holder() -> Result<()> {
    let _turn = crate::postgres::SERVER.lock().await;
    let url = crate::postgres::new_database().await?;
    let work = Work::holding(&["killed 1", "killed 2"]);
    let connect = async || -> Result<Graph<Log>> {
        let graph = built("test", limited(&work, |_| vec![gpus(2)]));
        Ok(graph.with_checkpointer(PostgresCheckpointer::connect(&url).await?))
    };
    let graphs = [connect().await?, connect().await?];
    let runs = (0..40).map(|n| start(&graphs[n % 2], &n.to_string()).into_future());
    try_join_all(runs).await?;
    assert_eq!(work.started().len(), 40);

    // A runtime that shuts down writes nothing more, and its connections close.
    let doomed = tokio::runtime::Runtime::new()?;
    let graph = built("test", limited(&work, |_| vec![gpus(2)]));
    let url = url.clone();
    doomed.spawn(async move {
        let graph = graph.with_checkpointer(PostgresCheckpointer::connect(&url).await?);
        let runs = ["killed 1", "killed 2"].map(|name| start(&graph, name).into_future());
        try_join_all(runs).await
    });
    let both_started = async {
        while work.started().len() < 42 {
            settle().await;
        }
    };
    tokio::time::timeout(MINUTE, both_started).await?;
    let survivor = launch(start(&graphs[0], "survivor")).await;
    parks(start(&graphs[1], "parked"), "gpu").await?;
    assert_eq!(work.started().len(), 42);
    doomed.shutdown_background();
    assert!(tokio::time::timeout(MINUTE, survivor).await???.is_done());
    assert!(
        graphs[1]
            .thread("parked")
            .proceed()
            .park_after(MINUTE)
            .await?
            .is_done()
    );
    assert_eq!((work.started().len(), work.peak()), (44, 2));
    Ok(())
}
