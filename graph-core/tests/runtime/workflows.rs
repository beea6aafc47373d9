//! Workflows, and the children that they start. No engine runs here: each test plays its part.

use std::ops::ControlFlow;

use stepgraph::any::AnyGraph;
use stepgraph::engine::Engine;
use stepgraph::wait::{First, Reason, after};

use crate::support::*;

#[workflow]
async fn ship(parcel: String, ctx: &Context) -> NodeResult<String> {
    undoable(ctx, "label").await?;
    match &*ctx.signal::<Note>("scan").await?.0 {
        "lost" => Err("lost at sea".into()),
        place => Ok(format!("{parcel} is in {place}")),
    }
}

#[workflow]
async fn order(mode: String, ctx: &Context) -> NodeResult<String> {
    let mut spawn = ctx.spawn("ship", &ship(), "book".into()).id("parcel");
    if mode == "detached" {
        spawn = spawn.detached();
    }
    let child = spawn.await?;
    if mode == "steering" {
        child.signal("scan", note("Busan")).await?;
    }
    if mode == "impatient"
        && let First::B(()) = ctx.first("race", (child.ended(), after(SECOND))).await?
    {
        child.cancel().await?;
    }
    Ok(child
        .result()
        .await
        .unwrap_or_else(|error| error.to_string()))
}

struct Shop {
    probe: Probe,
    calls: Calls,
    clock: ManualClock,
}

impl Shop {
    /// An order whose child has been created, and has run up to its wait.
    async fn with_order(mode: &str) -> Result<Self> {
        let shop = Self::new();
        shop.open(order()).start("order", mode.into()).await?;
        assert_eq!(shop.parcel().status().await?.phase(), Phase::Queued);
        shop.parcel().recover().await?;
        Ok(shop)
    }

    fn new() -> Self {
        let (probe, calls, clock) = Default::default();
        Self {
            probe,
            calls,
            clock,
        }
    }

    /// The workflow as a new process would have it.
    fn open<I: Data, O: Data>(&self, workflow: Workflow<I, O>) -> Workflow<I, O> {
        workflow
            .with_checkpointer(self.probe.clone())
            .with_context(self.calls.clone())
            .with_clock(self.clock.clone())
    }

    fn order(&self) -> Thread<WorkflowState<String, String>> {
        self.open(order()).thread("order")
    }

    fn parcel(&self) -> Thread<WorkflowState<String, String>> {
        self.open(ship()).thread("parcel")
    }

    async fn wake_order(&self) -> Result<String> {
        Ok(self.order().wake().await?.state().output().unwrap())
    }
}

#[tokio::test]
async fn a_parent_learns_how_its_child_has_ended() -> Result<()> {
    for (end, result) in [
        ("Seoul", "book is in Seoul"),
        (
            "lost",
            "the child `parcel` has failed: node `ship`, step 2: lost at sea",
        ),
        ("cancel", "the child `parcel` was cancelled"),
        ("delete", "the child `parcel` has failed: it was deleted"),
    ] {
        let shop = Shop::with_order("plain").await?;
        let archive = Archive::new(shop.probe.clone());
        assert_eq!(
            archive.show("parcel").await?.summary.parent(),
            Some("order")
        );
        assert_eq!(
            archive.show("order").await?.waits[0].reason,
            Reason::Child("parcel".into())
        );
        assert_eq!(
            shop.order().wake().await.unwrap_err().kind(),
            ErrorKind::NotFound
        );
        match end {
            "cancel" => assert!(shop.parcel().cancel().await?),
            "delete" => assert!(archive.delete("parcel").await?),
            place => {
                shop.parcel().signal(note(place)).await?;
                assert_eq!(shop.parcel().wake().await.is_ok(), place != "lost");
            }
        }
        assert_eq!(shop.wake_order().await?, result);
    }
    Ok(())
}

#[tokio::test]
async fn a_parent_can_signal_its_child_or_give_it_up() -> Result<()> {
    let shop = Shop::with_order("steering").await?;
    assert_eq!(shop.wake_order().await?, "book is in Busan");

    let shop = Shop::with_order("impatient").await?;
    shop.clock.advance(SECOND);
    assert!(matches!(shop.order().wake().await?, Outcome::Waiting(_)));
    shop.parcel().recover().await?;
    assert_eq!(shop.wake_order().await?, "the child `parcel` was cancelled");
    assert_eq!(shop.calls.all(), ["label", "undo label"]);
    Ok(())
}

#[tokio::test]
async fn cancelling_a_parent_cancels_its_child_unless_that_is_detached() -> Result<()> {
    let shop = Shop::with_order("plain").await?;
    assert!(shop.order().cancel().await?);
    assert!(matches!(
        shop.parcel().recover().await?,
        Outcome::Cancelled(_)
    ));
    assert_eq!(shop.calls.all(), ["label", "undo label"]);

    let shop = Shop::with_order("detached").await?;
    assert!(shop.order().cancel().await?);
    assert_eq!(shop.parcel().status().await?.phase(), Phase::Paused);
    Ok(())
}

#[tokio::test]
async fn a_child_is_started_once_or_cancelled_wherever_its_parent_crashes() -> Result<()> {
    for write in 1..5 {
        for (stored, cancels) in [(false, false), (false, true), (true, false), (true, true)] {
            let shop = Shop::new();
            shop.probe.state.lock().crash = Some(crate::probe::Crash { write, stored });
            shop.open(order())
                .start("order", "plain".into())
                .await
                .unwrap_err();
            shop.probe.restart();
            if cancels {
                shop.order().cancel().await?;
                assert!(shop.parcel().recover().await.is_err(), "it must never run");
            } else {
                shop.order().proceed().await?;
                assert_eq!(shop.parcel().history().await?.len(), 1);
            }
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_child_cannot_take_an_id_that_is_in_use() -> Result<()> {
    let shop = Shop::with_order("plain").await?;
    let orders = shop.open(order());
    let error = orders.start("second", "plain".into()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Duplicate);
    orders.thread("second").cancel().await?;
    assert_eq!(shop.parcel().status().await?.phase(), Phase::Paused);
    Ok(())
}

#[workflow(name = "sum", repeats)]
async fn add_up(total: usize, ctx: &Context) -> NodeResult<ControlFlow<usize, usize>> {
    calls(ctx).note("round");
    Ok(match ctx.signal::<Note>("note").await?.0.len() {
        0 => ControlFlow::Break(total),
        length => ControlFlow::Continue(total + length),
    })
}

#[tokio::test]
async fn a_workflow_that_repeats_replays_only_its_last_round() -> Result<()> {
    let shop = Shop::new();
    let thread = shop.open(add_up()).thread("t");
    assert_eq!(
        shop.open(add_up()).start("t", 100).await?.state().output(),
        None
    );
    for _ in 0..20 {
        thread.signal(note("ab")).await?;
        thread.wake().await?;
    }
    assert_eq!(shop.calls.count("round"), 41);
    assert_eq!(thread.status().await?.state().input(), Some(140));
    thread.signal(note("")).await?;
    assert_eq!(
        shop.open(add_up())
            .thread("t")
            .wake()
            .await?
            .state()
            .output(),
        Some(140)
    );
    Ok(())
}

#[workflow]
async fn nothing(ctx: &Context) -> anyhow::Result<()> {
    ctx.interrupt("ask", ask("?")).await?;
    Ok(())
}

#[tokio::test]
async fn a_workflow_takes_and_gives_json_and_units() -> Result<()> {
    let shop = Shop::new();
    let graph = AnyGraph::from(shop.open(nothing()).asks::<Ask>());
    graph.thread("t").start(json!({})).await?;
    graph.thread("t").answer(json!("ok")).await?;
    let status = shop.open(nothing()).thread("t").status().await?;
    assert_eq!(status.state().output(), Some(()));

    let graph = AnyGraph::from(shop.open(add_up()).receives::<Note>());
    shop.open(add_up()).thread("sum").signal(note("")).await?;
    let done = graph.thread("sum").start(json!({ "input": 3 })).await?;
    assert_eq!(done.values()?["output"], 3);
    let error = graph.thread("other").start(json!({})).await.unwrap_err();
    assert!(
        error.to_string().contains("was given no `input`"),
        "{error}"
    );
    Ok(())
}

#[tokio::test]
async fn a_cancel_reaches_the_children_of_an_earlier_branch() -> Result<()> {
    let shop = Shop::with_order("plain").await?;
    let input = shop.order().status().await?.checkpoint().unwrap();
    shop.order().fork(input).await?;
    shop.order().cancel().await?;
    assert!(matches!(
        shop.parcel().recover().await?,
        Outcome::Cancelled(_)
    ));
    Ok(())
}

#[tokio::test]
async fn a_child_that_ends_while_its_parent_has_failed_is_not_missed() -> Result<()> {
    let rig = Rig::<Log>::new(|graph| {
        let parent = graph.node_fn("parent", |_, ctx| async move {
            let child = ctx
                .spawn("ship", &ship(), "book".into())
                .id("parcel")
                .await?;
            Ok(item(child.result().await?))
        });
        let flaky = graph.node_fn("flaky", |_, ctx| async move {
            Ok(item(failing(&ctx, "flaky", 1).await?))
        });
        let asks = asking(graph, "asks?");
        graph.edge(START, [parent, flaky, asks]);
    });
    rig.start().await.unwrap_err();
    let shipping = ship().with_context(rig.calls.clone());
    let engine = Engine::new(rig.probe.clone()).clock(rig.clock.clone());
    let engine = engine.graph(rig.graph.clone()).graph(shipping.clone());
    let parcel = shipping
        .with_checkpointer(rig.probe.clone())
        .with_clock(rig.clock.clone())
        .thread("parcel");
    parcel.signal(note("Seoul")).await?;
    engine.run_until_idle().await?;
    assert_eq!(
        rig.answer("ok").await?.state().items,
        ["ok", "flaky", "book is in Seoul"]
    );
    Ok(())
}
