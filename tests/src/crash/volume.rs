//! Writing and checking known values, for the scripts that cut the power or fill the disk.

use std::path::Path;

use anyhow::{Result, ensure};
use stepgraph::{Archive, Graph, NodeResult, SledCheckpointer, State, Thread, node};

#[derive(State, Clone, Default)]
struct Volume {
    #[state(add)]
    count: u64,
    value: String,
}

#[node]
async fn count(_: &Volume) -> NodeResult<VolumeUpdate> {
    Ok(Volume::update().count(1))
}

fn value(number: u64, size: usize) -> String {
    let mut random = fastrand::Rng::with_seed(number);
    (0..size).map(|_| random.alphanumeric()).collect()
}

fn thread(database: &SledCheckpointer) -> Result<Thread<Volume>> {
    let mut graph = Graph::builder("volume");
    let count = graph.node(Count);
    graph.sequence([count]);
    Ok(graph
        .build()?
        .with_checkpointer(database.clone())
        .thread("volume"))
}

/// Prints the number of each value once it is acknowledged. With `abort`, it never closes the database.
pub async fn write(folder: &Path, size: usize, values: u64, abort: bool) -> Result<()> {
    let database = SledCheckpointer::open(folder)?;
    let thread = thread(&database)?;
    for number in thread.status().await?.state().count + 1..=values {
        let value = value(number, size);
        let both = async {
            database
                .store()
                .put(&["volume"], &number.to_string(), &value)
                .await?;
            thread.start(Volume::update().value(&value)).await
        };
        if let Err(error) = both.await {
            ensure!(
                thread.status().await.is_err(),
                "the database was still served after: {error}"
            );
            return Err(error.into());
        }
        println!("{number}");
    }
    if abort {
        std::process::exit(0);
    }
    Ok(())
}

/// Requires every acknowledged value, in the thread's history and in the store.
pub async fn check(folder: &Path, size: usize, acknowledged: u64) -> Result<()> {
    let database = SledCheckpointer::open_existing(folder)?;
    Archive::new(database.clone()).verify("volume").await?;
    let history = thread(&database)?.history().limit(usize::MAX).await?;
    let states = history
        .iter()
        .filter(|entry| entry.next().is_empty())
        .map(|entry| entry.state::<Volume>());
    let states = states.rev().collect::<Result<Vec<_>, _>>()?;
    for number in 1..=acknowledged {
        let (expected, state) = (value(number, size), states.get(number as usize - 1));
        ensure!(
            state.is_some_and(|state| state.count == number && state.value == expected),
            "step {number} is lost"
        );
        let item = database
            .store()
            .get::<String>(&["volume"], &number.to_string())
            .await?;
        ensure!(item == Some(expected), "item {number} is lost");
    }
    println!("{acknowledged} of {acknowledged} acknowledged values of {size} bytes are intact");
    Ok(())
}
