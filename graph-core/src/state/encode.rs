//! Converting states and updates to and from their stored forms and JSON.
//!
//! A stored state is [`Fields`], a map from each field's name to its encoded value. A stored update
//! is [`Writes`], a list with one entry for each field that it changes. Both leave out the `skip`
//! fields. Decoding here expects the current version of the state; `upgrade.rs` handles older ones.

use serde_json::Value as Json;

use super::operators::writes_to_json;
use super::schema::{Schema, State};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Fields, Name, Write, Writes};

impl<S: State> Schema<S> {
    /// Encodes the stored fields of a state.
    pub(crate) fn encode(&self, state: &S) -> Result<Fields> {
        self.encode_only(state, |_| true)
    }

    /// Encodes the stored fields whose names are wanted.
    pub(crate) fn encode_only(
        &self,
        state: &S,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Fields> {
        let mut fields = Fields::new();
        for spec in self.fields.iter().filter(|spec| is_wanted(&spec.name)) {
            if let Some(encoded) = spec.field.encode(state) {
                let value = encoded.map_err(|error| spec.name_error(error))?;
                fields.insert(spec.name.clone(), value);
            }
        }
        Ok(fields)
    }

    /// Decodes a state. A field that is missing takes its default, and an unknown one is an error.
    pub(crate) fn decode(&self, fields: &Fields) -> Result<S> {
        let mut state = S::default();
        for (name, value) in fields {
            let spec = self.find(name)?;
            let decoded = spec.field.decode(value, &mut state);
            decoded.map_err(|error| spec.name_error(error))?;
        }
        Ok(state)
    }

    /// Encodes the changes that an update makes to stored fields.
    pub(crate) fn encode_update(&self, update: &S::Update) -> Result<Writes> {
        let mut writes = Vec::new();
        self.encode_update_into(update, &mut writes)?;
        Ok(writes)
    }

    /// Encodes an update into `writes`, replacing what it holds.
    ///
    /// One superstep tends to change the same fields as the one before. Reusing the entries of
    /// `writes` then saves allocating their lists and cloning their names.
    #[inline]
    pub(crate) fn encode_update_into(&self, update: &S::Update, writes: &mut Writes) -> Result<()> {
        let mut written = 0;
        for spec in &self.fields {
            if !spec.field.has_change_to_store(update) {
                continue;
            }
            match writes.get_mut(written) {
                Some(write) if Name::ptr_eq(&write.field, &spec.name) => {}
                Some(write) => write.field = spec.name.clone(),
                None => writes.push(Write {
                    field: spec.name.clone(),
                    set: None,
                    inputs: Vec::new(),
                }),
            }
            let encoded = spec.field.encode_change(update, &mut writes[written]);
            encoded.map_err(|error| spec.name_error(error))?;
            written += 1;
        }
        writes.truncate(written);
        Ok(())
    }

    /// Decodes an update. A write to an unknown field is an error.
    pub(crate) fn decode_update(&self, writes: &Writes) -> Result<S::Update> {
        let mut update = S::Update::default();
        for write in writes {
            let spec = self.find(&write.field)?;
            let decoded = spec.field.decode_change(write, &mut update);
            decoded.map_err(|error| spec.name_error(error))?;
        }
        Ok(update)
    }

    /// Reads an update in the JSON form that [`Update`](crate::Update) describes.
    pub(super) fn update_from_json(&self, json: Json) -> Result<S::Update> {
        let Json::Object(changes) = json else {
            let message = "an update must be a JSON object";
            return Err(Error::new(ErrorKind::InvalidValue, message));
        };
        let mut update = S::Update::default();
        for (name, change) in changes {
            let spec = self.find(&name)?;
            let decoded = spec.field.change_from_json(change, &mut update);
            decoded.map_err(|error| spec.name_error(error))?;
        }
        Ok(update)
    }

    /// Writes an update as JSON, and refuses one that sets a `skip` field, which JSON would leave out.
    pub(crate) fn whole_update_to_json(&self, update: &S::Update) -> Result<Json> {
        for spec in &self.fields {
            if !spec.stored && spec.field.is_replaced_by(update) {
                let error = Error::new(ErrorKind::InvalidValue, "is marked `skip`");
                return Err(spec.name_error(error));
            }
        }
        self.update_to_json(update)
    }

    /// Writes an update in the JSON form that [`Update`](crate::Update) describes.
    pub(super) fn update_to_json(&self, update: &S::Update) -> Result<Json> {
        let writes = self.encode_update(update)?;
        let has_reducer = |name: &str| self.find(name).is_ok_and(|spec| spec.field.has_reducer());
        Ok(writes_to_json(&writes, has_reducer))
    }
}
