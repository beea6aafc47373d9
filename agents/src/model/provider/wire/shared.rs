//! What several wires need to write a body or to read an event.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::model::call::ToolCall;
use crate::model::message::{Message, Role};
use crate::model::part::{Media, Reasoning};
use crate::model::provider::schema::{self, Dialect};
use crate::model::request::ToolSpec;

/// The user's turn that is added where a wire needs one and the thread has none.
pub(super) const CONTINUE: &str = "Continue.";

pub(super) fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn list(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn count(value: &Json) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// Sets a field, unless the value is `None` or an empty list or object.
pub(super) fn set(object: &mut Json, field: &str, value: impl Serialize) {
    match json!(value) {
        Json::Null => {}
        Json::Array(items) if items.is_empty() => {}
        Json::Object(fields) if fields.is_empty() => {}
        value => object[field] = value,
    }
}

/// One stretch of a model's message.
pub(super) enum Block<'a> {
    Reasoning(&'a Reasoning),
    /// Never blank.
    Text(&'a str),
    Call(&'a ToolCall),
}

/// A model's message in the order in which it was written. Reasoning that nothing follows is left
/// out, since providers refuse it.
pub(super) fn blocks(message: &Message) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    let mut text_start = 0;
    let mut calls_start = 0;
    // Each pass adds what came before one block of reasoning. The last, with `None`, adds the rest.
    for reasoning in message.reasoning().map(Some).chain([None]) {
        let (text_end, calls_end) = match reasoning {
            Some(next) => (next.text_before, next.calls_before),
            None => (usize::MAX, usize::MAX),
        };
        // The message may have been edited since the offsets were noted.
        let text_end = message
            .content
            .floor_char_boundary(text_end)
            .max(text_start);
        let calls_end = calls_end.clamp(calls_start, message.tool_calls.len());
        let text = &message.content[text_start..text_end];
        if !text.trim().is_empty() {
            blocks.push(Block::Text(text));
        }
        blocks.extend(
            message.tool_calls[calls_start..calls_end]
                .iter()
                .map(Block::Call),
        );
        blocks.extend(reasoning.map(Block::Reasoning));
        text_start = text_end;
        calls_start = calls_end;
    }
    while matches!(blocks.last(), Some(Block::Reasoning(_))) {
        blocks.pop();
    }
    blocks
}

/// All system messages as one text, for a wire that has one place for them.
pub(super) fn instructions(messages: &[Message]) -> Option<String> {
    let system = messages
        .iter()
        .filter(|message| message.role == Role::System);
    let texts: Vec<&str> = system.map(|message| message.content.as_str()).collect();
    Some(texts.join("\n\n")).filter(|text| !text.trim().is_empty())
}

/// The name of each call's tool, by the call's id.
pub(super) fn tools_by_call(messages: &[Message]) -> HashMap<&str, &str> {
    let calls = messages.iter().flat_map(|message| &message.tool_calls);
    calls
        .map(|call| (call.id.as_str(), call.name.as_str()))
        .collect()
}

/// A tool's result, for a wire that has no field for its status.
pub(super) fn result_text(message: &Message) -> String {
    let start = message.content.get(..5).unwrap_or_default();
    if message.is_error && !start.eq_ignore_ascii_case("error") {
        format!("Error: {}", message.content)
    } else {
        message.content.clone()
    }
}

/// The URL of a picture or file, which is a `data:` URL if it is bytes.
pub(super) fn url(media: &Media) -> String {
    match media.to_base64() {
        Some(data) => format!("data:{};base64,{data}", media.mime().unwrap_or_default()),
        None => media.url().unwrap_or_default().into(),
    }
}

/// A tool as OpenAI's chat completions and Ollama take it.
pub(super) fn function(tool: &ToolSpec) -> Json {
    json!({ "type": "function", "function": tool })
}

/// OpenAI's description of a reply's JSON. It is strict if the schema has a strict form.
pub(super) fn openai_format(schema: &Json) -> Json {
    match schema::strict(schema, Dialect::OpenAi) {
        Some(strict) => json!({ "name": "reply", "strict": true, "schema": strict }),
        None => json!({ "name": "reply", "strict": false, "schema": schema::plain(schema) }),
    }
}

/// A conversation in which the user and the model take turns, and the user speaks first and last.
pub(super) struct Turns<T>(Vec<(Speaker, Vec<T>)>);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Speaker {
    User,
    Model,
}

impl<T> Turns<T> {
    pub(super) fn new() -> Self {
        Self(Vec::new())
    }

    pub(super) fn add(&mut self, speaker: Speaker, blocks: Vec<T>) {
        match self.0.last_mut() {
            _ if blocks.is_empty() => {}
            Some((last, earlier)) if *last == speaker => earlier.extend(blocks),
            _ => self.0.push((speaker, blocks)),
        }
    }

    /// `filler` makes the block of a user's turn that is missing.
    pub(super) fn finish(mut self, filler: impl Fn() -> T) -> Vec<(Speaker, Vec<T>)> {
        if !matches!(self.0.first(), Some((Speaker::User, _))) {
            self.0.insert(0, (Speaker::User, vec![filler()]));
        }
        if matches!(self.0.last(), Some((Speaker::Model, _))) {
            self.0.push((Speaker::User, vec![filler()]));
        }
        self.0
    }
}
