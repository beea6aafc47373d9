//! Runs that an engine accepts: their order, their policies and their records.
//!
//! `Probe` has only the methods that a checkpointer needed in format 1.

use stepgraph::any::AnyEvent;
use stepgraph::engine::{IfBusy, RunStatus};

use crate::engine_rig::*;
use crate::probe::Crash;
use crate::support::*;

fn on_probe() -> (World, Probe, Engine) {
    let world = World::default();
    let probe = Probe::default();
    let engine = world.engine(probe.clone());
    (world, probe, engine)
}

async fn statuses(engine: &Engine, thread: &str) -> Result<Vec<RunStatus>> {
    let runs = engine.runs(thread).await?;
    Ok(runs.iter().map(|run| run.status()).collect())
}

#[tokio::test]
async fn accepted_runs_are_carried_out_in_order_by_a_later_engine() -> Result<()> {
    let (world, probe, first) = on_probe();
    for text in ["one", "fail", "three"] {
        first
            .accept(order(&first, "t", text))
            .id(text)
            .data(json!([text]))
            .await?;
    }
    assert_eq!(statuses(&first, "t").await?, [RunStatus::Waiting; 3]);

    let engine = world.engine(probe);
    assert_eq!(engine.run_until_idle().await?, 3);
    assert_eq!(world.calls.all(), ["one", "fail", "three"]);
    assert_eq!(
        statuses(&engine, "t").await?,
        [RunStatus::Done, RunStatus::Failed, RunStatus::Done]
    );
    let failed = engine.join("t", "fail").await?;
    let error = failed.error().unwrap();
    assert_eq!(
        (error.kind(), failed.data()),
        (ErrorKind::Node, json!(["fail"]))
    );
    assert!(error.to_string().contains("on purpose"), "{error}");
    let head = graph(&engine).thread("t").status().await?.checkpoint();
    assert_eq!(engine.join("t", "three").await?.checkpoint(), head);
    Ok(())
}

#[tokio::test]
async fn a_run_for_later_waits_for_its_time_and_holds_up_no_other() -> Result<()> {
    let (world, _, engine) = on_probe();
    engine
        .accept(order(&engine, "t", "later"))
        .after(3600 * SECOND)
        .await?;
    engine.accept(order(&engine, "t", "now")).await?;
    world.clock.advance(3599 * SECOND);
    engine.run_until_idle().await?;
    assert_eq!(world.calls.all(), ["now"]);
    world.clock.advance(SECOND);
    engine.run_until_idle().await?;
    assert_eq!(items(&engine, "t").await?, ["now", "ok", "later", "ok"]);
    Ok(())
}

#[tokio::test]
async fn an_answer_is_bound_to_its_question_when_it_is_accepted() -> Result<()> {
    let (_, _, engine) = on_probe();
    let thread = graph(&engine).thread("t");
    let nothing_asked = engine.accept(thread.answer(json!("x"))).await.unwrap_err();
    assert_eq!(nothing_asked.kind(), ErrorKind::NotAsked);
    let asked = order(&engine, "t", "ask twice").await?.questions()[0].id();

    engine.accept(thread.answer(json!("yes"))).await?;
    let twice = engine
        .accept(thread.answer(json!("yes")))
        .await
        .unwrap_err();
    assert_eq!(twice.kind(), ErrorKind::NotAsked);
    // Someone else answers first, and the thread goes on to its second question.
    thread.resume(Answer::json(asked, json!("no"))).await?;
    engine.run_until_idle().await?;
    assert_eq!(
        engine.runs("t").await?[0].error().unwrap().kind(),
        ErrorKind::NotAsked
    );
    assert_eq!(thread.status().await?.questions()[0].key(), "second");
    Ok(())
}

#[tokio::test]
async fn a_run_that_is_sent_again_with_its_id_happens_once() -> Result<()> {
    let (world, _, engine) = on_probe();
    let thread = graph(&engine).thread("t");
    for _ in 0..2 {
        engine
            .accept(order(&engine, "t", "ask"))
            .id("start")
            .await?;
        engine.run_until_idle().await?;
    }
    for _ in 0..2 {
        engine
            .accept(thread.answer(json!("yes")))
            .id("answer")
            .await?;
        engine.run_until_idle().await?;
    }
    assert_eq!(
        statuses(&engine, "t").await?,
        [RunStatus::Paused, RunStatus::Done]
    );
    assert_eq!(items(&engine, "t").await?, ["ask", "yes"]);
    assert_eq!(world.calls.count("ask"), 2);
    Ok(())
}

#[tokio::test]
async fn new_input_for_a_paused_thread_waits_is_refused_or_interrupts() -> Result<()> {
    let (world, _, engine) = on_probe();
    for thread in ["waits", "refused", "discards", "interrupts"] {
        order(&engine, thread, "ask").await?;
    }
    let next = |thread| order(&engine, thread, "next");
    engine.accept(next("waits")).await?;
    let refused = engine.accept(next("refused")).if_busy(IfBusy::Reject).await;
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Busy);
    assert!(engine.runs("refused").await?.is_empty());
    engine
        .accept(next("refused"))
        .if_busy(IfBusy::Reject)
        .after(SECOND)
        .await?;
    engine
        .accept(next("discards").discard_pending())
        .if_busy(IfBusy::Reject)
        .await?;
    engine
        .accept(next("interrupts"))
        .if_busy(IfBusy::Interrupt)
        .await?;
    world.clock.advance(SECOND);
    engine.run_until_idle().await?;

    assert_eq!(
        engine.runs("refused").await?[0].error().unwrap().kind(),
        ErrorKind::Busy
    );
    assert_eq!(items(&engine, "discards").await?, ["ask", "next", "ok"]);
    assert_eq!(items(&engine, "interrupts").await?, ["ask", "next", "ok"]);
    assert_eq!(statuses(&engine, "waits").await?, [RunStatus::Waiting]);

    engine
        .accept(graph(&engine).thread("waits").answer(json!("yes")))
        .await?;
    engine.run_until_idle().await?;
    assert_eq!(items(&engine, "waits").await?, ["ask", "yes", "next", "ok"]);
    Ok(())
}

#[tokio::test]
async fn a_run_that_cannot_work_is_refused_and_nothing_is_written() -> Result<()> {
    let (_, probe, engine) = on_probe();
    order(&engine, "asked", "ask").await?;
    let other = built("other", line(&["a"])).with_context(Calls::default());
    other
        .clone()
        .with_checkpointer(probe.clone())
        .thread("taken")
        .start(Log::update())
        .await?;
    let thread = graph(&engine).thread("t");
    let good = || order(&engine, "t", "x");
    let writes = probe.writes();
    for (run, complaint) in [
        (thread.start(json!({ "valeu": 1 })), "`valeu`"),
        (thread.start(json!({ "value": "text" })), "`value`"),
        (good().pause_before("nowhere"), "`nowhere`"),
        (thread.proceed().go_to("nowhere"), "`nowhere`"),
        (good().context(1), "`context`"),
        (good().take_over(), "`take_over`"),
        (thread.recover(), "by itself"),
        (order(&engine, "", "x"), "thread id"),
        (order(&engine, "taken", "x"), "`other`"),
        (order(&engine, "t", &"x".repeat(33 << 20)), "the limit"),
        (graph(&engine).thread("asked").answer(json!(5)), "`Ask`"),
        (AnyGraph::from(other).run(json!({})), "no graph `other`"),
    ] {
        let message = engine.accept(run).await.unwrap_err().to_string();
        assert!(message.contains(complaint), "{message}");
    }
    assert_eq!(probe.writes(), writes);

    let twice = engine
        .clone()
        .graph(orders())
        .run_until_idle()
        .await
        .unwrap_err();
    assert!(
        twice.to_string().contains("two graphs called `orders`"),
        "{twice}"
    );
    Ok(())
}

#[tokio::test]
async fn a_run_is_refused_past_its_own_limit_of_open_runs() -> Result<()> {
    let (_, _, engine) = on_probe();
    let accept = |id| engine.accept(order(&engine, "t", id)).id(id).max_open(1);
    accept("first").await?;
    accept("first").await?;
    assert_eq!(accept("second").await.unwrap_err().kind(), ErrorKind::Full);
    assert_eq!(engine.run_until_idle().await?, 1);
    accept("second").await?;
    Ok(())
}

#[tokio::test]
async fn a_full_queue_refuses_the_next_run() -> Result<()> {
    let engine = World::default().engine(MemoryCheckpointer::new());
    for _ in 0..1000 {
        engine
            .accept(order(&engine, "t", "x"))
            .after(SECOND)
            .await?;
    }
    let refused = engine.accept(order(&engine, "t", "x")).await.unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::Full);
    Ok(())
}

#[tokio::test]
async fn cancelling_a_waiting_run_ends_it_at_once_and_commits_nothing() -> Result<()> {
    let (world, probe, engine) = on_probe();
    let told = world.calls.clone();
    let engine = engine.on_outcome(move |_, outcome| {
        told.note(&format!("{:?}", outcome.unwrap_err().kind()));
    });
    engine.accept(order(&engine, "t", "never")).id("r").await?;
    assert_eq!(
        engine.cancel("t", "r").await?.status(),
        RunStatus::Cancelled
    );
    assert_eq!(engine.run_until_idle().await?, 0);
    assert_eq!(
        (probe.summary("t").await?, world.calls.all()),
        (None, vec!["Cancelled".into()])
    );
    assert_eq!(
        engine.cancel("t", "other").await.unwrap_err().kind(),
        ErrorKind::NotFound
    );
    Ok(())
}

#[tokio::test]
async fn ended_runs_are_forgotten_and_deleted_with_their_thread() -> Result<()> {
    let (world, probe, engine) = on_probe();
    let engine = engine.run_lifetime(80 * SECOND);
    for _ in 0..2 {
        engine.accept(order(&engine, "t", "x")).id("r").await?;
        engine.run_until_idle().await?;
        world.clock.advance(79 * SECOND);
        assert_eq!(statuses(&engine, "t").await?, [RunStatus::Done]);
        world.clock.advance(11 * SECOND);
        let writes = probe.writes();
        engine.run_until_idle().await?;
        assert_eq!(
            (engine.runs("t").await?.len(), probe.writes()),
            (0, writes + 1)
        );
    }
    engine.accept(order(&engine, "t", "x")).id("r").await?;
    assert_eq!(
        engine.forget("t", "r").await.unwrap_err().kind(),
        ErrorKind::Busy
    );
    engine.run_until_idle().await?;
    engine.forget("t", "r").await?;
    assert!(engine.find_run("t", "r").await?.is_none());

    engine.accept(order(&engine, "t", "never")).await?;
    Archive::new(probe).delete("t").await?;
    assert_eq!(
        (
            engine.run_until_idle().await?,
            engine.runs("t").await?.len()
        ),
        (0, 0)
    );
    assert_eq!(world.calls.all(), ["x"; 3]);
    Ok(())
}

#[tokio::test]
async fn a_copy_of_a_thread_takes_new_runs() -> Result<()> {
    let (_, probe, engine) = on_probe();
    engine.accept(order(&engine, "t", "one")).await?;
    engine.run_until_idle().await?;
    Archive::new(probe).copy("t", "copy").await?;
    engine.accept(order(&engine, "copy", "two")).await?;
    engine.run_until_idle().await?;
    assert_eq!(items(&engine, "copy").await?, ["one", "ok", "two", "ok"]);
    Ok(())
}

#[tokio::test]
async fn prepare_gives_accepted_and_woken_runs_their_context_and_observer() -> Result<()> {
    let (world, _, engine) = on_probe();
    let seen = Calls::default();
    let noted = seen.clone();
    let engine = engine.prepare(move |run, info| {
        let noted = noted.clone();
        noted.note(
            &info
                .accepted()
                .map_or(json!("woken"), |run| run.data())
                .to_string(),
        );
        run.context(noted.clone())
            .on_event(&[Topic::Updates], move |event| {
                if let Ok(AnyEvent::Update { update, .. }) = event {
                    noted.note(&update.to_string());
                }
            })
    });
    let nap = graph(&engine)
        .thread("t")
        .start(json!({ "items": ["sleep"], "value": 5 }));
    engine.accept(nap).data(json!(7)).await?;
    engine.run_until_idle().await?;
    world.clock.advance(5 * SECOND);
    assert_eq!(engine.run_until_idle().await?, 1);
    assert_eq!(
        seen.all(),
        ["7", "sleep", "\"woken\"", "sleep", r#"{"items":["ok"]}"#]
    );
    assert!(world.calls.all().is_empty());
    Ok(())
}

#[tokio::test]
async fn an_accepted_run_costs_two_writes_more_than_a_direct_one() -> Result<()> {
    let probe = Probe::default();
    let three = built("three", line(&["a", "b", "c"])).with_context(Calls::default());
    let engine = Engine::new(probe.clone()).graph(three);
    let _running = spawn(&engine);
    tokio::task::yield_now().await;
    for (durability, expected) in [(Durability::EveryStep, 6), (Durability::AtStop, 4)] {
        let writes = probe.writes();
        let run = engine
            .accept(graph(&engine).run(json!({})).durability(durability))
            .await?;
        assert_eq!(
            soon(engine.join(run.thread(), run.id())).await?.status(),
            RunStatus::Done
        );
        assert_eq!(probe.writes() - writes, expected);
    }
    Ok(())
}

/// A client that sends each run until it is acknowledged, and an engine that does all that is due.
async fn converse(engine: &Engine) -> stepgraph::Result<()> {
    engine.accept(order(engine, "t", "one")).id("1").await?;
    engine.accept(order(engine, "t", "ask")).id("2").await?;
    engine.accept(order(engine, "t", "four")).id("4").await?;
    engine.run_until_idle().await?;
    engine
        .accept(graph(engine).thread("t").answer(json!("three")))
        .id("3")
        .await?;
    engine.run_until_idle().await?;
    engine.accept(order(engine, "t", "ask")).id("5").await?;
    engine.run_until_idle().await?;
    engine
        .accept(order(engine, "t", "six"))
        .id("6")
        .if_busy(IfBusy::Interrupt)
        .await?;
    engine.run_until_idle().await.map(drop)
}

#[tokio::test]
async fn a_crash_at_any_write_loses_no_run_and_gives_no_input_twice() -> Result<()> {
    use RunStatus::{Done, Paused};
    let (_, uncut, engine) = on_probe();
    converse(&engine).await?;
    assert!(uncut.writes() > 20);
    for write in 0..uncut.writes() {
        for stored in [false, true] {
            let (world, probe, engine) = on_probe();
            let crash = Crash { write, stored };
            probe.state.lock().crash = Some(crash);
            assert_eq!(
                converse(&engine).await.unwrap_err().kind(),
                ErrorKind::Storage,
                "{crash:?}"
            );
            probe.restart();
            let engine = world.engine(probe);
            converse(&engine).await?;
            let expected = [
                "one", "ok", "ask", "three", "four", "ok", "ask", "six", "ok",
            ];
            assert_eq!(items(&engine, "t").await?, expected, "{crash:?}");
            assert_eq!(
                statuses(&engine, "t").await?,
                [Done, Paused, Done, Done, Paused, Done],
                "{crash:?}"
            );
        }
    }
    Ok(())
}

#[tokio::test]
async fn open_runs_are_found_by_the_prefix_of_their_threads() -> Result<()> {
    let (_, _, engine) = on_probe();
    engine.accept(order(&engine, "a/ended", "one")).await?;
    engine.run_until_idle().await?;
    for thread in ["a", "a/", "a/open", "b/open"] {
        engine.accept(order(&engine, thread, "one")).await?;
    }
    let open = engine.open_runs("a/").await?;
    let threads: Vec<_> = open.iter().map(|run| run.thread()).collect();
    assert_eq!(threads, ["a/", "a/open"]);
    assert_eq!(engine.open_runs("").await?.len(), 4);
    Ok(())
}

#[tokio::test]
async fn an_observer_is_told_the_starting_state_and_what_is_due() -> Result<()> {
    let (world, probe, _) = on_probe();
    let told = std::sync::Arc::new(parking_lot::Mutex::new(Vec::new()));
    let notes = told.clone();
    let engine = world.engine(probe).prepare(move |run, _| {
        let notes = notes.clone();
        let note = move |event| match event {
            Ok(AnyEvent::Checkpoint {
                superstep, next, ..
            }) => notes.lock().push(json!([superstep, next])),
            Ok(AnyEvent::State { values, .. }) => notes.lock().push(values["items"].clone()),
            _ => {}
        };
        run.context(Calls::default())
            .on_event(&[Topic::StartingState, Topic::Checkpoints], note)
    });
    let thread = graph(&engine).thread("t");
    engine.accept(order(&engine, "t", "ask")).await?;
    engine.accept(thread.proceed()).await?;
    engine.accept(thread.proceed().go_to("END")).await?;
    engine.run_until_idle().await?;
    assert_eq!(
        *told.lock(),
        [json!([1, ["obey"]]), json!(["ask"]), json!([2, []])]
    );
    let status = thread.status().await?;
    assert_eq!((status.phase(), status.questions().len()), (Phase::Done, 0));
    Ok(())
}
