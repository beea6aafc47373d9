//! Graphs within graphs.

use crate::support::*;

#[derive(State, Clone, Default)]
struct Inner {
    topic: String,
    reply: String,
}

#[node]
async fn consult(inner: &Inner, ctx: &Context) -> NodeResult<InnerUpdate> {
    ctx.step("prepare", |_| async { Ok(calls(ctx).note("prepare")) })
        .await?;
    Ok(Inner::update().reply(ctx.interrupt("q", ask(&inner.topic)).await?))
}

pub(crate) fn nested(graph: &mut Builder<Log>) {
    let inner = built("inner", |graph| {
        let consult = graph.node(Consult);
        graph.edge(START, consult);
    });
    let middle = built("middle", |graph| {
        let enter = |log: &Log| Inner {
            topic: log.items.join("+"),
            ..Inner::default()
        };
        let nodes = [
            say(graph, "m"),
            graph.node(inner.mapped(enter, |inner| item(&inner.reply))),
        ];
        graph.sequence(nodes);
    });
    let nodes = [say(graph, "first"), graph.node(middle), say(graph, "last")];
    graph.sequence(nodes);
}

#[tokio::test]
async fn a_nested_subgraph_resumes_without_repeating_work_or_items() -> Result<()> {
    let rig = Rig::new(nested);
    rig.start().await?;
    let status = rig.restarted().status().await?;
    assert_eq!(
        status.question::<Ask>()?.pending().node(),
        "middle/inner/consult"
    );
    let inside = status.subgraphs()?;
    assert_eq!(inside[0].state::<Log>()?.items, ["first", "m"]);
    assert_eq!(
        (&*inside[1].node, &*inside[1].state::<Inner>()?.topic),
        ("middle/inner", "first+m")
    );
    assert_eq!(
        rig.answer("x").await?.state().items,
        ["first", "m", "x", "last"]
    );
    assert_eq!(rig.calls.all(), ["first", "m", "prepare", "last"]);
    Ok(())
}

#[derive(Route)]
enum Exit {
    Escalate,
}

#[tokio::test]
async fn an_exit_ends_the_subgraph_and_routes_its_parent() -> Result<()> {
    let child = built("child", |graph| {
        let [triage, solve] = ["triage", "solve"].map(|name| say(graph, name));
        let escalate = graph.exit(Exit::Escalate);
        graph.sequence([triage, solve]);
        graph.conditional(
            triage,
            |log| log.value > 0,
            |hard| if hard { escalate.clone() } else { END },
        );
    });
    let rig = Rig::new(|graph| {
        let (child, human) = (graph.node(child.clone()), say(graph, "human"));
        graph
            .edge(START, child)
            .exits(child, |Exit::Escalate| human.into());
    });
    assert_eq!(
        rig.graph.run(Log::update()).await?.state().items,
        ["triage", "solve"]
    );
    assert_eq!(
        rig.thread()
            .start(Log::update().value(1))
            .await?
            .state()
            .items,
        ["triage", "human"]
    );

    let mut unwired = Graph::builder("parent");
    let child = unwired.node(child);
    unwired.edge(START, child);
    assert!(
        unwired
            .build()
            .unwrap_err()
            .to_string()
            .contains("wired with `exits`")
    );
    Ok(())
}

#[tokio::test]
async fn a_subgraph_has_a_step_limit_too() {
    let rig = Rig::new(|graph| {
        let endless = graph.node(built("endless", |graph| {
            let spin = say(graph, "spin");
            graph.sequence([spin, spin]);
        }));
        graph.edge(START, endless);
    });
    let error = rig.start().step_limit(5).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.node(), rig.calls.count("spin")),
        (ErrorKind::StepLimit, Some("endless/spin"), 5)
    );
}

#[tokio::test]
async fn a_retried_subgraph_goes_on_from_its_last_superstep_even_unstored() -> Result<()> {
    let rig = Rig::new(|graph| {
        let child = graph.node(built("child", |graph| {
            let flaky = graph.node_fn("flaky", |_, ctx| async move {
                if calls(&ctx).note("flaky") == 1 {
                    Err("down".into())
                } else {
                    Ok(item("flaky"))
                }
            });
            let first = say(graph, "first");
            graph.sequence([first, flaky]);
        }));
        graph
            .edge(START, child)
            .configure(child)
            .retry(Retry::attempts(2).backoff(Duration::ZERO, 1.0));
    });
    assert_eq!(
        rig.graph.run(Log::update()).await?.state().items,
        ["first", "flaky"]
    );
    assert_eq!(rig.calls.all(), ["first", "flaky", "flaky"]);
    Ok(())
}

#[tokio::test]
async fn the_deepest_nesting_does_not_use_up_the_stack() -> Result<()> {
    let mut graph = built::<Log>("leaf", |graph| {
        let leaf = graph.node_fn("leaf", |_, _| async { Ok(item("leaf")) });
        graph.edge(START, leaf);
    });
    for _ in 1..32 {
        graph = built("level", |outer| {
            let inner = outer.node(graph);
            outer.edge(START, inner);
        });
    }
    // A limit takes every task off the fast path, which needs far less stack.
    let outcome = graph.run(Log::update()).concurrency(1).await?;
    assert_eq!(outcome.state().items, ["leaf"]);
    Ok(())
}
