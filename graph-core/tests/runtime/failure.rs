//! Errors, retries, timeouts, handlers and the node cache.

use std::io;

use crate::support::*;

fn at_once(attempts: u32) -> Retry {
    Retry::attempts(attempts).backoff(Duration::ZERO, 1.0)
}

fn failing(graph: &mut Builder<Log>, name: &'static str) -> Handle {
    graph.node_fn(name, move |_, ctx| async move {
        calls(&ctx).note(name);
        Err::<LogUpdate, _>(io::Error::new(io::ErrorKind::NotFound, "no such carrier").into())
    })
}

fn retried(retry: Retry) -> Rig {
    Rig::new(|graph| {
        let ship = failing(graph, "ship");
        graph.edge(START, ship).configure(ship).retry(retry);
    })
}

#[tokio::test]
async fn an_error_names_its_place_and_keeps_its_cause() -> Result<()> {
    let rig = retried(at_once(3).when(|error| error.downcast_ref::<io::Error>().is_none()));
    let error = rig.start().await.unwrap_err();
    assert_eq!(
        error.to_string(),
        "thread `t`, node `ship`, step 2: no such carrier"
    );
    assert_eq!(
        error.downcast_ref::<io::Error>().map(io::Error::kind),
        Some(io::ErrorKind::NotFound)
    );
    assert_eq!(rig.calls.count("ship"), 1);
    assert!(
        rig.restarted()
            .status()
            .await?
            .error()
            .is_some_and(|text| text.contains("no such carrier"))
    );
    Ok(())
}

#[tokio::test]
async fn a_panic_is_a_failure_and_finished_siblings_are_kept() -> Result<()> {
    let rig = Rig::new(|graph| {
        let wild = graph.node_fn("wild", |_, ctx| async move {
            assert!(calls(&ctx).note("wild") > 1, "boom");
            Ok(item("wild"))
        });
        let calm = say(graph, "calm");
        graph
            .edge(START, [wild, calm])
            .conditional(calm, |log| 1 / log.value > 0, |_| END);
    });
    assert!(
        rig.start()
            .await
            .unwrap_err()
            .to_string()
            .contains("node `wild`, step 2: panicked: boom")
    );
    assert!(
        rig.restarted()
            .proceed()
            .await
            .unwrap_err()
            .to_string()
            .contains("node `calm`, step 2: panicked")
    );
    rig.thread().edit(Log::update().value(1)).await?;
    assert_eq!(
        rig.restarted().proceed().await?.state().items,
        ["calm", "wild"]
    );
    assert_eq!((rig.calls.count("calm"), rig.calls.count("wild")), (1, 2));
    Ok(())
}

#[tokio::test]
async fn attempts_and_their_waits_survive_a_crash() -> Result<()> {
    let rig = retried(Retry::attempts(4).backoff(10 * SECOND, 2.0).jitter(false));
    let run = tokio::spawn(rig.start().into_future());
    rig.calls.wait_for("ship", 1).await;
    run.abort();
    assert!(run.await.is_err());

    let run = tokio::spawn(rig.restarted().recover().into_future());
    for (made, wait) in [(1, 10), (2, 20), (3, 40)] {
        rig.clock.advance((wait - 1) * SECOND);
        tokio::time::sleep(Duration::from_millis(5)).await;
        assert_eq!(rig.calls.count("ship"), made);
        rig.clock.advance(SECOND);
        rig.calls.wait_for("ship", made + 1).await;
    }
    assert_eq!(run.await?.unwrap_err().kind(), ErrorKind::Node);
    assert_eq!(rig.calls.count("ship"), 4);
    Ok(())
}

#[tokio::test]
async fn steps_and_answers_survive_retries_and_only_success_is_recorded() -> Result<()> {
    let rig = Rig::<Log>::new(|graph| {
        let node = graph.node_fn("node", |_, ctx| async move {
            let flaky = |step: Step| {
                calls(&ctx).note("step");
                async move {
                    if step.attempt() < 3 {
                        Err("down".into())
                    } else {
                        Ok(())
                    }
                }
            };
            ctx.step("flaky", flaky).retry(at_once(3)).await?;
            let answer = ctx.interrupt("q", ask("?")).await?;
            if ctx.attempt() < 3 {
                Err("again".into())
            } else {
                Ok(item(answer))
            }
        });
        graph
            .edge(START, node)
            .defaults(Policy::new().retry(at_once(3)));
    });
    rig.start().await?;
    assert_eq!(rig.answer("x").await?.state().items, ["x"]);
    assert_eq!(rig.calls.count("step"), 3);
    Ok(())
}

#[node]
async fn apologise(_: &Log, failure: Failure) -> NodeResult<LogUpdate> {
    Ok(item(format!("{}: {}", failure.node, failure.message)))
}

#[tokio::test]
async fn a_handler_takes_the_place_of_the_failed_nodes_edges() -> Result<()> {
    let rig = Rig::new(|graph| {
        let (ship, skipped, after) = (
            failing(graph, "ship"),
            say(graph, "skipped"),
            say(graph, "after"),
        );
        let (wrong, fallback) = (graph.node_named("wrong", Apologise), graph.node(Apologise));
        graph.sequence([ship, skipped]).edge(fallback, after);
        graph
            .on_error_if(ship, |error| error.kind() == ErrorKind::Timeout, wrong)
            .on_any_error(fallback);
    });
    rig.start().pause_before("apologise").await?;
    assert_eq!(
        rig.restarted().proceed().await?.state().items,
        ["ship: no such carrier", "after"]
    );
    assert_eq!(rig.calls.all(), ["ship", "after"]);
    Ok(())
}

#[tokio::test]
async fn a_handler_is_timed_out_like_any_task() -> Result<()> {
    let rig = Rig::new(|graph| {
        let slow = hanging(graph, "slow");
        let handler = graph.node(AnyNode::from_fn(
            "handler",
            |_, failure: Failure, ctx| async move {
                calls(&ctx).note(&format!("timed out: {}", failure.timed_out));
                std::future::pending::<NodeResult<LogUpdate>>().await
            },
        ));
        graph
            .edge(START, slow)
            .on_error(slow, handler)
            .defaults(Policy::new().timeout(SECOND));
    });
    let run = tokio::spawn(rig.start().into_future());
    for call in ["slow", "timed out: true"] {
        rig.calls.wait_for(call, 1).await;
        rig.clock.advance(SECOND);
    }
    let error = run.await?.unwrap_err();
    assert_eq!(
        (error.kind(), error.node(), rig.calls.count("dropped")),
        (ErrorKind::Timeout, Some("handler"), 1)
    );
    Ok(())
}

#[tokio::test]
async fn a_storage_failure_is_neither_retried_nor_handled() {
    let rig = Rig::new(|graph| {
        let node = graph.node_fn("node", |_, ctx| async move {
            Ok(item(
                ctx.step("effect", |_| async {
                    Ok(calls(&ctx).note("effect").to_string())
                })
                .await?,
            ))
        });
        let handler = graph.node(Apologise);
        graph
            .edge(START, node)
            .on_error(node, handler)
            .configure(node)
            .retry(at_once(5));
    });
    rig.probe.crash_after(1);
    assert_eq!(rig.start().await.unwrap_err().kind(), ErrorKind::Storage);
    assert_eq!(rig.calls.all(), ["effect"]);
}

#[tokio::test]
async fn a_cached_result_lasts_for_its_lifetime() -> Result<()> {
    let rig = Rig::new(|graph| {
        let costly = say(graph, "costly");
        graph
            .edge(START, costly)
            .configure(costly)
            .cache(60 * SECOND, |log| log.value);
    });
    for (value, wait, runs) in [(1, 0, 1), (1, 59, 1), (2, 0, 2), (1, 1, 3)] {
        rig.clock.advance(wait * SECOND);
        assert_eq!(
            rig.graph
                .run(Log::update().value(value))
                .await?
                .state()
                .items,
            ["costly"]
        );
        assert_eq!(rig.calls.count("costly"), runs);
    }
    Ok(())
}

#[tokio::test]
async fn a_cache_never_hands_on_an_answer_and_its_keys_panic_is_a_failure() -> Result<()> {
    let rig = Rig::new(|graph| {
        let child = graph.node(built("child", line(&["a?"])));
        graph
            .edge(START, child)
            .configure(child)
            .cache(60 * SECOND, |log| 1 / log.value);
    });
    assert_eq!(rig.start().await.unwrap_err().node(), Some("child"));
    rig.thread().start(Log::update().value(1)).await?;
    rig.answer("yes").await?;
    assert!(
        !rig.graph
            .thread("other")
            .start(Log::update().value(1))
            .await?
            .is_done()
    );
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_step_that_is_left_unpolled_holds_up_no_other() -> Result<()> {
    use futures_util::StreamExt;
    let rig = Rig::single(|_, ctx| async move {
        let gets: Vec<_> = (0..4)
            .map(|n| {
                ctx.step(("get", n), move |_| async move { Ok(n) })
                    .into_future()
            })
            .collect();
        let mut gets = futures_util::stream::iter(gets).buffered(4).boxed();
        while let Some(n) = gets.next().await {
            ctx.step(("save", n?), |_| async { Ok(()) }).await?;
        }
        Ok(Log::update())
    });
    assert!(
        tokio::time::timeout(60 * SECOND, rig.start())
            .await??
            .is_done()
    );
    Ok(())
}

#[test]
fn an_error_tells_whether_it_has_a_cause_of_some_type() {
    let error = Error::new(ErrorKind::Node, "cannot print").caused_by(std::fmt::Error);
    assert!(error.is::<std::fmt::Error>());
    assert!(!error.is::<std::io::Error>());
}
