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

/// Owns its context.
#[tool]
async fn owning(call: ToolContext) -> NodeResult<()> {
    Ok(())
}

/// Has an argument with no name.
#[tool]
async fn unnamed((x, y): (u32, u32)) -> NodeResult<()> {
    Ok(())
}

/// Is generic.
#[tool]
async fn generic<T>(value: T) -> NodeResult<()> {
    Ok(())
}

#[tool(description = "Belongs in the doc comment.")]
async fn unknown_option() -> NodeResult<()> {
    Ok(())
}

struct Shop;

impl Shop {
    /// Is a method.
    #[tool]
    async fn method(&self) -> NodeResult<()> {
        Ok(())
    }
}

fn main() {}
