//! Chat completions. The mock has OpenAI's rules, DeepSeek's rule that `reasoning_content` comes
//! back, and Google's rule that `extra_content` does.

use std::collections::HashSet;

use serde_json::{Value as Json, json};

use super::rules::*;
use super::script::*;

const FIELDS: &str = "model messages stream stream_options tools tool_choice response_format \
    reasoning_effort max_tokens max_completion_tokens temperature stop seed";

/// The ids of this mock's own calls begin with this.
const OWN_CALL: &str = "chatcmpl_";

fn extra_content(id: &str) -> Json {
    json!({ "google": { "thought_signature": format!("signed-{id}") } })
}

/// The rules of a reasoning model on Azure, whose deployment's name does not tell what it is.
pub(super) fn check_azure(body: &Json) -> Checked<Asked> {
    require(
        body.get("max_tokens").is_none(),
        "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    )?;
    require(
        body.get("temperature").is_none(),
        "Unsupported value: 'temperature' does not support 0 with this model.",
    )?;
    check(body)
}

pub(super) fn check(body: &Json) -> Checked<Asked> {
    require(
        has_only(body, FIELDS),
        "Unrecognized request argument supplied",
    )?;
    let tools = list(&body["tools"]);
    let name = |tool: &Json| text(&tool["function"]["name"]).to_owned();
    let mut callable: Vec<String> = tools.iter().map(name).collect();
    require(
        are_distinct_names(&callable),
        "Invalid 'tools.function.name': does not match pattern",
    )?;
    require(
        tools
            .iter()
            .all(|tool| is_plain_object(&tool["function"]["parameters"])),
        "Invalid schema for function",
    )?;
    require(
        !tools.is_empty() || (body.get("tools").is_none() && body.get("tool_choice").is_none()),
        "'tools' must not be empty, and 'tool_choice' is only allowed with it",
    )?;
    if body["tool_choice"] == "none" {
        callable.clear();
    }
    let format = body.pointer("/response_format/json_schema");
    require(
        format.is_none_or(is_openai_format),
        "Invalid schema for response_format",
    )?;

    let mut asked = Asked {
        callable,
        schema: format.map(|format| format["schema"].clone()),
        max_tokens: body["max_tokens"]
            .as_u64()
            .or(body["max_completion_tokens"].as_u64()),
        ..Asked::default()
    };
    check_messages(list(&body["messages"]), &mut asked)?;
    Ok(asked)
}

fn check_messages(messages: &[Json], asked: &mut Asked) -> Checked {
    require(!messages.is_empty(), "Invalid 'messages': empty array")?;
    let mut ids = HashSet::new();
    let mut open_calls = HashSet::new();
    for (position, message) in messages.iter().enumerate() {
        let calls = list(&message["tool_calls"]);
        let content = &message["content"];
        require(
            content.is_string() || !list(content).is_empty() || !calls.is_empty(),
            "Invalid value for 'content'",
        )?;
        require(
            message["role"] == "user" || list(content).iter().all(|part| part["type"] == "text"),
            "Images and files are only allowed for messages with role 'user'",
        )?;
        require(
            message.get("name").is_none_or(|name| is_name(text(name))),
            "Invalid 'messages.name': does not match pattern",
        )?;
        if message["role"] == "tool" {
            require(
                open_calls.remove(text(&message["tool_call_id"])),
                "messages with role 'tool' must be a response to a preceding message with 'tool_calls'",
            )?;
            asked.results += 1;
        }
        for call in calls {
            let id = text(&call["id"]);
            require(
                (1..=40).contains(&id.len()) && ids.insert(id),
                "Invalid or duplicate 'tool_calls.id'",
            )?;
            require(
                is_name(text(&call["function"]["name"])),
                "Invalid 'tool_calls.function.name'",
            )?;
            require(
                is_object_text(&call["function"]["arguments"]),
                "Invalid type for 'arguments'",
            )?;
            if id.starts_with(OWN_CALL) {
                require(
                    message["reasoning_content"] == THOUGHT,
                    "Missing `reasoning_content` field",
                )?;
                require(
                    call["extra_content"] == extra_content(id),
                    "Function call is missing a thought_signature",
                )?;
            }
            open_calls.insert(id);
        }
        asked.thoughts += usize::from(message["reasoning_content"] == THOUGHT);
        let result_follows = messages
            .get(position + 1)
            .is_some_and(|next| next["role"] == "tool");
        require(
            open_calls.is_empty() || result_follows,
            "An assistant message with 'tool_calls' must be followed by tool messages",
        )?;
    }
    Ok(())
}

pub(super) fn events(body: &Json, say: &Say, serial: usize) -> Vec<Json> {
    let mut deltas = vec![json!({ "role": "assistant", "content": null, "refusal": null })];
    deltas.extend(halves(THOUGHT).map(|half| json!({ "reasoning_content": half })));
    let field = if say.end == End::Refusal {
        "refusal"
    } else {
        "content"
    };
    deltas.extend(halves(&say.text).map(|half| json!({ field: half })));
    // The calls' pieces take turns, which only their indexes undo.
    let mut second_halves = Vec::new();
    for (index, (name, args)) in say.calls.iter().enumerate() {
        let id = format!("{OWN_CALL}{serial}_{index}");
        let args = args.to_string();
        let [first, second] = halves(&args);
        deltas.push(json!({ "tool_calls": [{
            "index": index, "id": id, "type": "function", "extra_content": extra_content(&id),
            "function": { "name": name, "arguments": first },
        }] }));
        second_halves.push(
            json!({ "tool_calls": [{ "index": index, "function": { "arguments": second } }] }),
        );
    }
    deltas.extend(second_halves);

    // Azure begins with a chunk that has no choices.
    let mut events = vec![json!({ "choices": [], "prompt_filter_results": [] })];
    for delta in deltas {
        events
            .push(json!({ "choices": [{ "delta": delta, "finish_reason": null }], "usage": null }));
    }
    let reason = match say.end {
        End::Normal if !say.calls.is_empty() => "tool_calls",
        End::Normal | End::Refusal => "stop",
        End::Length => "length",
        End::Filter => "content_filter",
        End::CutOff => return events,
        End::ErrorEvent => {
            events.push(json!({ "error": { "type": "server_error", "message": "Overloaded" } }));
            return events;
        }
    };
    events.push(json!({ "choices": [{ "delta": {}, "finish_reason": reason }] }));
    if body["stream_options"]["include_usage"] == true {
        events.push(json!({ "choices": [], "usage": {
            "prompt_tokens": 100, "prompt_tokens_details": { "cached_tokens": 60 },
            "completion_tokens": THINKING_TOKENS + 10,
            "completion_tokens_details": { "reasoning_tokens": THINKING_TOKENS },
        } }));
    }
    events
}
