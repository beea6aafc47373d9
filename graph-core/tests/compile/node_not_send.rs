use stepgraph::{Context, NodeResult, State, node};

#[derive(State, Clone, Default)]
struct Order {
    total: u64,
}

#[node]
async fn holds_an_rc(_: &Order, ctx: &Context) -> NodeResult<OrderUpdate> {
    let total = std::rc::Rc::new(1);
    ctx.token("m", "text").await;
    Ok(Order::update().total(*total))
}

fn main() {}
