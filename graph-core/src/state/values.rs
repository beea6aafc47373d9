//! Stored states and updates, seen without their Rust types.
//!
//! Stored values carry their field names, so they can be shown as JSON or changed by a migration
//! even when the type that wrote them no longer exists.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::error::{Error, ErrorKind, Result};
use crate::record::{Fields, Input, Write, Writes};
use crate::value::Value;

/// The encoded fields of a stored state, by name. A migration sees a state in this form, and so
/// does a tool that lacks the state's type.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values {
    pub(crate) fields: Fields,
}

impl Values {
    /// Decodes one field. It is an error if the field is missing or does not fit `T`.
    pub fn get<T: DeserializeOwned>(&self, field: &str) -> Result<T> {
        let decoded = match self.fields.get(field) {
            Some(value) => value.decode(),
            None => Err(Error::new(ErrorKind::NotFound, "is not stored")),
        };
        decoded.map_err(|error| error.with_subject(format_args!("field `{field}`")))
    }

    /// Decodes one field and removes it. After an error, the field is still there.
    pub fn take<T: DeserializeOwned>(&mut self, field: &str) -> Result<T> {
        let value = self.get(field)?;
        self.fields.remove(field);
        Ok(value)
    }

    /// Encodes `value` as the given field, which is added if it is missing.
    pub fn set<T: Serialize + ?Sized>(&mut self, field: &str, value: &T) -> Result<()> {
        self.fields.insert(field.into(), Value::encode(value)?);
        Ok(())
    }

    /// Returns all fields as a JSON object.
    pub fn to_json(&self) -> Json {
        self.fields
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_json()))
            .collect()
    }
}

impl From<Fields> for Values {
    fn from(fields: Fields) -> Self {
        Self { fields }
    }
}

/// Converts a stored update to the JSON form that [`Update`](crate::Update) describes.
///
/// Whether a write that only replaces its field needs `$set` depends on the field's reducer, which
/// is not stored. So `replacement` makes the JSON for such a write, from the field's name and value.
pub(crate) fn writes_to_json(writes: &Writes, replacement: impl Fn(&str, Json) -> Json) -> Json {
    let mut object = serde_json::Map::new();
    for write in writes {
        let change = match (&write.set, write.inputs.as_slice()) {
            (Some(value), []) => replacement(&write.field, value.to_json()),
            (None, [input]) => input_to_json(input),
            _ => compound_write_to_json(write),
        };
        object.insert(write.field.to_string(), change);
    }
    Json::Object(object)
}

/// Converts a write of several parts to `{"$each": [parts]}`.
fn compound_write_to_json(write: &Write) -> Json {
    let mut parts = Vec::new();
    if let Some(value) = &write.set {
        parts.push(json!({ "$set": value.to_json() }));
    }
    parts.extend(write.inputs.iter().map(input_to_json));
    json!({ "$each": parts })
}

fn input_to_json(input: &Input) -> Json {
    match input {
        Input::Apply(value) => value.to_json(),
        Input::Remove(ids) => json!({ "$remove": ids.to_json() }),
    }
}
