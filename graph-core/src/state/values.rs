//! A state without its Rust type.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::error::{Error, ErrorKind, Result};
use crate::record::{Fields, Input, Write, Writes};
use crate::value::Value;

/// A stored state, field by field, as a migration or a tool without the state's type sees it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values {
    pub(crate) fields: Fields,
}

impl Values {
    /// Decodes one field.
    pub fn get<T: DeserializeOwned>(&self, field: &str) -> Result<T> {
        let value = self
            .fields
            .get(field)
            .ok_or_else(|| Error::new(ErrorKind::NotFound, "is not stored"));
        value
            .and_then(Value::decode)
            .map_err(|error| error.about(format_args!("field `{field}`")))
    }

    /// Decodes one field and removes it.
    pub fn take<T: DeserializeOwned>(&mut self, field: &str) -> Result<T> {
        let value = self.get(field)?;
        self.fields.remove(field);
        Ok(value)
    }

    /// Sets one field.
    pub fn set<T: Serialize + ?Sized>(&mut self, field: &str, value: &T) -> Result<()> {
        self.fields.insert(field.into(), Value::encode(value)?);
        Ok(())
    }

    /// All fields as a JSON object.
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

/// The JSON form of an update. `set` words a write that only replaces its field.
pub(crate) fn writes_to_json(writes: &Writes, set: impl Fn(&str, Json) -> Json) -> Json {
    let input = |input: &Input| match input {
        Input::Apply(value) => value.to_json(),
        Input::Remove(ids) => json!({ "$remove": ids.to_json() }),
    };
    let change = |write: &Write| match (&write.set, &write.inputs[..]) {
        (Some(value), []) => set(&write.field, value.to_json()),
        (None, [only]) => input(only),
        (value, inputs) => {
            let first = value
                .as_ref()
                .map(|value| json!({ "$set": value.to_json() }));
            json!({ "$each": first.into_iter().chain(inputs.iter().map(input)).collect::<Json>() })
        }
    };
    writes
        .iter()
        .map(|write| (write.field.to_string(), change(write)))
        .collect()
}
