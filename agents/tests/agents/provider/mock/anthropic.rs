//! Anthropic's Messages, as a Claude 5 model serves them.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value as Json, json};

use super::rules::*;
use super::script::*;

const FIELDS: &str = "model max_tokens messages system stream tools tool_choice thinking \
    output_config stop_sequences cache_control metadata service_tier";

/// Binds a thought to the system prompt, the tools and the messages before it.
fn signature(body: &Json, position: usize, thought: &str) -> String {
    let earlier = &list(&body["messages"])[..position];
    let mut hasher = DefaultHasher::new();
    json!([body["system"], body["tools"], earlier, thought])
        .to_string()
        .hash(&mut hasher);
    format!("claude{:x}", hasher.finish())
}

pub(super) fn check(body: &Json) -> Checked<Asked> {
    require(
        body.get("temperature").is_none(),
        "`temperature` is deprecated for this model",
    )?;
    require(has_only(body, FIELDS), "Extra inputs are not permitted")?;
    require(body["max_tokens"].is_u64(), "max_tokens: Field required")?;
    require(
        body["thinking"]["type"] != "enabled",
        "thinking.type.enabled is not supported",
    )?;

    let tools = list(&body["tools"]);
    let mut callable: Vec<String> = tools
        .iter()
        .map(|tool| text(&tool["name"]).into())
        .collect();
    require(
        are_distinct_names(&callable),
        "tool names must be unique and match the pattern",
    )?;
    require(
        tools
            .iter()
            .all(|tool| is_plain_object(&tool["input_schema"])),
        "input_schema must be an object, without oneOf, allOf or anyOf at the top level",
    )?;
    require(
        is_choice_among(
            body.get("tool_choice"),
            &body["tool_choice"]["name"],
            &callable,
        ),
        "tool_choice may only be specified while providing tools",
    )?;
    if body["tool_choice"]["type"] == "none" {
        callable.clear();
    }

    let schema = body.pointer("/output_config/format/schema");
    let is_supported = |schema: &Json| {
        let keywords = "type properties required additionalProperties items anyOf allOf enum \
            const description title format $ref $defs default";
        has_only(schema, keywords) && is_closed(schema) && has_known_format(schema)
    };
    require(
        schema.is_none_or(|schema| everywhere(schema, &is_supported)),
        "output_config.format.schema: a keyword is not supported",
    )?;

    let mut asked = Asked {
        callable,
        schema: schema.cloned(),
        max_tokens: body["max_tokens"].as_u64(),
        ..Asked::default()
    };
    check_messages(body, &mut asked)?;
    Ok(asked)
}

fn check_messages(body: &Json, asked: &mut Asked) -> Checked {
    let messages = list(&body["messages"]);
    require(
        messages.last().is_some_and(|last| last["role"] == "user"),
        "The conversation must end with a user message",
    )?;
    let mut ids = HashSet::new();
    let mut open_calls = HashSet::new();
    for (position, message) in messages.iter().enumerate() {
        let blocks = list(&message["content"]);
        require(
            !blocks.is_empty(),
            "all messages must have non-empty content",
        )?;
        let leading = blocks
            .iter()
            .take_while(|block| block["type"] == "tool_result");
        let mut expected = std::mem::take(&mut open_calls);
        let mut answered = leading.map(|block| text(&block["tool_use_id"]));
        let results = blocks
            .iter()
            .filter(|block| block["type"] == "tool_result")
            .count();
        require(
            results == expected.len()
                && answered.all(|id| expected.remove(id))
                && expected.is_empty(),
            "each tool_use must have one tool_result immediately after",
        )?;
        asked.results += results;

        for block in blocks {
            match text(&block["type"]) {
                "tool_use" => {
                    let id = text(&block["id"]);
                    require(
                        is_name(id) && ids.insert(id),
                        "tool_use ids must be unique and match the pattern",
                    )?;
                    require(
                        is_name(text(&block["name"])),
                        "tool_use.name should match the pattern",
                    )?;
                    require(
                        block["input"].is_object(),
                        "tool_use.input should be a valid dictionary",
                    )?;
                    open_calls.insert(id);
                }
                "thinking" => {
                    require(
                        block["signature"] == signature(body, position, text(&block["thinking"])),
                        "Invalid `signature` in `thinking` block",
                    )?;
                    asked.thoughts += 1;
                }
                "tool_result" => {
                    let content = list(&block["content"]);
                    require(
                        block["is_error"] != true || !content.is_empty(),
                        "content cannot be empty if is_error is true",
                    )?;
                    content.iter().try_for_each(check_content)?;
                }
                _ => check_content(block)?,
            }
        }
    }
    Ok(())
}

fn check_content(block: &Json) -> Checked {
    let media_types = match text(&block["type"]) {
        "image" => "image/jpeg image/png image/gif image/webp",
        "document" => "application/pdf text/plain",
        _ => {
            let is_blank = text(&block["text"]).trim().is_empty();
            return require(
                !is_blank,
                "text content blocks must contain non-whitespace text",
            );
        }
    };
    let source = &block["source"];
    require(
        source["type"] == "url" || is_among(text(&source["media_type"]), media_types),
        "media_type is not supported",
    )
}

pub(super) fn events(body: &Json, say: &Say, serial: usize) -> Vec<Json> {
    let signature = signature(body, list(&body["messages"]).len(), THOUGHT);
    let thinking =
        halves(THOUGHT).map(|half| json!({ "type": "thinking_delta", "thinking": half }));
    let mut thinking = thinking.to_vec();
    thinking.push(json!({ "type": "signature_delta", "signature": signature }));
    let mut blocks = vec![(
        json!({ "type": "thinking", "thinking": "", "signature": "" }),
        thinking,
    )];
    if !say.text.is_empty() {
        let deltas = halves(&say.text).map(|half| json!({ "type": "text_delta", "text": half }));
        blocks.push((json!({ "type": "text", "text": "" }), deltas.into()));
    }
    for (position, (name, args)) in say.calls.iter().enumerate() {
        let id = format!("toolu_{serial}_{position}");
        // A call without arguments streams no JSON at all.
        let args = if *args == json!({}) {
            String::new()
        } else {
            args.to_string()
        };
        let deltas =
            halves(&args).map(|half| json!({ "type": "input_json_delta", "partial_json": half }));
        blocks.push((
            json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
            deltas.into(),
        ));
    }

    let usage = json!({
        "input_tokens": 15, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 25,
        "output_tokens": 1,
    });
    let mut events = vec![
        json!({ "type": "message_start", "message": { "role": "assistant", "usage": usage } }),
        json!({ "type": "ping" }),
    ];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
        for delta in deltas {
            events.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        }
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let reason = match say.end {
        End::Normal if say.calls.is_empty() => "end_turn",
        End::Normal => "tool_use",
        End::Length => "max_tokens",
        End::Filter | End::Refusal => "refusal",
        End::CutOff => return events,
        End::ErrorEvent => {
            let error = json!({ "type": "overloaded_error", "message": "Overloaded" });
            events.push(json!({ "type": "error", "error": error }));
            return events;
        }
    };
    let usage = json!({
        "input_tokens": null,
        "output_tokens": THINKING_TOKENS + 10,
        "output_tokens_details": { "thinking_tokens": THINKING_TOKENS },
    });
    events.push(
        json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage }),
    );
    events.push(json!({ "type": "message_stop" }));
    events
}
