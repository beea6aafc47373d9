use stepgraph::{Context, NodeResult, workflow};

#[workflow]
async fn holds_an_rc(ctx: &Context) -> NodeResult<u64> {
    let total = std::rc::Rc::new(1);
    ctx.token("m", "text").await;
    Ok(*total)
}

fn main() {}
