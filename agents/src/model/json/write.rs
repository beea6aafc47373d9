//! Writes a message in LangChain's form, which is also the form in which it is stored.
//!
//! A field that is not set is left out, so a message of plain text has only an id, a type and a string.

use serde::ser::{SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value as Json, json};

use crate::model::call::ToolCall;
use crate::model::message::{Message, Role, StopReason};
use crate::model::part::{Media, Part, Reasoning, Source, Spelling};
use crate::model::usage::Usage;

#[derive(Serialize)]
#[serde(rename = "Message")]
struct Shown<'a> {
    id: &'a str,
    r#type: Role,
    content: Content<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_calls: Option<&'a [ToolCall]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<&'static str>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    additional_kwargs: &'a Map<String, Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_metadata: Option<ResponseMetadata>,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage_metadata: Option<UsageMetadata>,
}

#[derive(Serialize)]
struct ResponseMetadata {
    stop_reason: StopReason,
}

#[derive(Serialize)]
struct UsageMetadata {
    input_tokens: u64,
    output_tokens: u64,
    total_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    input_token_details: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_token_details: Option<Json>,
}

impl From<Usage> for UsageMetadata {
    fn from(usage: Usage) -> Self {
        let has_used_cache = usage.cached > 0 || usage.cache_written > 0;
        let cache = || json!({ "cache_read": usage.cached, "cache_creation": usage.cache_written });
        let reasoning = || json!({ "reasoning": usage.reasoning });
        Self {
            input_tokens: usage.input,
            output_tokens: usage.output,
            total_tokens: usage.total(),
            input_token_details: has_used_cache.then(cache),
            output_token_details: (usage.reasoning > 0).then(reasoning),
        }
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Without a list of its own, a message is read as having the calls in its metadata.
        let has_calls = !self.tool_calls.is_empty() || self.metadata.contains_key("tool_calls");
        let response = |stop_reason| ResponseMetadata { stop_reason };
        let shown = Shown {
            id: &self.id,
            r#type: self.role,
            content: Content(self),
            tool_calls: has_calls.then_some(&self.tool_calls),
            tool_call_id: self.tool_call_id.as_deref(),
            name: self.name.as_deref(),
            status: self.is_error.then_some("error"),
            additional_kwargs: &self.metadata,
            response_metadata: self.stop_reason.map(response),
            usage_metadata: self.usage.map(UsageMetadata::from),
        };
        shown.serialize(serializer)
    }
}

/// A string or, for a message with parts, a list of blocks with the text after any first reasoning.
struct Content<'a>(&'a Message);

impl Serialize for Content<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Message { content, parts, .. } = self.0;
        if parts.is_empty() {
            return serializer.serialize_str(content);
        }
        let leading = parts.iter().take_while(|part| part.media().is_none());
        let (before, after) = parts.split_at(leading.count());
        let length = parts.len() + usize::from(!content.is_empty());
        let mut blocks = serializer.serialize_seq(Some(length))?;
        for part in before {
            blocks.serialize_element(part)?;
        }
        if !content.is_empty() {
            blocks.serialize_element(&json!({ "type": "text", "text": content }))?;
        }
        for part in after {
            blocks.serialize_element(part)?;
        }
        blocks.end()
    }
}

impl Serialize for Part {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Image(media) => media_block("image", media, serializer),
            Self::File(media) => media_block("file", media, serializer),
            Self::Reasoning(reasoning) => reasoning_block(reasoning).serialize(serializer),
        }
    }
}

fn media_block<S: Serializer>(kind: &str, media: &Media, serializer: S) -> Result<S::Ok, S::Error> {
    let (bytes_key, mime_key, extras_key) = match media.spelling {
        Spelling::Python => ("base64", "mime_type", "extras"),
        Spelling::JavaScript => ("data", "mimeType", "metadata"),
        Spelling::SourceType => ("data", "mime_type", "metadata"),
    };
    let name_key = if kind == "image" { "name" } else { "filename" };
    let source_type = match media.source {
        Source::Bytes(_) => "base64",
        Source::Url(_) => "url",
    };
    let source_type = (media.spelling == Spelling::SourceType).then_some(source_type);
    let extras = without_nulls([
        (name_key, json!(media.name)),
        ("detail", json!(media.detail)),
    ]);
    let fields = without_nulls([
        ("type", json!(kind)),
        ("source_type", json!(source_type)),
        (mime_key, json!(media.mime)),
        (extras_key, object_or_null(extras)),
    ]);
    // The bytes come after the type, which tells the reader to take them as they are.
    let mut block = serializer.serialize_map(Some(fields.len() + 1))?;
    for (key, value) in &fields {
        block.serialize_entry(key, value)?;
    }
    match &media.source {
        Source::Bytes(bytes) => block.serialize_entry(bytes_key, bytes)?,
        Source::Url(url) => block.serialize_entry("url", url)?,
    }
    block.end()
}

fn reasoning_block(reasoning: &Reasoning) -> Map<String, Json> {
    let position = |count: usize| json!((count > 0).then_some(count));
    let extras = without_nulls([
        ("signature", json!(reasoning.signature)),
        ("encrypted_content", json!(reasoning.encrypted)),
        ("provider", json!(reasoning.provider)),
        ("model", json!(reasoning.model)),
        ("extra_content", json!(reasoning.extra_content)),
        ("text_before", position(reasoning.text_before)),
        ("calls_before", position(reasoning.calls_before)),
    ]);
    without_nulls([
        ("type", json!("reasoning")),
        ("reasoning", json!(reasoning.text)),
        ("id", json!(reasoning.id)),
        ("extras", object_or_null(extras)),
    ])
}

/// An object of those fields that are not null.
fn without_nulls<const N: usize>(fields: [(&str, Json); N]) -> Map<String, Json> {
    let present = fields.into_iter().filter(|(_, value)| !value.is_null());
    present.map(|(key, value)| (key.into(), value)).collect()
}

fn object_or_null(fields: Map<String, Json>) -> Json {
    if fields.is_empty() {
        return Json::Null;
    }
    fields.into()
}
