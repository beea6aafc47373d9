//! A fact with its place in the message, which each stage of reading refines.

use std::ops::Range;

use crate::medical::Fact;

/// A fact at its place in the text.
pub(super) struct Span {
    pub range: Range<usize>,
    pub fact: Fact,
    /// The list that it is in, as in "fever or chills"; else its own range.
    pub list: Range<usize>,
}

impl Span {
    pub(super) fn new(range: Range<usize>, fact: Fact) -> Self {
        Self {
            list: range.clone(),
            range,
            fact,
        }
    }

    pub(super) fn overlaps(&self, other: &Range<usize>) -> bool {
        self.range.start < other.end && other.start < self.range.end
    }
}
