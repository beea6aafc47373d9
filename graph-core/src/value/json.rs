//! Values as JSON, in two forms.
//!
//! [`Value::to_json`] is for people and clients to read. It can lose detail, because JSON has no
//! byte strings and only strings as keys. The serde implementations are for exports, and they are
//! exact: importing a value gives back the very bytes that were exported.

use rmpv::Value as Tree;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::Value;

impl Value {
    /// Converts the value to readable JSON. Map keys become strings and bytes become a list of
    /// numbers, as they would with `serde_json`.
    pub(crate) fn to_json(&self) -> Json {
        match self.to_tree() {
            Some(tree) => tree_to_json(tree),
            None => Json::Null,
        }
    }

    fn to_tree(&self) -> Option<Tree> {
        rmpv::decode::read_value(&mut self.bytes()).ok()
    }

    /// Returns the value as JSON text, but only if reading that text gives the same bytes back.
    fn to_exact_json_text(&self) -> Option<Box<RawValue>> {
        let tree = self.to_tree()?;
        let text = serde_json::value::to_raw_value(&tree).ok()?;
        let read_back = Self::from_json_text(text.get())?;
        (read_back == *self).then_some(text)
    }

    fn from_json_text(text: &str) -> Option<Self> {
        // A `Tree` keeps the order of keys, on which the bytes depend. `Json` may sort them.
        let tree: Tree = serde_json::from_str(text).ok()?;
        Self::encode(&tree).ok()
    }

    fn from_hex(digits: &str) -> Option<Self> {
        let bytes = hex::decode(digits).ok()?;
        Self::from_bytes(&bytes)
    }
}

fn tree_to_json(tree: Tree) -> Json {
    match tree {
        Tree::Array(items) => items.into_iter().map(tree_to_json).collect(),
        Tree::Map(entries) => entries
            .into_iter()
            .map(|(key, value)| (key_to_string(key), tree_to_json(value)))
            .collect(),
        scalar => serde_json::to_value(scalar).unwrap_or_default(),
    }
}

/// Converts a map's key to a string. A key of another type becomes its JSON text.
fn key_to_string(key: Tree) -> String {
    match tree_to_json(key) {
        Json::String(text) => text,
        other => other.to_string(),
    }
}

/// A value as an export holds it. The names of the variants are part of the export format.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Exported {
    /// The value as JSON, which is used whenever it is exact.
    Json(Box<RawValue>),
    /// The value's bytes in hexadecimal.
    Msgpack(String),
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let exported = match self.to_exact_json_text() {
            Some(text) => Exported::Json(text),
            None => Exported::Msgpack(hex::encode(self.bytes())),
        };
        exported.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = match Exported::deserialize(deserializer)? {
            Exported::Json(text) => Self::from_json_text(text.get()),
            Exported::Msgpack(digits) => Self::from_hex(&digits),
        };
        value.ok_or_else(|| de::Error::custom("a value is malformed or nested too deeply"))
    }
}
