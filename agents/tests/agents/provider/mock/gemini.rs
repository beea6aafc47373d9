//! Gemini's `streamGenerateContent`, as a Gemini 3 model serves it.

use serde_json::{Value as Json, json};

use super::rules::*;
use super::script::*;

const SIGNATURE: &str = "c2lnbmVk";
/// What Google documents for calls that another model made.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) fn check(body: &Json) -> Checked<Asked> {
    let config = &body["generationConfig"];
    let fields = "contents systemInstruction tools toolConfig generationConfig safetySettings";
    let config_fields = "maxOutputTokens temperature stopSequences thinkingConfig responseMimeType \
        responseJsonSchema topP seed";
    require(
        has_only(body, fields) && has_only(config, config_fields),
        "Invalid JSON payload received. Unknown name",
    )?;
    let schema = config.get("responseJsonSchema");
    require(
        schema.is_none() || config["responseMimeType"] == "application/json",
        "A response schema needs the mime type application/json",
    )?;

    let tools = list(&body["tools"][0]["functionDeclarations"]);
    let mut callable: Vec<String> = tools
        .iter()
        .map(|tool| text(&tool["name"]).into())
        .collect();
    let begins_well =
        |name: &String| name.starts_with(|first: char| first.is_alphabetic() || first == '_');
    require(
        are_distinct_names(&callable) && callable.iter().all(begins_well),
        "Invalid function name",
    )?;
    let calling = &body["toolConfig"]["functionCallingConfig"];
    require(
        is_choice_among(
            body.get("toolConfig"),
            &calling["allowedFunctionNames"][0],
            &callable,
        ),
        "Function calling config is set without function_declarations",
    )?;
    if calling["mode"] == "NONE" {
        callable.clear();
    }

    let mut asked = Asked {
        callable,
        schema: schema.cloned(),
        max_tokens: config["maxOutputTokens"].as_u64(),
        ..Asked::default()
    };
    check_contents(list(&body["contents"]), &mut asked)?;
    Ok(asked)
}

fn check_contents(contents: &[Json], asked: &mut Asked) -> Checked {
    require(
        contents.last().is_some_and(|last| last["role"] == "user"),
        "Please ensure that multiturn requests end with a user role or a function response",
    )?;
    let mut open_calls = Vec::new();
    let mut follows_user = false;
    for content in contents {
        let parts = list(&content["parts"]);
        require(
            !parts.is_empty() && parts.iter().all(|part| part["text"] != ""),
            "contents.parts must not be empty",
        )?;
        let names = |kind: &str| -> Vec<&Json> {
            parts
                .iter()
                .filter_map(|part| part[kind].get("name"))
                .collect()
        };
        let responses = names("functionResponse");
        require(
            responses == open_calls,
            "The function response parts must match the function call parts of the turn before",
        )?;
        asked.results += responses.len();
        open_calls = names("functionCall");
        if let Some(first_call) = parts.iter().find(|part| part.get("functionCall").is_some()) {
            require(
                follows_user,
                "A function call turn must come immediately after a user turn",
            )?;
            require(
                first_call.get("thoughtSignature").is_some(),
                "Function call is missing a thought_signature",
            )?;
        }
        for part in parts {
            let payload = part
                .pointer("/functionCall/args")
                .or(part.pointer("/functionResponse/response"));
            require(
                payload.is_none_or(Json::is_object),
                "Invalid value (type.googleapis.com/google.protobuf.Struct)",
            )?;
            let signature = part.get("thoughtSignature");
            require(
                signature.is_none_or(|given| given == SIGNATURE || given == NO_SIGNATURE),
                "Corrupted thought signature",
            )?;
            asked.thoughts += usize::from(part["thoughtSignature"] == SIGNATURE);
        }
        follows_user = content["role"] == "user";
    }
    Ok(())
}

pub(super) fn events(say: &Say) -> Vec<Json> {
    let mut parts = halves(THOUGHT)
        .map(|half| json!({ "text": half, "thought": true }))
        .to_vec();
    parts.extend(halves(&say.text).map(|half| json!({ "text": half })));
    let first_call = parts.len();
    for (name, args) in &say.calls {
        parts.push(json!({ "functionCall": { "name": name, "args": args } }));
    }
    // The signature is on the first call, or else on an empty last part.
    if say.calls.is_empty() {
        parts.push(json!({ "text": "" }));
    }
    parts[first_call]["thoughtSignature"] = json!(SIGNATURE);

    // Each part has a chunk of its own, and no call has an id.
    let chunk =
        |part| json!({ "candidates": [{ "content": { "role": "model", "parts": [part] } }] });
    let mut events: Vec<Json> = parts.into_iter().map(chunk).collect();
    let reason = match say.end {
        End::Normal => "STOP",
        End::Length => "MAX_TOKENS",
        End::Filter | End::Refusal => "SAFETY",
        End::CutOff => return events,
        End::ErrorEvent => {
            events.push(json!({ "error": { "code": 503, "status": "UNAVAILABLE", "message": "Overloaded" } }));
            return events;
        }
    };
    events.push(
        json!({ "candidates": [{ "finishReason": reason }], "usageMetadata": {
        "promptTokenCount": 100, "cachedContentTokenCount": 60,
        "candidatesTokenCount": 10, "thoughtsTokenCount": THINKING_TOKENS,
    } }),
    );
    events
}
