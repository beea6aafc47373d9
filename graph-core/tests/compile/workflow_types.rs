use stepgraph::{Context, NodeResult, workflow};

#[derive(Clone)]
struct Cart;

#[workflow]
async fn input_without_serde(_: Cart, _: &Context) -> NodeResult<()> {
    Ok(())
}

fn main() {}
