//! A message in the form that the patterns expect, with the way back to what was typed.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use crate::medical::table::pattern;

/// How far the patterns look to either side, in bytes.
const REACH: usize = 400;

pub(super) struct Text {
    typed: String,
    /// Lower case, with plain digits, apostrophes and single spaces.
    pub plain: String,
    /// For each byte of `plain` and its end, the place in `typed`.
    origins: Vec<usize>,
    /// Where each sentence ends.
    ends: Vec<usize>,
}

impl Text {
    pub(super) fn new(message: &str) -> Self {
        let (typed, mut plain, mut origins) =
            (message.nfc().collect::<String>(), String::new(), Vec::new());
        for (at, letter) in typed.char_indices() {
            for letter in letter.nfkc().flat_map(char::to_lowercase) {
                match letter {
                    '’' | '‘' | '`' => plain.push('\''),
                    '‐'..='―' => plain.push('-'),
                    '\u{200b}'..='\u{200f}' | '\u{feff}' | '\u{ad}' => {}
                    '\n' => plain.push('\n'),
                    _ if letter.is_whitespace() => {
                        plain.extend((!plain.ends_with(' ')).then_some(' '))
                    }
                    _ => plain.push(letter),
                }
            }
            origins.resize(plain.len(), at);
        }
        origins.push(typed.len());
        let is_end = |end: &regex::Match<'_>| {
            let before =
                &plain[plain.floor_char_boundary(end.start().saturating_sub(8))..end.start()];
            !pattern("abbreviation").is_match(before)
        };
        let ends = pattern("sentence_end")
            .find_iter(&plain)
            .filter(is_end)
            .map(|end| end.end())
            .collect();
        Self {
            typed,
            plain,
            origins,
            ends,
        }
    }

    pub(super) fn typed(&self, range: &Range<usize>) -> &str {
        &self.typed[self.origins[range.start]..self.origins[range.end]]
    }

    /// The sentence around `range`, as far as the patterns look.
    pub(super) fn sentence(&self, range: &Range<usize>) -> Range<usize> {
        let start = self.ends[..self.ends.partition_point(|&end| end <= range.start)]
            .last()
            .map_or(0, |&end| end);
        let end = self
            .ends
            .get(self.ends.partition_point(|&end| end < range.end))
            .map_or(self.plain.len(), |&end| end);
        start.max(
            self.plain
                .floor_char_boundary(range.start.saturating_sub(REACH)),
        )..end.min(self.plain.floor_char_boundary(range.end + REACH))
    }

    pub(super) fn before(&self, range: &Range<usize>) -> &str {
        &self.plain[self.sentence(range).start..range.start]
    }

    pub(super) fn after(&self, range: &Range<usize>) -> &str {
        &self.plain[range.end..self.sentence(range).end]
    }

    /// The clause around `range`.
    pub(super) fn clause(&self, range: &Range<usize>) -> Range<usize> {
        let (sentence, ends) = (self.sentence(range), pattern("clause_end_ko"));
        let start = ends
            .find_iter(self.before(range))
            .last()
            .map_or(0, |end| end.end());
        let end = ends
            .find(self.after(range))
            .map_or(sentence.end, |end| range.end + end.end());
        sentence.start + start..end
    }
}
