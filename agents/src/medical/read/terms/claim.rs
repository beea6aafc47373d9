//! Gives a piece of the text to one concept.

use std::ops::Range;

use super::{Span, Text};
use crate::medical::knowledge::{Id, Lexicon, fold};
use crate::medical::{Fact, Kind};

/// The bytes of the text that already belong to a span.
pub(super) struct Taken(Vec<bool>);

impl Taken {
    pub(super) fn new(text: &Text) -> Self {
        Self(vec![false; text.plain.len()])
    }

    pub(super) fn is_free(&self, range: &Range<usize>) -> bool {
        !self.0[range.clone()].contains(&true)
    }

    pub(super) fn take(&mut self, range: &Range<usize>) {
        self.0[range.clone()].fill(true);
    }
}

/// The span for a concept at `range`. A drug keeps the other name that was typed for it.
pub(super) fn span_of(lexicon: &Lexicon, text: &Text, range: Range<usize>, id: Id) -> Span {
    let concept = &lexicon[id];
    let mut fact = Fact::new(concept.kind, &concept.name);
    fact.concept = concept.ontology_id.clone();
    fact.cui = concept.cui.clone();
    let typed = text.typed(&range);
    if concept.kind == Kind::Medication && fold(typed) != fold(&concept.name) {
        fact.product = Some(typed.into());
    }
    Span::new(range, fact)
}
