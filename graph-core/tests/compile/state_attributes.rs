use stepgraph::State;

#[derive(State, Clone, Default)]
struct UnknownReducer {
    #[state(apend)]
    notes: Vec<String>,
}

#[derive(State, Clone, Default)]
struct TwoReducers {
    #[state(append, add)]
    notes: Vec<String>,
}

#[derive(State, Clone, Default)]
struct InputWithoutFunction {
    #[state(add, input = u8)]
    total: u64,
}

#[derive(State, Clone, Default, serde::Serialize)]
struct SecretThatWouldBeStored {
    #[serde(skip)]
    key: String,
}

#[derive(State, Clone, Default)]
struct Tuple(u64);

#[derive(State, Clone, Default)]
struct Borrowed<'a> {
    name: &'a str,
}

fn main() {}
