use serde::{Deserialize, Serialize};
use stepgraph::{Context, Graph, MemoryCheckpointer, NodeResult, Question, START, State, node};

#[derive(State, Clone, Default)]
struct Order {
    #[state(append)]
    notes: Vec<String>,
    approved: bool,
}

#[derive(Question, Serialize, Deserialize)]
#[question(answer = bool)]
struct Approve { price: u64 }

#[node] // adds the node type `Quote`
async fn quote(_: &Order, ctx: &Context) -> NodeResult<OrderUpdate> {
    let price = ctx.step("price", |_| async { Ok(250) }).await?; // recorded, so never repeated
    let approved = ctx.interrupt("approve", Approve { price }).await?;
    Ok(Order::update().notes(["quoted"]).approved(approved))
}

#[tokio::main]
async fn main() -> stepgraph::Result<()> {
    let mut graph = Graph::builder("orders");
    let quote = graph.node(Quote);
    graph.edge(START, quote);
    let thread = graph.build()?.with_checkpointer(MemoryCheckpointer::new()).thread("order-17");
    let question = thread.start(Order::update()).await?.status().question::<Approve>()?;
    assert!(thread.resume(question.answer(true)).await?.state().approved);
    Ok(())
}
