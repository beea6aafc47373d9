//! Reads a typed value from JSON, in the form that `Value::to_json` writes.
//!
//! That is `serde_json`'s form, with three additions for what it cannot express or would not read:
//! an integer beyond 64 bits is a string of digits, a map's key that is not a string is its JSON
//! text, and a unit struct may be an empty list.

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, Error as _, IntoDeserializer, Visitor};
use serde_json::{Error, Result, Value as Json};

/// Reads a `T`. The error is serde's own.
pub(crate) fn from_json<T: DeserializeOwned>(json: Json) -> Result<T> {
    T::deserialize(Reader::Value(json))
}

/// `serde_json`'s own types, such as `RawValue`, have names that begin with this.
const SERDE_JSON_TYPE: &str = "$serde_json::";

enum Reader {
    Value(Json),
    /// A key of an object. Only the type that is asked for tells whether it is a string or JSON text.
    Key(String),
}

impl Reader {
    /// The JSON, for a type that is written as a string or may be anything.
    fn into_json(self) -> Json {
        match self {
            Self::Value(json) => json,
            Self::Key(text) => Json::String(text),
        }
    }

    /// The JSON, for a type that is not written as a string.
    fn into_parsed(self) -> Json {
        match self {
            Self::Value(json) => json,
            Self::Key(text) => serde_json::from_str(&text).unwrap_or(Json::String(text)),
        }
    }
}

/// Hands the children of a list or an object to the visitor, each in a [`Reader`] of its own.
/// `serde_json` visits any other value.
fn visit<'de, V: Visitor<'de>>(json: Json, visitor: V) -> Result<V::Value> {
    match json {
        Json::Array(items) => {
            SeqDeserializer::new(items.into_iter().map(Reader::Value)).deserialize_any(visitor)
        }
        Json::Object(object) => entries(object).deserialize_any(visitor),
        scalar => scalar.deserialize_any(visitor),
    }
}

fn entries<'de>(
    object: serde_json::Map<String, Json>,
) -> MapDeserializer<'de, impl Iterator<Item = (Reader, Reader)>, Error> {
    let readers = |(key, value)| (Reader::Key(key), Reader::Value(value));
    MapDeserializer::new(object.into_iter().map(readers))
}

/// Implements serde's methods for scalars, which `serde_json` reads once `$convert` has made JSON.
macro_rules! read_scalars {
    ($convert:ident: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            self.$convert().$method(visitor)
        }
    )*};
}

/// Implements serde's methods for lists and maps, whose other parameters do not matter.
macro_rules! read_containers {
    ($($method:ident($($parameter:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $parameter,)* visitor: V) -> Result<V::Value> {
            visit(self.into_parsed(), visitor)
        }
    )*};
}

/// Implements serde's method for a 128-bit integer.
macro_rules! read_wide_integer {
    ($method:ident, $visit:ident) => {
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            match self.into_json() {
                Json::String(digits) => visitor.$visit(digits.parse().map_err(Error::custom)?),
                json => json.$method(visitor),
            }
        }
    };
}

impl<'de> Deserializer<'de> for Reader {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visit(self.into_json(), visitor)
    }

    read_scalars! { into_json:
        deserialize_char deserialize_str deserialize_string deserialize_identifier
        deserialize_ignored_any
    }
    read_scalars! { into_parsed:
        deserialize_bool deserialize_unit deserialize_f32 deserialize_f64
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64
    }
    read_containers! {
        deserialize_seq() deserialize_tuple(usize) deserialize_tuple_struct(&str, usize)
        deserialize_map() deserialize_struct(&str, &[&str])
    }
    read_wide_integer!(deserialize_u128, visit_u128);
    read_wide_integer!(deserialize_i128, visit_i128);

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let bytes = match &self {
            Self::Value(json) => serde::Deserialize::deserialize(json),
            Self::Key(text) => serde_json::from_str(text),
        };
        match bytes {
            Ok(bytes) => visitor.visit_byte_buf(bytes),
            Err(_) => self.deserialize_any(visitor),
        }
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match &self {
            Self::Value(Json::Null) => visitor.visit_none(),
            Self::Key(text) if text == "null" => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        match self.into_parsed() {
            Json::Array(items) if items.is_empty() => visitor.visit_unit(),
            json => json.deserialize_unit(visitor),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        if name.starts_with(SERDE_JSON_TYPE) {
            return self.into_json().deserialize_newtype_struct(name, visitor);
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let json = match &self {
            Self::Key(text) if text.starts_with('{') && !variants.contains(&text.as_str()) => {
                self.into_parsed()
            }
            _ => self.into_json(),
        };
        match json {
            Json::Object(object) if object.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(entries(object)))
            }
            json => json.deserialize_enum(name, variants, visitor),
        }
    }
}

impl IntoDeserializer<'_, Error> for Reader {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
