//! A model that lets the `research` example run without a key.

use serde_json::json;
use stepgraph_agents::model::{Message, Request, Scripted, ToolCall};

/// Plays every part of the `research` example. Each reply follows from its request alone, and text
/// replies quote what they were given.
pub fn researching_model() -> Scripted {
    Scripted::from_fn(|request| Ok(reply_to(request)))
}

fn reply_to(request: &Request) -> Message {
    if request.schema.is_some() {
        return Message::assistant(json!({ "question": "On which route?" }).to_string());
    }
    let task = &request.messages[1].content;
    let has_results = request.messages.len() > 2;
    let calls = match request.tools.first().map(|tool| tool.name.as_str()) {
        None => return Message::assistant(task.trim()),
        Some(_) if has_results => return Message::assistant("That is all."),
        Some("research") => ["night trains", "flights"]
            .map(|topic| ToolCall::new("research", json!({ "topic": topic }))),
        Some(_) => ["prices", "times"].map(|aspect| {
            ToolCall::new("search", json!({ "query": format!("{aspect} of {task}") }))
        }),
    };
    calls
        .into_iter()
        .fold(Message::assistant(""), Message::calling)
}
