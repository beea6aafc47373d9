//! Checks that what was just encoded can be decoded again.
//!
//! A type's `Serialize` and `Deserialize` need not agree: a field with `skip_serializing_if` and no
//! `default` is the usual case. A run goes on with its typed state and would not notice, but no later
//! process could open the thread. Each check decodes only what is about to be written.

use super::schema::{Schema, State};
use crate::error::{Error, Result};
use crate::record::{Action, Fields, Op, Writes};
use crate::value::Value;

impl<S: State> Schema<S> {
    /// Encodes a whole state, and checks it if `reads_back` is set.
    pub(crate) fn encode_to_store(&self, state: &S, reads_back: bool) -> Result<Fields> {
        let fields = self.encode(state)?;
        if reads_back {
            for (name, value) in &fields {
                self.check_field(name, value)?;
            }
        }
        Ok(fields)
    }

    /// Checks an update.
    pub(crate) fn check_writes(&self, writes: &Writes) -> Result<()> {
        self.decode_update(writes).map(drop).map_err(unreadable)
    }

    /// Checks the values that reducers computed or a run reset. Other operations refer to updates.
    pub(crate) fn check_ops(&self, ops: &[Op]) -> Result<()> {
        for op in ops {
            if let Action::Set(value) = &op.action {
                self.check_field(&op.field, value)?;
            }
        }
        Ok(())
    }

    fn check_field(&self, name: &str, value: &Value) -> Result<()> {
        let spec = self.find(name)?;
        let checked = spec.field.check(value);
        checked.map_err(|error| unreadable(spec.name_error(error)))
    }
}

/// Explains a failure to decode a value that was just encoded.
pub(crate) fn unreadable(error: Error) -> Error {
    error.with_subject("cannot be stored, because it does not read back")
}
