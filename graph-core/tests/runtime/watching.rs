//! Event streams and tracing.

use crate::support::*;

fn chatty() -> Rig {
    Rig::new(|graph| {
        let child = graph.node(built("child", |graph| {
            let talk = graph.node_fn("talk", |_, ctx| async move {
                ctx.token("m1", "hi").await;
                ctx.emit("progress", &50).await?;
                Ok(item("said"))
            });
            graph.edge(START, talk);
        }));
        let last = say(graph, "last");
        graph.sequence([child, last]);
    })
}

async fn shown(mut events: Events<Log>) -> Result<Vec<String>> {
    let mut all = Vec::new();
    while let Some(event) = events.next().await {
        all.push(format!("{:?}", event?));
    }
    Ok(all)
}

#[tokio::test]
async fn events_come_in_order_with_subgraph_paths() -> Result<()> {
    let expected = [
        r#"State({"items":[],"value":0})"#,
        "Checkpoint(2)",
        "TaskStarted(child)",
        r#"SubgraphState(child, {"items":[],"value":0})"#,
        "TaskStarted(child/talk)",
        r#"Token(child/talk, "hi")"#,
        "Custom(child/talk, progress, 50)",
        "TaskEnded(child/talk, Finished)",
        r#"SubgraphUpdate(child/talk, {"items":["said"]})"#,
        r#"SubgraphState(child, {"items":["said"],"value":0})"#,
        "TaskEnded(child, Finished)",
        r#"Update(child, {"items":["said"]})"#,
        r#"State({"items":["said"],"value":0})"#,
        "Checkpoint(6)",
        "End(paused)",
    ];
    assert_eq!(
        shown(chatty().start().pause_before("last").stream(Topic::ALL)).await?,
        expected
    );
    let unstored = shown(chatty().graph.run(Log::update()).stream(&[Topic::Updates])).await?;
    assert_eq!(
        unstored,
        [
            expected[11],
            r#"Update(last, {"items":["last"]})"#,
            "End(done)"
        ]
    );
    Ok(())
}

#[tokio::test]
async fn a_superstep_is_announced_only_once_it_is_stored() {
    let rig = Rig::new(line(&["a", "b"]));
    rig.probe.crash_after(2);
    let mut events = rig.start().stream(&[Topic::Updates]);
    assert!(matches!(events.next().await, Some(Ok(Event::Update { node, .. })) if node == "a"));
    assert!(matches!(events.next().await, Some(Err(error)) if error.kind() == ErrorKind::Storage));
    assert!(events.next().await.is_none());
}

#[tokio::test(start_paused = true)]
async fn a_slow_reader_holds_the_run_up_and_can_still_cancel_it() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        while calls(&ctx).note("token") < 10_000 {
            ctx.token("m", "x").await;
        }
        Ok(Log::update())
    });
    let events = rig.start().stream(&[Topic::Tokens]);
    tokio::time::sleep(SECOND).await;
    assert_eq!(rig.calls.count("token"), 257);
    assert!(rig.thread().cancel().await?);
    assert_eq!(shown(events).await?.last().unwrap(), "End(cancelled)");

    let events = rig.start().stream(&[Topic::Tokens]);
    tokio::time::sleep(SECOND).await;
    drop(events);
    assert!(
        rig.deploy(line(&["a"])).start().await?.is_done(),
        "a dropped stream frees its thread at once"
    );
    Ok(())
}

#[tokio::test]
async fn spans_name_the_run_and_the_node() -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    let subscriber = tracing_subscriber::fmt()
        .with_writer(Arc::new(file.reopen()?))
        .finish();
    // With one subscriber only, tracing would let other tests' threads cache "not interested".
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let _guard = tracing::subscriber::set_default(subscriber);
    let rig = Rig::single(|_, _| async {
        tracing::info!("inside");
        Ok(Log::update())
    });
    rig.start().await?;
    let log = std::fs::read_to_string(file.path())?;
    assert!(
        log.contains(r#"run{graph="test" thread="t"}:node{name="only" step=2}"#),
        "{log}"
    );
    Ok(())
}
