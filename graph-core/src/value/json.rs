//! Values as JSON, in two forms.
//!
//! [`Value::to_json`] is for people and clients. With the value's type, `from_json` reads it back,
//! except that JSON has one `null` for every empty value and for a float that is not finite.
//!
//! The serde implementations are for exports, and they are exact: importing a value gives back the
//! very bytes that were exported.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rmpv::Value as Tree;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::value::RawValue;
use serde_json::{Number, Value as Json, json};

use super::encoded::Value;
use super::token::{BLOB, Token};

impl Value {
    /// Converts the value to readable JSON. Map keys become strings and bytes become a list of
    /// numbers, as they would with `serde_json`. An integer beyond 64 bits becomes a string of digits.
    pub(crate) fn to_json(&self) -> Json {
        read_json(&mut self.bytes()).unwrap_or_default()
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

/// Converts the first value in `rest`, and advances `rest` past it.
fn read_json(rest: &mut &[u8]) -> Option<Json> {
    Some(match Token::read(rest)? {
        Token::Null { .. } => Json::Null,
        Token::Bool(value) => value.into(),
        Token::Unsigned(number) => {
            Number::from_u128(number).map_or_else(|| number.to_string().into(), Json::Number)
        }
        Token::Negative(number) => {
            Number::from_i128(number).map_or_else(|| number.to_string().into(), Json::Number)
        }
        Token::F32(number) => number.into(),
        Token::F64(number) => number.into(),
        Token::Text(text) => text.into(),
        Token::Bytes(bytes) => bytes.into(),
        Token::Extension(BLOB, bytes) => BASE64_STANDARD.encode(bytes).into(),
        Token::Extension(kind, bytes) => json!([kind, bytes]),
        Token::List(length) => (0..length)
            .map(|_| read_json(rest))
            .collect::<Option<_>>()?,
        Token::Map(length) => (0..length)
            .map(|_| Some((read_key(rest)?, read_json(rest)?)))
            .collect::<Option<_>>()?,
    })
}

/// Converts a map's key to a string. A key of another type becomes its JSON text.
fn read_key(rest: &mut &[u8]) -> Option<String> {
    Some(match read_json(rest)? {
        Json::String(text) => text,
        other => other.to_string(),
    })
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
