//! Questions, answers, breakpoints and edits.

use std::collections::BTreeMap;

use stepgraph::testing::NodeTest;

use crate::support::*;

#[tokio::test]
async fn an_effect_before_a_question_in_a_loop_runs_once_a_round() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        for round in 0.. {
            ctx.step(("draft", round), |_| async {
                Ok(calls(&ctx).note("effect"))
            })
            .await?;
            if ctx.interrupt(("review", round), ask("ok?")).await? == "yes" {
                break;
            }
        }
        Ok(item("approved"))
    });
    rig.start().await?;
    for answer in ["no", "no"] {
        assert!(!rig.answer(answer).await?.is_done());
    }
    assert!(rig.answer("yes").await?.is_done());
    assert_eq!(rig.calls.count("effect"), 3);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn branches_within_a_node_get_their_own_answers_in_any_order() -> Result<()> {
    for seed in 0..8 {
        let rig = Rig::single(move |_, ctx| async move {
            let mut random = fastrand::Rng::with_seed(seed * 100 + calls(&ctx).note("run") as u64);
            let (ctx, delays) = (&ctx, [random.u64(..3), random.u64(..3)]);
            let branch = |name: &'static str, delay| async move {
                tokio::time::sleep(Duration::from_millis(delay)).await;
                ctx.interrupt(name, ask(name)).await
            };
            let (left, right) =
                tokio::try_join!(branch("left", delays[0]), branch("right", delays[1]))?;
            Ok(Log::update().items([left, right]))
        });
        let mut outcome = rig.start().await?;
        while let Some(question) = outcome.status().questions_of::<Ask>()?.pop() {
            outcome = rig
                .restarted()
                .resume(question.answer(format!("for {}", question.0)))
                .await?;
        }
        assert_eq!(outcome.state().items, ["for left", "for right"]);
    }
    Ok(())
}

#[tokio::test]
async fn an_answer_sent_twice_is_refused() -> Result<()> {
    let rig = Rig::new(line(&["first?", "second?"]));
    let answer = rig
        .start()
        .await?
        .status()
        .question::<Ask>()?
        .answer("once".into());
    rig.refuses(
        ErrorKind::NotAsked,
        rig.thread().resume_all([answer.clone(), answer.clone()]),
    )
    .await;
    rig.thread().resume(answer.clone()).await?;
    rig.refuses(ErrorKind::NotAsked, rig.thread().resume(answer))
        .await;
    assert_eq!(rig.thread().status().await?.question::<Ask>()?.0, "second?");
    Ok(())
}

#[tokio::test]
async fn an_answer_with_nothing_pending_is_refused() -> Result<()> {
    let rig = Rig::new(line(&["a?"]));
    let answer = rig
        .start()
        .await?
        .status()
        .question::<Ask>()?
        .answer("x".into());
    rig.thread().resume(answer.clone()).await?;
    rig.refuses(ErrorKind::NotAsked, rig.thread().resume(answer.clone()))
        .await;
    rig.refuses(
        ErrorKind::NotFound,
        rig.graph.thread("other").resume(answer),
    )
    .await;
    assert!(matches!(rig.start().await?, Outcome::Interrupted(_)));
    Ok(())
}

#[tokio::test]
async fn empty_and_false_values_are_answers() -> Result<()> {
    #[derive(Question, Serialize, Deserialize)]
    #[question(answer = T)]
    struct For<T>(Option<T>);

    async fn check<T: Data + Default + PartialEq>() -> Result<()> {
        let rig = Rig::single(|_, ctx| async move {
            let answer = ctx.interrupt("q", For::<T>(None)).await?;
            Ok(Log::update().value(i64::from(answer == T::default())))
        });
        let answer = rig
            .start()
            .await?
            .status()
            .question::<For<T>>()?
            .answer(T::default());
        assert_eq!(rig.restarted().resume(answer).await?.state().value, 1);
        Ok(())
    }
    check::<bool>().await?;
    check::<u8>().await?;
    check::<String>().await?;
    check::<()>().await?;
    check::<Option<u8>>().await?;
    check::<BTreeMap<String, u8>>().await
}

#[tokio::test]
async fn a_json_answer_is_checked_before_anything_is_written() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move { Ok(item(ctx.interrupt("q", ask("name")).await?)) });
    let question = rig.start().await?.status().questions().remove(0);
    assert_eq!(
        (question.name(), question.payload()),
        ("Ask", json!("name"))
    );
    let id = question.id().to_string().parse()?;
    rig.refuses(
        ErrorKind::InvalidValue,
        rig.thread().resume(Answer::json(id, json!(7))),
    )
    .await;
    assert_eq!(
        rig.thread()
            .resume(Answer::json(id, json!("Ada")))
            .await?
            .state()
            .items,
        ["Ada"]
    );
    Ok(())
}

#[tokio::test]
async fn a_changed_payload_is_asked_anew() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        let price = calls(&ctx).note("run").min(2);
        Ok(item(
            ctx.interrupt("q", Ask(format!("pay {price}?"))).await?,
        ))
    });
    rig.start().await?;
    assert_eq!(
        rig.answer("yes to 1").await?.status().question::<Ask>()?.0,
        "pay 2?"
    );
    assert_eq!(rig.answer("yes to 2").await?.state().items, ["yes to 2"]);
    Ok(())
}

#[tokio::test]
async fn parallel_questions_are_answered_singly_or_together() -> Result<()> {
    let rig = Rig::new(|graph| {
        let nodes = ["a", "b", "c"].map(|name| asking(graph, name));
        graph.edge(START, nodes);
    });
    let asked = rig.start().await?.status().questions_of::<Ask>()?;
    let left = rig.restarted().resume(asked[1].answer("B".into())).await?;
    assert_eq!(left.status().unfinished(), ["a", "c"]);
    assert_eq!(
        (left.state().items.len(), left.status().preview()?.items),
        (0, vec!["B".into()])
    );
    let done = rig
        .restarted()
        .resume_all([asked[2].answer("C".into()), asked[0].answer("A".into())])
        .await?;
    assert_eq!(done.state().items, ["A", "B", "C"]);
    assert_eq!(["a", "b", "c"].map(|name| rig.calls.count(name)), [2, 2, 2]);
    Ok(())
}

#[tokio::test]
async fn a_node_cannot_swallow_a_pause() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        tokio::select! {
            biased;
            answer = ctx.interrupt("q", ask("sure?")).into_future() => Ok(item(answer?)),
            () = async {} => Ok(item("went on without an answer")),
        }
    });
    assert!(
        matches!(rig.start().await?, Outcome::Interrupted(status) if status.state().items.is_empty())
    );
    assert_eq!(rig.answer("yes").await?.state().items, ["yes"]);
    Ok(())
}

#[tokio::test]
async fn steps_in_flight_get_a_bounded_grace_period() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        let quick = ctx.step("quick", |_| async {
            tokio::task::yield_now().await;
            Ok(calls(&ctx).note("quick"))
        });
        let stuck = ctx.step("stuck", |_| async {
            if calls(&ctx).note("stuck") == 1 {
                std::future::pending().await
            } else {
                Ok(())
            }
        });
        let question = ctx.interrupt("q", ask("?")).into_future();
        Ok(item(
            tokio::try_join!(biased; quick.into_future(), stuck.into_future(), question)?.2,
        ))
    });
    let run = tokio::spawn(rig.start().into_future());
    rig.calls.wait_for("quick", 1).await;
    assert!(!run.is_finished());
    rig.clock.advance(30 * SECOND);
    assert!(matches!(run.await??, Outcome::Interrupted(_)));
    assert!(rig.answer("x").await?.is_done());
    assert_eq!((rig.calls.count("quick"), rig.calls.count("stuck")), (1, 2));
    Ok(())
}

#[tokio::test]
async fn asking_inside_a_step_and_reusing_a_key_are_errors() {
    let inside = Rig::single(|_, ctx| async move {
        Ok(item(
            ctx.step("outer", |_| async {
                Ok(ctx.interrupt("inner", ask("?")).await?)
            })
            .await?,
        ))
    });
    assert!(
        inside
            .start()
            .await
            .unwrap_err()
            .to_string()
            .contains("`inner` is used inside a step")
    );
    let twice = Rig::single(|_, ctx| async move {
        for _ in 0..2 {
            ctx.step("send", |_| async { Ok(calls(&ctx).note("send")) })
                .await?;
        }
        Ok(Log::update())
    });
    assert!(
        twice
            .start()
            .await
            .unwrap_err()
            .to_string()
            .contains("the key `send` is used twice")
    );
    assert_eq!(twice.calls.count("send"), 1);
}

#[tokio::test]
async fn new_input_does_not_drop_a_question_unless_told_to() -> Result<()> {
    let rig = Rig::new(line(&["a?"]));
    let stale = rig
        .start()
        .await?
        .status()
        .question::<Ask>()?
        .answer("x".into());
    rig.refuses(ErrorKind::Pending, rig.start()).await;
    rig.start().discard_pending().await?;
    rig.refuses(ErrorKind::NotAsked, rig.thread().resume(stale))
        .await;
    Ok(())
}

#[tokio::test]
async fn a_breakpoint_is_passed_only_after_it_has_been_reported() -> Result<()> {
    let rig = Rig::new(line(&["a", "b"]));
    assert_eq!(
        rig.start().step_limit(1).await.unwrap_err().kind(),
        ErrorKind::StepLimit
    );
    assert_eq!(
        rig.thread()
            .proceed()
            .pause_before("b")
            .await?
            .status()
            .breakpoints(),
        ["b"]
    );
    assert_eq!(rig.calls.all(), ["a"]);
    assert!(rig.restarted().proceed().pause_before("b").await?.is_done());

    assert_eq!(
        rig.start().pause_after("*").await?.status().breakpoints(),
        ["a"]
    );
    rig.refuses(
        ErrorKind::Usage,
        rig.thread().proceed().pause_before("typo"),
    )
    .await;
    Ok(())
}

#[tokio::test]
async fn an_edit_keeps_what_is_due_unless_it_stands_in_for_a_node() -> Result<()> {
    let rig = Rig::new(line(&["a?", "b"]));
    rig.start().await?;
    assert_eq!(rig.thread().edit(item("edit")).await?.next(), ["a?"]);
    assert_eq!(rig.answer("x").await?.state().items, ["edit", "x", "b"]);

    rig.start().await?;
    let edited = rig.thread().edit(item("instead")).as_node("a?").await?;
    assert_eq!((edited.next(), edited.questions().len()), (vec!["b"], 0));
    assert_eq!(
        rig.restarted().proceed().await?.state().items[3..],
        ["instead", "b"]
    );
    rig.refuses(
        ErrorKind::Usage,
        rig.thread().edit(item("x")).as_node("typo"),
    )
    .await;
    Ok(())
}

#[node]
async fn negotiate(_: &Log, ctx: &Context) -> NodeResult<(LogUpdate, bool)> {
    ctx.step("offer", |_| async { Ok(calls(ctx).note("offer")) })
        .await?;
    ctx.sleep("think", 3600 * SECOND).await?;
    let first = ctx.interrupt("first", ask("?")).await?;
    let second = ctx
        .interrupt("second", ask("?"))
        .or_after(SECOND, "default".into())
        .await?;
    Ok((Log::update().items([first, second]), true))
}

#[tokio::test]
async fn a_node_runs_alone_with_scripted_answers() -> Result<()> {
    let calls = Calls::default();
    let test = || NodeTest::new(Negotiate).context(calls.clone());
    let (update, route) = test()
        .answer::<Ask>("first", "mine".into())
        .run(Log::default(), ())
        .await?;
    assert_eq!(
        (update.to_json()?, route),
        (json!({ "items": ["mine", "default"] }), true)
    );
    assert_eq!(calls.count("offer"), 1);
    assert_eq!(
        test().run(Log::default(), ()).await.unwrap_err().kind(),
        ErrorKind::Pending
    );
    Ok(())
}

#[tokio::test]
async fn a_breakpoint_does_not_stop_a_superstep_that_has_begun() -> Result<()> {
    let rig = Rig::new(line(&["a?", "b"]));
    let answer = rig
        .start()
        .await?
        .status()
        .question::<Ask>()?
        .answer("x".into());
    assert_eq!(
        rig.thread()
            .resume(answer)
            .pause_before("*")
            .await?
            .status()
            .breakpoints(),
        ["b"]
    );
    Ok(())
}
