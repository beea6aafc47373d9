use stepgraph::{Context, NodeResult, workflow};

#[workflow]
async fn ship(_: u64, _: &Context) -> NodeResult<()> {
    Ok(())
}

#[workflow]
async fn passes_the_function(ctx: &Context) -> NodeResult<()> {
    let _ = ctx.spawn("ship", &ship, 17);
    Ok(())
}

fn main() {}
