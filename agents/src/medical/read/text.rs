//! A message in the form that the patterns expect, with the way back to what was typed.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use crate::medical::table::{is, pattern};

/// How far the patterns look to either side of a term, in bytes.
const REACH: usize = 400;

/// How many bytes beside a full stop or a line break decide whether it ends a sentence.
const NEARBY: usize = 24;

pub(super) struct Text {
    typed: String,
    /// The message in lower case, with plain digits, apostrophes and hyphens, and single spaces.
    /// Every range in the reader is a range of this string.
    pub plain: String,
    /// For each byte of `plain`, and for its end, the place in `typed` that it came from.
    origins: Vec<usize>,
    sentence_ends: Vec<usize>,
}

impl Text {
    pub(super) fn new(message: &str) -> Self {
        let typed: String = message.nfc().collect();
        let mut plain = String::new();
        let mut origins = Vec::new();
        for (at, letter) in typed.char_indices() {
            for letter in letter.nfkc().flat_map(char::to_lowercase) {
                push_plain(&mut plain, letter);
            }
            origins.resize(plain.len(), at);
        }
        origins.push(typed.len());
        join_wrapped_lines(&mut plain);
        Self {
            sentence_ends: sentence_ends(&plain),
            typed,
            plain,
            origins,
        }
    }

    /// What was typed for a range of `plain`.
    pub(super) fn typed(&self, range: &Range<usize>) -> &str {
        &self.typed[self.origins[range.start]..self.origins[range.end]]
    }

    /// The sentence around `range`, cut to `REACH` on each side.
    pub(super) fn sentence(&self, range: &Range<usize>) -> Range<usize> {
        let ends = &self.sentence_ends;
        let earlier = ends.partition_point(|&end| end <= range.start);
        let start = ends[..earlier].last().copied().unwrap_or(0);
        let own = ends.partition_point(|&end| end < range.end);
        let end = ends.get(own).copied().unwrap_or(self.plain.len());

        let earliest = range.start.saturating_sub(REACH);
        let earliest = self.plain.floor_char_boundary(earliest);
        let latest = self.plain.floor_char_boundary(range.end + REACH);
        start.max(earliest)..end.min(latest)
    }

    /// The part of its sentence that comes before `range`.
    pub(super) fn before(&self, range: &Range<usize>) -> &str {
        &self.plain[self.sentence(range).start..range.start]
    }

    /// The part of its sentence that comes after `range`.
    pub(super) fn after(&self, range: &Range<usize>) -> &str {
        &self.plain[range.end..self.sentence(range).end]
    }

    /// The clause around `range`.
    pub(super) fn clause(&self, range: &Range<usize>) -> Range<usize> {
        let clause_end = pattern("clause_end_ko");
        let mut clause = self.sentence(range);
        if let Some(previous) = clause_end.find_iter(self.before(range)).last() {
            clause.start += previous.end();
        }
        if let Some(next) = clause_end.find(self.after(range)) {
            clause.end = range.end + next.end();
        }
        clause
    }
}

fn push_plain(plain: &mut String, letter: char) {
    match letter {
        '’' | '‘' | '`' => plain.push('\''),
        '‐'..='―' => plain.push('-'),
        // Invisible characters, and the first half of a Windows line break.
        '\u{200b}'..='\u{200f}' | '\u{feff}' | '\u{ad}' | '\r' => {}
        '\n' => plain.push('\n'),
        _ if letter.is_whitespace() => {
            if !plain.ends_with(' ') {
                plain.push(' ');
            }
        }
        _ => plain.push(letter),
    }
}

/// The `NEARBY` bytes that end at `at`.
fn just_before(plain: &str, at: usize) -> &str {
    &plain[plain.floor_char_boundary(at.saturating_sub(NEARBY))..at]
}

/// The length from which a line is taken to have filled a page's width.
const FULL_LINE: usize = 80;

/// Turns a line break in the middle of a phrase ("I don't have any⏎fever") into a space.
fn join_wrapped_lines(plain: &mut String) {
    let breaks: Vec<usize> = plain.match_indices('\n').map(|(at, _)| at).collect();
    for at in breaks {
        let next_line = &plain[at + 1..];
        // A page's width breaks a long line anywhere, and a pasted page may be double-spaced.
        let line = plain[..at]
            .trim_end_matches('\n')
            .rsplit('\n')
            .next()
            .unwrap_or_default();
        let is_mid_sentence = line
            .trim_end()
            .ends_with(|letter: char| letter.is_ascii_alphanumeric() || letter == ',');
        if line.len() >= FULL_LINE && is_mid_sentence {
            plain.replace_range(at..=at, " ");
            continue;
        }
        if next_line.starts_with('\n') || is("bullet", next_line) {
            continue;
        }
        if is("unfinished_line", just_before(plain, at)) || is("continuing_line", next_line) {
            plain.replace_range(at..=at, " ");
        }
    }
}

fn sentence_ends(plain: &str) -> Vec<usize> {
    pattern("sentence_end")
        .find_iter(plain)
        .filter(|end| !is("abbreviation", just_before(plain, end.start())))
        .map(|end| end.end())
        .collect()
}
