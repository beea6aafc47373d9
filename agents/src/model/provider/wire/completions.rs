//! OpenAI's chat completions, and the servers that are compatible with them.

use genai::adapter::AdapterKind;
use serde_json::{Value as Json, json};

use super::shared::{self, CONTINUE, count, list, set, text};
use crate::model::call::ToolCall;
use crate::model::error::ModelError;
use crate::model::message::{Message, Role, StopReason};
use crate::model::part::Part;
use crate::model::provider::draft::Draft;
use crate::model::provider::failure::unavailable;
use crate::model::provider::identifiers::legal_name;
use crate::model::provider::outgoing::Outgoing;
use crate::model::request::{ReasoningEffort, ToolChoice};
use crate::model::usage::Usage;

/// Servers put the reasoning's text in either field, and each takes it back only in its own.
const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];
/// OpenRouter's signed and encrypted reasoning.
const DETAILS: &str = "reasoning_details";
/// Fireworks would otherwise end a reply after about 2,000 tokens.
const FIREWORKS_MAX_TOKENS: u32 = 64_000;

pub(in crate::model::provider) fn body(outgoing: &mut Outgoing) -> Json {
    let target = outgoing.target;
    let mut body = json!({ "model": target.model, "stream": true, "stream_options": { "include_usage": true } });
    add_format(outgoing, &mut body);
    // Claude caches only when asked, and this wire has no field to ask with.
    if outgoing.request.cache_prompt && target.model.contains("claude") {
        outgoing.leave_out("cache_prompt");
    }

    // llama.cpp ignores a choice that names a tool. This says the same in words that it knows.
    let request = &mut outgoing.request;
    if let ToolChoice::Tool(name) = &request.tool_choice
        && target.is_own_url
        && !target.is_azure()
    {
        request.tools.retain(|tool| tool.name == *name);
        request.tool_choice = ToolChoice::Required;
    }

    body["messages"] = messages(&request.messages, target.vendor).into();
    let tool_choice = match &request.tool_choice {
        ToolChoice::Auto => Json::Null,
        ToolChoice::None => json!("none"),
        ToolChoice::Required => json!("required"),
        ToolChoice::Tool(name) => json!({ "type": "function", "function": { "name": name } }),
    };
    set(
        &mut body,
        "tools",
        request.tools.iter().map(shared::function).collect::<Json>(),
    );
    set(&mut body, "tool_choice", tool_choice);
    set(&mut body, "temperature", request.temperature);
    set(&mut body, "stop", &request.stop);

    let limit_field = if outgoing.quirks.refuses_max_tokens {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    let default_limit = (target.vendor == AdapterKind::Fireworks).then_some(FIREWORKS_MAX_TOKENS);
    set(&mut body, limit_field, request.max_tokens.or(default_limit));
    match (request.reasoning_effort, target.vendor) {
        (Some(ReasoningEffort::None), AdapterKind::DeepSeek) => {
            body["thinking"] = json!({ "type": "disabled" })
        }
        (effort, _) => set(&mut body, "reasoning_effort", effort),
    }
    body
}

fn add_format(outgoing: &mut Outgoing, body: &mut Json) {
    let Some(schema) = &outgoing.request.schema else {
        return;
    };
    if outgoing.quirks.refuses_schema {
        body["response_format"] = json!({ "type": "json_object" });
        outgoing.leave_out("schema");
    } else {
        body["response_format"] =
            json!({ "type": "json_schema", "json_schema": shared::openai_format(schema) });
    }
    let is_openai = outgoing.target.vendor == AdapterKind::OpenAI && !outgoing.target.is_own_url;
    if outgoing.quirks.refuses_schema || !is_openai {
        outgoing.show_schema();
    }
}

fn messages(thread: &[Message], vendor: AdapterKind) -> Vec<Json> {
    let mut messages = Vec::new();
    // A result holds only text, so its pictures and files follow the last result as a user's message.
    let mut attachments = Vec::new();
    for (position, message) in thread.iter().enumerate() {
        let mut written = match message.role {
            Role::System => json!({ "role": "system", "content": message.content }),
            Role::User if message.parts.is_empty() => {
                json!({ "role": "user", "content": message.content })
            }
            Role::User => {
                json!({ "role": "user", "content": content(&message.content, &message.parts) })
            }
            Role::Assistant => reply(message),
            Role::Tool => {
                let id = message.tool_call_id.as_deref().unwrap_or_default();
                if !message.parts.is_empty() {
                    attachments.extend(content(
                        &format!("The result of call {id} holds this:"),
                        &message.parts,
                    ));
                }
                json!({ "role": "tool", "tool_call_id": id, "content": shared::result_text(message) })
            }
        };
        if message.role != Role::Tool && vendor == AdapterKind::OpenAI {
            set(
                &mut written,
                "name",
                message.name.as_deref().map(legal_name),
            );
        }
        messages.push(written);
        let result_follows = thread
            .get(position + 1)
            .is_some_and(|next| next.role == Role::Tool);
        if !result_follows && !attachments.is_empty() {
            messages.push(json!({ "role": "user", "content": std::mem::take(&mut attachments) }));
        }
    }
    if messages.is_empty() {
        messages.push(json!({ "role": "user", "content": CONTINUE }));
    }
    messages
}

fn content(text: &str, parts: &[Part]) -> Vec<Json> {
    let mut content = Vec::new();
    if !text.is_empty() {
        content.push(json!({ "type": "text", "text": text }));
    }
    for part in parts {
        content.push(match part {
            Part::Image(media) => {
                let mut image = json!({ "url": shared::url(media) });
                set(&mut image, "detail", media.detail());
                json!({ "type": "image_url", "image_url": image })
            }
            Part::File(media) => {
                let file = json!({ "filename": media.name().unwrap_or("file.pdf"), "file_data": shared::url(media) });
                json!({ "type": "file", "file": file })
            }
            Part::Reasoning(_) => continue,
        });
    }
    content
}

fn reply(message: &Message) -> Json {
    let mut reply = json!({ "role": "assistant", "content": message.content });
    set(
        &mut reply,
        "tool_calls",
        message.tool_calls.iter().map(call).collect::<Json>(),
    );
    for reasoning in message.reasoning() {
        let extra = reasoning.extra_content.as_ref().unwrap_or(&Json::Null);
        if let Some(field) = REASONING_FIELDS
            .into_iter()
            .find(|field| extra["field"] == *field)
        {
            reply[field] = json!(reasoning.text);
        }
        set(&mut reply, DETAILS, &extra[DETAILS]);
    }
    reply
}

fn call(call: &ToolCall) -> Json {
    let function = json!({ "name": call.name, "arguments": call.args.to_string() });
    let mut written = json!({ "id": call.id, "type": "function", "function": function });
    set(&mut written, "extra_content", &call.extra_content);
    written
}

pub(in crate::model::provider) fn read(event: &Json, draft: &mut Draft) -> Result<(), ModelError> {
    // Groq has a place of its own for the usage.
    for usage in [&event["usage"], &event["x_groq"]["usage"]] {
        if usage.is_object() {
            draft.usage = read_usage(usage);
        }
    }
    let choice = &event["choices"][0];
    let delta = &choice["delta"];
    read_reasoning(delta, draft);
    draft.add_text(text(&delta["content"]));
    // Mistral's reasoning models send a list of blocks.
    for block in list(&delta["content"]) {
        for thought in list(&block["thinking"]) {
            draft.add_reasoning(text(&thought["text"]));
        }
        draft.add_text(text(&block["text"]));
    }
    let refusal = text(&delta["refusal"]);
    draft.is_refusal |= !refusal.is_empty();
    draft.add_text(refusal);
    for piece in list(&delta["tool_calls"]) {
        read_call(piece, draft);
    }
    draft.stop_reason = match text(&choice["finish_reason"]) {
        "" => draft.stop_reason,
        "length" | "model_length" | "max_tokens" => Some(StopReason::Length),
        "content_filter" | "sensitive" => Some(StopReason::Filter),
        "refusal" => Some(StopReason::Refusal),
        reason @ ("error" | "abort" | "network_error" | "insufficient_system_resource") => {
            return Err(unavailable(format!("the reply ended with `{reason}`")));
        }
        _ => Some(StopReason::End),
    };
    Ok(())
}

fn read_usage(usage: &Json) -> Usage {
    let input_details = &usage["prompt_tokens_details"];
    Usage {
        input: count(&usage["prompt_tokens"]),
        output: count(&usage["completion_tokens"]),
        cached: count(&input_details["cached_tokens"])
            .max(count(&usage["prompt_cache_hit_tokens"])),
        cache_written: count(&input_details["cache_write_tokens"]),
        reasoning: count(&usage["completion_tokens_details"]["reasoning_tokens"]),
    }
}

fn read_reasoning(delta: &Json, draft: &mut Draft) {
    if let Some(field) = REASONING_FIELDS
        .into_iter()
        .find(|field| !text(&delta[field]).is_empty())
    {
        draft.add_reasoning(text(&delta[field]));
        draft.reasoning().extra_content.get_or_insert_default()["field"] = json!(field);
    }
    for piece in list(&delta[DETAILS]) {
        match &mut draft.reasoning().extra_content.get_or_insert_default()[DETAILS] {
            Json::Array(details) => add_detail(details, piece),
            none => *none = json!([piece]),
        }
    }
}

/// Joins the pieces of one detail, whose signature is that of the whole text.
fn add_detail(details: &mut Vec<Json>, piece: &Json) {
    let continues = |last: &Json| {
        last["type"] == piece["type"]
            && last["index"] == piece["index"]
            && piece.get("data").is_none()
    };
    let last = details.last_mut().filter(|last| continues(last));
    let (Some(Json::Object(last)), Some(fields)) = (last, piece.as_object()) else {
        details.push(piece.clone());
        return;
    };
    for (field, value) in fields {
        match last.entry(field).or_insert(Json::Null) {
            Json::String(known) if field == "text" || field == "summary" => *known += text(value),
            known if !value.is_null() && value != "" => *known = value.clone(),
            _ => {}
        }
    }
}

fn read_call(piece: &Json, draft: &mut Draft) {
    let index = count(&piece["index"]);
    let id = text(&piece["id"]);
    let function = &piece["function"];
    let name = text(&function["name"]);
    // Some servers give all calls one index, or none. A name under another id, or after whole
    // arguments, then begins the next call.
    let is_new = draft.call(index).is_none_or(|call| {
        if name.is_empty() {
            return false;
        }
        if !id.is_empty() && id != call.given_id {
            return true;
        }
        let has_args = !text(&function["arguments"]).is_empty();
        has_args && call.args.ends_with('}') && serde_json::from_str::<Json>(&call.args).is_ok()
    });
    if is_new {
        draft.begin_call(index, id, name);
    }
    match &function["arguments"] {
        args @ Json::Object(_) => draft.add_args(index, &args.to_string()),
        args => draft.add_args(index, text(args)),
    }
    if !piece["extra_content"].is_null()
        && let Some(call) = draft.call(index)
    {
        call.extra_content = Some(piece["extra_content"].clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn openrouters_reasoning_goes_back_whole() -> Result<(), ModelError> {
        let details = [
            json!({ "type": "reasoning.text", "index": 0, "text": "Let me " }),
            json!({ "type": "reasoning.text", "index": 0, "text": "think.", "signature": "signed" }),
            json!({ "type": "reasoning.encrypted", "index": 0, "data": "sealed" }),
        ];
        let mut draft = Draft::default();
        for detail in &details {
            let delta = json!({ "reasoning": detail["text"], DETAILS: [detail] });
            read(
                &json!({ "choices": [{ "delta": delta, "finish_reason": "stop" }] }),
                &mut draft,
            )?;
        }
        let written = reply(&draft.finish()?.message);
        let whole = json!({ "type": "reasoning.text", "index": 0, "text": "Let me think.", "signature": "signed" });
        assert_eq!(written["reasoning"], "Let me think.");
        assert_eq!(written[DETAILS], json!([whole, details[2]]));
        Ok(())
    }
}
