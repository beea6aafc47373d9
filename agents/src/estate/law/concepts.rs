//! Finding concepts, and the places that statutes tell apart, among a message's words.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;

use crate::assistants::text::{is_hangul, table};
use crate::estate::text::folded_letters;

/// Text in one normal form, in which each byte knows where it came from.
#[derive(Default)]
struct Mapped {
    text: String,
    origins: Vec<Range<usize>>,
}

impl Mapped {
    fn push(&mut self, letter: char, origin: &Range<usize>) {
        self.text.push(letter);
        self.origins.resize(self.text.len(), origin.clone());
    }

    fn origin(&self, range: Range<usize>) -> Range<usize> {
        self.origins[range.start].start..self.origins[range.end - 1].end
    }
}

/// A message in lower case and without compatibility characters.
pub(super) struct Normalized {
    /// With single spaces, for English.
    spaced: Mapped,
    /// Without spaces, which Korean typists leave out at will.
    joined: Mapped,
    /// The offsets in `joined` at which a word begins, in order.
    word_starts: Vec<usize>,
    has_korean: bool,
    has_english: bool,
}

impl Normalized {
    pub(super) fn new(message: &str) -> Self {
        let mut spaced = Mapped::default();
        let mut joined = Mapped::default();
        let mut word_starts = vec![0];
        for (letter, origin) in folded_letters(message) {
            if matches!(letter, '\'' | '’') {
                continue;
            }
            if !letter.is_whitespace() {
                spaced.push(letter, &origin);
                joined.push(letter, &origin);
            } else if !spaced.text.ends_with(' ') {
                spaced.push(' ', &origin);
                word_starts.push(joined.text.len());
            }
        }
        Self {
            has_korean: joined.text.contains(is_hangul),
            has_english: joined.text.contains(|c: char| c.is_ascii_alphabetic()),
            spaced,
            joined,
            word_starts,
        }
    }

    pub(super) fn spaced(&self) -> &str {
        &self.spaced.text
    }

    /// Where a non-empty range of [`Self::spaced`] lies in the message.
    pub(super) fn origin(&self, range: Range<usize>) -> Range<usize> {
        self.spaced.origin(range)
    }

    fn korean_matches(&self, pattern: &Regex) -> Vec<Range<usize>> {
        let starts_word = |at: usize| self.word_starts.binary_search(&at).is_ok();
        let mut matches = Vec::new();
        let mut from = 0;
        while let Some(groups) = pattern.captures_at(&self.joined.text, from) {
            let found = groups.get_match();
            let Some(first) = found.as_str().chars().next() else {
                break;
            };
            let second = found.start() + first.len_utf8();
            // The end of one word and the start of the next are no word: 이상 가격 holds no 상가.
            if second < found.end() && starts_word(second) && !starts_word(found.start()) {
                from = second;
            } else {
                if groups.name("not").is_none() {
                    matches.push(self.joined.origin(found.range()));
                }
                from = found.end();
            }
        }
        matches
    }
}

/// The words for one thing. Each language's are compiled when a message first has that language.
pub(super) struct Words {
    korean: (&'static str, OnceLock<Regex>),
    english: (&'static str, OnceLock<Regex>),
}

impl Words {
    pub(super) fn new(korean: &'static str, english: &'static str) -> Self {
        Self {
            korean: (korean, OnceLock::new()),
            english: (english, OnceLock::new()),
        }
    }

    /// Where they stand in the message.
    pub(super) fn find(&self, text: &Normalized) -> Vec<Range<usize>> {
        let compile = |pattern: &str| Regex::new(pattern).expect("the tables hold valid patterns");
        let mut found = Vec::new();
        if text.has_korean {
            let (source, compiled) = &self.korean;
            found = text.korean_matches(compiled.get_or_init(|| compile(source)));
        }
        if text.has_english {
            let (source, compiled) = &self.english;
            // ASCII classes compile many times faster, and every process compiles them anew.
            let pattern = compiled.get_or_init(|| {
                let source = source.replace(r"\w", "[a-z]").replace('.', "[ -~]");
                compile(&format!(r"(?-u:\b)(?:{source})(?-u:\b)"))
            });
            let matches = pattern.find_iter(text.spaced());
            found.extend(matches.map(|word| text.origin(word.range())));
        }
        found
    }
}

/// A concept, at one place in the message.
#[derive(Clone, Debug)]
pub(super) struct Mention {
    pub concept: &'static str,
    pub range: Range<usize>,
}

/// Reads a table whose rows are a name, Korean words and English words.
pub(super) fn lexicon(rows: &'static str) -> Vec<(&'static str, Words)> {
    table(rows)
        .map(|cells| (cells[0], Words::new(cells[1], cells[2])))
        .collect()
}

pub(super) fn mentions(text: &Normalized) -> Vec<Mention> {
    static CONCEPTS: LazyLock<Vec<(&str, Words)>> =
        LazyLock::new(|| lexicon(include_str!("concepts.tsv")));
    let mut mentions = Vec::new();
    for (concept, words) in CONCEPTS.iter() {
        let ranges = words.find(text).into_iter();
        mentions.extend(ranges.map(|range| Mention { concept, range }));
    }
    mentions
}

/// The keys in `zones.tsv` of the places that the text names.
pub(super) fn zones(text: &Normalized) -> Vec<String> {
    static ZONES: LazyLock<Vec<(&str, Words)>> =
        LazyLock::new(|| lexicon(include_str!("zones.tsv")));
    let mut taken: Vec<Range<usize>> = Vec::new();
    let mut zones = Vec::new();
    for (keys, words) in ZONES.iter() {
        for range in words.find(text) {
            let overlaps =
                |other: &Range<usize>| other.start < range.end && range.start < other.end;
            if !taken.iter().any(overlaps) {
                zones.extend(keys.split(',').map(String::from));
                taken.push(range);
            }
        }
    }
    zones
}

/// A condition on concepts: all of its terms must hold. `a|b` needs either, and `!a` forbids one.
pub(super) struct Condition {
    needed: Vec<Vec<&'static str>>,
    forbidden: Vec<&'static str>,
}

impl Condition {
    pub(super) fn new(terms: &'static str) -> Self {
        let mut needed = Vec::new();
        let mut forbidden = Vec::new();
        for term in terms.split_whitespace() {
            match term.strip_prefix('!') {
                Some(concept) => forbidden.push(concept),
                None => needed.push(term.split('|').collect()),
            }
        }
        Self { needed, forbidden }
    }

    /// The concepts that meet it, or `None` if it does not hold.
    pub(super) fn met_by(&self, has: impl Fn(&str) -> bool) -> Option<Vec<&'static str>> {
        if self.forbidden.iter().any(|concept| has(concept)) {
            return None;
        }
        let first_present = |either: &Vec<&'static str>| either.iter().copied().find(|c| has(c));
        self.needed.iter().map(first_present).collect()
    }
}
