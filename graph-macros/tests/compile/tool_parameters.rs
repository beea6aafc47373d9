#![allow(unused_imports, dead_code)]

use stepgraph::{Context, NodeResult};
use stepgraph_agents::tool::{ToolContext, tool};

/// Is generic.
#[tool]
async fn generic<T>(value: T) -> NodeResult<()> {
    Ok(())
}

struct Bank;

impl Bank {
    /// Is a method.
    #[tool]
    async fn method(&self) -> NodeResult<()> {
        Ok(())
    }
}

/// Owns its context.
#[tool]
async fn owning(call: ToolContext) -> NodeResult<()> {
    Ok(())
}

/// Borrows its context mutably.
#[tool]
async fn mutating(call: &mut ToolContext) -> NodeResult<()> {
    Ok(())
}

/// Takes a node's context.
#[tool]
async fn as_a_node(ctx: &Context) -> NodeResult<()> {
    Ok(())
}

/// Borrows inside an argument.
#[tool]
async fn optional(city: Option<&str>) -> NodeResult<()> {
    Ok(())
}

/// Has an argument without a name.
#[tool]
async fn pattern((x, y): (u32, u32)) -> NodeResult<()> {
    Ok(())
}

/// Has an option that does not exist.
#[tool(description = "Looks it up")]
async fn described() -> NodeResult<()> {
    Ok(())
}

fn main() {}
