//! The word classes of `words.tsv` and the patterns of `patterns.tsv`.
//!
//! Each is compiled on first use, since a process may live for a single turn.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;

use super::scan::Span;
use crate::assistants::text::table;
use crate::estate::text::NUMBER;

struct Pattern {
    source: String,
    compiled: OnceLock<Regex>,
}

impl Pattern {
    fn new(source: &str) -> Self {
        // ASCII classes compile many times faster than Unicode ones.
        let source = source
            .replace("<n>", NUMBER)
            .replace(r"\w", "[a-z]")
            .replace(r"\b", r"(?-u:\b)");
        Self {
            source,
            compiled: OnceLock::new(),
        }
    }

    fn regex(&self) -> &Regex {
        let compile = || Regex::new(&self.source).expect("the tables should hold valid patterns");
        self.compiled.get_or_init(compile)
    }
}

static PATTERNS: LazyLock<HashMap<&str, Pattern>> = LazyLock::new(|| {
    let rows = table(include_str!("patterns.tsv"));
    rows.map(|cells| (cells[0], Pattern::new(&cells[1..].join("|"))))
        .collect()
});

/// The pattern of this name in `patterns.tsv`.
pub(in crate::estate::understand) fn pattern(name: &str) -> &'static Regex {
    PATTERNS[name].regex()
}

/// A row of `words.tsv`.
pub(super) struct Class {
    pub name: &'static str,
    /// Whether its words are accounted for by being found. Those of other classes only hint.
    pub covers: bool,
    korean: Pattern,
    english: Pattern,
}

pub(super) static CLASSES: LazyLock<Vec<Class>> = LazyLock::new(|| {
    let class = |cells: Vec<&'static str>| Class {
        name: cells[0],
        covers: cells[1] == "covers",
        korean: Pattern::new(cells[2]),
        english: Pattern::new(&format!(r"\b(?:{})\b", cells[3])),
    };
    table(include_str!("words.tsv")).map(class).collect()
});

/// A text together with its form without spaces, which Korean typists leave out at will.
pub(super) struct Haystack<'a> {
    spaced: &'a str,
    joined: String,
    /// For each byte of `joined`, its position in `spaced`.
    positions: Vec<usize>,
    has_latin: bool,
}

impl<'a> Haystack<'a> {
    pub(super) fn new(spaced: &'a str) -> Self {
        let kept = spaced.bytes().enumerate().filter(|(_, byte)| *byte != b' ');
        Self {
            spaced,
            joined: spaced.replace(' ', ""),
            positions: kept.map(|(at, _)| at).collect(),
            has_latin: spaced.bytes().any(|byte| byte.is_ascii_lowercase()),
        }
    }

    /// Where the words of a class are.
    pub(super) fn find(&self, class: &Class) -> Vec<Span> {
        let mut spans = Vec::new();
        if !self.spaced.is_ascii() {
            for word in class.korean.regex().find_iter(&self.joined) {
                let span = self.positions[word.start()]..self.positions[word.end() - 1] + 1;
                // The end of one word and the start of the next do not make a third.
                let starts_word = !self.spaced[..span.start].ends_with(char::is_alphabetic);
                if starts_word || span.len() == word.len() || !class.covers {
                    spans.push(span);
                }
            }
        }
        if self.has_latin {
            let words = class.english.regex().find_iter(self.spaced);
            spans.extend(words.map(|word| word.range()));
        }
        spans
    }
}
