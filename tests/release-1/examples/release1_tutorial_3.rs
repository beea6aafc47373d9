use stepgraph::{Graph, MemoryCheckpointer, Migration, START, State};

#[derive(State, Clone, Default)]
struct OldTrip {
    cost: u64,
}

#[derive(State, Clone, Default)]
#[state(migrations = migrations)]
struct Trip {
    cost: f64,
    currency: String,
}

fn migrations() -> Vec<Migration> {
    vec![Migration::to(2).field("cost", |cents: u64| cents as f64 / 100.0)]
}

fn graph<S: State>(database: &MemoryCheckpointer) -> stepgraph::Result<Graph<S>> {
    let mut graph = Graph::builder("trips");
    let pay = graph.node_fn("pay", |_, _| async { Ok(S::Update::default()) });
    graph.edge(START, pay).configure(pay).pause_before();
    Ok(graph.build()?.with_checkpointer(database.clone()))
}

#[tokio::main]
async fn main() -> stepgraph::Result<()> {
    let database = MemoryCheckpointer::new();
    graph::<OldTrip>(&database)?.thread("ada").start(OldTrip::update().cost(1250)).await?;
    assert_eq!(graph::<Trip>(&database)?.thread("ada").proceed().await?.state().cost, 12.5);
    Ok(())
}
