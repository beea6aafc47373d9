//! The program that wrote this fixture, built as an example of release 1's `stepgraph` crate.
//!
//! `write crash DIR-or-URL plain|encrypted` starts the threads and exits in the middle of their
//! runs. The fixture is a copy, or a dump by `pg_dump`, of what that left. `write finish …` then
//! carried the original to its end. What the two printed is in `before.txt` and `after.txt`.

mod program;

use std::sync::Arc;
use std::time::Duration;

use program::{KEY, Work, World};
use stepgraph::store::StoreBackend;
use stepgraph::{
    Checkpointer, Encrypted, ManualClock, PostgresCheckpointer, Result, SledCheckpointer,
};

fn wrap(backend: impl Checkpointer + StoreBackend + Clone, mode: &str) -> Arc<dyn Checkpointer> {
    match mode {
        "encrypted" => Arc::new(Encrypted::new(backend, &KEY)),
        _ => Arc::new(backend),
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, command, place, mode] = &arguments[..] else {
        panic!("usage: write crash|finish DIR-or-URL plain|encrypted");
    };
    let database = if place.contains("://") {
        wrap(PostgresCheckpointer::connect(place).await?, mode)
    } else {
        wrap(SledCheckpointer::open(place)?, mode)
    };
    let world = World {
        is_before_crash: command == "crash",
        ..World::default()
    };
    for graph in program::graphs()? {
        let graph = graph.with_checkpointer(database.clone());
        let graph = graph.with_context(world.clone());
        if world.is_before_crash {
            let graph = graph.with_clock(ManualClock::default());
            let thread = graph.thread(graph.name());
            tokio::spawn(thread.start(Work::update()).into_future());
            tokio::time::sleep(Duration::from_secs(1)).await;
        } else {
            program::finish(&graph.with_clock(program::later_clock())).await?;
        }
    }
    println!("{}", world.effects.lock().unwrap().join("\n"));
    // No destructor runs, as in a crash.
    std::process::exit(0)
}
