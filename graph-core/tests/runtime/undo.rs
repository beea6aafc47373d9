//! Undoing steps, and cancelling a thread in every phase.

use crate::support::*;

/// Takes two steps that can be undone, and then does what `then` says.
async fn reserve_then(ctx: &Context, then: &str) -> NodeResult<LogUpdate> {
    undoable(ctx, "seat").await?;
    undoable(ctx, "meal").await?;
    match then {
        "fail" => failing(ctx, "charge", 1).await?,
        "ask" => ctx.interrupt("ask", ask("?")).await?,
        "signal" => ctx.signal::<Note>("note").await?.0,
        "sleep" => ctx.sleep("nap", SECOND).await.map(|()| String::new())?,
        _ => {
            calls(ctx).note("hang");
            std::future::pending().await
        }
    };
    Ok(item(effect(ctx, "ship").await?))
}

fn reserving(then: &'static str) -> impl FnOnce(&mut Builder<Log>) {
    move |graph| {
        let node = graph.node_fn("book", move |_, ctx| async move {
            reserve_then(&ctx, then).await
        });
        graph.edge(START, node);
    }
}

#[tokio::test]
async fn a_final_failure_undoes_the_steps_in_reverse_and_then_stands() -> Result<()> {
    let rig = Rig::new(reserving("fail"));
    let first = rig.start().await.unwrap_err();
    // The charge would pass now, but the seat is gone.
    let second = rig.restarted().proceed().await.unwrap_err();
    assert_eq!(first.to_string(), second.to_string());
    assert_eq!(
        rig.calls.all(),
        ["seat", "meal", "charge", "undo meal", "undo seat"]
    );
    assert_eq!(rig.start().await?.state().items, ["ship"]);

    let unstored = Rig::new(reserving("fail"));
    unstored.graph.run(Log::update()).await.unwrap_err();
    assert_eq!(
        unstored.calls.all(),
        ["seat", "meal", "charge", "undo meal", "undo seat"]
    );
    Ok(())
}

#[tokio::test]
async fn nothing_is_undone_while_a_retry_follows_or_once_the_node_has_finished() -> Result<()> {
    let rig = Rig::<Log>::new(|graph| {
        let book = graph.node_fn(
            "book",
            |_, ctx| async move { reserve_then(&ctx, "fail").await },
        );
        let next = asking(graph, "next?");
        let retry = Retry::attempts(2).backoff(Duration::ZERO, 1.0);
        graph.sequence([book, next]).configure(book).retry(retry);
    });
    rig.start().await?;
    assert!(rig.thread().cancel().await?);
    assert_eq!(
        rig.calls.all(),
        ["seat", "meal", "charge", "charge", "ship", "next?"]
    );
    Ok(())
}

#[tokio::test]
async fn an_undo_that_fails_stops_the_rest_and_the_handler_until_it_succeeds() -> Result<()> {
    let rig = Rig::<Log>::new(|graph| {
        let book = graph.node_fn("book", |_, ctx| async move {
            undoable(&ctx, "seat").await?;
            let calls = calls(&ctx).clone();
            let undo = move |_, _| {
                let is_down = calls.note("undo meal") == 1;
                async move { if is_down { Err("down".into()) } else { Ok(()) } }
            };
            effect(&ctx, "meal").undo(undo).await?;
            Err::<LogUpdate, _>("sold out".into())
        });
        let handler = graph.node(AnyNode::from_fn(
            "handler",
            |_, failure: Failure, _| async move { Ok(item(failure.message)) },
        ));
        graph.edge(START, book).on_error(book, handler);
    });
    let error = rig.start().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Undo);
    assert!(
        error
            .to_string()
            .ends_with("after \"sold out\", cannot undo: `meal#undo`: down"),
        "{error}"
    );
    rig.refuses(ErrorKind::Pending, rig.start()).await;
    assert_eq!(rig.restarted().proceed().await?.state().items, ["sold out"]);
    assert_eq!(
        rig.calls.all(),
        ["seat", "meal", "undo meal", "undo meal", "undo seat"]
    );
    Ok(())
}

#[tokio::test]
async fn a_waiting_thread_is_cancelled_for_good_at_any_depth() -> Result<()> {
    for then in ["ask", "signal", "sleep"] {
        let inner = || built("inner", reserving(then));
        let in_call = Rig::single(move |_, ctx| async move {
            undoable(&ctx, "outer").await?;
            ctx.call("x", &built("inner", reserving(then)), Log::update())
                .await?;
            Ok(Log::update())
        });
        let in_subgraph = Rig::<Log>::new(|graph| {
            let node = graph.node(inner());
            graph.edge(START, node);
        });
        for (rig, outer) in [
            (Rig::new(reserving(then)), false),
            (in_subgraph, false),
            (in_call, true),
        ] {
            let questions = rig.start().await?.status().questions();
            assert!(rig.restarted().cancel().await?);
            assert!(!rig.restarted().cancel().await?);

            rig.clock.advance(SECOND);
            rig.thread().signal(note("late")).await?;
            rig.refuses(ErrorKind::NotFound, rig.thread().wake()).await;
            for question in questions {
                let answer = question.typed::<Ask>()?.answer("late".into());
                rig.refuses(ErrorKind::NotAsked, rig.thread().resume(answer))
                    .await;
            }
            let status = rig.thread().status().await?;
            assert_eq!((status.phase(), status.waits()), (Phase::Cancelled, vec![]));
            assert_eq!(
                rig.thread().proceed().await.unwrap_err().kind(),
                ErrorKind::Cancelled
            );

            let mut expected = vec!["seat", "meal", "undo meal", "undo seat"];
            if outer {
                expected = [&["outer"], &expected[..], &["undo outer"]].concat();
            }
            assert_eq!(rig.calls.all(), expected, "{then}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_sleeping_thread_with_nothing_to_undo_is_cancelled_in_one_write() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        ctx.sleep("nap", SECOND).await?;
        Ok(item(effect(&ctx, "charge").await?))
    });
    rig.start().await?;
    let writes = rig.probe.writes();
    assert!(rig.restarted().cancel().await?);
    assert_eq!(rig.probe.writes(), writes + 1);
    rig.clock.advance(SECOND);
    assert_eq!(rig.graph.background().wake_due().await?, 0);
    assert!(rig.calls.all().is_empty());
    Ok(())
}

#[tokio::test]
async fn a_running_thread_has_been_undone_when_cancel_returns() -> Result<()> {
    let rig = Rig::new(reserving("hang"));
    let run = tokio::spawn(rig.start().into_future());
    rig.calls.wait_for("hang", 1).await;
    assert!(rig.thread().cancel().await?);
    assert_eq!(rig.calls.all()[..3], ["seat", "meal", "hang"]);
    assert!(
        rig.calls
            .all()
            .ends_with(&["undo meal".into(), "undo seat".into()])
    );
    assert!(matches!(run.await??, Outcome::Cancelled(_)));
    Ok(())
}

#[tokio::test]
async fn a_step_that_was_cut_off_is_finished_with_the_same_key_and_then_undone() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        let calls = calls(&ctx).clone();
        let reserve = |step: Step| {
            let is_first = calls.note("reserve") == 1;
            calls.note(&step.idempotency_key());
            async move {
                if is_first {
                    std::future::pending::<()>().await;
                }
                Ok(17)
            }
        };
        let noted = calls.clone();
        let release = move |hold: u32, _| {
            noted.note(&format!("release {hold}"));
            async { Ok(()) }
        };
        ctx.step("reserve", reserve).undo(release).await?;
        Ok(item(effect(&ctx, "ship").await?))
    });
    let run = tokio::spawn(rig.start().into_future());
    rig.calls.wait_for("reserve", 1).await;
    rig.thread().cancel().await?;
    run.await??;
    let calls = rig.calls.all();
    assert_eq!(
        calls,
        ["reserve", &calls[1], "reserve", &calls[1], "release 17"]
    );
    Ok(())
}

#[tokio::test]
async fn a_cancel_without_the_graph_is_finished_by_the_next_run() -> Result<()> {
    let rig = Rig::new(reserving("ask"));
    rig.start().await?;
    assert!(Archive::new(rig.probe.clone()).cancel("t").await?);
    let status = rig.thread().status().await?;
    assert_eq!((status.phase(), status.waits()), (Phase::Queued, vec![]));
    rig.refuses(ErrorKind::Pending, rig.start()).await;
    assert!(matches!(
        rig.restarted().proceed().await?,
        Outcome::Cancelled(_)
    ));
    assert_eq!(rig.calls.all(), ["seat", "meal", "undo meal", "undo seat"]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_node_that_no_longer_comes_to_its_step_cannot_be_undone_in_silence() -> Result<()> {
    let rig = Rig::new(reserving("ask"));
    rig.start().await?;
    let deployed = rig.deploy::<Log>(|graph| {
        let book = graph.node_fn("book", |_, ctx| async move {
            undoable(&ctx, "seat").await?;
            Ok(item(effect(&ctx, "other").await?))
        });
        graph.edge(START, book);
    });
    let error = deployed.thread().cancel().await.unwrap_err();
    assert!(
        error.to_string().ends_with("no longer comes to `meal`"),
        "{error}"
    );
    assert!(rig.restarted().cancel().await?);
    assert_eq!(rig.calls.all(), ["seat", "meal", "undo meal", "undo seat"]);
    Ok(())
}

/// `pay` finishes, and a subgraph gets one node far, while `slow?` waits.
fn half_done(graph: &mut Builder<Log>) {
    let inner = graph.node(built("inner", line(&["inner", "deep?"])));
    let pay = graph.node_fn("pay", |_, ctx| async move {
        Ok(item(undoable(&ctx, "pay").await?))
    });
    let slow = asking(graph, "slow?");
    graph.edge(START, inner).edge(START, pay).edge(START, slow);
}

#[tokio::test]
async fn what_had_finished_is_kept_for_the_next_input() -> Result<()> {
    let rig = Rig::new(half_done);
    rig.start().await?;
    rig.thread().cancel().await?;
    let next = rig.restarted().start(item("input")).await?;
    assert_eq!(next.state().items, ["inner", "pay", "input"]);
    assert_eq!(rig.restarted().status().await?.state(), next.state());
    assert_eq!(rig.calls.count("undo pay"), 0);
    Ok(())
}

#[tokio::test]
async fn a_cleanup_node_sees_what_had_finished_and_may_wait() -> Result<()> {
    let rig = Rig::<Log>::new(|graph| {
        half_done(graph);
        let cleanup = graph.node_fn("cleanup", |log, ctx| async move {
            let answer = ctx.interrupt("ask", ask("refund?")).await?;
            Ok(item(format!("{answer} for {}", log.items.join(" and "))))
        });
        graph.on_cancel(cleanup);
    });
    rig.start().await?;
    assert!(rig.restarted().cancel().await?);
    // A second cancel leaves the clean-up's own question alone.
    assert!(rig.restarted().cancel().await?);
    let cancelled = rig.answer("refund").await?;
    assert!(matches!(cancelled, Outcome::Cancelled(_)));
    let items = ["inner", "pay", "refund for inner and pay"];
    assert_eq!(cancelled.state().items, items);
    assert_eq!(
        rig.restarted().start(Log::update()).await?.state().items,
        items
    );
    Ok(())
}

#[tokio::test]
async fn graphs_clean_up_from_the_inside_out() -> Result<()> {
    fn with_cleanup(
        name: &'static str,
        wire: impl FnOnce(&mut Builder<Log>),
    ) -> impl FnOnce(&mut Builder<Log>) {
        move |graph| {
            wire(graph);
            let cleanup = say(graph, name);
            graph.on_cancel(cleanup);
        }
    }
    let called = built("called", with_cleanup("clean called", reserving("hang")));
    let subgraph = built(
        "sub",
        with_cleanup("clean sub", |graph| {
            let node = graph.node_fn("caller", move |_, ctx| {
                let called = called.clone();
                async move {
                    Ok(Log::update().items(ctx.call("x", &called, Log::update()).await?.items))
                }
            });
            graph.edge(START, node);
        }),
    );
    for is_stored in [true, false] {
        let rig = Rig::new(with_cleanup("clean root", |graph| {
            let node = graph.node(subgraph.clone());
            graph.edge(START, node);
        }));
        let control = Control::new();
        let run = if is_stored {
            rig.start()
        } else {
            rig.graph.run(Log::update())
        };
        let run = tokio::spawn(run.control(&control).into_future());
        rig.calls.wait_for("hang", 1).await;
        control.cancel();
        assert_eq!(run.await??.state().items, ["clean sub", "clean root"]);
        let calls: Vec<String> = rig
            .calls
            .all()
            .into_iter()
            .filter(|call| call != "hang")
            .collect();
        assert_eq!(
            calls.join(", "),
            "seat, meal, undo meal, undo seat, clean called, clean sub, clean root"
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_cancel_between_two_tries_makes_no_further_try() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        undoable(&ctx, "seat").await?;
        let retry = Retry::attempts(5).backoff(3600 * SECOND, 1.0);
        let charge = failing(&ctx, "charge", 1).retry(retry);
        Ok(item(
            charge
                .undo(|_, _| async { Err("nothing was charged".into()) })
                .await?,
        ))
    });
    rig.start().park_after(SECOND).await?;
    rig.restarted().cancel().await?;
    assert_eq!(rig.thread().status().await?.phase(), Phase::Cancelled);
    assert_eq!(rig.calls.all(), ["seat", "charge", "undo seat"]);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_cancel_ends_even_if_the_node_hangs_on_its_way_to_an_undo() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        if calls(&ctx).note("run") > 1 {
            std::future::pending::<()>().await;
        }
        reserve_then(&ctx, "ask").await
    });
    rig.start().await?;
    assert_eq!(
        rig.thread().cancel().await.unwrap_err().kind(),
        ErrorKind::Undo
    );
    Ok(())
}

#[tokio::test]
async fn no_branch_or_jump_drops_an_undo_unless_told_to() -> Result<()> {
    let rig = Rig::new(reserving("ask"));
    let input = rig.start().await?.status().checkpoint().unwrap();
    let thread = rig.restarted();
    rig.refuses(ErrorKind::Pending, thread.replay(input)).await;
    rig.refuses(ErrorKind::Pending, thread.fork(input)).await;
    rig.refuses(ErrorKind::Pending, thread.proceed().go_to("book"))
        .await;
    rig.refuses(
        ErrorKind::Pending,
        thread.edit(Log::update()).as_node("book"),
    )
    .await;
    thread.replay(input).discard_pending().await?;
    assert_eq!(rig.calls.all(), ["seat", "meal", "seat", "meal"]);
    Ok(())
}

#[tokio::test]
async fn a_crash_and_a_cancel_either_pass_the_point_of_no_return_or_undo_all() -> Result<()> {
    let mut ends = std::collections::BTreeSet::new();
    for writes in 1..12 {
        let rig = Rig::single(|_, ctx| async move {
            undoable(&ctx, "reserve").await?;
            effect(&ctx, "ship").irreversible().await?;
            undoable(&ctx, "invoice").await?;
            Ok(item(ctx.interrupt("ask", ask("?")).await?))
        });
        rig.probe.crash_after(writes);
        if rig.start().await.is_ok() {
            rig.thread().cancel().await.ok();
        }
        rig.restarted().cancel().await?;
        assert_eq!(rig.thread().status().await?.phase(), Phase::Cancelled);
        let mut calls = rig.calls.all();
        calls.dedup();
        ends.insert(calls.join(", "));
    }
    let expected = [
        "",
        "reserve, ship",
        "reserve, ship, invoice, undo invoice",
        "reserve, undo reserve",
    ];
    assert_eq!(Vec::from_iter(ends), expected);
    Ok(())
}
