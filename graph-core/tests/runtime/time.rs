//! History, forks, timers and deadlines.

use crate::support::*;

fn keyed() -> Rig {
    Rig::single(|_, ctx| async move {
        let answer = ctx.interrupt("q", ask("?")).await?;
        let send = |step: Step| {
            let attempt = calls(&ctx).note(&step.idempotency_key());
            async move {
                if attempt == 1 {
                    Err("down".into())
                } else {
                    Ok(())
                }
            }
        };
        ctx.step("send", send).await?;
        Ok(item(answer))
    })
}

#[tokio::test]
async fn each_branch_has_its_own_answer() -> Result<()> {
    let rig = Rig::new(line(&["a?"]));
    let asked = rig.start().await?.status().checkpoint().unwrap();
    rig.answer("yes").await?;
    assert!(matches!(
        rig.restarted().replay(asked).await?,
        Outcome::Interrupted(_)
    ));
    assert_eq!(rig.answer("no").await?.state().items, ["no"]);
    let history = rig.thread().history().await?;
    assert_eq!(
        [
            history[0].state::<Log>()?.items,
            history[1].state::<Log>()?.items
        ],
        [["no"], ["yes"]]
    );
    assert_eq!([history[0].parent(), history[1].parent()], [Some(asked); 2]);
    Ok(())
}

#[tokio::test]
async fn a_fork_sees_only_its_ancestors() -> Result<()> {
    let rig = Rig::new(line(&["a"]));
    let first = rig
        .thread()
        .start(item("one"))
        .await?
        .status()
        .checkpoint()
        .unwrap();
    rig.thread().start(item("two")).await?;
    rig.thread().fork(first).await?;
    assert_eq!(rig.restarted().status().await?.state().items, ["one", "a"]);
    assert_eq!(
        rig.thread().start(item("three")).await?.state().items,
        ["one", "a", "three", "a"]
    );
    assert_eq!(
        rig.thread()
            .start(item("four"))
            .at(first)
            .await?
            .state()
            .items,
        ["one", "a", "four", "a"]
    );
    for missing in ["1", "999"] {
        rig.refuses(ErrorKind::NotFound, rig.thread().replay(missing.parse()?))
            .await;
    }
    Ok(())
}

#[tokio::test]
async fn the_later_step_is_the_head_when_the_clock_steps_back() -> Result<()> {
    let rig = Rig::new(line(&["a"]));
    rig.clock.advance(100 * SECOND);
    rig.thread().start(item("earlier")).await?;
    rig.clock.set(std::time::UNIX_EPOCH);
    rig.thread().start(item("later")).await?;
    assert_eq!(
        rig.restarted().history().await?[0].state::<Log>()?.items,
        ["earlier", "a", "later", "a"]
    );
    Ok(())
}

#[tokio::test]
async fn history_pages_across_snapshots_with_changes_and_metadata() -> Result<()> {
    let rig = Rig::new(line(&["a"]));
    for turn in 0..30 {
        rig.thread()
            .start(item("x".repeat(20_000)).value(turn))
            .metadata("third", &(turn % 3 == 0))
            .await?;
    }
    let mut all = rig.thread().history().limit(7).await?;
    while let page @ [_, ..] = &rig
        .thread()
        .history()
        .before(all[all.len() - 1].id())
        .limit(7)
        .await?[..]
    {
        all.extend_from_slice(page);
    }
    assert!(all.iter().map(Checkpoint::superstep).eq((1..=60).rev()));
    assert!(
        all.iter()
            .all(|entry| entry.state::<Log>().unwrap().items.len() as u64 == entry.superstep())
    );
    assert_eq!(
        all[0].changes().collect::<Vec<_>>(),
        [("a", json!({ "items": ["a"] }))]
    );
    assert_eq!((all[1].origin(), all[1].next()), (Origin::Input, vec!["a"]));
    let thirds = rig.thread().history().metadata("third", true).await?;
    assert_eq!(
        (thirds.len(), thirds[0].values().get::<i64>("value")?),
        (20, 27)
    );
    Ok(())
}

#[tokio::test]
async fn an_idempotency_key_is_stable_until_a_replay_or_a_copy() -> Result<()> {
    let rig = keyed();
    let asked = rig.start().await?.status().checkpoint().unwrap();
    rig.answer("x").await.unwrap_err();
    Archive::new(rig.probe.clone()).copy("t", "copy").await?;
    assert!(rig.restarted().proceed().await?.is_done());
    rig.graph.thread("copy").proceed().await.unwrap_err();
    rig.thread().replay(asked).await?;
    rig.answer("x").await.unwrap_err();
    let keys = rig.calls.all();
    assert_eq!(keys[0], keys[1]);
    assert_eq!(
        keys.iter().collect::<std::collections::HashSet<_>>().len(),
        3
    );
    Ok(())
}

#[tokio::test]
async fn a_deadline_is_absolute_and_its_expiry_is_the_answer() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        Ok(item(
            ctx.interrupt("q", ask("?"))
                .or_after(30 * SECOND, "default".into())
                .await?,
        ))
    });
    let late = rig
        .start()
        .await?
        .status()
        .question::<Ask>()?
        .answer("late".into());
    rig.clock.advance(29 * SECOND);
    assert!(!rig.restarted().proceed().await?.is_done());
    assert_eq!(rig.graph.background().wake_due().await?, 0);
    rig.clock.advance(SECOND);
    rig.refuses(ErrorKind::Expired, rig.thread().resume(late))
        .await;
    assert_eq!(rig.graph.background().wake_due().await?, 1);
    assert_eq!(rig.restarted().status().await?.state().items, ["default"]);
    Ok(())
}

fn sleeper() -> Rig {
    Rig::single(|log, ctx| async move {
        ctx.sleep("nap", log.value as u32 * SECOND).await?;
        calls(&ctx).note(&format!("{} woke for {}", ctx.thread(), ctx.get::<&str>()?));
        Ok(item("awake"))
    })
}

#[tokio::test]
async fn one_call_keeps_waking_threads_with_their_context() -> Result<()> {
    let (rig, control) = (sleeper(), Control::new());
    let background = rig
        .graph
        .background()
        .control(&control)
        .prepare(|run, _| run.context("Ada"));
    let waking = tokio::spawn(async move { background.keep_waking().await });
    for (id, seconds) in [("soon", 10), ("late", 100)] {
        assert!(matches!(
            rig.graph
                .thread(id)
                .start(Log::update().value(seconds))
                .await?,
            Outcome::Sleeping(_)
        ));
    }
    rig.clock.advance(10 * SECOND);
    rig.calls.wait_for("soon woke for Ada", 1).await;
    assert_eq!(
        rig.graph.thread("late").status().await?.phase(),
        Phase::Paused
    );
    rig.clock.advance(90 * SECOND);
    rig.calls.wait_for("late woke for Ada", 1).await;
    control.drain();
    waking.await??;
    assert_eq!(rig.calls.all().len(), 2);
    Ok(())
}

#[tokio::test]
async fn a_timer_does_not_take_a_sibling_past_its_breakpoint() -> Result<()> {
    let rig = Rig::new(|graph| {
        let inner = graph.node(built("inner", line(&["guarded"])));
        let nap = graph.node_fn("nap", |_, ctx| async move {
            Ok(ctx.sleep("nap", SECOND).await.map(|()| item("nap"))?)
        });
        graph.edge(START, [inner, nap]);
    });
    rig.start().pause_before("inner/guarded").await?;
    rig.clock.advance(SECOND);
    rig.probe.crash_after(1);
    assert_eq!(rig.graph.background().wake_due().await?, 0);
    rig.restarted().recover().await?;
    assert_eq!(
        rig.restarted().status().await?.breakpoints(),
        ["inner/guarded"]
    );
    assert_eq!(
        rig.thread().proceed().await?.state().items,
        ["guarded", "nap"]
    );
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn with_no_checkpointer_a_run_sleeps_in_place() -> Result<()> {
    let graph = sleeper().graph.with_clock(SystemClock::default());
    assert_eq!(
        graph
            .run(Log::update().value(60))
            .context("nobody")
            .await?
            .state()
            .items,
        ["awake"]
    );
    Ok(())
}
