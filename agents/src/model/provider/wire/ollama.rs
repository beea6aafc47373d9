//! Ollama's `/api/chat`.

use std::collections::HashMap;

use serde_json::{Value as Json, json};

use super::shared::{self, CONTINUE, count, list, set, text};
use crate::model::error::ModelError;
use crate::model::message::{Message, Role, StopReason};
use crate::model::provider::draft::Draft;
use crate::model::provider::outgoing::Outgoing;
use crate::model::provider::schema;
use crate::model::request::{ReasoningEffort, ToolChoice};
use crate::model::usage::Usage;

pub(in crate::model::provider) fn body(outgoing: &mut Outgoing) -> Json {
    // The wire has no tool choice, so the model is offered only the tools that it may call.
    let request = &mut outgoing.request;
    match &request.tool_choice {
        ToolChoice::None => request.tools.clear(),
        ToolChoice::Tool(name) => request.tools.retain(|tool| tool.name == *name),
        ToolChoice::Auto | ToolChoice::Required => {}
    }
    outgoing.ask_for_call();
    outgoing.show_schema();

    let request = &outgoing.request;
    let model = &outgoing.target.model;
    let tools_by_call = shared::tools_by_call(&request.messages);
    let mut messages: Vec<Json> = request
        .messages
        .iter()
        .map(|given| message(given, &tools_by_call))
        .collect();
    if messages.is_empty() {
        messages.push(json!({ "role": "user", "content": CONTINUE }));
    }
    let mut options = json!({});
    set(&mut options, "num_predict", request.max_tokens);
    set(&mut options, "temperature", request.temperature);
    set(&mut options, "stop", &request.stop);

    let mut body = json!({ "model": model, "messages": messages, "stream": true });
    // Ollama would drop the oldest messages without a word. Told of it, `Chat` cuts them and says so.
    body["truncate"] = json!(false);
    set(&mut body, "options", options);
    set(
        &mut body,
        "tools",
        request.tools.iter().map(shared::function).collect::<Json>(),
    );
    set(
        &mut body,
        "format",
        request.schema.as_ref().map(schema::plain),
    );
    set(
        &mut body,
        "think",
        request.reasoning_effort.map(|effort| think(effort, model)),
    );
    body
}

/// Only gpt-oss has levels. Other models think or do not.
fn think(effort: ReasoningEffort, model: &str) -> Json {
    match effort {
        ReasoningEffort::None => json!(false),
        _ if !model.contains("gpt-oss") => json!(true),
        _ => json!(effort.max(ReasoningEffort::Low)),
    }
}

fn message(message: &Message, tools_by_call: &HashMap<&str, &str>) -> Json {
    let mut written = match message.role {
        Role::System => json!({ "role": "system", "content": message.content }),
        Role::User => json!({ "role": "user", "content": message.content }),
        Role::Assistant => json!({ "role": "assistant", "content": message.content }),
        Role::Tool => json!({
            "role": "tool", "content": shared::result_text(message), "tool_call_id": message.tool_call_id,
            "tool_name": message.tool_call_id.as_deref().and_then(|id| tools_by_call.get(id)),
        }),
    };
    let images = message
        .parts
        .iter()
        .filter_map(|part| part.media()?.to_base64());
    let calls = message.tool_calls.iter().map(
        |call| json!({ "id": call.id, "function": { "name": call.name, "arguments": call.args } }),
    );
    let thinking = message.reasoning().next().map(|reasoning| &reasoning.text);
    set(&mut written, "images", images.collect::<Json>());
    set(&mut written, "tool_calls", calls.collect::<Json>());
    set(&mut written, "thinking", thinking);
    written
}

pub(in crate::model::provider) fn read(event: &Json, draft: &mut Draft) -> Result<(), ModelError> {
    let message = &event["message"];
    draft.add_reasoning(text(&message["thinking"]));
    draft.add_text(text(&message["content"]));
    for call in list(&message["tool_calls"]) {
        let index = draft.next_index();
        draft.begin_call(index, text(&call["id"]), text(&call["function"]["name"]));
        draft.add_args(index, &call["function"]["arguments"].to_string());
    }
    if event["done"] == true {
        draft.is_closed = true;
        draft.usage = Usage::new(
            count(&event["prompt_eval_count"]),
            count(&event["eval_count"]),
        );
        draft.stop_reason = match text(&event["done_reason"]) {
            "stop" | "" => Some(StopReason::End),
            "length" => Some(StopReason::Length),
            other => {
                return Err(ModelError::permanent(format!(
                    "the reply ended with `{other}`"
                )));
            }
        };
    }
    Ok(())
}
