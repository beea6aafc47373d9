use stepgraph::{Context, NodeResult, State, node};

#[derive(State, Clone, Default)]
struct Order {
    total: u64,
}

#[node]
fn not_async(_: &Order) -> NodeResult<OrderUpdate> {
    Ok(Order::update())
}

#[node]
async fn changes_state(order: &mut Order) -> NodeResult<OrderUpdate> {
    Ok(Order::update().total(order.total))
}

#[node]
async fn swapped(_: &Context, _: &Order) -> NodeResult<OrderUpdate> {
    Ok(Order::update())
}

#[node]
async fn returns_nothing(_: &Order) {}

#[node(timeout = "soon")]
async fn bad_timeout(_: &Order) -> NodeResult<OrderUpdate> {
    Ok(Order::update())
}

#[node]
async fn order(_: &Order) -> NodeResult<OrderUpdate> {
    Ok(Order::update())
}

fn main() {}
