use stepgraph::{Context, NodeResult, workflow};

#[workflow]
async fn no_result(cents: u64, _: &Context) -> u64 {
    cents
}

#[workflow(repeats)]
async fn no_control_flow(cents: u64, _: &Context) -> NodeResult<u64> {
    Ok(cents)
}

fn main() {}
