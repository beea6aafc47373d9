//! Threads that release 1 left paused, asleep, in a retry's wait, or cut off in the middle of a step.
//!
//! The fixture also has the steps that release 1 ran when it carried them on. Today's code must run
//! just those, as the same attempts and with the same idempotency keys.

#[cfg_attr(
    not(feature = "encryption"),
    expect(dead_code, reason = "its key is not needed")
)]
#[path = "../../../tests/data/format-1-unfinished/program.rs"]
mod program;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use program::{GoOn, HOUR, Work, World};

use crate::sled_support::Files;
use crate::support::*;

#[derive(Clone, Copy)]
enum Carrier {
    Caller,
    Engine,
}

const CARRIERS: [Carrier; 2] = [Carrier::Caller, Carrier::Engine];

fn fixture(name: &str) -> PathBuf {
    let folder = "../tests/data/format-1-unfinished";
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(folder)
        .join(name)
}

fn read_effects(name: &str, file: &str) -> Result<Vec<String>> {
    let text = std::fs::read_to_string(fixture(name).join(file))?;
    Ok(text.lines().map(String::from).collect())
}

async fn check(name: &str, database: impl Checkpointer + Clone, carrier: Carrier) -> Result<()> {
    let archive = Archive::new(database.clone());
    let threads = archive.list(&Query::new()).await?;
    let found: Vec<_> = threads.iter().map(|t| (t.id(), t.phase())).collect();
    let expected = [
        ("cut-off", Phase::Running),
        ("node-retry", Phase::Running),
        ("paused", Phase::Paused),
        ("sleeping", Phase::Paused),
        ("step-retry", Phase::Running),
        ("subgraph", Phase::Running),
    ];
    assert_eq!(found, expected);
    assert_eq!(threads[3].wake_at(), Some(UNIX_EPOCH + HOUR));

    let world = World::default();
    let mut graphs = Vec::new();
    for graph in program::graphs()? {
        let graph = graph.with_checkpointer(database.clone());
        let graph = graph.with_clock(program::later_clock());
        graphs.push(graph.with_context(world.clone()));
    }
    match carrier {
        Carrier::Engine => finish_on_engine(database, &graphs).await?,
        Carrier::Caller => {
            for graph in &graphs {
                program::finish(graph).await?;
            }
        }
    }

    let mut effects = world.effects.lock().unwrap().clone();
    effects.sort();
    assert_eq!(effects, read_effects(name, "after.txt")?);
    assert!(effects.iter().all(|effect| effect.contains(" last ")));

    // Each step has returned its key, so the state shows that recorded results were read back.
    effects.extend(read_effects(name, "before.txt")?);
    for graph in &graphs {
        let status = graph.thread(graph.name()).status().await?;
        assert_eq!(status.phase(), Phase::Done);
        let own = effects.iter().filter(|line| line.starts_with(graph.name()));
        let keys: BTreeSet<_> = own.filter_map(|line| line.rsplit(' ').next()).collect();
        let mut returned = status.state().keys.clone();
        returned.sort();
        assert_eq!(returned, Vec::from_iter(keys));
        archive.verify(graph.name()).await?;
    }
    Ok(())
}

/// The engine finds all the threads by itself, but for the one that needs an answer.
async fn finish_on_engine(database: impl Checkpointer, graphs: &[Graph<Work>]) -> Result<()> {
    let engine = Engine::new(database).clock(program::later_clock());
    let engine = graphs.iter().cloned().fold(engine, Engine::graph);
    assert_eq!(engine.run_until_idle().await?, 5);

    let paused = engine.get("paused")?;
    let typed = paused.typed::<Work>().unwrap().thread("paused");
    let answer = typed.status().await?.question::<GoOn>()?.answer(true);
    let resume = paused.thread("paused").resume(answer);
    engine.accept(resume).await?;
    assert_eq!(engine.run_until_idle().await?, 1);
    Ok(())
}

#[tokio::test]
async fn unfinished_threads_of_format_1_go_on_in_sled() -> Result<()> {
    for carrier in CARRIERS {
        let copy = Files::read(&fixture("sled-plain/database"))?.write()?;
        let sled = SledCheckpointer::open_existing(copy.path())?;
        check("sled-plain", sled, carrier).await?;
    }
    Ok(())
}

#[cfg(feature = "encryption")]
#[tokio::test]
async fn unfinished_threads_of_format_1_go_on_encrypted_in_sled() -> Result<()> {
    for carrier in CARRIERS {
        let copy = Files::read(&fixture("sled-encrypted/database"))?.write()?;
        let sled = SledCheckpointer::open_existing(copy.path())?;
        let encrypted = Encrypted::new(sled, &program::KEY);
        check("sled-encrypted", encrypted, carrier).await?;
    }
    Ok(())
}

#[cfg(feature = "postgres")]
mod postgres {
    use super::*;
    use crate::postgres::{SERVER, new_database, sql_client};

    async fn load(name: &str) -> Result<PostgresCheckpointer> {
        let url = new_database().await?;
        let dump = std::fs::read_to_string(fixture(name).join("dump.sql"))?;
        sql_client(&url).await?.batch_execute(&dump).await?;
        Ok(PostgresCheckpointer::connect(&url).await?)
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn unfinished_threads_of_format_1_go_on() -> Result<()> {
        let _turn = SERVER.lock().await;
        for carrier in CARRIERS {
            check("postgres-plain", load("postgres-plain").await?, carrier).await?;
        }
        Ok(())
    }

    #[cfg(feature = "encryption")]
    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn unfinished_threads_of_format_1_go_on_encrypted() -> Result<()> {
        let _turn = SERVER.lock().await;
        for carrier in CARRIERS {
            let encrypted = Encrypted::new(load("postgres-encrypted").await?, &program::KEY);
            check("postgres-encrypted", encrypted, carrier).await?;
        }
        Ok(())
    }
}
