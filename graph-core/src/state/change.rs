//! What an update holds for one field.

use smallvec::SmallVec;

use super::Identified;

/// The change to one field of type `T`: a new value, inputs of type `I` for its reducer, or both.
#[derive(Clone, Debug, PartialEq)]
pub struct Change<T, I = NoInput> {
    pub(super) value: Option<T>,
    pub(super) inputs: SmallVec<[I; 1]>,
}

impl<T, I> Change<T, I> {
    /// Replaces the field, whatever its reducer, and forgets earlier inputs.
    pub fn set(&mut self, value: T) {
        self.value = Some(value);
        self.inputs.clear();
    }

    /// Gives the field's reducer one more input.
    pub fn push(&mut self, input: I) {
        self.inputs.push(input);
    }

    /// The value that replaces the field.
    pub fn value(&self) -> Option<&T> {
        self.value.as_ref()
    }

    /// The reducer's inputs, in order.
    pub fn inputs(&self) -> &[I] {
        &self.inputs
    }

    /// Whether the field is left alone.
    pub fn is_empty(&self) -> bool {
        self.value.is_none() && self.inputs.is_empty()
    }

    /// Makes this the same as applying itself and then `later`.
    pub(super) fn then(&mut self, later: Self) {
        if let Some(value) = later.value {
            self.set(value);
        }
        self.inputs.extend(later.inputs);
    }
}

impl<T, I> Default for Change<T, I> {
    fn default() -> Self {
        Self {
            value: None,
            inputs: SmallVec::new(),
        }
    }
}

/// The input of a field with no reducer, which can only be replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoInput {}

/// The input of an `upsert` field.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Edit<T: Identified> {
    /// Each item replaces the one with its id, or is appended.
    Upsert(Vec<T>),
    /// Removes the items with these ids. An unknown id is no error.
    Remove(Vec<T::Id>),
}
