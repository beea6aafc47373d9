//! OpenAI's Responses. Nothing is stored at OpenAI, so reasoning travels in its encrypted form.

use serde_json::{Value as Json, json};

use super::shared::{self, Block, CONTINUE, count, set, text};
use crate::model::error::ModelError;
use crate::model::message::{Message, Role, StopReason};
use crate::model::part::{Part, Reasoning};
use crate::model::provider::draft::Draft;
use crate::model::provider::failure::{self, invalid};
use crate::model::provider::name::gpt_generation;
use crate::model::provider::outgoing::Outgoing;
use crate::model::request::ToolChoice;
use crate::model::usage::Usage;

pub(in crate::model::provider) fn body(outgoing: &Outgoing) -> Result<Json, ModelError> {
    let request = &outgoing.request;
    if !request.stop.is_empty() {
        return Err(invalid("OpenAI's Responses have no `stop` sequences"));
    }
    let model = &outgoing.target.model;
    let mut input: Vec<Json> = request.messages.iter().flat_map(items).collect();
    if input.is_empty() {
        input.push(json!({ "role": "user", "content": CONTINUE }));
    }
    let mut body = json!({ "model": model, "input": input, "stream": true, "store": false });
    let never_reasons = gpt_generation(model).is_some_and(|generation| generation < 5);
    if !never_reasons {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }

    // Tools are strict by default on this wire, which would make every argument required.
    let tools = request.tools.iter().map(|tool| {
        json!({
            "type": "function", "name": tool.name, "description": tool.description,
            "parameters": tool.parameters, "strict": false,
        })
    });
    let tool_choice = match &request.tool_choice {
        ToolChoice::Auto => Json::Null,
        ToolChoice::None => json!("none"),
        ToolChoice::Required => json!("required"),
        ToolChoice::Tool(name) => json!({ "type": "function", "name": name }),
    };
    set(&mut body, "tools", tools.collect::<Json>());
    set(&mut body, "tool_choice", tool_choice);
    set(&mut body, "max_output_tokens", request.max_tokens);
    set(&mut body, "temperature", request.temperature);
    if let Some(effort) = request.reasoning_effort {
        body["reasoning"]["effort"] = json!(effort);
    }
    if let Some(schema) = &request.schema {
        body["text"]["format"] = shared::openai_format(schema);
        body["text"]["format"]["type"] = json!("json_schema");
    }
    Ok(body)
}

fn items(message: &Message) -> Vec<Json> {
    match message.role {
        Role::System => vec![json!({ "role": "system", "content": message.content })],
        Role::User => {
            vec![json!({ "role": "user", "content": content(&message.content, &message.parts) })]
        }
        Role::Tool => vec![json!({
            "type": "function_call_output", "call_id": message.tool_call_id,
            "output": content(&shared::result_text(message), &message.parts),
        })],
        Role::Assistant => reply_items(message),
    }
}

fn reply_items(message: &Message) -> Vec<Json> {
    let mut items = Vec::new();
    let mut phase = None;
    for block in shared::blocks(message) {
        match block {
            Block::Reasoning(reasoning) => {
                phase = reasoning
                    .extra_content
                    .as_ref()
                    .map(|extra| &extra["phase"]);
                items.extend(reasoning_item(reasoning));
            }
            Block::Text(text) => {
                let mut item = json!({ "role": "assistant", "content": text });
                set(&mut item, "phase", phase);
                items.push(item);
            }
            Block::Call(call) => items.push(json!({
                "type": "function_call", "call_id": call.id, "name": call.name,
                "arguments": call.args.to_string(),
            })),
        }
    }
    items
}

fn reasoning_item(reasoning: &Reasoning) -> Option<Json> {
    let mut summary = Vec::new();
    if !reasoning.text.is_empty() {
        summary.push(json!({ "type": "summary_text", "text": reasoning.text }));
    }
    Some(json!({
        "type": "reasoning", "id": reasoning.id.as_ref()?, "summary": summary,
        "encrypted_content": reasoning.encrypted.as_ref()?,
    }))
}

fn content(text: &str, parts: &[Part]) -> Json {
    if parts.is_empty() {
        return text.into();
    }
    let mut content = Vec::new();
    if !text.is_empty() {
        content.push(json!({ "type": "input_text", "text": text }));
    }
    for part in parts {
        content.push(match part {
            Part::Image(media) => json!({
                "type": "input_image", "image_url": shared::url(media),
                "detail": media.detail().unwrap_or("auto"),
            }),
            Part::File(media) if media.url().is_some() => {
                json!({ "type": "input_file", "file_url": media.url() })
            }
            Part::File(media) => json!({
                "type": "input_file", "filename": media.name().unwrap_or("file.pdf"),
                "file_data": shared::url(media),
            }),
            Part::Reasoning(_) => continue,
        });
    }
    content.into()
}

pub(in crate::model::provider) fn read(event: &Json, draft: &mut Draft) -> Result<(), ModelError> {
    let index = count(&event["output_index"]);
    let delta = text(&event["delta"]);
    let item = &event["item"];
    let kind = text(&event["type"]);
    match kind.trim_start_matches("response.") {
        "output_text.delta" => draft.add_text(delta),
        "refusal.delta" => {
            draft.is_refusal = true;
            draft.add_text(delta);
        }
        "reasoning_summary_text.delta" | "reasoning_text.delta" => draft.add_reasoning(delta),
        "reasoning_summary_part.added" if count(&event["summary_index"]) > 0 => {
            draft.add_reasoning("\n\n")
        }
        "function_call_arguments.delta" => draft.add_args(index, delta),
        "output_item.added" if item["type"] == "reasoning" => draft.begin_reasoning(),
        "output_item.added" if item["type"] == "function_call" => {
            draft.begin_call(index, text(&item["call_id"]), text(&item["name"]));
        }
        "output_item.done" => read_whole_item(item, index, draft),
        "completed" | "incomplete" | "failed" => return read_end(kind, &event["response"], draft),
        "error" => return Err(failure::from_event(event)),
        _ => {}
    }
    Ok(())
}

fn read_whole_item(item: &Json, index: u64, draft: &mut Draft) {
    match text(&item["type"]) {
        "reasoning" => {
            let reasoning = draft.reasoning();
            reasoning.id = item["id"].as_str().map(String::from);
            reasoning.encrypted = item["encrypted_content"].as_str().map(String::from);
        }
        "message" if item["phase"].is_string() => {
            draft.reasoning().extra_content = Some(json!({ "phase": item["phase"] }));
        }
        // Some servers stream no pieces of a call.
        "function_call" => {
            if draft.call(index).is_none() {
                draft.begin_call(index, text(&item["call_id"]), text(&item["name"]));
            }
            if draft.call(index).is_some_and(|call| call.args.is_empty()) {
                draft.add_args(index, text(&item["arguments"]));
            }
        }
        _ => {}
    }
}

fn read_end(kind: &str, response: &Json, draft: &mut Draft) -> Result<(), ModelError> {
    let usage = &response["usage"];
    draft.usage = Usage {
        input: count(&usage["input_tokens"]),
        output: count(&usage["output_tokens"]),
        cached: count(&usage["input_tokens_details"]["cached_tokens"]),
        cache_written: count(&usage["input_tokens_details"]["cache_write_tokens"]),
        reasoning: count(&usage["output_tokens_details"]["reasoning_tokens"]),
    };
    draft.is_closed = true;
    draft.stop_reason = Some(match kind {
        "response.completed" => StopReason::End,
        "response.failed" => return Err(failure::from_event(&response["error"])),
        _ if response["incomplete_details"]["reason"] == "content_filter" => StopReason::Filter,
        _ => StopReason::Length,
    });
    Ok(())
}
