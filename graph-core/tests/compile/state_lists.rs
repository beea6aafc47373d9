use stepgraph::State;

#[derive(State, Clone, Default)]
struct Order {
    #[state(append)]
    total: u64,
}

fn main() {}
