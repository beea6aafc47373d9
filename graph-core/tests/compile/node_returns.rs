use stepgraph::{Context, NodeResult, State, node};

#[derive(State, Clone, Default)]
struct Order {
    total: u64,
}

#[node]
async fn returns_the_state(order: &Order, _: &Context) -> NodeResult<Order> {
    Ok(order.clone())
}

enum Verdict {
    Ship,
}

#[node]
async fn returns_a_plain_enum(_: &Order) -> NodeResult<(OrderUpdate, Verdict)> {
    Ok((Order::update(), Verdict::Ship))
}

fn main() {}
