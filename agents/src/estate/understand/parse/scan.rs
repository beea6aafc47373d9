//! A message while it is being parsed: the typed parts found so far, and the text that none covers.

use std::ops::Range;

use crate::estate::domain::{Condition, Target};
use crate::estate::text::folded_letters;

/// Bytes of the normalised text.
pub(in crate::estate::understand) type Span = Range<usize>;

/// Stands in the unread text for each byte that a part covers.
pub(super) const COVERED: char = '#';

/// A stretch of the message, and what it means.
#[derive(Clone, Debug)]
pub(in crate::estate::understand) struct Part {
    pub span: Span,
    pub meaning: Meaning,
    /// Whether the message says "not that" of it.
    pub rejected: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::estate::understand) enum Meaning {
    /// All that a name could stand for.
    Place(Vec<Target>),
    /// A word of this class in `words.tsv`.
    Word(&'static str),
    Condition(Condition),
    /// A sum of won with no bound stated.
    Sum(u64),
    /// A monthly rent with no bound stated.
    Rent(u64),
    /// How many rows a ranking has.
    Length(usize),
    /// Courtesy, hesitation, or what another reader has accounted for.
    Harmless,
    /// Something that the data cannot tell, such as schools.
    Lacking,
    /// Words that no rule knows.
    Unknown,
    /// A name that the data does not know, with the nearest that it does.
    UnknownName(Vec<Target>),
}

#[derive(Clone)]
pub(in crate::estate::understand) struct Scan {
    written: String,
    /// Lower case, single spaces, and no compatibility characters: `㎡` is `m2`.
    pub text: String,
    /// For each byte of `text`, the bytes of `written` that it comes from.
    origins: Vec<Range<usize>>,
    /// `text`, with [`COVERED`] in place of what the parts cover.
    pub unread: String,
    pub parts: Vec<Part>,
}

impl Scan {
    pub(super) fn new(written: &str) -> Self {
        let mut text = String::new();
        let mut origins = Vec::new();
        for (letter, origin) in folded_letters(written) {
            if !letter.is_whitespace() && letter != COVERED {
                text.push(letter);
            } else if !text.is_empty() && !text.ends_with(' ') {
                text.push(' ');
            }
            origins.resize(text.len(), origin);
        }
        Self {
            written: written.into(),
            unread: text.clone(),
            text,
            origins,
            parts: Vec::new(),
        }
    }

    /// Adds a part, and covers its text.
    pub(super) fn add(&mut self, span: Span, meaning: Meaning) {
        self.cover(span.clone());
        self.parts.push(Part {
            span,
            meaning,
            rejected: false,
        });
    }

    /// Covers text that only serves a part, as 빼고 does.
    pub(super) fn cover(&mut self, span: Span) {
        let cover = COVERED.to_string().repeat(span.len());
        self.unread.replace_range(span, &cover);
    }

    pub(super) fn is_unread(&self, span: &Span) -> bool {
        !self.unread[span.clone()].contains(COVERED)
    }

    /// Whether a part begins before `at` and ends after it.
    pub(super) fn splits_a_part(&self, at: usize) -> bool {
        let splits = |part: &Part| part.span.start < at && at < part.span.end;
        self.parts.iter().any(splits)
    }

    /// The person's own words for a span.
    pub(in crate::estate::understand) fn quote(&self, span: &Span) -> &str {
        let origins = &self.origins[span.clone()];
        match origins.first().zip(origins.last()) {
            Some((first, last)) => self.written[first.start..last.end].trim(),
            None => "",
        }
    }

    /// The span for these bytes of the written message.
    pub(in crate::estate::understand) fn span_of(&self, written: &Range<usize>) -> Span {
        let position = |at| self.origins.partition_point(|origin| origin.start < at);
        position(written.start)..position(written.end.max(written.start))
    }
}
