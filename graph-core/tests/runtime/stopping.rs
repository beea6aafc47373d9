//! Who may write to a thread, and how runs are stopped and recovered.

use crate::support::*;

fn stuck_in_a_subgraph() -> Rig {
    Rig::new(|graph| {
        let child = graph.node(built("child", |graph| {
            let both = [hanging(graph, "slow"), hanging(graph, "slower")];
            graph.edge(START, both);
        }));
        let quick = say(graph, "quick");
        graph.edge(START, [child, quick]);
    })
}

async fn under_way(
    rig: &Rig,
    run: Run<Log>,
) -> tokio::task::JoinHandle<stepgraph::Result<Outcome<Log>>> {
    let run = tokio::spawn(run.into_future());
    for node in ["slow", "slower", "quick"] {
        rig.calls.wait_for(node, 1).await;
    }
    run
}

#[tokio::test(flavor = "multi_thread")]
async fn of_two_runs_on_one_thread_none_loses_its_input() -> Result<()> {
    let rig = Rig::new(line(&["a"]));
    let mut accepted = Vec::new();
    for round in 0..50 {
        let inputs = [format!("x{round}"), format!("y{round}")];
        let runs = inputs
            .clone()
            .map(|input| tokio::spawn(rig.restarted().start(item(input)).into_future()));
        for (input, run) in inputs.into_iter().zip(runs) {
            match run.await? {
                Ok(_) => accepted.push(input),
                Err(error) => assert_eq!(error.kind(), ErrorKind::Busy),
            }
        }
    }
    let mut stored = rig.restarted().status().await?.state().items.clone();
    stored.retain(|item| item != "a");
    stored.sort();
    accepted.sort();
    assert!(accepted.len() >= 50);
    assert_eq!((rig.calls.count("a"), stored), (accepted.len(), accepted));
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_is_running_when_cancel_returns() -> Result<()> {
    let rig = stuck_in_a_subgraph();
    let run = under_way(&rig, rig.start()).await;
    assert_eq!(rig.start().await.unwrap_err().kind(), ErrorKind::Busy);
    assert_eq!(rig.graph.background().recover().await?, 0);
    assert!(rig.thread().cancel().await?);
    assert_eq!(rig.calls.count("dropped"), 2);
    assert!(matches!(run.await??, Outcome::Cancelled(_)));
    assert_eq!(rig.graph.background().recover().await?, 0);
    assert!(!rig.thread().cancel().await?);
    Ok(())
}

#[tokio::test]
async fn dropping_a_run_stops_its_tasks_and_frees_the_thread() -> Result<()> {
    let rig = stuck_in_a_subgraph();
    under_way(&rig, rig.start()).await.abort();
    rig.calls.wait_for("dropped", 2).await;
    assert_eq!(rig.restarted().status().await?.unfinished(), ["child"]);
    assert!(rig.thread().cancel().await?);
    assert_eq!(rig.thread().status().await?.phase(), Phase::Cancelled);
    Ok(())
}

#[tokio::test]
async fn a_run_that_was_taken_over_cannot_commit() -> Result<()> {
    let rig = stuck_in_a_subgraph();
    let old = under_way(&rig, rig.start()).await;
    let new = rig.deploy(line(&["new"]));
    assert_eq!(new.start().take_over().await?.state().items, ["new"]);
    assert_eq!(old.await?.unwrap_err().kind(), ErrorKind::Busy);
    assert_eq!(new.restarted().status().await?.phase(), Phase::Done);
    Ok(())
}

#[tokio::test]
async fn a_drained_run_finishes_its_superstep_and_recovery_does_the_rest() -> Result<()> {
    let control = Control::new();
    let rig = Rig::new(|graph| {
        let control = control.clone();
        let first = graph.node_fn("first", move |_, _| {
            control.drain();
            async { Ok(item("first")) }
        });
        let second = say(graph, "second");
        graph.sequence([first, second]);
    });
    assert!(
        matches!(rig.start().control(&control).await?, Outcome::Drained(status) if status.state().items == ["first"])
    );
    assert_eq!(rig.graph.background().recover().await?, 1);
    assert_eq!(
        rig.thread().status().await?.state().items,
        ["first", "second"]
    );
    Ok(())
}

#[tokio::test]
async fn recovery_has_only_the_remaining_budget() -> Result<()> {
    let rig = Rig::new(|graph| {
        let spin = say(graph, "spin");
        graph.sequence([spin, spin]);
    });
    rig.probe.crash_after(4);
    assert_eq!(
        rig.start().step_limit(10).await.unwrap_err().kind(),
        ErrorKind::Storage
    );
    assert_eq!(
        rig.restarted().recover().await.unwrap_err().kind(),
        ErrorKind::StepLimit
    );
    assert_eq!(
        (
            rig.thread().status().await?.state().items.len(),
            rig.calls.count("spin")
        ),
        (10, 11)
    );
    rig.refuses(ErrorKind::NotFound, rig.thread().recover())
        .await;
    Ok(())
}

#[tokio::test]
async fn a_context_that_outlives_its_task_records_nothing() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        ctx.get::<tokio::sync::mpsc::Sender<Context>>()?
            .send(ctx.clone())
            .await?;
        Ok(Log::update())
    });
    let (leak, mut leaked) = tokio::sync::mpsc::channel::<Context>(1);
    rig.start().context(leak).await?;
    let ctx = leaked.recv().await.unwrap();
    rig.refuses(
        ErrorKind::Usage,
        ctx.step("late", |_| async { Ok(rig.calls.note("late")) }),
    )
    .await;
    assert!(rig.calls.all().is_empty());
    Ok(())
}

#[tokio::test]
async fn a_run_that_never_waits_lets_others_run() -> Result<()> {
    let (control, rig) = (Control::new(), Rig::new(line(&["other"])));
    let endless = built::<Log>("endless", |graph| {
        let spin = graph.node_fn("spin", |_, _| async { Ok(Log::update()) });
        graph.sequence([spin, spin]);
    });
    let spinning = tokio::spawn(
        endless
            .run(Log::update())
            .step_limit(u64::MAX)
            .control(&control)
            .into_future(),
    );
    tokio::task::yield_now().await;
    assert!(rig.start().await?.is_done());
    control.cancel();
    assert!(matches!(spinning.await??, Outcome::Cancelled(_)));
    Ok(())
}
