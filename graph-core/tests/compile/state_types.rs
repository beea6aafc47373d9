use stepgraph::State;

#[derive(Clone, Default)]
struct Connection;

fn shout(text: String) -> String {
    text
}

#[derive(State, Clone, Default)]
struct Order {
    #[state(add)]
    notes: Vec<String>,
    #[state(merge)]
    total: u64,
    #[state(reduce = shout)]
    title: String,
    connection: Connection,
}

fn main() {}
