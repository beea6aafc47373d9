//! Signals, and waiting for the first of several things.

use stepgraph::wait::{First, Reason, after, answer, signal};

use crate::support::*;

#[derive(Signal, Serialize, Deserialize)]
struct Withdrawn;

/// Appends the text of each of `count` signals.
fn taking(count: usize) -> Rig {
    Rig::new(|graph| {
        let node = graph.node_fn("take", move |_, ctx| async move {
            calls(&ctx).note("run");
            let mut texts = Vec::new();
            for round in 0..count {
                texts.push(ctx.signal::<Note>(("note", round)).await?.0);
            }
            Ok(Log::update().items(texts))
        });
        graph.edge(START, node).receives::<Note>();
    })
}

#[tokio::test]
async fn signals_are_taken_once_and_in_order_whenever_they_were_sent() -> Result<()> {
    let rig = taking(3);
    rig.thread().signal(note("before the thread")).await?;
    rig.thread().signal_json("Note", json!("as JSON")).await?;
    let waiting = rig.start().await?;
    assert!(matches!(waiting, Outcome::Waiting(_)));
    assert_eq!(
        waiting.status().waits()[0].reason,
        Reason::Signal("Note".into())
    );
    rig.refuses(ErrorKind::NotFound, rig.thread().wake()).await;
    rig.refuses(ErrorKind::Pending, rig.start()).await;

    rig.restarted().signal(note("while paused")).await?;
    rig.restarted().signal(note("for the next input")).await?;
    let done = rig.restarted().wake().await?;
    assert_eq!(
        done.state().items,
        ["before the thread", "as JSON", "while paused"]
    );
    assert_eq!(rig.calls.count("run"), 2);
    let view = Archive::new(rig.probe.clone()).show("t").await?;
    assert_eq!(view.signals["Note"], 1);
    Ok(())
}

#[tokio::test]
async fn a_repeated_id_is_dropped_also_after_its_signal_was_taken() -> Result<()> {
    let rig = taking(2);
    assert!(rig.thread().signal(note("one")).id("a").await?);
    assert!(!rig.thread().signal(note("again")).id("a").await?);
    rig.start().await?;
    // Enough bytes pass through the inbox for it to be compacted.
    for _ in 0..3 {
        assert!(!rig.restarted().signal(note("again")).id("a").await?);
        rig.restarted().signal(note(&"x".repeat(50_000))).await?;
        rig.thread().wake().await?;
        rig.thread().signal(note("one")).await?;
        rig.start().await?;
    }
    let items = rig.thread().status().await?.state().items.clone();
    assert_eq!(
        items.iter().map(String::len).collect::<Vec<_>>(),
        [3, 50_000].repeat(3)
    );
    let inbox = rig.probe.inner.read("\u{1}inbox:t", 0..u64::MAX).await?;
    assert!(
        inbox.size() < 110_000,
        "taken signals are kept: {}",
        inbox.size()
    );
    Ok(())
}

#[tokio::test]
async fn a_signal_does_not_disturb_a_run_and_is_taken_before_it_stops() -> Result<()> {
    let rig = Rig::<Log>::new(|graph| {
        let listen = graph.node_fn("listen", |_, ctx| async move {
            calls(&ctx).note("listen");
            Ok(item(ctx.signal::<Note>("note").await?.0))
        });
        let work = graph.node_fn("work", |_, ctx| async move {
            calls(&ctx).wait_for("sent", 1).await;
            Ok(item("work"))
        });
        graph.edge(START, listen).edge(START, work);
    });
    let run = tokio::spawn(rig.start().into_future());
    rig.calls.wait_for("listen", 1).await;
    rig.thread().signal(note("heard")).await?;
    rig.calls.note("sent");
    assert_eq!(run.await??.state().items, ["heard", "work"]);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_senders_and_parallel_tasks_lose_and_repeat_nothing() -> Result<()> {
    let rig = Rig::<Log>::new(|graph| {
        let take = AnyNode::from_fn("take", |_, _: u32, ctx| async move {
            Ok(item(ctx.signal::<Note>("note").await?.0))
        });
        let take = graph.node(take);
        graph.fan_out(START, take, |_| 0..40);
    });
    let mut senders = Vec::new();
    for number in 0..80 {
        // Each has a cache of its own, as another process would, and each id is sent twice.
        let text = (number / 2).to_string();
        senders.push(tokio::spawn(
            rig.restarted().signal(note(&text)).id(text).into_future(),
        ));
    }
    rig.start().await?;
    let mut accepted = 0;
    for sender in senders {
        accepted += usize::from(sender.await??);
    }
    let done = rig.thread().proceed().await?;
    let mut taken: Vec<u32> = done
        .state()
        .items
        .iter()
        .map(|text| text.parse().unwrap())
        .collect();
    taken.sort();
    assert_eq!((accepted, taken), (40, (0..40).collect()));
    Ok(())
}

#[tokio::test]
async fn a_bad_signal_is_refused_and_changes_nothing() -> Result<()> {
    #[derive(Signal, Serialize, Deserialize)]
    #[signal(name = "Note")]
    struct Impostor(u32);

    let rig = taking(1);
    let thread = rig.thread();
    let large = thread.signal(note(&"x".repeat(1 << 20)));
    assert!(
        rig.refuses(ErrorKind::TooLarge, large)
            .await
            .contains("the limit is 1 MiB")
    );
    rig.refuses(ErrorKind::InvalidValue, thread.signal(Impostor(1)))
        .await;
    rig.refuses(
        ErrorKind::InvalidValue,
        thread.signal_json("Note", json!(1)),
    )
    .await;
    let undeclared = rig
        .refuses(ErrorKind::InvalidValue, thread.signal(Withdrawn))
        .await;
    assert!(
        undeclared.ends_with("declared with `receives`: Note"),
        "{undeclared}"
    );
    rig.refuses(ErrorKind::Usage, rig.graph.thread("").signal(note("")))
        .await;

    let text = "x".repeat((1 << 20) - 16);
    for _ in 0..32 {
        thread.signal(note(&text)).await?;
    }
    rig.refuses(ErrorKind::Full, thread.signal(note(&text)).id("late"))
        .await;
    let other = built("other", line(&["a"])).with_checkpointer(rig.probe.clone());
    let error = other.thread("t").signal(note("")).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Incompatible);
    rig.start().await?;
    assert!(thread.signal(note(&text)).id("late").await?);
    Ok(())
}

#[tokio::test]
async fn a_fork_a_rewind_and_a_copy_do_not_get_a_taken_signal_again() -> Result<()> {
    let rig = taking(1);
    let archive = Archive::new(rig.probe.clone());
    let input = rig.start().await?.status().checkpoint().unwrap();
    let waiting = archive.show("t").await?.summary.tip();
    rig.thread().signal(note("first")).await?;
    rig.thread().wake().await?;

    archive.rewind("t", waiting).await?;
    assert!(!rig.thread().proceed().await?.is_done());
    assert!(!rig.thread().replay(input).await?.is_done());
    archive.copy("t", "copy").await?;
    for id in ["t", "copy"] {
        rig.graph.thread(id).signal(note(id)).await?;
        assert_eq!(rig.graph.thread(id).wake().await?.state().items, [id]);
    }
    Ok(())
}

#[tokio::test]
async fn an_inbox_is_exported_and_deleted_with_its_thread() -> Result<()> {
    let rig = taking(2);
    rig.thread().signal(note("taken")).id("a").await?;
    rig.start().await?;
    rig.thread().signal(note("waiting")).await?;
    rig.graph.thread("unborn").signal(note("early")).await?;
    let archive = Archive::new(rig.probe.clone());
    assert_eq!(archive.list(&Query::new()).await?.len(), 1);
    let mut export = Vec::new();
    archive.export_all(&mut export, |_| {}).await?;

    let elsewhere = taking(2);
    for _ in 0..2 {
        Archive::new(elsewhere.probe.clone())
            .import(&export[..], |_| {})
            .await?;
    }
    assert!(!elsewhere.thread().signal(note("again")).id("a").await?);
    assert_eq!(
        elsewhere.thread().wake().await?.state().items,
        ["taken", "waiting"]
    );
    let unborn = elsewhere
        .graph
        .thread("unborn")
        .start(Log::update())
        .await?;
    assert_eq!(unborn.status().waits()[0].key, "note/1");

    archive.delete("t").await?;
    assert_eq!(rig.start().await?.status().waits()[0].key, "note/0");
    Ok(())
}

#[tokio::test]
async fn waiting_signals_can_be_taken_without_a_pause() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        let early = ctx.take_signals::<Note>("early").await?;
        ctx.interrupt("ask", ask("?")).await?;
        let late = ctx.take_signals::<Note>("late").await?;
        let none = ctx.take_signals::<Note>("none").await?;
        let join = |notes: Vec<Note>| notes.into_iter().map(|note| note.0).collect::<String>();
        Ok(Log::update().items([early, late, none].map(join)))
    });
    rig.thread().signal(note("a")).await?;
    Archive::new(rig.probe.clone())
        .signal_json("test", "t", "Note", json!(5))
        .await?;
    rig.thread().signal(note("b")).await?;
    assert_eq!(rig.start().await?.status().refused_signals().len(), 1);
    rig.thread().signal(note("c")).await?;
    assert_eq!(rig.answer("ok").await?.state().items, ["ab", "c", ""]);
    Ok(())
}

/// Waits for a note, a withdrawal, an answer or ten seconds.
fn choosing() -> Rig {
    Rig::single(|_, ctx| async move {
        let alternatives = (
            signal::<Note>(),
            signal::<Withdrawn>(),
            answer(ask("?")),
            after(10 * SECOND),
        );
        let choice = match ctx.first("choice", alternatives).await? {
            First::A(note) => note.0,
            First::B(Withdrawn) => "withdrawn".into(),
            First::C(text) => text,
            First::D(()) => "timed out".into(),
        };
        ctx.sleep("afterwards", 100 * SECOND).await?;
        Ok(item(choice))
    })
}

/// Wakes the thread until it is done, and returns its choice.
async fn choice(rig: &Rig) -> Result<String> {
    let asleep = rig.restarted().proceed().await?;
    let [wait] = &asleep.status().waits()[..] else {
        panic!("the losers wait on: {asleep:?}")
    };
    assert_eq!(wait.key, "afterwards");
    rig.thread().signal(note("too late")).await?;
    rig.clock.advance(100 * SECOND);
    Ok(rig.restarted().wake().await?.state().items[0].clone())
}

#[tokio::test]
async fn what_happened_first_wins_however_late_the_thread_is_woken() -> Result<()> {
    let cases: [(&[&str], &str); 5] = [
        (&["note", "withdraw", "wait"], "note"),
        (&["withdraw", "note"], "withdrawn"),
        (&["wait", "note"], "timed out"),
        (&["answer", "note", "wait"], "answer"),
        (&["wait"], "timed out"),
    ];
    for (events, winner) in cases {
        let rig = choosing();
        assert_eq!(rig.start().await?.status().waits().len(), 4);
        for &event in events {
            match event {
                "note" => assert!(rig.thread().signal(note("note")).await?),
                "withdraw" => assert!(rig.thread().signal(Withdrawn).await?),
                "answer" => assert!(!rig.answer("answer").await?.is_done()),
                _ => rig.clock.advance(11 * SECOND),
            }
        }
        assert_eq!(choice(&rig).await?, winner, "{events:?}");
    }
    Ok(())
}

#[tokio::test]
async fn an_answer_that_has_lost_is_refused() -> Result<()> {
    let rig = choosing();
    let question = rig.start().await?.status().question::<Ask>()?;
    let late = || rig.thread().resume(question.answer("late".into()));
    rig.thread().signal(Withdrawn).await?;
    rig.refuses(ErrorKind::Expired, late()).await;
    rig.thread().wake().await?;
    rig.refuses(ErrorKind::NotAsked, late()).await;
    assert_eq!(choice(&rig).await?, "withdrawn");
    Ok(())
}

#[tokio::test]
async fn of_two_questions_the_one_that_is_answered_wins() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        let (index, text) = ctx
            .first("either", vec![answer(ask("a")), answer(ask("b"))])
            .await?;
        Ok(item(format!("{index} {text}")))
    });
    let questions = rig.start().await?.status().questions_of::<Ask>()?;
    let answers: Vec<Answer> = questions
        .iter()
        .map(|asked| asked.answer(asked.0.clone()))
        .collect();
    rig.refuses(
        ErrorKind::NotAsked,
        rig.thread().resume_all(answers.clone()),
    )
    .await;
    assert_eq!(
        rig.restarted()
            .resume(answers[1].clone())
            .await?
            .state()
            .items,
        ["1 b"]
    );
    rig.refuses(ErrorKind::NotAsked, rig.thread().resume(answers[0].clone()))
        .await;
    Ok(())
}

#[tokio::test]
async fn an_untyped_signal_that_does_not_fit_is_set_aside_and_the_deadline_holds() -> Result<()> {
    let rig = choosing();
    let deadline = rig.start().await?.status().wake_at();
    let archive = Archive::new(rig.probe.clone()).with_clock(rig.clock.clone());
    archive
        .signal_json("test", "t", "Note", json!({ "wrong": 1 }))
        .await?;
    rig.clock.advance(SECOND);
    let waiting = rig.restarted().wake().await?;
    assert_eq!(waiting.status().wake_at(), deadline);
    assert!(archive.show("t").await?.refused_signals[0].contains("`Note` was set aside"));
    rig.thread().signal(note("right")).await?;
    assert_eq!(choice(&rig).await?, "right");
    Ok(())
}

#[tokio::test]
async fn a_run_without_a_thread_cannot_wait_for_a_signal() {
    let error = taking(1).graph.run(Log::update()).await.unwrap_err();
    assert!(
        error
            .to_string()
            .contains("needs a thread and a checkpointer"),
        "{error}"
    );
}

#[node]
async fn listen(_: &Log, ctx: &Context) -> NodeResult<LogUpdate> {
    Ok(item(ctx.signal::<Note>("note").await?.0))
}

#[tokio::test]
async fn a_node_under_test_gets_its_signals() -> Result<()> {
    let test = || testing::NodeTest::new(Listen);
    let update = test().signal(note("hello")).run(Log::default(), ()).await?;
    assert_eq!(update.to_json()?, json!({ "items": ["hello"] }));
    let error = test().run(Log::default(), ()).await.unwrap_err();
    assert_eq!(
        error.to_string(),
        "`note` waits for the signal `Note`, which never comes"
    );
    Ok(())
}

#[tokio::test]
async fn a_result_that_holds_a_signal_is_not_cached_for_other_threads() -> Result<()> {
    let rig = Rig::<Log>::new(|graph| {
        let listening = built("inner", |graph| {
            let listen = graph.node(Listen);
            graph.edge(START, listen);
        });
        let node = graph.node(listening);
        graph
            .edge(START, node)
            .configure(node)
            .cache(SECOND, |_| ());
    });
    for id in ["ada", "bo"] {
        let thread = rig.graph.thread(id);
        thread.signal(note(id)).await?;
        assert_eq!(thread.start(Log::update()).await?.state().items, [id]);
    }
    Ok(())
}
