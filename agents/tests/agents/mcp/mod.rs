//! MCP servers as tools: over a pipe, as child processes and over HTTP.

mod child;
mod config;
mod http;
mod reference;
mod stream;

use serde_json::Value as Json;
use stepgraph_agents::agent::Agent;
use stepgraph_agents::mcp::Servers;
use stepgraph_agents::model::{Chat, Message, Role, Scripted, ToolCall};
use stepgraph_agents::tool::Tool;

use crate::agent::said;
use crate::support::*;

/// The settings of one server, named `s`.
fn server(entry: Json) -> stepgraph::Result<Servers> {
    Servers::from_json(&json!({ "mcpServers": { "s": entry } }))
}

fn names(tools: &[Tool]) -> Vec<&str> {
    tools.iter().map(|tool| &*tool.spec().name).collect()
}

/// What an agent's model is told after it makes this call, or `None` if the call awaits approval.
async fn try_call(tools: &[Tool], name: &str, arguments: Json) -> Result<Option<Message>> {
    let model = Scripted::new([
        Message::assistant("").calling(ToolCall::new(name, arguments)),
        Message::assistant("Done."),
    ]);
    let agent = Agent::new(Chat::new(model)).tools(tools.to_vec());
    let graph = agent.build("agent")?;
    let graph = graph.with_checkpointer(stepgraph::MemoryCheckpointer::new());
    let outcome = graph.thread("t").start(said("Go")).await?;
    let mut messages = outcome.state().messages.iter();
    Ok(messages.find(|message| message.role == Role::Tool).cloned())
}

async fn call(tools: &[Tool], name: &str, arguments: Json) -> Result<Message> {
    let result = try_call(tools, name, arguments).await?;
    Ok(result.ok_or("the call awaits approval")?)
}

#[track_caller]
fn assert_has(text: &str, expected: &str) {
    assert!(text.contains(expected), "no {expected:?} in {text:?}");
}
