use stepgraph::{NodeResult, State};
use stepgraph_agents::agent::{Agent, Dialogue};
use stepgraph_agents::conversation::{AgentState, Slot};
use stepgraph_agents::model::{Chat, Message};
use stepgraph_agents::tool::{ToolContext, tool};

#[derive(State, AgentState, Clone, Default)]
struct Mute {
    customer: String,
}

#[derive(State, AgentState, Clone, Default)]
struct Appending {
    #[state(append)]
    messages: Vec<Message>,
}

#[derive(State, AgentState, Clone, Default)]
struct Support {
    #[state(upsert)]
    messages: Vec<Message>,
}

/// Reads another state.
#[tool]
async fn count(call: &ToolContext<Dialogue>) -> NodeResult<u32> {
    Ok(call.state().rounds)
}

fn tool_of_another_state(chat: Chat) {
    let _ = Agent::over::<Support>(chat).tool(count());
}

fn no_slots(support: &Support) {
    let _ = Slot::<u32>::new("count").get(support);
}

fn main() {}
