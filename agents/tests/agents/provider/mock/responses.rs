//! OpenAI's Responses, as a reasoning model serves them.

use std::collections::HashSet;

use serde_json::{Value as Json, json};

use super::rules::*;
use super::script::*;

const FIELDS: &str = "model input instructions stream store include tools tool_choice text \
    reasoning max_output_tokens metadata service_tier prompt_cache_key prompt_cache_options";

pub(super) fn check(body: &Json) -> Checked<Asked> {
    require(
        body.get("temperature").is_none(),
        "Unsupported parameter: 'temperature'",
    )?;
    require(has_only(body, FIELDS), "Unknown parameter")?;
    let max_tokens = body["max_output_tokens"].as_u64();
    require(
        max_tokens.is_none_or(|limit| limit >= 16),
        "max_output_tokens must be at least 16",
    )?;

    let tools = list(&body["tools"]);
    let mut callable: Vec<String> = tools
        .iter()
        .map(|tool| text(&tool["name"]).into())
        .collect();
    require(
        are_distinct_names(&callable),
        "Invalid 'tools.name': does not match pattern",
    )?;
    require(
        tools
            .iter()
            .all(|tool| is_plain_object(&tool["parameters"])),
        "Invalid schema for function",
    )?;
    require(
        is_choice_among(
            body.get("tool_choice"),
            &body["tool_choice"]["name"],
            &callable,
        ),
        "tool_choice must be specified with 'tools'",
    )?;
    if body["tool_choice"] == "none" {
        callable.clear();
    }
    let format = body.pointer("/text/format");
    require(
        format.is_none_or(is_openai_format),
        "Invalid schema for response_format",
    )?;

    let mut asked = Asked {
        callable,
        schema: format.map(|format| format["schema"].clone()),
        max_tokens,
        ..Asked::default()
    };
    check_input(list(&body["input"]), &mut asked)?;
    Ok(asked)
}

fn check_input(input: &[Json], asked: &mut Asked) -> Checked {
    require(
        !input.is_empty(),
        "One of 'input' or 'previous_response_id' must be provided",
    )?;
    let mut ids = HashSet::new();
    let mut open_calls = HashSet::new();
    for (position, item) in input.iter().enumerate() {
        let id = text(&item["call_id"]);
        match text(&item["type"]) {
            "reasoning" => {
                require(
                    item["encrypted_content"] == format!("sealed-{}", text(&item["id"])),
                    "The encrypted content could not be verified",
                )?;
                let next = input.get(position + 1).unwrap_or(&Json::Null);
                require(
                    next["role"] == "assistant"
                        || is_among(text(&next["type"]), "function_call reasoning"),
                    "Item of type 'reasoning' was provided without its required following item",
                )?;
                asked.thoughts += 1;
            }
            "function_call" => {
                require(
                    (1..=64).contains(&id.len()) && ids.insert(id),
                    "Invalid or duplicate 'call_id'",
                )?;
                require(
                    is_name(text(&item["name"])),
                    "Invalid 'input.name': does not match pattern",
                )?;
                require(
                    is_object_text(&item["arguments"]),
                    "Invalid type for 'arguments'",
                )?;
                open_calls.insert(id);
            }
            "function_call_output" => {
                require(
                    open_calls.remove(id),
                    "No tool call found for function call output",
                )?;
                list(&item["output"]).iter().try_for_each(check_part)?;
                asked.results += 1;
            }
            _ => {
                let content = &item["content"];
                require(
                    content.is_string()
                        || (item["role"] != "assistant" && !list(content).is_empty()),
                    "Invalid 'content' of a message",
                )?;
                list(content).iter().try_for_each(check_part)?;
            }
        }
    }
    require(
        open_calls.is_empty(),
        "No tool output found for function call",
    )
}

fn check_part(part: &Json) -> Checked {
    let is_whole = match text(&part["type"]) {
        "input_text" => part["text"].is_string(),
        "input_image" => part["image_url"].is_string(),
        "input_file" if part.get("file_url").is_some() => part.get("filename").is_none(),
        "input_file" => {
            text(&part["file_data"]).starts_with("data:") && part["filename"].is_string()
        }
        _ => false,
    };
    require(is_whole, "Invalid content part")
}

pub(super) fn events(body: &Json, say: &Say, serial: usize) -> Vec<Json> {
    let item = |stage: &str, index: usize, item: &Json| json!({ "type": format!("response.output_item.{stage}"), "output_index": index, "item": item });
    let deltas = |kind: &str, index: usize, whole: &str| {
        halves(whole).map(|half| {
            json!({ "type": format!("response.{kind}.delta"), "output_index": index, "delta": half })
        })
    };
    let id = format!("rs_{serial}");
    let mut reasoning = json!({ "type": "reasoning", "id": id, "summary": [] });
    let mut events = vec![
        json!({ "type": "response.created" }),
        item("added", 0, &reasoning),
    ];
    events.extend(deltas("reasoning_summary_text", 0, THOUGHT));
    reasoning["summary"] = json!([{ "type": "summary_text", "text": THOUGHT }]);
    if list(&body["include"]).contains(&json!("reasoning.encrypted_content")) {
        reasoning["encrypted_content"] = json!(format!("sealed-{id}"));
    }
    events.push(item("done", 0, &reasoning));

    let kind = if say.end == End::Refusal {
        "refusal"
    } else {
        "output_text"
    };
    events.extend(deltas(kind, 1, &say.text));
    for (position, (name, args)) in say.calls.iter().enumerate() {
        let index = position + 2;
        let mut call = json!({
            "type": "function_call", "id": format!("fc_{serial}_{position}"),
            "call_id": format!("call_{serial}_{position}"), "name": name, "arguments": "",
        });
        events.push(item("added", index, &call));
        events.extend(deltas("function_call_arguments", index, &args.to_string()));
        call["arguments"] = json!(args.to_string());
        events.push(item("done", index, &call));
    }

    let usage = json!({
        "input_tokens": 100, "input_tokens_details": { "cached_tokens": 60 },
        "output_tokens": THINKING_TOKENS + 10,
        "output_tokens_details": { "reasoning_tokens": THINKING_TOKENS },
    });
    let incomplete = |reason: &str| {
        let response = json!({ "usage": usage, "incomplete_details": { "reason": reason } });
        json!({ "type": "response.incomplete", "response": response })
    };
    events.push(match say.end {
        End::Normal | End::Refusal => {
            json!({ "type": "response.completed", "response": { "usage": usage, "error": null } })
        }
        End::Length => incomplete("max_output_tokens"),
        End::Filter => incomplete("content_filter"),
        End::CutOff => return events,
        End::ErrorEvent => {
            let error = json!({ "code": "server_error", "message": "Overloaded" });
            json!({ "type": "response.failed", "response": { "error": error } })
        }
    });
    events
}
