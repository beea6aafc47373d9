//! Leaves threads, accepted runs, a schedule and items in each of the states that they can be in.

use anyhow::Result;
use serde_json::{Value as Json, json};
use stepgraph::catalog::{Catalog, Details};
use stepgraph::engine::Schedule;
use stepgraph::state::Blob;
use stepgraph::{Archive, Engine, ManualClock, Store};
use stepgraph_tests::format_2::graphs::{self, Article, Ask, OldForm};
use stepgraph_tests::format_2::world::World;
use stepgraph_tests::format_2::{CENTURY, Database, HOUR, MINUTE, Vowels, time_of_crash};

/// Moves `clock` on to the time of the crash.
pub(crate) async fn write(database: &Database, clock: &ManualClock, world: &World) -> Result<()> {
    let engine = graphs::engine(database, clock, world)?;
    let archive = database.archive().with_clock(clock.clone());
    let catalog = Catalog::new(archive.clone());
    catalog.build_index().await?;

    let greet = engine.get("greeting")?.run(json!({ "input": "again" }));
    let hourly = Schedule::new("hourly", "0 * * * *", greet).time_zone("Asia/Seoul");
    engine
        .add_schedule(hourly.until(time_of_crash() + HOUR).data(json!("tick")))
        .await?;
    start_paid_order(&engine, "order-done").await?;
    clock.set(time_of_crash());
    engine.run_until_idle().await?;

    orders(&engine, &archive).await?;
    reviews(&engine).await?;
    survey(&engine, database, clock).await?;
    waits(&engine).await?;
    details(&catalog).await?;
    items(&database.store).await?;
    leave_work_for_an_engine(&engine, &archive).await?;

    let hanging = graphs::empty_engine(database, clock)
        .graph(graphs::calling().with_context(world.clone()))
        .graph(graphs::undoing().with_context(world.clone()));
    for name in ["calling", "undoing"] {
        let run = hanging
            .get(name)?
            .thread(name)
            .start(json!({ "input": null }));
        hanging.accept(run).id("first").await?;
    }
    tokio::spawn(async move { hanging.run().await });
    Ok(())
}

/// Accepts the run `first` of a workflow, and carries it as far as it goes.
async fn start(engine: &Engine, graph: &str, thread: &str, input: Json) -> Result<()> {
    let run = engine
        .get(graph)?
        .thread(thread)
        .start(json!({ "input": input }));
    engine.accept(run).id("first").await?;
    engine.run_until_idle().await?;
    Ok(())
}

async fn pay(engine: &Engine, order: &str) -> Result<()> {
    let thread = engine.get("order")?.thread(order);
    thread.signal_json("Note", json!("ring twice")).await?;
    thread
        .signal_json("Paid", json!({ "cents": 250 }))
        .id("payment")
        .await?;
    Ok(())
}

async fn start_paid_order(engine: &Engine, order: &str) -> Result<()> {
    start(engine, "order", order, json!("tea")).await?;
    pay(engine, order).await?;
    engine.run_until_idle().await?;
    Ok(())
}

async fn orders(engine: &Engine, archive: &Archive) -> Result<()> {
    for order in ["order-shipping", "order-cancelled", "order-cancelling"] {
        start_paid_order(engine, order).await?;
    }
    for order in ["order-unpaid", "order-paid", "order-cleared"] {
        start(engine, "order", order, json!("tea")).await?;
    }
    archive.cancel("order-cancelled").await?;
    archive
        .signal_json("order", "order-unpaid", "Paid", json!("no sum"))
        .await?;
    archive
        .clear_failure("order-cleared", "flaky-coupon")
        .await?;
    engine.run_until_idle().await?;
    Ok(())
}

async fn reviews(engine: &Engine) -> Result<()> {
    let graph = engine
        .get("review")?
        .typed::<Article>()
        .expect("it is the graph's state");
    for id in [
        "review-done",
        "review-edited",
        "review-answered",
        "review-cancelled",
        "review-cancelling",
    ] {
        graph
            .thread(id)
            .start(Article::update())
            .thread_metadata("desk", "news")
            .await?;
    }
    for id in ["review-done", "review-edited"] {
        let thread = graph.thread(id);
        let question = thread.status().await?.question::<Ask>()?;
        thread.resume(question.answer("a title".into())).await?;
    }
    let done = graph.thread("review-done");
    let at_breakpoint = done.status().await?.checkpoint().expect("it has run");
    done.proceed().await?;
    done.replay(at_breakpoint).pass_breakpoints().await?;

    let edit = Article::update()
        .picture(Blob::new(*b"GIF89a"))
        .serial(i128::MIN)
        .editor(Some(None));
    graph.thread("review-edited").edit(edit).await?;
    let cancelled = graph.thread("review-cancelled");
    cancelled.start(Article::update()).discard_pending().await?;
    cancelled.cancel().await?;
    graph
        .thread("review-large")
        .edit(Article::update().picture(graphs::large_picture()))
        .await?;

    let failing = engine
        .get("review")?
        .thread("review-failed")
        .start(json!({}));
    engine.accept(failing).id("first").await?;
    engine.run_until_idle().await?;
    Ok(())
}

/// Begins a call under one version of its state, and goes on with it under the next.
async fn survey(engine: &Engine, database: &Database, clock: &ManualClock) -> Result<()> {
    let old = graphs::survey::<OldForm>()?.with_checkpointer(database.checkpointer.clone());
    old.with_clock(clock.clone())
        .start("survey", json!({ "score": 4 }))
        .await?;
    engine
        .get("survey")?
        .thread("survey")
        .answer(json!("yes"))
        .await?;
    Ok(())
}

async fn waits(engine: &Engine) -> Result<()> {
    start(engine, "limited", "limited-done", Json::Null).await?;
    start(engine, "limited", "limited-parked", Json::Null).await?;
    start(engine, "retrying", "retrying", Json::Null).await?;
    let behind = engine
        .get("retrying")?
        .thread("retrying")
        .start(json!({ "input": null }));
    engine.accept(behind).id("behind").await?;

    let later = engine.get("greeting")?.thread("later");
    for id in ["kept", "cancelled"] {
        let run = later
            .start(json!({ "input": id }))
            .metadata("from", "fixture");
        engine
            .accept(run)
            .id(id)
            .after(10 * MINUTE)
            .data(json!({ "ticket": 7 }))
            .await?;
    }
    engine.cancel("later", "cancelled").await?;
    engine.run_until_idle().await?;
    Ok(())
}

async fn details(catalog: &Catalog) -> Result<()> {
    let mut details = Details::default();
    details
        .metadata
        .insert("user".into(), json!({ "teams": ["blue"] }));
    details.graph = Some("review".into());
    details.lifetime = Some(CENTURY);
    details.keeps_latest = true;
    catalog.create("planned", details.clone()).await?;
    catalog
        .update("review-done", |stored| {
            stored.metadata.clone_from(&details.metadata)
        })
        .await?;
    Ok(())
}

async fn items(store: &Store) -> Result<()> {
    let embedding = store.clone().with_embedder(Vowels);
    embedding.put(&["fruit"], "yellow", "banana").await?;
    embedding.put(&["fruit"], "brown", "coconut").await?;
    let transaction = store.transaction().put(&["accounts"], "ada", &u128::MAX);
    transaction
        .put_for(&["accounts"], "bo", &Some(()), CENTURY)
        .await?;
    let item = store
        .item(&["accounts"], "ada")
        .await?
        .expect("it has been put");
    Ok(store.put(&["versions"], "ada", &item.version()).await?)
}

/// No engine sees any of this before the crash.
async fn leave_work_for_an_engine(engine: &Engine, archive: &Archive) -> Result<()> {
    pay(engine, "order-paid").await?;
    pay(engine, "order-cleared").await?;
    archive.cancel("order-cancelling").await?;
    archive.cancel("review-cancelling").await?;
    let answer = engine
        .get("review")?
        .thread("review-answered")
        .answer(json!("a stored answer"));
    engine.accept(answer).id("answer").await?;
    Ok(())
}
