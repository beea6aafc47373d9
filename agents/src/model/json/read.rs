//! Reads a message in every spelling that LangChain takes, the stored one among them.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, IgnoredAny, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value as Json, json};
use stepgraph::Identified;

use super::blocks::Content;
use crate::model::call::{ToolCall, new_id};
use crate::model::message::{Message, Role, StopReason};
use crate::model::usage::Usage;

impl Identified for Message {
    type Id = String;

    fn id(&self) -> &String {
        &self.id
    }

    /// Takes one message in place of a list, and turns LangChain's `remove` messages into operators.
    fn rewrite_input(input: Json) -> Json {
        let messages = match input {
            Json::Array(messages) => messages,
            Json::Null => return input,
            one => vec![one],
        };
        if !messages.iter().any(|message| removed_id(message).is_some()) {
            return messages.into();
        }
        let mut operations: Vec<Json> = Vec::new();
        for message in messages {
            // Neighbours share an operation, since each removal scans the whole list.
            let last = operations.last_mut();
            match removed_id(&message) {
                Some(REMOVE_ALL) => operations = vec![json!({ "$set": [] })],
                Some(id) => match last.and_then(|last| last.get_mut("$remove")?.as_array_mut()) {
                    Some(ids) => ids.push(id.into()),
                    None => operations.push(json!({ "$remove": [id] })),
                },
                None => match last.and_then(Json::as_array_mut) {
                    Some(others) => others.push(message),
                    None => operations.push(vec![message].into()),
                },
            }
        }
        Map::from_iter([("$each".into(), operations.into())]).into()
    }
}

/// The id by which a `remove` message removes every message before it.
const REMOVE_ALL: &str = "__remove_all__";

/// The id that `message` removes, if it is LangChain's `RemoveMessage`.
fn removed_id(message: &Json) -> Option<&str> {
    let class = message["id"].as_array().and_then(|path| path.last());
    if class.is_some_and(|class| class == "RemoveMessage") {
        return message["kwargs"]["id"].as_str();
    }
    let is_removal = message["type"] == "remove" || message["role"] == "remove";
    message["id"].as_str().filter(|_| is_removal)
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(MessageVisitor)
    }
}

struct MessageVisitor;

impl<'de> Visitor<'de> for MessageVisitor {
    type Value = Message;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a message: an object, a string, or a pair of a role and content")
    }

    fn visit_str<E>(self, text: &str) -> Result<Message, E> {
        Ok(Message::user(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut pair: A) -> Result<Message, A::Error> {
        let role = pair.next_element()?;
        let content = pair.next_element()?;
        let (Some(content), None) = (content, pair.next_element::<IgnoredAny>()?) else {
            return Err(Error::custom("a message as a list is `[role, content]`"));
        };
        let given = Given {
            role,
            content,
            ..Given::default()
        };
        given.into_message()
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Message, A::Error> {
        Given::deserialize(MapAccessDeserializer::new(entries))?.into_message()
    }
}

/// A message as clients write it.
#[derive(Default)]
struct Given {
    id: Json,
    r#type: Option<String>,
    role: Option<String>,
    content: Content,
    tool_calls: Option<Vec<ToolCall>>,
    invalid_tool_calls: Option<Vec<Json>>,
    tool_call_id: Option<String>,
    name: Option<String>,
    status: Option<String>,
    response_metadata: Option<Map<String, Json>>,
    usage_metadata: Json,
    /// The fields of a message that LangChain has serialized as a call of its constructor.
    kwargs: Option<Box<Given>>,
    /// `additional_kwargs`, and every key that has no other meaning.
    metadata: Map<String, Json>,
}

// A derive would need `flatten` to keep unknown keys, which makes every message slower to read.
impl<'de> Deserialize<'de> for Given {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Given::default())
    }
}

impl<'de> Visitor<'de> for Given {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the fields of a message")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(key) = entries.next_key::<String>()? {
            match key.as_str() {
                "id" => self.id = entries.next_value()?,
                "type" => self.r#type = entries.next_value()?,
                "role" => self.role = entries.next_value()?,
                "content" => self.content = entries.next_value()?,
                "tool_calls" => self.tool_calls = entries.next_value()?,
                "invalid_tool_calls" => self.invalid_tool_calls = entries.next_value()?,
                "tool_call_id" => self.tool_call_id = entries.next_value()?,
                "name" => self.name = entries.next_value()?,
                "status" => self.status = entries.next_value()?,
                "response_metadata" => self.response_metadata = entries.next_value()?,
                "usage_metadata" => self.usage_metadata = entries.next_value()?,
                "kwargs" => self.kwargs = entries.next_value()?,
                _ => self.add_metadata(key, entries.next_value()?),
            }
        }
        Ok(self)
    }
}

impl Given {
    fn add_metadata(&mut self, key: String, value: Json) {
        match (key.as_str(), value) {
            ("additional_kwargs" | "metadata", Json::Object(more)) => self.metadata.extend(more),
            // LangChain writes these for every message of their class.
            (_, Json::Null) | ("example", Json::Bool(false)) | ("tool_call_chunks", _) => {}
            (_, value) => {
                self.metadata.insert(key, value);
            }
        }
    }

    fn into_message<E: Error>(mut self) -> Result<Message, E> {
        if let Some(mut fields) = self.kwargs {
            let class = self.id.as_array().and_then(|path| path.last()?.as_str());
            fields.r#type = class.map(String::from).or(fields.r#type);
            return fields.into_message();
        }
        let role = self.role()?;
        let tool_calls = self.take_calls().map_err(E::custom)?;
        let id = match self.id {
            Json::String(id) => id,
            Json::Null => new_id(),
            Json::Number(number) => number.to_string(),
            _ => return Err(E::custom("a message's `id` must be a string")),
        };
        let mut response = self.response_metadata.unwrap_or_default();
        let stop_reason = take_stop_reason(&mut response);
        if !response.is_empty() {
            self.metadata
                .insert("response_metadata".into(), response.into());
        }
        Ok(Message {
            tool_calls,
            tool_call_id: self.tool_call_id,
            parts: self.content.parts,
            name: self.name,
            metadata: self.metadata,
            stop_reason,
            usage: read_usage(&self.usage_metadata),
            is_error: self.status.as_deref() == Some("error"),
            ..Message::from_id(id, role, self.content.text)
        })
    }

    fn role<E: Error>(&self) -> Result<Role, E> {
        let name = match self.r#type.as_deref() {
            // These types leave it to `role`.
            None | Some("message" | "chat" | "ChatMessage") => self.role.as_deref(),
            name => name,
        };
        let name = name.ok_or_else(|| E::custom("a message needs a `type` or a `role`"))?;
        match name.strip_suffix("Chunk").unwrap_or(name) {
            "HumanMessage" => Ok(Role::User),
            "AIMessage" => Ok(Role::Assistant),
            "SystemMessage" => Ok(Role::System),
            "ToolMessage" => Ok(Role::Tool),
            "remove" | "RemoveMessage" => Err(E::custom(
                "a `remove` message needs an `id`, and is read only as the input of an `upsert` list",
            )),
            _ => Role::deserialize(name.into_deserializer()),
        }
    }

    /// Gathers the calls from the four places in which LangChain may keep them.
    fn take_calls(&mut self) -> serde_json::Result<Vec<ToolCall>> {
        let mut calls = match self.tool_calls.take() {
            Some(calls) => calls,
            None => match self.metadata.remove("tool_calls") {
                Some(calls) => serde_json::from_value::<Option<_>>(calls)?.unwrap_or_default(),
                None => Vec::new(),
            },
        };
        // Calls in the content repeat those of the list, if there is one.
        if calls.is_empty() {
            calls = std::mem::take(&mut self.content.calls);
        }
        for mut invalid in self.invalid_tool_calls.take().unwrap_or_default() {
            if let Some(name @ Json::Null) = invalid.get_mut("name") {
                *name = "".into();
            }
            calls.push(serde_json::from_value(invalid)?);
        }
        Ok(calls)
    }
}

/// Removes the reason if it is in our own words. A provider's own words are read, and left in place.
fn take_stop_reason(response: &mut Map<String, Json>) -> Option<StopReason> {
    let key = ["stop_reason", "finish_reason"]
        .into_iter()
        .find(|key| response.contains_key(*key))?;
    if let Ok(reason) = StopReason::deserialize(&response[key]) {
        response.remove(key);
        return Some(reason);
    }
    match response[key].as_str()?.to_ascii_lowercase().as_str() {
        "stop" | "end_turn" | "stop_sequence" => Some(StopReason::End),
        "tool_use" => Some(StopReason::ToolCalls),
        "max_tokens" => Some(StopReason::Length),
        "content_filter" | "safety" => Some(StopReason::Filter),
        _ => None,
    }
}

fn read_usage(usage: &Json) -> Option<Usage> {
    let count = |count: &Json| count.as_u64().unwrap_or(0);
    usage.is_object().then(|| Usage {
        input: count(&usage["input_tokens"]),
        output: count(&usage["output_tokens"]),
        cached: count(&usage["input_token_details"]["cache_read"]),
        cache_written: count(&usage["input_token_details"]["cache_creation"]),
        reasoning: count(&usage["output_token_details"]["reasoning"]),
    })
}
