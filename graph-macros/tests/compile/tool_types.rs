use stepgraph::NodeResult;
use stepgraph_agents::tool::tool;

/// Returns no `Result`.
#[tool]
async fn bare() -> String {
    String::new()
}

struct City;

/// Takes what a model cannot write.
#[tool]
async fn opaque(_city: City) -> NodeResult<()> {
    Ok(())
}

fn main() {}
