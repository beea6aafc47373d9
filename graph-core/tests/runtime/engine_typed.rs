//! Typed threads and runs on an engine.

use stepgraph::any::AnyRun;
use stepgraph::wait::{First, after, signal};

use crate::engine_rig::{World, orders};
use crate::support::*;

const DAY: Duration = Duration::from_secs(86_400);

#[workflow]
async fn trial(days: u32, ctx: &Context) -> NodeResult<String> {
    let events = (signal::<Note>(), after(days * DAY));
    Ok(match ctx.first("end", events).await? {
        First::A(note) => note.0,
        First::B(()) => "billed".into(),
    })
}

#[tokio::test]
async fn a_signal_from_an_engines_thread_has_the_engines_time() -> Result<()> {
    let clock = ManualClock::new(std::time::UNIX_EPOCH + DAY);
    let engine = Engine::new(MemoryCheckpointer::new())
        .graph(trial())
        .clock(clock.clone());
    let thread = engine.thread(&trial(), "t")?;
    engine.accept(trial().start("t", 30)).await?;
    engine.run_until_idle().await?;

    clock.advance(10 * DAY);
    thread.signal(Note("cancelled".into())).await?;
    clock.advance(21 * DAY);
    engine.run_until_idle().await?;
    assert_eq!(
        thread.status().await?.state().output().unwrap(),
        "cancelled"
    );
    Ok(())
}

#[tokio::test]
async fn an_accepted_typed_run_keeps_its_input_answers_edit_and_options() -> Result<()> {
    let database = MemoryCheckpointer::new();
    // Neither the graph's context nor its store counts as an option of the run.
    let engine = World::default()
        .engine(database.clone())
        .store(database.store());
    let thread = engine.thread(&orders(), "t")?;
    engine
        .accept(thread.start(item("ask")).pause_before("obey"))
        .await?;
    engine.run_until_idle().await?;
    assert!(thread.status().await?.questions().is_empty());

    engine.accept(thread.proceed()).await?;
    engine.run_until_idle().await?;
    let answer = thread
        .status()
        .await?
        .question::<Ask>()?
        .answer("yes".into());
    engine
        .accept(thread.resume(answer).edit(Log::update().value(7)))
        .await?;
    engine.run_until_idle().await?;
    let status = thread.status().await?;
    assert_eq!(status.state().items, ["ask", "yes"]);
    assert_eq!(status.state().value, 7);
    Ok(())
}

#[derive(State, Clone, Default)]
struct Scratch {
    #[state(skip)]
    token: u32,
    seen: u32,
}

fn scratch(name: &str) -> Graph<Scratch> {
    built::<Scratch>(name, |graph| {
        let read = graph.node_fn("read", |_, ctx| async move {
            Ok(Scratch::update().seen(*ctx.get::<u32>()?))
        });
        graph.edge(START, read);
    })
}

#[tokio::test]
async fn what_an_engine_cannot_store_of_a_typed_run_is_refused_by_name() -> Result<()> {
    let database = MemoryCheckpointer::new();
    let engine = Engine::new(database.clone()).graph(scratch("scratch"));
    let thread = engine.thread(&scratch("scratch"), "t")?;
    let start = || thread.start(Scratch::update());
    for (run, name) in [
        (thread.start(Scratch::update().token(1)), "`token`"),
        (start().context(5_u32), "`context`"),
        (start().store(database.store()), "`store`"),
        (start().control(&Control::new()), "`control`"),
        (start().once("source", 1), "`once`"),
        (start().take_over(), "`take_over`"),
        (start().if_unchanged(None), "`if_unchanged`"),
    ] {
        let error = engine.accept(run).await.unwrap_err();
        assert!(error.to_string().contains(name), "{error}");
    }

    let skipped = AnyRun::from(thread.start(Scratch::update().token(1))).await;
    assert_eq!(skipped.unwrap_err().kind(), ErrorKind::InvalidValue);
    let status = AnyRun::from(start().context(5_u32)).await?;
    assert_eq!(status.values()?["seen"], 5);
    Ok(())
}

#[test]
fn an_engine_has_no_thread_for_a_graph_of_another_name_or_type() {
    let engine = World::default().engine(MemoryCheckpointer::new());
    let unknown = engine.thread(&scratch("scratch"), "t").unwrap_err();
    assert_eq!(unknown.kind(), ErrorKind::NotFound);
    let mistyped = engine.thread(&scratch("orders"), "t").unwrap_err();
    assert_eq!(mistyped.kind(), ErrorKind::Usage);
}
