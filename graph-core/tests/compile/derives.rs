use stepgraph::{Node, Question, Route, State};

#[derive(State, Clone, Default)]
struct Order {
    total: u64,
}

#[derive(Node)]
struct WithoutState;

#[derive(Node)]
#[node(state = Order)]
struct WithoutRun;

#[derive(Route)]
enum WithData {
    Ship(u64),
}

#[derive(Question)]
struct WithoutAnswer;

fn main() {}
