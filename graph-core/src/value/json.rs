//! Values as JSON: a form for people to read, and an exact one for exports.

use rmpv::Value as Tree;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::Value;

impl Value {
    /// Map keys become strings and bytes become a list of numbers, as they would with `serde_json`.
    pub(crate) fn to_json(&self) -> Json {
        self.tree().map_or(Json::Null, readable)
    }

    fn tree(&self) -> Option<Tree> {
        rmpv::decode::read_value(&mut self.bytes()).ok()
    }

    /// Goes through a tree that keeps the order of keys, so that the bytes can come out the same.
    fn from_json_text(text: &str) -> Option<Self> {
        Self::encode(&serde_json::from_str::<Tree>(text).ok()?).ok()
    }
}

fn readable(tree: Tree) -> Json {
    let key = |key| match readable(key) {
        Json::String(text) => text,
        other => other.to_string(),
    };
    match tree {
        Tree::Array(items) => items.into_iter().map(readable).collect(),
        Tree::Map(entries) => entries
            .into_iter()
            .map(|(k, v)| (key(k), readable(v)))
            .collect(),
        leaf => serde_json::to_value(leaf).unwrap_or_default(),
    }
}

/// JSON where that gives the very same bytes back, and otherwise the bytes in hexadecimal.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Exported {
    Json(Box<RawValue>),
    Msgpack(String),
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.tree()
            .and_then(|tree| serde_json::value::to_raw_value(&tree).ok())
            .filter(|text| Self::from_json_text(text.get()).as_ref() == Some(self))
            .map_or_else(
                || Exported::Msgpack(hex::encode(self.bytes())),
                Exported::Json,
            )
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = match Exported::deserialize(deserializer)? {
            Exported::Json(text) => Self::from_json_text(text.get()),
            Exported::Msgpack(digits) => hex::decode(digits)
                .ok()
                .and_then(|bytes| Self::from_bytes(&bytes)),
        };
        value.ok_or_else(|| de::Error::custom("a value is malformed or nested too deeply"))
    }
}
