//! A tool's typed arguments, as a model is told of them and as it gives them.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

/// Providers want an object even of a tool that takes `()`.
pub(super) fn schema<A: JsonSchema>() -> Json {
    let schema = crate::model::schema::<A>();
    if schema["type"] == "null" {
        return json!({ "type": "object", "properties": {} });
    }
    schema
}

/// Models write "no arguments" as `{}`, `""` or null, and Rust as `()` or as a struct.
pub(super) fn parse<A: DeserializeOwned>(arguments: &Json) -> serde_json::Result<A> {
    let is_empty = match arguments {
        Json::Null => true,
        Json::String(text) => text.trim().is_empty(),
        Json::Object(fields) => fields.is_empty(),
        _ => false,
    };
    if !is_empty {
        return A::deserialize(arguments);
    }
    A::deserialize(json!({})).or_else(|error| A::deserialize(Json::Null).map_err(|_| error))
}
