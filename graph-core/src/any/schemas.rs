//! Which fields of a state a caller may write, and which are shown.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use crate::error::{Error, ErrorKind, Result};
use crate::state::{Schema, State, Values};

/// A graph's input and output schemas. All JSON that enters or leaves an
/// [`AnyGraph`](crate::AnyGraph) passes through here. Without a schema, every field passes.
#[derive(Clone, Debug, Default)]
pub(super) struct Schemas {
    pub input: Option<ObjectSchema>,
    pub output: Option<ObjectSchema>,
    /// The state's fields that the output schema leaves out.
    pub hidden: BTreeSet<String>,
}

/// A JSON Schema that describes an object.
#[derive(Clone, Debug)]
pub(super) struct ObjectSchema {
    pub json: Json,
    pub properties: BTreeSet<String>,
    required: Vec<String>,
}

impl ObjectSchema {
    /// Fails unless `json` lists its properties, and each of them is one of the state's `fields`.
    pub(super) fn new(json: Json, fields: &BTreeSet<String>) -> Result<Self> {
        let Some(properties) = json["properties"].as_object() else {
            return Err(Error::usage("it must list its fields under `properties`"));
        };
        let properties: BTreeSet<String> = properties.keys().cloned().collect();
        if let Some(unknown) = properties.difference(fields).next() {
            return Err(Error::usage(format!("the state has no field `{unknown}`")));
        }
        let required: Option<Vec<String>> = serde_json::from_value(json["required"].clone())
            .map_err(|_| Error::usage("`required` must be a list of names"))?;
        let required = required.unwrap_or_default();
        if let Some(name) = required.iter().find(|name| !properties.contains(*name)) {
            let message = format!("`{name}` is required, but is not among the `properties`");
            return Err(Error::usage(message));
        }
        Ok(Self {
            json,
            properties,
            required,
        })
    }
}

impl Schemas {
    /// Refuses an update that writes a field outside the input schema.
    pub(super) fn check_update(&self, update: &Json) -> Result<()> {
        let (Some(schema), Some(update)) = (&self.input, update.as_object()) else {
            return Ok(());
        };
        for name in update.keys() {
            if !schema.properties.contains(name) {
                let message = format!("the input schema has no field `{name}`");
                return Err(Error::new(ErrorKind::InvalidValue, message));
            }
        }
        Ok(())
    }

    /// Checks new input, which must also have the schema's required fields.
    pub(super) fn check_input(&self, input: &Json) -> Result<()> {
        self.check_update(input)?;
        for name in self.input.iter().flat_map(|schema| &schema.required) {
            if input.get(name).is_none() {
                let message = format!("the input lacks the required field `{name}`");
                return Err(Error::new(ErrorKind::InvalidValue, message));
            }
        }
        Ok(())
    }

    fn shows(&self, field: &str) -> bool {
        let output = self.output.as_ref();
        output.is_none_or(|schema| schema.properties.contains(field))
    }

    /// The shown fields of a state. The others are not converted, so a large hidden one costs nothing.
    pub(super) fn shown_state<S: State>(&self, state: &S) -> Result<Json> {
        if self.output.is_none() {
            return state.to_json();
        }
        let fields = Schema::new().encode_only(state, |name| self.shows(name))?;
        Ok(Values::from(fields).to_json())
    }

    /// Removes from a state or an update the fields that are not shown.
    pub(super) fn shown(&self, mut fields: Json) -> Json {
        if let Some(object) = fields.as_object_mut() {
            object.retain(|name, _| self.shows(name));
        }
        fields
    }

    /// A subgraph may share the root's state, so the root's hidden fields are hidden in it too.
    pub(super) fn shown_in_subgraph(&self, mut fields: Json) -> Json {
        if let Some(object) = fields.as_object_mut() {
            object.retain(|name, _| !self.hidden.contains(name));
        }
        fields
    }

    /// Does the same as [`shown_in_subgraph`](Self::shown_in_subgraph) to a stored state.
    pub(super) fn hide_in_subgraph(&self, values: &mut Values) {
        values.retain(|name| !self.hidden.contains(name));
    }
}
