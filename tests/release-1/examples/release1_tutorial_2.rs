use serde::{Deserialize, Serialize};
use stepgraph::{Context, Graph, NodeResult, Outcome, Question, START, SledCheckpointer, State, node};

#[derive(State, Clone, Default)]
struct Trip {
    cost: u64,
    paid: bool,
}

#[derive(Question, Serialize, Deserialize)]
#[question(answer = bool)]
struct Pay {
    cost: u64,
}

#[node]
async fn checkout(_: &Trip, ctx: &Context) -> NodeResult<TripUpdate> {
    let cost = ctx.step("quote", |_| async { Ok(800) }).await?;
    let paid = ctx.interrupt("pay", Pay { cost }).await?;
    Ok(Trip::update().cost(cost).paid(paid))
}

fn open(folder: &std::path::Path) -> stepgraph::Result<Graph<Trip>> {
    let mut graph = Graph::builder("trips");
    let checkout = graph.node(Checkout);
    graph.edge(START, checkout);
    Ok(graph.build()?.with_checkpointer(SledCheckpointer::open(folder)?))
}

#[tokio::main]
async fn main() -> NodeResult<()> {
    let folder = std::env::temp_dir().join(format!("trips-{}", std::process::id()));
    let outcome = open(&folder)?.thread("ada").start(Trip::update()).await?;
    assert!(matches!(outcome, Outcome::Interrupted(_)));

    // Days later, in another process.
    let thread = open(&folder)?.thread("ada");
    let question = thread.status().await?.question::<Pay>()?;
    assert!(thread.resume(question.answer(question.cost < 1000)).await?.state().paid);
    Ok(std::fs::remove_dir_all(folder)?)
}
