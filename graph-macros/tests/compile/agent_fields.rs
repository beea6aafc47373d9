use stepgraph::State;
use stepgraph_agents::conversation::{AgentState, Slots};
use stepgraph_agents::model::Message;

#[derive(State, AgentState, Clone, Default)]
struct CountsAllRuns {
    #[state(upsert)]
    messages: Vec<Message>,
    #[state(add)]
    rounds: u32,
}

#[derive(State, AgentState, Clone, Default)]
struct ReplacesSlots {
    #[state(upsert)]
    messages: Vec<Message>,
    slots: Slots,
}

#[derive(AgentState)]
enum NoStruct {}

fn main() {}
