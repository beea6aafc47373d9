//! A fact with its place in the message, which each stage of reading refines.

use std::ops::Range;

use crate::medical::Fact;

/// A fact at its place in the text.
pub(super) struct Span {
    /// The bytes of `Text::plain` that name it.
    pub range: Range<usize>,
    pub fact: Fact,
    /// The list that it is in, as in "fever or chills". Outside a list, this is `range`.
    pub list: Range<usize>,
    /// Whether it is a drug that was matched to a misspelt word. `fact.product` holds that word.
    pub is_guess: bool,
}

impl Span {
    pub(super) fn new(range: Range<usize>, fact: Fact) -> Self {
        Self {
            list: range.clone(),
            range,
            fact,
            is_guess: false,
        }
    }

    /// Adds it to `spans`, unless one of them already has some of its text.
    pub(super) fn add_unless_overlapping(self, spans: &mut Vec<Self>) {
        if !spans.iter().any(|earlier| earlier.overlaps(&self.range)) {
            spans.push(self);
        }
    }

    pub(super) fn overlaps(&self, other: &Range<usize>) -> bool {
        self.range.start < other.end && other.start < self.range.end
    }
}
