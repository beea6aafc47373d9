//! Threads that an earlier version of the program left.

use std::path::{Path, PathBuf};

use crate::subgraphs::nested;
use crate::support::*;

#[tokio::test]
async fn a_renamed_paused_node_is_refused_by_name_and_works_with_an_alias() -> Result<()> {
    let old = Rig::new(line(&["old?"]));
    let answer = old
        .start()
        .await?
        .status()
        .question::<Ask>()?
        .answer("x".into());
    let wire = |alias: &'static str| {
        move |graph: &mut Builder<Log>| {
            let new = graph.node_fn("new", |_, ctx| async move {
                Ok(item(ctx.interrupt("ask", ask("old?")).await?))
            });
            graph.edge(START, new).configure(new).alias(alias);
        }
    };
    let message = old
        .refuses(
            ErrorKind::Incompatible,
            old.deploy(wire("other")).thread().resume(answer.clone()),
        )
        .await;
    assert!(message.contains("no node `old?`"), "{message}");
    Archive::new(old.probe.clone()).copy("t", "copy").await?;
    assert_eq!(
        old.deploy(wire("old?"))
            .thread()
            .resume(answer)
            .await?
            .state()
            .items,
        ["x"]
    );
    assert!(
        old.deploy(line(&["a"]))
            .graph
            .thread("copy")
            .start(Log::update())
            .discard_pending()
            .await?
            .is_done()
    );
    Ok(())
}

fn idle<S: State>(graph: &mut Builder<S>) {
    let idle = graph.node_fn("idle", |_, _| async { Ok(S::Update::default()) });
    graph.edge(START, idle);
}

#[tokio::test]
async fn added_and_renamed_fields_need_no_migration_and_misfits_are_named() -> Result<()> {
    #[derive(State, Clone)]
    struct Grown {
        #[state(append, alias = "items")]
        notes: Vec<String>,
        value: i64,
        #[state(append)]
        added: Vec<u8>,
    }
    impl Default for Grown {
        fn default() -> Self {
            Self {
                notes: Vec::new(),
                value: 0,
                added: vec![1],
            }
        }
    }
    #[derive(State, Clone, Default)]
    struct Retyped {
        items: Vec<String>,
        value: String,
    }
    let old = Rig::new(line(&["a"]));
    old.start().await?;
    let message = old
        .refuses(ErrorKind::Incompatible, old.deploy(idle::<Retyped>).start())
        .await;
    assert!(message.contains("field `value`: does not fit"), "{message}");

    let new = old.deploy(idle::<Grown>);
    new.thread()
        .start(Grown::update().notes(["b"]).added([2]))
        .await?;
    let state = new.restarted().status().await?.state().to_json()?;
    assert_eq!(
        state,
        json!({ "notes": ["a", "b"], "value": 0, "added": [1, 2] })
    );
    assert!(
        old.refuses(ErrorKind::Incompatible, old.restarted().status())
            .await
            .contains("no field `added`")
    );
    Ok(())
}

#[derive(State, Clone, Default)]
#[state(migrations = migrations)]
struct Lengths {
    #[state(append)]
    lengths: Vec<usize>,
    positive: bool,
}

#[derive(Question, Serialize, Deserialize)]
#[question(answer = usize, name = "Ask")]
struct AskLength(String);

fn migrations() -> Vec<Migration> {
    let length = |text: String| text.len();
    let second = Migration::to(2).field("items", |items: Vec<String>| {
        items.iter().map(String::len).collect::<Vec<_>>()
    });
    let third = Migration::to(3)
        .rename("items", "lengths")
        .input("work", length);
    let third = third
        .step("work", "fetch", length)
        .answer("work", "first", length)
        .state(|values| {
            let value: i64 = values.take("value")?;
            Ok(values.set("positive", &(value > 0))?)
        });
    vec![second, third]
}

#[tokio::test]
async fn pending_updates_inputs_steps_and_answers_migrate_with_the_state() -> Result<()> {
    let old = Rig::new(|graph| {
        let child = graph.node(built("child", |graph| {
            let first = say(graph, "xx");
            let work = graph.node(AnyNode::from_fn("work", |_, _: String, ctx| async move {
                ctx.step(("fetch", 0), |_| async { Ok("xxxx".to_owned()) })
                    .await?;
                ctx.interrupt("first", ask("?")).await?;
                Ok(item(ctx.interrupt("second", ask("?")).await?))
            }));
            graph
                .edge(START, first)
                .fan_out(first, work, |_| ["xxx".to_owned()]);
        }));
        let sibling = say(graph, "xxxxxxx");
        graph.edge(START, [child, sibling]);
    });
    let first = old
        .thread()
        .start(item("x").value(1))
        .await?
        .status()
        .checkpoint()
        .unwrap();
    old.answer("xxxxx").await?;

    let new = old.deploy::<Lengths>(|graph| {
        let child = graph.node(built("child", |graph| {
            let work = graph.node(AnyNode::from_fn(
                "work",
                |_, input: usize, ctx| async move {
                    let fetched = ctx.step(("fetch", 0), |_| async { Ok(0) }).await?;
                    let first = ctx.interrupt("first", AskLength("?".into())).await?;
                    Ok(Lengths::update().lengths([
                        input,
                        fetched,
                        first,
                        ctx.interrupt("second", AskLength("?".into())).await?,
                    ]))
                },
            ));
            graph.fan_out(START, work, |_| [0]);
        }));
        let sibling = graph.node_fn("xxxxxxx", |_, _| async {
            Ok(Lengths::update().lengths([0]))
        });
        graph.edge(START, [child, sibling]);
    });
    let answer = new
        .thread()
        .status()
        .await?
        .question::<AskLength>()?
        .answer(6);
    new.thread().resume(answer).await?;
    assert_eq!(
        new.restarted().status().await?.state().to_json()?,
        json!({ "lengths": [1, 2, 3, 4, 5, 6, 7], "positive": true })
    );

    let oldest = new.thread().history().await?.pop().unwrap();
    assert_eq!(
        (
            oldest.values().to_json()["items"].clone(),
            oldest.state::<Lengths>()?.lengths
        ),
        (json!(["x"]), vec![1])
    );
    assert_eq!(new.thread().fork(first).await?.state().lengths, [1]);
    assert!(
        old.refuses(ErrorKind::Incompatible, old.restarted().status())
            .await
            .contains("version 3")
    );
    Ok(())
}

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/format-1");

/// Checks the threads and the stored item of a fixture. It resumes a thread, so it writes.
pub(crate) async fn check_fixture(
    checkpointer: impl Checkpointer + Clone,
    store: Store,
) -> Result<()> {
    let calls = Calls::default();
    let graph = built("fixture", nested)
        .with_context(calls.clone())
        .with_checkpointer(checkpointer.clone());
    let question = graph.thread("paused").status().await?.question::<Ask>()?;
    assert_eq!(question.0, "안녕+first+m");
    let done = graph
        .thread("paused")
        .resume(question.answer("yes".into()))
        .await?;
    assert_eq!(done.state().items, ["안녕", "first", "m", "yes", "last"]);
    assert_eq!(calls.all(), ["last"]);

    let history = graph.thread("forked").history().await?;
    let ends = history
        .iter()
        .filter(|entry| entry.next().is_empty())
        .map(Checkpoint::state::<Log>);
    assert_eq!(
        ends.map(|log| Ok(log?.items[2].clone()))
            .collect::<Result<Vec<_>>>()?,
        ["no", "yes"]
    );
    assert_eq!(
        checkpointer
            .list(&Query::new().metadata("user", "ada"))
            .await?[0]
            .id(),
        "paused"
    );
    assert_eq!(
        store.get::<Vec<u8>>(&["users", "ada"], "scores").await?,
        Some(vec![1, 2, 3])
    );
    Ok(())
}

/// Opens the sled database and the export in a fixture's folder, and leaves the folder unchanged.
async fn open_and_check_fixture(fixture: &Path) -> Result<()> {
    let copy = crate::sled_support::Files::read(&fixture.join("sled"))?.write()?;
    let sled = SledCheckpointer::open_existing(copy.path())?;
    check_fixture(sled.clone(), sled.store()).await?;

    let export = std::fs::read(fixture.join("export.jsonl"))?;
    let memory = MemoryCheckpointer::new();
    Archive::new(memory.clone())
        .with_store(memory.store())
        .import(&export[..], |_| {})
        .await?;
    check_fixture(memory.clone(), memory.store()).await
}

/// Writes a sled database and its export into the folder. The database is closed on return.
async fn write_fixture(folder: &Path) -> Result<()> {
    let sled = SledCheckpointer::open(folder.join("sled"))?;
    let graph = built("fixture", nested)
        .with_context(Calls::default())
        .with_checkpointer(sled.clone());
    graph
        .thread("paused")
        .start(item("안녕"))
        .thread_metadata("user", "ada")
        .await?;
    let forked = graph.thread("forked");
    let asked = forked.start(Log::update()).await?;
    forked
        .resume(asked.status().question::<Ask>()?.answer("yes".into()))
        .await?;
    let again = forked.replay(asked.status().checkpoint().unwrap()).await?;
    forked
        .resume(again.status().question::<Ask>()?.answer("no".into()))
        .await?;
    sled.store()
        .put(&["users", "ada"], "scores", &[1, 2, 3])
        .await?;

    let mut export = Vec::new();
    Archive::new(sled.clone())
        .with_store(sled.store())
        .export(["forked", "paused"], &mut export, |_| {})
        .await?;
    std::fs::write(folder.join("export.jsonl"), &export)?;
    Ok(())
}

#[tokio::test]
async fn what_format_1_stored_still_opens() -> Result<()> {
    open_and_check_fixture(Path::new(FIXTURE)).await
}

/// `STEPGRAPH_WRITE_FIXTURE` names a folder to keep it in, as the fixture of the next format.
/// A released fixture is never written again.
#[tokio::test]
async fn a_newly_written_fixture_reopens_from_sled_and_from_its_export() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let folder = match std::env::var_os("STEPGRAPH_WRITE_FIXTURE") {
        Some(folder) => PathBuf::from(folder),
        None => scratch.path().to_owned(),
    };
    write_fixture(&folder).await?;
    // The folder's lock would refuse this if the writer still had the database open.
    SledCheckpointer::open_existing(folder.join("sled"))?;
    open_and_check_fixture(&folder).await
}

#[tokio::test]
async fn a_migration_finds_a_field_that_was_stored_under_its_alias() -> Result<()> {
    #[derive(State, Clone, Default)]
    #[state(migrations = to_cents)]
    struct Priced {
        items: Vec<String>,
        #[state(alias = "value")]
        cents: i64,
    }
    fn to_cents() -> [Migration; 1] {
        [Migration::to(2).field("cents", |dollars: i64| dollars * 100)]
    }
    let old = Rig::new(line(&["a"]));
    old.thread().start(Log::update().value(3)).await?;
    assert_eq!(old.deploy(idle::<Priced>).start().await?.state().cents, 300);
    Ok(())
}
