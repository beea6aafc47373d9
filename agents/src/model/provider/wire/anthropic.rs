//! Anthropic's Messages.

use genai::adapter::AdapterKind;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::shared::{self, Block, CONTINUE, Speaker, Turns, count, set, text};
use crate::model::error::ModelError;
use crate::model::message::{Message, Role, StopReason};
use crate::model::part::{Part, Reasoning};
use crate::model::provider::draft::Draft;
use crate::model::provider::failure::invalid;
use crate::model::provider::name::claude_version;
use crate::model::provider::outgoing::Outgoing;
use crate::model::provider::schema::{self, Dialect};
use crate::model::request::{ReasoningEffort, ToolChoice};

const FIRST_ADAPTIVE: (u32, u32) = (4, 6);
/// From this version on, a thinking block is valid only after the very request that it answered.
const FIRST_BINDING: (u32, u32) = (5, 0);
const LEAST_BUDGET: u32 = 1024;

pub(in crate::model::provider) fn body(outgoing: &mut Outgoing) -> Result<Json, ModelError> {
    let version = claude_version(&outgoing.target.model);
    let max_tokens = outgoing.request.max_tokens.unwrap_or(most_tokens(version));
    let mut body = json!({ "max_tokens": max_tokens, "stream": true });
    if outgoing.target.vendor == AdapterKind::Vertex {
        body["anthropic_version"] = json!("vertex-2023-10-16");
    } else {
        body["model"] = json!(outgoing.target.model);
    }
    add_thinking(outgoing, version, max_tokens, &mut body)?;
    if let Some(schema) = &outgoing.request.schema {
        match schema::strict(schema, Dialect::Anthropic) {
            Some(schema) => {
                body["output_config"]["format"] = json!({ "type": "json_schema", "schema": schema })
            }
            None => {
                outgoing.show_schema();
                outgoing.leave_out("schema");
            }
        }
    }

    let request = &outgoing.request;
    let tools = request.tools.iter().map(|tool| {
        json!({ "name": tool.name, "description": tool.description, "input_schema": tool.parameters })
    });
    let tool_choice = match &request.tool_choice {
        ToolChoice::Auto => Json::Null,
        ToolChoice::None => json!({ "type": "none" }),
        ToolChoice::Required => json!({ "type": "any" }),
        ToolChoice::Tool(name) => json!({ "type": "tool", "name": name }),
    };
    set(&mut body, "system", shared::instructions(&request.messages));
    set(&mut body, "tools", tools.collect::<Json>());
    set(&mut body, "tool_choice", tool_choice);
    set(&mut body, "temperature", request.temperature);
    set(&mut body, "stop_sequences", &request.stop);
    if request.cache_prompt {
        body["cache_control"] = json!({ "type": "ephemeral" });
    }
    add_messages(outgoing, version >= Some(FIRST_BINDING), &mut body);
    Ok(body)
}

/// The wire requires a limit, and refuses one above the model's own.
fn most_tokens(version: Option<(u32, u32)>) -> u32 {
    match version {
        Some((3, 0)) => 4096,
        Some((3, 5)) => 8192,
        Some((4, 0 | 1)) => 32_000,
        _ => 64_000,
    }
}

fn add_thinking(
    outgoing: &mut Outgoing,
    version: Option<(u32, u32)>,
    max_tokens: u32,
    body: &mut Json,
) -> Result<(), ModelError> {
    let (level, budget) = match outgoing.request.reasoning_effort {
        None => return Ok(()),
        Some(ReasoningEffort::None) => {
            body["thinking"] = json!({ "type": "disabled" });
            return Ok(());
        }
        Some(ReasoningEffort::Minimal) => ("low", LEAST_BUDGET),
        Some(ReasoningEffort::Low) => ("low", 2048),
        Some(ReasoningEffort::Medium) => ("medium", 8192),
        Some(ReasoningEffort::High) => ("high", 24_000),
    };
    if version >= Some(FIRST_ADAPTIVE) {
        body["thinking"] = json!({ "type": "adaptive", "display": "summarized" });
        body["output_config"]["effort"] = json!(level);
    } else if outgoing.forces_call() || continues_without_thinking(&outgoing.request.messages) {
        outgoing.leave_out("reasoning_effort");
        return Ok(());
    } else if max_tokens <= LEAST_BUDGET {
        return Err(invalid(
            "`reasoning_effort` needs `max_tokens` above 1024, since thinking counts against it",
        ));
    } else {
        let budget = budget.min(max_tokens / 2).max(LEAST_BUDGET);
        body["thinking"] = json!({ "type": "enabled", "budget_tokens": budget });
    }
    outgoing.leave_out_temperature();
    Ok(())
}

/// A model with a thinking budget cannot begin to think in the middle of its turn.
fn continues_without_thinking(messages: &[Message]) -> bool {
    let turn = messages
        .iter()
        .rev()
        .take_while(|message| message.role != Role::User);
    let first_reply = turn
        .filter(|message| message.role == Role::Assistant)
        .last();
    first_reply.is_some_and(|reply| reply.reasoning().next().is_none())
}

/// A block of a turn. Reasoning stays as it is until it is known whether it is still valid.
enum Content<'a> {
    Ready(Json),
    Reasoning(&'a Reasoning),
}

/// Writes the messages. If the model `binds` its thinking, a block is sent only if all that comes
/// before it is as it was when the block was made, which a running digest tells.
fn add_messages(outgoing: &mut Outgoing, binds: bool, body: &mut Json) {
    let turns = turns_of(&outgoing.request.messages);

    let mut digest = Sha256::new_with_prefix(json!([body["system"], body["tools"]]).to_string());
    let so_far = |digest: &Sha256| hex::encode(&digest.clone().finalize()[..16]);
    let mut has_stale_reasoning = false;
    let mut messages = Vec::new();
    for (speaker, contents) in turns.finish(|| Content::Ready(text_block(CONTINUE))) {
        let binding = json!({ "binding": so_far(&digest) });
        let mut blocks = Vec::new();
        for content in contents {
            match content {
                Content::Ready(block) => blocks.push(block),
                Content::Reasoning(reasoning)
                    if binds && reasoning.extra_content.as_ref() != Some(&binding) =>
                {
                    has_stale_reasoning = true;
                }
                Content::Reasoning(reasoning) => blocks.extend(thinking_block(reasoning)),
            }
        }
        let role = if speaker == Speaker::User {
            "user"
        } else {
            "assistant"
        };
        let mut message = json!({ "role": role, "content": blocks });
        if binds {
            // A store may give a call's arguments back in another order.
            message.sort_all_objects();
            digest.update(message.to_string());
        }
        messages.push(message);
    }
    body["messages"] = messages.into();
    outgoing.binding = binds.then(|| so_far(&digest));
    if has_stale_reasoning {
        outgoing.leave_out("reasoning");
    }
}

fn turns_of(messages: &[Message]) -> Turns<Content<'_>> {
    let mut turns = Turns::new();
    for message in messages {
        match message.role {
            Role::System => {}
            Role::User => turns.add(
                Speaker::User,
                content(message).into_iter().map(Content::Ready).collect(),
            ),
            Role::Tool => turns.add(Speaker::User, vec![Content::Ready(result(message))]),
            Role::Assistant => turns.add(
                Speaker::Model,
                shared::blocks(message)
                    .into_iter()
                    .map(reply_block)
                    .collect(),
            ),
        }
    }
    turns
}

fn text_block(text: &str) -> Json {
    json!({ "type": "text", "text": text })
}

fn reply_block(block: Block<'_>) -> Content<'_> {
    match block {
        Block::Reasoning(reasoning) => Content::Reasoning(reasoning),
        Block::Text(text) => Content::Ready(text_block(text)),
        Block::Call(call) => Content::Ready(
            json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.args }),
        ),
    }
}

/// A block that was cut off before its signature cannot go back.
fn thinking_block(reasoning: &Reasoning) -> Option<Json> {
    if let Some(data) = &reasoning.encrypted {
        return Some(json!({ "type": "redacted_thinking", "data": data }));
    }
    let signature = reasoning.signature.as_ref()?;
    Some(json!({ "type": "thinking", "thinking": reasoning.text, "signature": signature }))
}

fn content(message: &Message) -> Vec<Json> {
    let mut blocks = Vec::new();
    if !message.content.trim().is_empty() {
        blocks.push(text_block(&message.content));
    }
    for part in &message.parts {
        let (mut block, media) = match part {
            Part::Image(media) => (json!({ "type": "image" }), media),
            Part::File(media) => (json!({ "type": "document", "title": media.name() }), media),
            Part::Reasoning(_) => continue,
        };
        block["source"] = match media.url() {
            Some(url) => json!({ "type": "url", "url": url }),
            None => {
                json!({ "type": "base64", "media_type": media.mime(), "data": media.to_base64() })
            }
        };
        blocks.push(block);
    }
    blocks
}

fn result(message: &Message) -> Json {
    let mut result = json!({ "type": "tool_result", "tool_use_id": message.tool_call_id });
    let mut content = content(message);
    if message.is_error {
        result["is_error"] = json!(true);
        if content.is_empty() {
            content.push(text_block("Error"));
        }
    }
    set(&mut result, "content", content);
    result
}

pub(in crate::model::provider) fn read(event: &Json, draft: &mut Draft) -> Result<(), ModelError> {
    let index = count(&event["index"]);
    match text(&event["type"]) {
        "message_start" => read_usage(&event["message"]["usage"], draft),
        "content_block_start" => {
            let block = &event["content_block"];
            match text(&block["type"]) {
                "tool_use" => {
                    draft.begin_call(index, text(&block["id"]), text(&block["name"]));
                }
                "thinking" => draft.begin_reasoning(),
                "redacted_thinking" => {
                    draft.begin_reasoning();
                    draft.reasoning().encrypted = Some(text(&block["data"]).into());
                }
                _ => {}
            }
            read_delta(block, index, draft);
        }
        "content_block_delta" => read_delta(&event["delta"], index, draft),
        "message_delta" => {
            read_usage(&event["usage"], draft);
            draft.stop_reason = match text(&event["delta"]["stop_reason"]) {
                "" => draft.stop_reason,
                "end_turn" | "stop_sequence" | "tool_use" => Some(StopReason::End),
                "max_tokens" | "model_context_window_exceeded" => Some(StopReason::Length),
                "refusal" => Some(StopReason::Refusal),
                other => {
                    return Err(ModelError::permanent(format!(
                        "the reply ended with `{other}`"
                    )));
                }
            };
        }
        "message_stop" => draft.is_closed = true,
        _ => {}
    }
    Ok(())
}

fn read_delta(delta: &Json, index: u64, draft: &mut Draft) {
    draft.add_text(text(&delta["text"]));
    draft.add_reasoning(text(&delta["thinking"]));
    draft.add_args(index, text(&delta["partial_json"]));
    let signature = text(&delta["signature"]);
    if !signature.is_empty() {
        draft
            .reasoning()
            .signature
            .get_or_insert_default()
            .push_str(signature);
    }
}

/// Each count is a total so far, and may be missing. The wire's input leaves out the cached tokens.
fn read_usage(given: &Json, draft: &mut Draft) {
    let usage = &mut draft.usage;
    let uncached = usage
        .input
        .saturating_sub(usage.cached)
        .saturating_sub(usage.cache_written);
    let latest = |field: &str, known: u64| given[field].as_u64().unwrap_or(known);
    usage.cached = latest("cache_read_input_tokens", usage.cached);
    usage.cache_written = latest("cache_creation_input_tokens", usage.cache_written);
    usage.input = latest("input_tokens", uncached)
        .saturating_add(usage.cached)
        .saturating_add(usage.cache_written);
    usage.output = latest("output_tokens", usage.output);
    usage.reasoning = usage
        .reasoning
        .max(count(&given["output_tokens_details"]["thinking_tokens"]));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::call::ToolCall;
    use crate::model::provider::name::Name;
    use crate::model::provider::quirks::Quirks;
    use crate::model::provider::target::Target;
    use crate::model::request::Request;

    async fn body_for(model: &str, request: &Request) -> Result<Json, ModelError> {
        let target = Target::resolve(&Name::parse(model.into())?, None, None).await?;
        let mut quirks = Quirks::default();
        quirks.add_known(&target.model);
        body(&mut Outgoing::new(request, &target, quirks)?)
    }

    #[tokio::test]
    async fn an_older_model_gets_a_temperature_or_a_budget_below_its_limit()
    -> Result<(), ModelError> {
        let request = Request::instruct("Be brief.", "Hi");
        let body = body_for("claude-3-5-haiku-20241022", &request).await?;
        assert_eq!(
            [&body["temperature"], &body["max_tokens"]],
            [&json!(0.0), &json!(8192)]
        );

        let body = body_for("claude-sonnet-4-5-high", &request.clone().max_tokens(4000)).await?;
        assert_eq!(
            body["thinking"],
            json!({ "type": "enabled", "budget_tokens": 2000 })
        );
        assert_eq!(body.get("temperature"), None);
        assert!(
            body_for("claude-sonnet-4-5-high", &request.clone().max_tokens(50))
                .await
                .is_err()
        );

        let call = ToolCall::new("read", json!({}));
        let mut begun_elsewhere = request;
        begun_elsewhere
            .messages
            .push(Message::assistant("").calling(call.clone()));
        begun_elsewhere.messages.push(Message::tool(&call, "ok"));
        let body = body_for("claude-sonnet-4-5-high", &begun_elsewhere).await?;
        assert_eq!(body.get("thinking"), None);
        Ok(())
    }

    #[tokio::test]
    async fn blocks_go_back_in_the_order_in_which_they_came() -> Result<(), ModelError> {
        let blocks = json!([
            { "type": "redacted_thinking", "data": "sealed" },
            { "type": "text", "text": "First." },
            { "type": "thinking", "thinking": "Hm.", "signature": "signed" },
            { "type": "tool_use", "id": "toolu_1", "name": "read", "input": {} },
        ]);
        let mut draft = Draft::default();
        for (index, block) in shared::list(&blocks).iter().enumerate() {
            read(
                &json!({ "type": "content_block_start", "index": index, "content_block": block }),
                &mut draft,
            )?;
        }
        draft.stop_reason = Some(StopReason::End);
        let mut reply = draft.finish()?;
        let mut request = Request::new([Message::user("Hi")]);
        let target = Target::resolve(&Name::parse("claude-opus-4-7".into())?, None, None).await?;
        Outgoing::new(&request, &target, Quirks::default())?.complete(&mut reply);

        request.messages.push(reply.message);
        assert_eq!(
            body_for("claude-opus-4-7", &request).await?["messages"][1]["content"],
            blocks
        );
        Ok(())
    }
}
