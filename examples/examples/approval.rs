//! An approval that survives the process.
//!
//! Run `cargo run --example approval`, and kill it at the question. Run it again: it asks the same
//! question without fetching the price again.

use serde::{Deserialize, Serialize};
use stepgraph::{Context, END, Graph, NodeResult, Question, START, SledCheckpointer, State, node};

#[derive(State, Clone, Default)]
struct Order {
    price: u64,
    approved: bool,
}

#[derive(Question, Serialize, Deserialize)]
#[question(answer = bool)]
struct Approve {
    price: u64,
}

async fn fetch_price() -> NodeResult<u64> {
    println!("Fetching the price.");
    Ok(250)
}

#[node]
async fn quote(_: &Order, ctx: &Context) -> NodeResult<OrderUpdate> {
    let price = ctx.step("price", |_| fetch_price()).await?;
    let approved = ctx.interrupt("approve", Approve { price }).await?;
    Ok(Order::update().price(price).approved(approved))
}

#[node]
async fn ship(order: &Order) -> NodeResult<OrderUpdate> {
    println!("Shipped for {}.", order.price);
    Ok(Order::update())
}

#[tokio::main]
async fn main() -> NodeResult<()> {
    let mut graph = Graph::builder("orders");
    let quote = graph.node(Quote);
    let ship = graph.node(Ship);
    graph.edge(START, quote);
    graph.conditional(
        quote,
        |order: &Order| order.approved,
        |yes| if yes { ship.into() } else { END },
    );
    let thread = graph
        .build()?
        .with_checkpointer(SledCheckpointer::open("orders.db")?)
        .thread("order-17");

    if thread.status().await?.questions().is_empty() {
        thread.start(Order::update()).await?;
    }
    let question = thread.status().await?.question::<Approve>()?;
    println!("Approve {}? [y/n]", question.price);
    if let Some(line) = std::io::stdin().lines().next() {
        thread.resume(question.answer(line?.trim() == "y")).await?;
    }
    Ok(())
}
