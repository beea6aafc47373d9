//! Reads a message's content: a string, or blocks as LangChain, OpenAI and Anthropic spell them.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value as Json};
use stepgraph::state::Blob;

use crate::model::call::ToolCall;
use crate::model::part::{Media, Part, Reasoning, Source, Spelling};

/// What a message's `content` held.
#[derive(Default)]
pub(super) struct Content {
    /// The blocks of text, each on a new line.
    pub text: String,
    pub parts: Vec<Part>,
    pub calls: Vec<ToolCall>,
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a message's content, which must be text or a list of blocks")
    }

    fn visit_unit<E>(self) -> Result<Content, E> {
        Ok(Content::default())
    }

    fn visit_str<E>(self, text: &str) -> Result<Content, E> {
        Ok(Content {
            text: text.into(),
            ..Content::default()
        })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut blocks: A) -> Result<Content, A::Error> {
        let mut content = Content::default();
        let mut texts = Vec::new();
        while let Some(block) = blocks.next_element()? {
            match block {
                Block::Text(text) => texts.push(text),
                Block::Part(part) => content.parts.push(part),
                Block::Call(call) => content.calls.push(call),
            }
        }
        content.text = texts.join("\n");
        Ok(content)
    }
}

enum Block {
    Text(String),
    Part(Part),
    Call(ToolCall),
}

impl<'de> Deserialize<'de> for Block {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(BlockVisitor)
    }
}

impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Block::deserialize(deserializer)? {
            Block::Part(part) => Ok(part),
            _ => Err(Error::custom("a part is an image, a file or reasoning")),
        }
    }
}

struct BlockVisitor;

impl<'de> Visitor<'de> for BlockVisitor {
    type Value = Block;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a content block")
    }

    fn visit_str<E>(self, text: &str) -> Result<Block, E> {
        Ok(Block::Text(text.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Block, A::Error> {
        let mut fields = Map::new();
        let mut data = None;
        while let Some(key) = entries.next_key::<String>()? {
            let kind = fields.get("type").and_then(Json::as_str);
            if key == "base64" || (key == "data" && matches!(kind, Some("image" | "file"))) {
                let bytes = entries.next_value::<Option<Blob>>();
                let blame = |cause| A::Error::custom(format!("a content block's `{key}`: {cause}"));
                data = bytes.map_err(blame)?.or(data);
            } else {
                fields.insert(key, entries.next_value()?);
            }
        }
        let fields = Json::Object(fields);
        read_block(&fields, data).map_err(|problem| {
            let kind = fields["type"].as_str().unwrap_or("untyped");
            Error::custom(format!("the content block `{kind}` {problem}"))
        })
    }
}

/// Why a block is refused, worded to follow its name.
type Problem = &'static str;

fn read_block(block: &Json, data: Option<Blob>) -> Result<Block, Problem> {
    let part = match block["type"].as_str().unwrap_or_default() {
        "image" | "image_url" | "input_image" => Part::Image(read_media(block, data)?),
        "reasoning" | "thinking" | "redacted_thinking" => Part::Reasoning(read_reasoning(block)),
        "tool_call" | "tool_use" => return read_call(block).map(Block::Call),
        _ if block["text"].is_string() => {
            return Ok(Block::Text(text_at(block, &["/text"]).unwrap_or_default()));
        }
        "file" | "input_file" | "document" | "text-plain" | "audio" | "video" => {
            Part::File(read_media(block, data)?)
        }
        "text" => return Err("has no `text`"),
        _ => return Err("is not supported"),
    };
    Ok(Block::Part(part))
}

/// The first string that one of these JSON pointers finds.
fn text_at(block: &Json, pointers: &[&str]) -> Option<String> {
    let text = |pointer: &&str| block.pointer(pointer)?.as_str();
    pointers.iter().find_map(text).map(String::from)
}

const MIME: &[&str] = &["/mime_type", "/mimeType", "/source/media_type"];
const URL: &[&str] = &[
    "/url",
    "/image_url",
    "/image_url/url",
    "/file_url",
    "/source/url",
];
const BASE64: &[&str] = &["/data", "/file/file_data", "/file_data", "/source/data"];
const DETAIL: &[&str] = &[
    "/detail",
    "/image_url/detail",
    "/extras/detail",
    "/metadata/detail",
];
const NAME: &[&str] = &[
    "/filename",
    "/file/filename",
    "/extras/filename",
    "/extras/name",
    "/metadata/filename",
    "/metadata/name",
    "/title",
];

fn read_media(block: &Json, data: Option<Blob>) -> Result<Media, Problem> {
    let mut mime = text_at(block, MIME);
    let source = match (data, text_at(block, BASE64), text_at(block, URL)) {
        (Some(bytes), _, _) => Source::Bytes(bytes),
        (_, Some(text), _) if block["source"]["type"] == "text" => {
            Source::Bytes(Blob::new(text.into_bytes()))
        }
        (_, Some(text), _) => Source::Bytes(decode(&text, &mut mime)?),
        (_, _, Some(url)) if split_data_url(&url).is_some() => {
            Source::Bytes(decode(&url, &mut mime)?)
        }
        (_, _, Some(url)) => Source::Url(url),
        _ => return Err("needs data or a URL; a provider's `file_id` is not supported"),
    };
    if matches!(source, Source::Bytes(_)) && mime.is_none() {
        return Err("needs a `mime_type`");
    }
    let spelling = if block["source_type"].is_string() {
        Spelling::SourceType
    } else if block["mimeType"].is_string() {
        Spelling::JavaScript
    } else {
        Spelling::Python
    };
    Ok(Media {
        source,
        mime,
        name: text_at(block, NAME),
        detail: text_at(block, DETAIL),
        spelling,
    })
}

/// The media type and the base64 of a URL such as `data:image/png;base64,UE5H`.
fn split_data_url(url: &str) -> Option<(&str, &str)> {
    url.strip_prefix("data:")?.split_once(";base64,")
}

/// Decodes base64 or a data URL. The latter also gives the media type, if that is not yet known.
fn decode(mut text: &str, mime: &mut Option<String>) -> Result<Blob, Problem> {
    if let Some((declared, base64)) = split_data_url(text) {
        mime.get_or_insert_with(|| declared.into());
        text = base64;
    }
    let bytes = BASE64_STANDARD.decode(text);
    bytes
        .map(Blob::new)
        .map_err(|_| "has data that is not base64")
}

fn read_reasoning(block: &Json) -> Reasoning {
    let summary = || {
        let paragraphs = block["summary"].as_array().into_iter().flatten();
        let texts: Vec<_> = paragraphs.filter_map(|one| one["text"].as_str()).collect();
        texts.join("\n\n")
    };
    let encrypted = text_at(
        block,
        &["/data", "/encrypted_content", "/extras/encrypted_content"],
    );
    let is_anthropic = block["type"] != "reasoning";
    let extras = &block["extras"];
    let position = |key: &str| extras[key].as_u64().unwrap_or(0) as usize;
    Reasoning {
        text: text_at(block, &["/reasoning", "/thinking", "/text"]).unwrap_or_else(summary),
        id: text_at(block, &["/id"]),
        signature: text_at(block, &["/signature", "/extras/signature"]),
        encrypted,
        provider: text_at(extras, &["/provider"]).or(is_anthropic.then(|| "anthropic".into())),
        model: text_at(extras, &["/model"]),
        extra_content: extras.get("extra_content").cloned(),
        text_before: position("text_before"),
        calls_before: position("calls_before"),
    }
}

fn read_call(block: &Json) -> Result<ToolCall, Problem> {
    let mut call = ToolCall::deserialize(block).map_err(|_| "is not a valid call")?;
    if let Some(input) = block.get("input") {
        call.args = input.clone();
    }
    Ok(call)
}
