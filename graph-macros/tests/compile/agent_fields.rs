use stepgraph::State;
use stepgraph_agents::agent::Agent;
use stepgraph_agents::conversation::{AgentState, Slots};
use stepgraph_agents::model::{Chat, Message};

#[derive(AgentState)]
enum NoStruct {}

#[derive(State, AgentState, Clone, Default)]
struct Replacing {
    #[state(upsert)]
    messages: Vec<Message>,
    slots: Slots,
}

#[derive(State, AgentState, Clone, Default)]
struct NeverReset {
    #[state(upsert)]
    messages: Vec<Message>,
    #[state(add)]
    rounds: u32,
}

#[derive(State, Clone, Default)]
struct NotDerived {
    #[state(upsert)]
    messages: Vec<Message>,
}

fn not_derived(chat: Chat) {
    let _ = Agent::over::<NotDerived>(chat);
}

fn main() {}
