//! What an update holds for one field.

use smallvec::SmallVec;

/// The change to one field of type `T`: a new value, inputs of type `I` for its reducer, or both.
///
/// If it holds both, the value replaces the field first, and the inputs then apply in order.
#[derive(Clone, Debug, PartialEq)]
pub struct Change<T, I = NoInput> {
    pub(super) value: Option<T>,
    /// A change seldom has more than one input, so the first needs no allocation.
    pub(super) inputs: SmallVec<[I; 1]>,
}

impl<T, I> Change<T, I> {
    /// Replaces the field, whatever its reducer, and discards the inputs that were pushed so far.
    pub fn set(&mut self, value: T) {
        self.value = Some(value);
        self.inputs.clear();
    }

    /// Gives the field's reducer one more input.
    pub fn push(&mut self, input: I) {
        self.inputs.push(input);
    }

    /// Returns the value that replaces the field, if there is one.
    pub fn value(&self) -> Option<&T> {
        self.value.as_ref()
    }

    /// Returns the inputs for the field's reducer, in order.
    pub fn inputs(&self) -> &[I] {
        &self.inputs
    }

    /// Returns whether this change leaves the field as it is.
    pub fn is_empty(&self) -> bool {
        self.value.is_none() && self.inputs.is_empty()
    }

    /// Extends this change so that applying it equals applying it and then `later`.
    pub(super) fn combine(&mut self, later: Self) {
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

/// The input type of a field without a reducer. It has no values, so such a field can only be
/// replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoInput {}
