//! Gemini's `streamGenerateContent`.

use genai::adapter::AdapterKind;
use serde_json::{Value as Json, json};

use super::shared::{self, CONTINUE, Speaker, Turns, count, list, set, text};
use crate::model::error::{ModelError, ModelErrorKind};
use crate::model::message::{Message, Role, StopReason};
use crate::model::part::Part;
use crate::model::provider::draft::Draft;
use crate::model::provider::failure::unavailable;
use crate::model::provider::outgoing::Outgoing;
use crate::model::provider::schema;
use crate::model::request::{ReasoningEffort, ToolChoice};
use crate::model::usage::Usage;

/// What Gemini takes in place of a signature, on a call that it did not make itself.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(in crate::model::provider) fn body(outgoing: &Outgoing) -> Json {
    let request = &outgoing.request;
    let mut body = json!({ "contents": contents(outgoing) });
    if let Some(instructions) = shared::instructions(&request.messages) {
        body["systemInstruction"] = json!({ "parts": [{ "text": instructions }] });
    }
    if !request.tools.is_empty() {
        let declarations = request.tools.iter().map(|tool| {
            json!({ "name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters })
        });
        body["tools"] = json!([{ "functionDeclarations": declarations.collect::<Json>() }]);
    }
    let calling = match &request.tool_choice {
        ToolChoice::Auto => None,
        ToolChoice::None => Some(json!({ "mode": "NONE" })),
        ToolChoice::Required => Some(json!({ "mode": "ANY" })),
        ToolChoice::Tool(name) => Some(json!({ "mode": "ANY", "allowedFunctionNames": [name] })),
    };
    if let Some(calling) = calling {
        body["toolConfig"]["functionCallingConfig"] = calling;
    }

    let mut config = json!({});
    set(&mut config, "maxOutputTokens", request.max_tokens);
    set(&mut config, "temperature", request.temperature);
    set(&mut config, "stopSequences", &request.stop);
    if let Some(effort) = request.reasoning_effort {
        config["thinkingConfig"] = thinking(effort, &outgoing.target.model);
    }
    if let Some(schema) = &request.schema {
        config["responseMimeType"] = json!("application/json");
        config["responseJsonSchema"] = schema::plain(schema);
    }
    set(&mut body, "generationConfig", config);
    body
}

fn thinking(effort: ReasoningEffort, model: &str) -> Json {
    let (level, budget) = match effort {
        ReasoningEffort::None => return json!({ "thinkingBudget": 0 }),
        ReasoningEffort::Minimal => ("MINIMAL", 512),
        ReasoningEffort::Low => ("LOW", 2048),
        ReasoningEffort::Medium => ("MEDIUM", 8192),
        ReasoningEffort::High => ("HIGH", 24_576),
    };
    if model.starts_with("gemini-2") {
        json!({ "thinkingBudget": budget, "includeThoughts": true })
    } else {
        json!({ "thinkingLevel": level, "includeThoughts": true })
    }
}

fn contents(outgoing: &Outgoing) -> Vec<Json> {
    let messages = &outgoing.request.messages;
    let takes_ids = outgoing.target.vendor != AdapterKind::Vertex;
    let mut turns = Turns::new();
    for run in messages.chunk_by(|_, next| next.role == Role::Tool) {
        let message = &run[0];
        let results = &run[1..];
        match message.role {
            Role::System => {}
            Role::User | Role::Tool => {
                let parts = text_part(message).into_iter().chain(media_parts(message));
                turns.add(Speaker::User, parts.collect());
            }
            Role::Assistant => turns.add(Speaker::Model, reply(message, takes_ids)),
        }
        turns.add(Speaker::User, responses(message, results, takes_ids));
    }
    let mut contents = Vec::new();
    for (speaker, parts) in turns.finish(|| json!({ "text": CONTINUE })) {
        let role = match speaker {
            Speaker::User => "user",
            Speaker::Model => "model",
        };
        contents.push(json!({ "role": role, "parts": parts }));
    }
    contents
}

fn text_part(message: &Message) -> Option<Json> {
    (!message.content.is_empty()).then(|| json!({ "text": message.content }))
}

fn media_parts(message: &Message) -> impl Iterator<Item = Json> {
    message
        .parts
        .iter()
        .filter_map(Part::media)
        .map(|media| match media.url() {
            Some(url) => {
                let mut file = json!({ "fileUri": url });
                set(&mut file, "mimeType", media.mime());
                json!({ "fileData": file })
            }
            None => {
                json!({ "inlineData": { "mimeType": media.mime(), "data": media.to_base64() } })
            }
        })
}

fn reply(message: &Message, takes_ids: bool) -> Vec<Json> {
    let mut parts = Vec::new();
    if let Some(mut part) = text_part(message) {
        let signature = message
            .reasoning()
            .find_map(|reasoning| reasoning.signature.as_ref());
        set(&mut part, "thoughtSignature", signature);
        parts.push(part);
    }
    for (position, call) in message.tool_calls.iter().enumerate() {
        let mut part = json!({ "functionCall": { "name": call.name, "args": call.args } });
        set(
            &mut part["functionCall"],
            "id",
            takes_ids.then_some(&call.id),
        );
        // Only the first call of a reply must have a signature.
        let signature = call.signatures.first().map(String::as_str);
        set(
            &mut part,
            "thoughtSignature",
            signature.or((position == 0).then_some(NO_SIGNATURE)),
        );
        parts.push(part);
    }
    parts
}

/// The results in the order of the calls, by which Gemini pairs them, and then their pictures and files.
fn responses(reply: &Message, results: &[Message], takes_ids: bool) -> Vec<Json> {
    let by_call: std::collections::HashMap<_, _> = results
        .iter()
        .map(|result| (result.tool_call_id.as_ref(), result))
        .collect();
    let mut parts = Vec::new();
    for call in &reply.tool_calls {
        let Some(result) = by_call.get(&Some(&call.id)) else {
            continue;
        };
        let field = if result.is_error { "error" } else { "output" };
        let mut response = json!({ "name": call.name, "response": { field: result.content } });
        set(&mut response, "id", takes_ids.then_some(&call.id));
        parts.push(json!({ "functionResponse": response }));
    }
    parts.extend(results.iter().flat_map(media_parts));
    parts
}

pub(in crate::model::provider) fn read(event: &Json, draft: &mut Draft) -> Result<(), ModelError> {
    if let Some(usage) = event.get("usageMetadata") {
        let reasoning = count(&usage["thoughtsTokenCount"]);
        draft.usage = Usage {
            input: count(&usage["promptTokenCount"]),
            output: count(&usage["candidatesTokenCount"]).saturating_add(reasoning),
            cached: count(&usage["cachedContentTokenCount"]),
            cache_written: 0,
            reasoning,
        };
    }
    if let Some(reason) = event["promptFeedback"]["blockReason"].as_str() {
        let message = format!("the prompt was blocked: {reason}");
        return Err(ModelError::new(ModelErrorKind::Filter, message));
    }
    let candidate = &event["candidates"][0];
    for part in list(&candidate["content"]["parts"]) {
        read_part(part, draft);
    }
    draft.stop_reason = match text(&candidate["finishReason"]) {
        "" | "FINISH_REASON_UNSPECIFIED" => draft.stop_reason,
        "STOP" => Some(StopReason::End),
        "MAX_TOKENS" => Some(StopReason::Length),
        "SAFETY"
        | "RECITATION"
        | "LANGUAGE"
        | "BLOCKLIST"
        | "PROHIBITED_CONTENT"
        | "SPII"
        | "MODEL_ARMOR"
        | "IMAGE_SAFETY"
        | "IMAGE_PROHIBITED_CONTENT"
        | "IMAGE_RECITATION" => Some(StopReason::Filter),
        // The next sample may well be sound.
        reason @ ("MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL") => {
            return Err(unavailable(format!("the reply ended with `{reason}`")));
        }
        reason => {
            return Err(ModelError::permanent(format!(
                "the reply ended with `{reason}`"
            )));
        }
    };
    Ok(())
}

fn read_part(part: &Json, draft: &mut Draft) {
    let signature = part["thoughtSignature"].as_str().map(String::from);
    if let Some(call) = part.get("functionCall") {
        let index = draft.next_index();
        draft
            .begin_call(index, text(&call["id"]), text(&call["name"]))
            .signatures
            .extend(signature);
        draft.add_args(index, &call.get("args").unwrap_or(&json!({})).to_string());
        return;
    }
    if part["thought"] == true {
        draft.add_reasoning(text(&part["text"]));
    } else {
        draft.add_text(text(&part["text"]));
    }
    if signature.is_some() {
        draft.reasoning().signature = signature;
    }
}
