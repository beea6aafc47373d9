//! Graphs and workflows that a node calls.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;

use crate::support::*;

/// A graph of one node that calls `callee` under each key, all at once, and appends their items.
fn calling(callee: Graph<Log>, keys: &'static [&'static str]) -> impl FnOnce(&mut Builder<Log>) {
    move |graph| {
        graph.calls(&callee);
        let caller = graph.node_fn("caller", move |_, ctx| {
            let callee = callee.clone();
            async move {
                let calls = keys.iter().map(|key| ctx.call(*key, &callee, item(*key)));
                let results = try_join_all(calls).await?;
                Ok(Log::update().items(results.into_iter().flat_map(|log| log.items)))
            }
        });
        graph.edge(START, caller);
    }
}

fn asker() -> Graph<Log> {
    built("asker", |graph| {
        line(&["before", "review?", "after"])(graph);
        graph.asks::<Ask>();
    })
}

#[tokio::test]
async fn the_questions_of_parallel_calls_reach_the_top_and_are_answered_one_by_one() -> Result<()> {
    let rig = Rig::new(calling(
        built("middle", calling(asker(), &["in"])),
        &["x", "y"],
    ));
    let questions = rig.start().await?.status().questions();
    let nodes: Vec<&str> = questions.iter().map(PendingQuestion::node).collect();
    assert_eq!(
        nodes,
        ["caller/x/caller/in/review?", "caller/y/caller/in/review?"]
    );

    let answer = |index: usize, text| Answer::json(questions[index].id(), json!(text));
    assert!(!rig.restarted().resume(answer(1, "two")).await?.is_done());
    assert_eq!(rig.calls.count("after"), 1);
    let done = rig.restarted().resume(answer(0, "one")).await?;
    let expected = "x in before one after y in before two after";
    assert_eq!(done.state().items.join(" "), expected);
    assert_eq!(
        [rig.calls.count("before"), rig.calls.count("after")],
        [2, 2]
    );
    Ok(())
}

#[tokio::test]
async fn an_answer_reaches_a_call_whose_caller_waits_too() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        let call = ctx.call("inner", &asker(), Log::update());
        let (inner, _) = tokio::try_join!(call, ctx.sleep("nap", SECOND))?;
        Ok(Log::update().items(inner.items))
    });
    rig.start().await?;
    assert!(matches!(rig.answer("yes").await?, Outcome::Sleeping(_)));
    assert_eq!(rig.calls.count("after"), 1);
    rig.clock.advance(SECOND);
    assert_eq!(
        rig.restarted().wake().await?.state().items,
        ["before", "yes", "after"]
    );
    Ok(())
}

#[tokio::test]
async fn a_call_works_under_its_callers_permit_and_with_no_checkpointer() -> Result<()> {
    let graph = built(
        "outer",
        calling(built("inner", line(&["a", "b"])), &["x", "y"]),
    );
    let done = graph
        .run(Log::update())
        .context(Calls::default())
        .concurrency(1)
        .await?;
    assert_eq!(done.state().items.join(" "), "x a b y a b");
    Ok(())
}

#[tokio::test]
async fn a_call_that_is_left_unpolled_holds_nothing_up() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        let mut call = ctx.call("inner", &built("inner", line(&["a", "b"])), Log::update());
        assert!(futures_util::poll!(&mut call).is_pending());
        effect(&ctx, "meanwhile").await?;
        Ok(Log::update().items(call.await?.items))
    });
    assert_eq!(rig.start().await?.state().items, ["a", "b"]);
    Ok(())
}

/// Spends 5 tokens in `think`, then fails once in `act`.
fn flaky() -> Graph<Log> {
    built("flaky", |graph| {
        let think = graph.node_fn("think", |_, ctx| async move {
            calls(&ctx).note("think");
            ctx.step(
                "model",
                |step| async move { Ok(step.add_usage("tokens", 5)?) },
            )
            .await?;
            Ok(Log::update())
        });
        let act = graph.node_fn("act", |_, ctx| async move {
            Ok(item(failing(&ctx, "act", 1).await?))
        });
        graph.sequence([think, act]);
    })
}

#[tokio::test]
async fn a_call_that_failed_its_caller_goes_on_where_it_stopped() -> Result<()> {
    let rig = Rig::new(calling(flaky(), &["x"]));
    let error = rig.start().await.unwrap_err();
    assert_eq!(error.node(), Some("caller/x/act"));
    let done = rig.restarted().proceed().await?;
    assert_eq!(done.state().items, ["x", "act"]);
    assert_eq!(rig.calls.all(), ["think", "act", "act"]);
    assert_eq!(done.status().usage()["tokens"], 5);
    Ok(())
}

#[tokio::test]
async fn a_caught_failure_of_a_call_stands_and_its_usage_is_kept() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        let error = ctx.call("x", &flaky(), Log::update()).await.unwrap_err();
        calls(&ctx).note(&format!("{error}; {} tokens", ctx.usage("tokens")));
        Ok(item(ctx.interrupt("ask", ask("?")).await?))
    });
    rig.start().await?;
    rig.answer("ok").await?;
    let seen = "node `only/x/act`, step 3: `act`: declined; 5 tokens";
    assert_eq!(rig.calls.all(), ["think", "act", seen, seen]);
    Ok(())
}

/// The visits that a run's events name, by the kind of event.
async fn visits(run: Run<Log>) -> Result<[BTreeSet<String>; 3]> {
    let mut visits: [BTreeSet<String>; 3] = Default::default();
    let mut events = run.stream(Topic::ALL);
    while let Some(event) = events.next().await {
        match event? {
            Event::TaskStarted { task, .. } => visits[0].extend(task.visit),
            Event::SubgraphState { visit, .. } => visits[1].extend([visit]),
            Event::SubgraphUpdate { visit, .. } => visits[2].extend([visit]),
            _ => {}
        }
    }
    Ok(visits)
}

#[tokio::test]
async fn events_name_the_visit_to_a_called_graph_or_a_subgraph() -> Result<()> {
    let inner = || built("inner", line(&["a", "b"]));
    let called = Rig::new(calling(inner(), &["x", "y"]));
    let fanned_out = Rig::<Log>::new(|graph| {
        let node =
            inner().mapped_with_input(|_: &Log, _: u8| Log::default(), |_, _, _| Log::update());
        let node = graph.node(node);
        graph.fan_out(START, node, |_| [1, 2]);
    });
    for rig in [called, fanned_out] {
        let [tasks, states, updates] = visits(rig.start()).await?;
        assert_eq!((tasks.len(), &tasks, &tasks), (2, &states, &updates));
    }
    Ok(())
}

#[tokio::test]
async fn a_breakpoint_in_a_called_graph_stops_the_thread() -> Result<()> {
    let inner = built("inner", |graph| {
        let a = say(graph, "a");
        graph.edge(START, a).configure(a).pause_before();
    });
    let rig = Rig::new(calling(inner, &["x"]));
    assert_eq!(rig.start().await?.status().breakpoints(), ["caller/x/a"]);
    assert_eq!(rig.restarted().proceed().await?.state().items, ["x", "a"]);
    Ok(())
}

#[workflow]
async fn countdown(n: u32, ctx: &Context) -> NodeResult<u32> {
    if n == 0 {
        ctx.interrupt("bottom", ask("?")).await?;
        return Ok(0);
    }
    Ok(ctx.call("down", &countdown(), n - 1).await? + 1)
}

#[tokio::test]
async fn calls_nest_up_to_the_limit_and_no_further() -> Result<()> {
    let workflow = countdown().with_checkpointer(MemoryCheckpointer::new());
    let question = workflow
        .start("deep", 64)
        .await?
        .status()
        .question::<Ask>()?;
    let done = workflow
        .thread("deep")
        .resume(question.answer("ok".into()))
        .await?;
    assert_eq!(done.state().output(), Some(64));

    let error = workflow.start("deeper", 65).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TooLarge);
    assert!(
        error
            .to_string()
            .ends_with("`down`: calls are nested more than 64 deep"),
        "{error}"
    );
    assert!(workflow.thread("deeper").status().await?.waits().is_empty());
    Ok(())
}

#[derive(State, Clone, Default)]
#[state(migrations = migrations)]
struct LogV2 {
    #[state(append)]
    items: Vec<String>,
    value: String,
}

fn migrations() -> Vec<Migration> {
    vec![Migration::to(2).field("value", |old: i64| format!("was {old}"))]
}

#[tokio::test]
async fn a_call_that_is_under_way_is_migrated_once_and_another_graph_is_refused() -> Result<()> {
    let rig = Rig::single(|_, ctx| async move {
        ctx.call(
            "x",
            &built("inner", line(&["old?"])),
            Log::update().value(7),
        )
        .await?;
        Ok(Log::update())
    });
    rig.start().await?;

    let deploy = |name: &'static str| {
        let inner = built(name, |graph: &mut Builder<LogV2>| {
            let first = graph.node_fn("new", |_, ctx| async move {
                Ok(LogV2::update().items([ctx.interrupt("ask", ask("old?")).await?]))
            });
            let second = graph.node_fn("second", |state, ctx| async move {
                ctx.interrupt("ask", ask("again")).await?;
                Ok(LogV2::update().items([state.value.clone()]))
            });
            graph
                .sequence([first, second])
                .configure(first)
                .alias("old?");
        });
        rig.deploy(|graph: &mut Builder<Log>| {
            let only = graph.node_fn("only", move |_, ctx| {
                let inner = inner.clone();
                async move {
                    Ok(Log::update().items(ctx.call("x", &inner, LogV2::update()).await?.items))
                }
            });
            graph.edge(START, only);
        })
    };
    let error = deploy("other").answer("one").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Incompatible, "{error}");
    let deployed = deploy("inner");
    deployed.restarted().proceed().await?;
    assert_eq!(
        deployed.answer("two").await?.state().items,
        ["one", "was 7"]
    );
    Ok(())
}

#[tokio::test]
async fn a_call_whose_failure_was_cleared_starts_over_with_new_keys() -> Result<()> {
    let inner = Workflow::new("inner", |(), ctx: Context| async move {
        let key = ctx.step("key", |step| async move { Ok(step.idempotency_key()) });
        calls(&ctx).note(&key.await?);
        Ok(failing(&ctx, "charge", 1).await?)
    })?;
    let rig = Rig::single(move |_, ctx| {
        let inner = inner.clone();
        async move {
            match ctx.call("x", &inner, ()).await {
                Ok(text) => Ok(item(text)),
                Err(_) => Ok(item(ctx.interrupt("ask", ask("?")).await?)),
            }
        }
    });
    rig.start().await?;
    rig.thread().clear_failure("x").await?;
    assert_eq!(rig.restarted().proceed().await?.state().items, ["charge"]);
    let calls = rig.calls.all();
    assert!(calls.len() == 4 && calls[0] != calls[2], "{calls:?}");
    Ok(())
}

#[tokio::test]
async fn a_value_reaches_only_the_graphs_called_with_it_and_does_so_after_a_restart() -> Result<()>
{
    struct Tenant(&'static str);

    let reader = built("reader", |graph| {
        let review = asking(graph, "review");
        let read = graph.node_fn("read", |_, ctx| async move {
            Ok(item(
                ctx.get::<Tenant>().map_or("nobody", |tenant| tenant.0),
            ))
        });
        graph.edge(START, review).edge(review, read);
    });
    let around = built("around", |graph| {
        let subgraph = graph.node(reader);
        graph.edge(START, subgraph);
    });
    let middle = built("middle", calling(around, &["in"]));
    let rig = Rig::single(move |_, ctx| {
        let middle = middle.clone();
        async move {
            let outer = ctx.with_value(Tenant("outer"));
            let inner = outer.with_value(Tenant("inner")).with_value(7_u8);
            let mut tenants = Vec::new();
            for ctx in [inner.scope("a"), outer.scope("b"), ctx.scope("c")] {
                let mut log = ctx.call("call", &middle, Log::update()).await?;
                tenants.extend(log.items.pop());
            }
            Ok(Log::update().items(tenants))
        }
    });
    rig.start().await?;
    rig.answer("yes").await?;
    rig.answer("yes").await?;
    let done = rig.answer("yes").await?;
    assert_eq!(done.state().items, ["inner", "outer", "nobody"]);
    Ok(())
}
