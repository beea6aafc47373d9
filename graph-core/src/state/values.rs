//! A stored state, seen without its Rust type.
//!
//! Stored values carry their field names, so they can be shown as JSON or changed by a migration
//! even when the type that wrote them no longer exists.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::error::{Error, ErrorKind, Result};
use crate::record::{Fields, Name};
use crate::value::{Pool, SharedValue, Value};

/// The encoded fields of a stored state, by name. A migration sees a state in this form, and so
/// does a tool that lacks the state's type.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values {
    fields: BTreeMap<Name, SharedValue>,
}

impl Values {
    /// Decodes one field. It is an error if the field is missing or does not fit `T`.
    pub fn get<T: DeserializeOwned>(&self, field: &str) -> Result<T> {
        let decoded = match self.fields.get(field) {
            Some(value) => value.joined().decode(),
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
        self.fields
            .insert(field.into(), Value::encode(value)?.into());
        Ok(())
    }

    /// Returns all fields as a JSON object.
    pub fn to_json(&self) -> Json {
        self.fields
            .iter()
            .map(|(name, value)| (name.to_string(), value.joined().to_json()))
            .collect()
    }

    /// Makes values that share memory with others from `pool`, above all with `earlier`.
    pub(crate) fn shared(fields: Fields, pool: &mut Pool, earlier: Option<&Self>) -> Self {
        let mut values = Self::default();
        for (name, value) in fields {
            let earlier = earlier.and_then(|earlier| earlier.fields.get(&name));
            values.fields.insert(name, pool.share(value, earlier));
        }
        values
    }

    /// Removes every field for which `keep` is false.
    pub(crate) fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.fields.retain(|name, _| keep(name));
    }

    pub(crate) fn into_fields(self) -> Fields {
        self.fields
            .into_iter()
            .map(|(name, value)| (name, value.into_value()))
            .collect()
    }
}

impl From<Fields> for Values {
    fn from(fields: Fields) -> Self {
        let fields = fields.into_iter().map(|(name, value)| (name, value.into()));
        Self {
            fields: fields.collect(),
        }
    }
}
