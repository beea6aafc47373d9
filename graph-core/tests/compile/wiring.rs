use stepgraph::{Context, NodeResult, State, node};

#[derive(State, Clone, Default)]
struct Order {
    total: u64,
}

#[derive(stepgraph::Route)]
enum Verdict {
    Ship,
    Drop,
}

#[node]
async fn ship(_: &Order, _: &Context) -> NodeResult<OrderUpdate> {
    Ok(Order::update())
}

#[node]
async fn weigh(_: &Order, grams: u64) -> NodeResult<OrderUpdate> {
    Ok(Order::update().total(grams))
}

fn forgets_a_route(graph: &mut stepgraph::Builder<Order>) {
    let ship = graph.node(Ship);
    graph.conditional(ship, |_| Verdict::Drop, |verdict| match verdict {
        Verdict::Ship => ship.into(),
    });
}

fn adds_the_function(graph: &mut stepgraph::Builder<Order>) {
    graph.node(ship);
}

fn forgets_the_input(graph: &mut stepgraph::Builder<Order>) {
    let weigh = graph.node(Weigh);
    graph.edge(stepgraph::START, weigh);
    let _ = weigh.send("heavy");
}

fn main() {}
