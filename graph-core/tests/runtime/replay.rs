//! A node that runs again: failures that stand, scopes, and leaving the record.

use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::try_join;

use crate::support::*;

/// The charge is declined only the first time, so a rerun that tried it again would ship.
fn declined_once() -> Rig {
    Rig::single(|_, ctx| async move {
        let charged = failing(&ctx, "charge", 1).await;
        if let Err(error) = charged {
            effect(&ctx, "release").await?;
            ctx.sleep("cool-off", SECOND).await?;
            return Ok(item(error.to_string()));
        }
        Ok(item(effect(&ctx, "ship").await?))
    })
}

#[tokio::test]
async fn a_failure_that_the_node_went_on_from_stands() -> Result<()> {
    let rig = declined_once();
    let asleep = rig.start().await?;
    let failures = asleep.status().failures();
    assert_eq!(
        [&failures[0].key, &failures[0].message],
        ["charge", "declined"]
    );
    rig.clock.advance(SECOND);
    let done = rig.restarted().wake().await?;
    assert_eq!(done.state().items, ["`charge`: declined"]);
    assert_eq!(rig.calls.all(), ["charge", "release"]);
    Ok(())
}

#[tokio::test]
async fn a_failure_is_durable_before_its_consequence_whatever_the_durability() -> Result<()> {
    for durability in [
        Durability::EveryStep,
        Durability::Pipelined,
        Durability::AtStop,
    ] {
        for writes in 1..4 {
            let rig = declined_once();
            rig.probe.crash_after(writes);
            rig.start().durability(durability).await.ok();
            rig.restarted().proceed().await?;
            let (released, shipped) = (rig.calls.count("release"), rig.calls.count("ship"));
            assert!((released > 0) != (shipped > 0), "{:?}", rig.calls.all());
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_failure_that_ends_the_attempt_is_tried_afresh() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        // The second step begins only after the first has failed, but is no consequence of that.
        let steps = (
            failing(&ctx, "a", 1).into_future(),
            effect(&ctx, "b").into_future(),
        );
        let (a, _) = try_join(steps.0, steps.1).await?;
        Ok(item(a))
    });
    rig.start().await.unwrap_err();
    assert_eq!(rig.restarted().proceed().await?.state().items, ["a"]);
    assert_eq!(rig.calls.count("a"), 2);
    Ok(())
}

#[tokio::test]
async fn an_operator_can_clear_a_failure() -> Result<()> {
    let rig = declined_once();
    rig.start().await?;
    let thread = rig.restarted();
    rig.refuses(ErrorKind::NotFound, thread.clear_failure("other"))
        .await;
    thread.clear_failure("charge").await?;
    assert_eq!(thread.status().await?.phase(), Phase::Paused);
    let done = thread.proceed().await?;
    assert_eq!(done.state().items, ["ship"]);
    assert_eq!(done.status().unread()[0].keys, ["release"]);
    Ok(())
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Declined(u16);

impl std::fmt::Display for Declined {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "declined with {}", self.0)
    }
}

impl std::error::Error for Declined {}

#[tokio::test]
async fn a_rerun_gets_the_same_error_with_its_type() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        let charge = ctx.step("charge", |_| async { Err::<(), _>(Declined(51).into()) });
        let error = charge.fails_with::<Declined>().await.unwrap_err();
        let seen = format!(
            "{:?} {error} {:?}",
            error.kind(),
            error.downcast_ref::<Declined>()
        );
        calls(&ctx).note(&seen);
        Ok(item(ctx.interrupt("ask", ask("?")).await?))
    });
    rig.start().await?;
    rig.answer("ok").await?;
    assert_eq!(
        rig.calls.all(),
        ["Node `charge`: declined with 51 Some(Declined(51))"; 2]
    );
    Ok(())
}

#[tokio::test]
async fn a_step_gives_the_same_value_at_first_and_in_a_rerun() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        let value = ctx
            .step("null", |_| async { Ok(Some(json!(null))) })
            .await?;
        calls(&ctx).note(&format!("{value:?}"));
        Ok(item(ctx.interrupt("ask", ask("?")).await?))
    });
    rig.start().await?;
    rig.answer("ok").await?;
    let seen = rig.calls.all();
    assert_eq!((seen.len(), &seen[0]), (2, &seen[1]));
    Ok(())
}

#[tokio::test]
async fn scopes_have_keys_of_their_own() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        let mut keys = Vec::new();
        for scope in [
            ctx.clone(),
            ctx.scope("a"),
            ctx.scope("b"),
            ctx.scope("a").scope("b"),
        ] {
            keys.push(
                scope
                    .step("key", |step| async move { Ok(step.idempotency_key()) })
                    .await?,
            );
        }
        ctx.scope("a").interrupt("ask", ask("?")).await?;
        Ok(Log::update().items(keys))
    });
    let paused = rig.start().await?;
    assert_eq!(paused.status().questions()[0].key(), "a > ask");
    let mut keys = rig.answer("ok").await?.state().items.clone();
    keys.sort();
    keys.dedup();
    assert_eq!(keys.len(), 4);
    Ok(())
}

/// A node that picks its step by a flag from outside, and then asks.
fn by_flag(flag: &Arc<AtomicBool>, is_strict: bool) -> Rig {
    let flag = flag.clone();
    Rig::new(|graph| {
        let node = graph.node_fn("pick", move |_, ctx| {
            let name = if flag.load(Ordering::SeqCst) {
                "new"
            } else {
                "old"
            };
            async move {
                // Not even a node that ignores its errors gets past.
                effect(&ctx, name).await.ok();
                Ok(item(ctx.interrupt("ask", ask("?")).await?))
            }
        });
        graph.edge(START, node);
        if is_strict {
            graph
                .configure(node)
                .strict_replay()
                .retry(Retry::attempts(3));
        }
    })
}

#[tokio::test]
async fn a_task_that_leaves_its_record_says_so() -> Result<()> {
    let flag = Arc::new(AtomicBool::new(false));
    let rig = by_flag(&flag, false);
    let question = rig.start().await?.status().question::<Ask>()?;
    flag.store(true, Ordering::SeqCst);
    let mut events = rig
        .restarted()
        .resume(question.answer("ok".into()))
        .stream(&[Topic::Tasks]);
    let mut reports = Vec::new();
    while let Some(event) = events.next().await {
        match event? {
            Event::Unread { work, .. } => reports.push(work),
            Event::End(outcome) => reports.extend_from_slice(outcome.status().unread()),
            _ => {}
        }
    }
    assert_eq!((reports.len(), &reports[0]), (2, &reports[1]));
    assert_eq!(
        (&*reports[0].task.node, &*reports[0].keys),
        ("pick", &["old".into()][..])
    );
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_strict_task_fails_before_it_does_anything_new() -> Result<()> {
    let flag = Arc::new(AtomicBool::new(false));
    let rig = by_flag(&flag, true);
    rig.start().await?;
    flag.store(true, Ordering::SeqCst);
    let error = rig.answer("ok").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Diverged);
    assert!(
        error
            .to_string()
            .contains("came to `new` without reading `ask`, `old`"),
        "{error}"
    );

    flag.store(false, Ordering::SeqCst);
    assert_eq!(rig.restarted().proceed().await?.state().items, ["ok"]);
    assert_eq!(rig.calls.all(), ["old"]);
    Ok(())
}

#[tokio::test]
async fn a_strict_task_may_not_end_with_an_answer_unread() -> Result<()> {
    let rig = Rig::new(line(&["pay?"]));
    rig.start().await?;
    let deployed = rig.deploy::<Log>(|graph| {
        let pay = say(graph, "pay?");
        graph.edge(START, pay).configure(pay).strict_replay();
    });
    let error = deployed.answer("reject").await.unwrap_err();
    assert!(
        error.to_string().contains("ended without reading `ask`"),
        "{error}"
    );
    assert!(deployed.thread().status().await?.state().items.is_empty());
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn branches_of_a_strict_task_may_read_their_records_in_any_order() -> Result<()> {
    let rig = Rig::<Log>::new(|graph| {
        let node = graph.node_fn("both", |_, ctx| async move {
            let late = async {
                tokio::time::sleep(SECOND / 2).await;
                effect(&ctx, "late").await
            };
            let (early, late) = tokio::join!(failing(&ctx, "early", 1), late);
            Ok(Log::update().items([early?, late?]))
        });
        graph.edge(START, node).configure(node).strict_replay();
    });
    // "late" begins after "early" has failed, so that failure stands until it is cleared.
    rig.start().await.unwrap_err();
    rig.restarted().proceed().await.unwrap_err();
    rig.thread().clear_failure("early").await?;
    assert_eq!(
        rig.restarted().proceed().await?.state().items,
        ["early", "late"]
    );
    assert_eq!(rig.calls.all(), ["early", "late", "early"]);
    Ok(())
}

/// Pays `value`, with the step's key as the item.
fn paying() -> Rig {
    Rig::new(|graph| {
        let wait = say(graph, "wait");
        let pay = graph.node_fn("pay", |log, ctx| async move {
            let ctx = &ctx;
            let pay = |step: Step| {
                calls(ctx).note(&format!("{} pays {}", step.idempotency_key(), log.value));
                async { Ok(()) }
            };
            ctx.step("pay", pay).await?;
            Ok(Log::update())
        });
        graph.sequence([wait, pay]);
    })
}

fn assert_no_key_pays_two_amounts(rig: &Rig, payments: usize) {
    let mut paid: Vec<String> = rig
        .calls
        .all()
        .into_iter()
        .filter(|call| call != "wait")
        .collect();
    assert_eq!(paid.len(), payments);
    paid.sort();
    paid.dedup();
    let keys: std::collections::BTreeSet<&str> = paid.iter().map(|call| &call[..32]).collect();
    assert_eq!(keys.len(), paid.len(), "{paid:?}");
}

#[tokio::test]
async fn work_after_a_rewind_gets_other_keys() -> Result<()> {
    let rig = paying();
    let archive = Archive::new(rig.probe.clone());
    rig.thread()
        .start(Log::update().value(10))
        .pause_before("pay")
        .await?;
    let tip = archive.show("t").await?.summary.tip();
    rig.thread().proceed().await?;
    for amount in [99, 7] {
        archive.rewind("t", tip).await?;
        rig.thread()
            .proceed()
            .edit(Log::update().value(amount))
            .await?;
    }
    assert_no_key_pays_two_amounts(&rig, 3);
    Ok(())
}

#[tokio::test]
async fn new_data_after_lost_steps_gets_other_keys_and_recovery_the_same() -> Result<()> {
    for way in ["recover", "edit", "input"] {
        let rig = paying();
        rig.probe.crash_after(1);
        let lossy = rig
            .thread()
            .start(Log::update().value(10))
            .durability(Durability::AtStop);
        lossy.await.unwrap_err();
        let thread = rig.restarted();
        match way {
            "recover" => thread.recover().await?,
            "edit" => thread.proceed().edit(Log::update().value(99)).await?,
            _ => thread.start(Log::update().value(99)).await?,
        };
        assert_no_key_pays_two_amounts(&rig, 2);
        let calls = rig.calls.all();
        assert_eq!(calls[1] == calls[3], way == "recover");
    }
    Ok(())
}

#[tokio::test]
async fn a_long_wait_for_a_retry_parks_the_thread_with_its_error_on_show() -> Result<()> {
    let retry = || Retry::attempts(3).backoff(60 * SECOND, 1.0).jitter(false);
    let in_step = Rig::single(move |_, ctx| async move {
        Ok(item(failing(&ctx, "fetch", 2).retry(retry()).await?))
    });
    let in_node = Rig::<Log>::new(|graph| {
        let node = graph.node_fn("only", |_, ctx| async move {
            Ok(item(failing(&ctx, "fetch", 2).await?))
        });
        graph.edge(START, node).configure(node).retry(retry());
    });
    for (rig, key, error) in [
        (in_step, "fetch", "declined"),
        (in_node, "", "`fetch`: declined"),
    ] {
        let mut outcome = rig.start().park_after(5 * SECOND).await?;
        for _ in 0..2 {
            assert!(matches!(outcome, Outcome::Sleeping(_)), "{outcome:?}");
            let [wait] = &outcome.status().waits()[..] else {
                panic!("{outcome:?}")
            };
            assert_eq!(
                (&*wait.key, &wait.reason),
                (key, &wait::Reason::Retry(error.into()))
            );
            assert_eq!(wait.until, Some(rig.clock.now() + 60 * SECOND));
            // Being told to proceed does not shorten the wait.
            assert!(
                !rig.restarted()
                    .proceed()
                    .park_after(SECOND)
                    .await?
                    .is_done()
            );
            rig.clock.advance(60 * SECOND);
            outcome = rig.restarted().wake().await?;
        }
        assert_eq!(outcome.state().items, ["fetch"]);
        assert_eq!(rig.calls.count("fetch"), 3);
    }
    Ok(())
}

#[tokio::test]
async fn an_input_is_given_once() -> Result<()> {
    let rig = Rig::new(line(&["a"]));
    rig.start().once("queue", 4).await?;
    for number in [4, 3] {
        let again = rig.restarted().start(item("again")).once("queue", number);
        rig.refuses(ErrorKind::Duplicate, again).await;
    }
    rig.start().once("other", 0).await?;
    rig.start().once("queue", 5).await?;
    assert_eq!(rig.calls.count("a"), 3);
    let summary = Archive::new(rig.probe.clone()).show("t").await?.summary;
    assert_eq!(summary.last_input("queue"), Some(5));
    Ok(())
}

/// A graph of one strict node.
fn strict<F>(body: impl Fn(Context) -> F + Send + Sync + 'static) -> Rig
where
    F: Future<Output = NodeResult<LogUpdate>> + Send + 'static,
{
    Rig::new(|graph| {
        let node = graph.node_fn("only", move |_, ctx| body(ctx));
        graph.edge(START, node).configure(node).strict_replay();
    })
}

#[tokio::test]
async fn a_wait_in_one_branch_of_a_strict_task_holds_up_no_other() -> Result<()> {
    let rig = strict(|ctx| async move {
        let send = async {
            effect(&ctx, "draft").await?;
            let retry = Retry::attempts(2).backoff(SECOND, 1.0);
            failing(&ctx, "send", 1).retry(retry).await?;
            ctx.sleep("patience", 60 * SECOND).await?;
            effect(&ctx, "remind").await
        };
        let (reply, _) = tokio::try_join!(ctx.signal::<Note>("reply"), send)?;
        Ok(item(reply.0))
    });
    let run = tokio::spawn(rig.start().into_future());
    rig.calls.wait_for("send", 1).await;
    rig.clock.advance(SECOND);
    assert_eq!(run.await??.status().waits().len(), 2);
    rig.clock.advance(60 * SECOND);
    rig.restarted().wake().await?;
    assert_eq!(rig.calls.all(), ["draft", "send", "send", "remind"]);
    rig.thread().signal(note("yes")).await?;
    assert_eq!(rig.restarted().wake().await?.state().items, ["yes"]);
    Ok(())
}

#[tokio::test]
async fn a_wait_does_not_hide_the_failure_of_another_branch() -> Result<()> {
    let rig = strict(|ctx| async move {
        undoable(&ctx, "seat").await?;
        let charge = failing(&ctx, "charge", 1).into_future();
        tokio::try_join!(ctx.signal::<Note>("approval"), charge)?;
        Ok(Log::update())
    });
    assert!(
        rig.start()
            .await
            .unwrap_err()
            .to_string()
            .ends_with("declined")
    );
    assert_eq!(rig.calls.all(), ["seat", "charge", "undo seat"]);
    assert!(rig.thread().status().await?.waits().is_empty());
    Ok(())
}

#[tokio::test]
async fn a_retry_of_one_step_does_not_make_the_failure_of_another_stand() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        let retry = Retry::attempts(4).backoff(Duration::ZERO, 1.0);
        let retried = failing(&ctx, "b", 3).retry(retry).into_future();
        let (a, b) = tokio::join!(failing(&ctx, "a", 1).into_future(), retried);
        Ok(Log::update().items([a?, b?]))
    });
    rig.start().await.unwrap_err();
    assert_eq!(rig.restarted().proceed().await?.state().items, ["a", "b"]);
    Ok(())
}
