use std::rc::Rc;

use stepgraph::NodeResult;
use stepgraph_agents::agent::{Agent, Dialogue};
use stepgraph_agents::model::Chat;
use stepgraph_agents::tool::{ToolOutput, tool};

struct Order;

/// Takes what the model cannot write.
#[tool]
async fn takes(_order: Order) -> NodeResult<()> {
    Ok(())
}

/// Returns what the model cannot read.
#[tool]
async fn gives() -> NodeResult<Order> {
    Ok(Order)
}

/// Returns no `Result`.
#[tool]
async fn infallible() -> String {
    String::new()
}

/// Updates a state that its context does not name.
#[tool]
async fn updates() -> NodeResult<ToolOutput<Dialogue>> {
    Ok(ToolOutput::new(""))
}

/// Is not `Send`.
#[tool]
async fn local() -> NodeResult<u32> {
    let count = Rc::new(1);
    std::future::ready(()).await;
    Ok(*count)
}

fn not_called(chat: Chat) {
    let _ = Agent::new(chat).tool(local);
}

fn main() {}
