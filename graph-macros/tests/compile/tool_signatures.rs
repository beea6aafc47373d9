#![allow(unused_imports)]

use stepgraph::NodeResult;
use stepgraph_agents::tool::{ToolContext, tool};

#[tool]
async fn undocumented() -> NodeResult<()> {
    Ok(())
}

/// Is not async.
#[tool]
fn blocking() -> NodeResult<()> {
    Ok(())
}

/// Borrows an argument.
#[tool]
async fn borrowing(city: &str) -> NodeResult<()> {
    Ok(())
}

/// Takes its context first.
#[tool]
async fn misplaced(call: &ToolContext, city: String) -> NodeResult<()> {
    Ok(())
}

/// Has a name that providers refuse.
#[tool(name = "look up")]
async fn spaced() -> NodeResult<()> {
    Ok(())
}

/// Returns nothing.
#[tool]
async fn silent() {}

fn main() {}
