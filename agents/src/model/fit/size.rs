//! Estimates tokens from lengths, without reading any text.
//!
//! The estimates are rather too low than too high. A provider says so if a request is too long, and
//! `Chat` then shrinks it, whereas nobody would notice a cut that was not needed.

use serde_json::Value as Json;

use crate::model::call::ToolCall;
use crate::model::message::Message;
use crate::model::part::{Media, Part};
use crate::model::request::Request;

pub(super) const BYTES_PER_TOKEN: usize = 4;

/// What the role and the delimiters of a message or a call take.
const FRAME: usize = 4;

/// Providers scale a picture down to about this many tokens.
const IMAGE: usize = 1_600;

/// The size of a file such as a PDF says little about its pages, so its estimate has a ceiling.
const FILE_BYTES_PER_TOKEN: usize = 100;
const MAX_FILE: usize = 20_000;

impl Request {
    /// About how many tokens the model has to read: one for every four bytes of text, and a flat
    /// amount for a picture.
    pub fn estimated_tokens(&self) -> usize {
        of_declarations(self) + self.messages.iter().map(of_message).sum::<usize>()
    }
}

impl Message {
    /// About how many tokens it takes in a request, counted as [`Request::estimated_tokens`] does.
    pub fn estimated_tokens(&self) -> usize {
        of_message(self)
    }
}

/// The tokens of the tools and the schema.
pub(super) fn of_declarations(request: &Request) -> usize {
    let mut bytes = request.schema.as_ref().map_or(0, json_bytes);
    for tool in &request.tools {
        bytes += tool.name.len() + tool.description.len() + json_bytes(&tool.parameters);
    }
    bytes / BYTES_PER_TOKEN
}

pub(super) fn of_message(message: &Message) -> usize {
    let calls: usize = message.tool_calls.iter().map(of_call).sum();
    let parts: usize = message.parts.iter().map(of_part).sum();
    FRAME + of_text(&message.content) + calls + parts
}

pub(super) fn of_text(text: &str) -> usize {
    text.len().div_ceil(BYTES_PER_TOKEN)
}

pub(super) fn of_call(call: &ToolCall) -> usize {
    FRAME + (call.name.len() + json_bytes(&call.args)) / BYTES_PER_TOKEN
}

pub(super) fn of_part(part: &Part) -> usize {
    match part {
        Part::Image(_) => IMAGE,
        Part::File(file) => match file.bytes() {
            Some(bytes) if is_text(file) => bytes.len() / BYTES_PER_TOKEN,
            Some(bytes) => (bytes.len() / FILE_BYTES_PER_TOKEN).min(MAX_FILE),
            None => IMAGE,
        },
        Part::Reasoning(reasoning) => of_text(&reasoning.text),
    }
}

pub(super) fn is_text(file: &Media) -> bool {
    let is_text = |mime: &str| mime.starts_with("text/") || mime == "application/json";
    file.mime().is_some_and(is_text)
}

fn json_bytes(json: &Json) -> usize {
    match json {
        Json::String(text) => text.len() + 2,
        Json::Array(items) => 2 + items.iter().map(json_bytes).sum::<usize>(),
        Json::Object(fields) => {
            let field = |(key, value): (&String, _)| key.len() + 4 + json_bytes(value);
            2 + fields.iter().map(field).sum::<usize>()
        }
        _ => 4,
    }
}
