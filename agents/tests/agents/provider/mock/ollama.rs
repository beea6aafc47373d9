//! Ollama's `/api/chat`. The real server ignores a field that it does not know. The mock refuses
//! it, since the option would be lost.

use serde_json::{Value as Json, json};

use super::rules::*;
use super::script::*;

pub(super) fn check(body: &Json) -> Checked<Asked> {
    let fields = "model messages stream tools format options think keep_alive truncate";
    require(has_only(body, fields), "a field would be ignored")?;
    let schema = body.get("format");
    require(
        schema.is_none_or(Json::is_object),
        "invalid format: expected a JSON schema",
    )?;
    let think = body.get("think");
    require(
        think.is_none_or(|think| think.is_boolean() || is_among(text(think), "low medium high")),
        "invalid think value",
    )?;
    let name = |tool: &Json| text(&tool["function"]["name"]).to_owned();
    let mut asked = Asked {
        callable: list(&body["tools"]).iter().map(name).collect(),
        schema: schema.cloned(),
        max_tokens: body["options"]["num_predict"].as_u64(),
        ..Asked::default()
    };

    let messages = list(&body["messages"]);
    require(
        !messages.is_empty(),
        "no messages: the model would only be loaded",
    )?;
    for message in messages {
        require(
            message["content"].is_string(),
            "cannot unmarshal content into a string",
        )?;
        let is_base64 = |image: &Json| image.as_str().is_some_and(|image| !image.contains(':'));
        require(
            list(&message["images"]).iter().all(is_base64),
            "illegal base64 data",
        )?;
        require(
            list(&message["tool_calls"])
                .iter()
                .all(|call| call["function"]["arguments"].is_object()),
            "cannot unmarshal arguments into a map",
        )?;
        asked.results += usize::from(message["role"] == "tool");
        asked.thoughts += usize::from(message["thinking"] == THOUGHT);
    }
    Ok(asked)
}

pub(super) fn events(say: &Say) -> Vec<Json> {
    let mut messages = halves(THOUGHT)
        .map(|half| json!({ "content": "", "thinking": half }))
        .to_vec();
    messages.extend(halves(&say.text).map(|half| json!({ "content": half })));
    for (name, args) in &say.calls {
        let call = json!({ "function": { "name": name, "arguments": args } });
        messages.push(json!({ "content": "", "tool_calls": [call] }));
    }
    let line = |message| json!({ "message": message, "done": false });
    let mut events: Vec<Json> = messages.into_iter().map(line).collect();
    let reason = match say.end {
        End::Normal | End::Filter | End::Refusal => "stop",
        End::Length => "length",
        End::CutOff => return events,
        End::ErrorEvent => {
            events.push(json!({ "error": "Overloaded" }));
            return events;
        }
    };
    events.push(json!({
        "message": { "content": "" }, "done": true, "done_reason": reason,
        "prompt_eval_count": 100, "eval_count": THINKING_TOKENS + 10,
    }));
    events
}
