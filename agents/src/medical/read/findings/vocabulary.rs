//! Finds the words of `tables/triage` in a message.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::{english, korean, spelling};
use crate::assistants::text::is_hangul;
use crate::medical::english_words::{ends_inside_a_word, is_latin, rest_of_word};
use crate::medical::table::{each, is, pattern, rows};

const TABLES: [&str; 2] = [
    include_str!("../../tables/triage/words.tsv"),
    include_str!("../../tables/triage/context.tsv"),
];

/// Where each part's words are in a message, in order.
pub(super) type Places = HashMap<&'static str, Vec<Range<usize>>>;

static ENGLISH: LazyLock<Vocabulary> = LazyLock::new(|| Vocabulary::new(Language::English));
static KOREAN: LazyLock<Vocabulary> = LazyLock::new(|| Vocabulary::new(Language::Korean));

#[derive(Clone, Copy, PartialEq)]
enum Language {
    English,
    Korean,
}

/// What must follow an entry for it to count.
#[derive(Clone, Copy)]
enum Ending {
    /// Any letters: the entry is a stem.
    Any,
    /// The end of an English word, or a plural s.
    Word,
    /// A Korean particle or the end of the word. One syllable, such as 피, begins many other words.
    Particle,
}

struct Vocabulary {
    automaton: AhoCorasick,
    /// The part and the ending of each of the automaton's patterns.
    entries: Vec<(&'static str, Ending)>,
}

fn table() -> impl Iterator<Item = [&'static str; 3]> {
    TABLES.into_iter().flat_map(rows)
}

#[cfg(test)]
pub(super) fn has_part(name: &str) -> bool {
    table().any(|[part, ..]| part == name)
}

/// `text` is in lower case.
pub(super) fn find(text: &str) -> Places {
    let mut places = Places::new();
    search(&Haystack::new(text, &[]), &mut places);
    // "Can't really catch my breath" has the entry "catch breath".
    let skipped = skippable_words(text, &places);
    search(&Haystack::new(text, &skipped), &mut places);
    add_included_parts(&mut places);
    for ranges in places.values_mut() {
        ranges.sort_by_key(|range| (range.start, range.end));
        ranges.dedup();
    }
    places
}

/// The articles and intensifiers, which may stand inside an entry.
fn skippable_words(text: &str, places: &Places) -> Vec<Range<usize>> {
    let mut skippable = Vec::new();
    for part in ["article", "intensifier"] {
        for range in places.get(part).into_iter().flatten() {
            let is_whole_word = text[range.end..].starts_with(' ');
            if is_whole_word {
                skippable.push(range.clone());
            }
        }
    }
    skippable
}

/// An entry `@name` gives its part all the places of the part with that name.
fn add_included_parts(places: &mut Places) {
    for [part, english, _] in table() {
        for included in each(english).filter_map(|entry| entry.strip_prefix('@')) {
            let ranges = places.get(included).cloned().unwrap_or_default();
            places.entry(part).or_default().extend(ranges);
        }
    }
}

fn search(haystack: &Haystack<'_>, places: &mut Places) {
    // Each language's automaton is built only when a message needs it.
    if haystack.text.contains(is_latin) {
        ENGLISH.search(haystack, places);
    }
    if haystack.text.contains(is_hangul) {
        KOREAN.search(haystack, places);
    }
}

impl Vocabulary {
    fn new(language: Language) -> Self {
        let articles: Vec<&str> = table()
            .filter(|[part, ..]| *part == "article")
            .flat_map(|[_, english, _]| each(english))
            .collect();
        let mut patterns = Vec::new();
        let mut entries = Vec::new();
        for [part, english, korean] in table() {
            let cell = if language == Language::English {
                english
            } else {
                korean
            };
            for entry in each(cell).filter(|entry| !entry.starts_with('@')) {
                let (spellings, ending) = match (language, entry.strip_suffix('*')) {
                    (Language::Korean, _) if entry.chars().count() == 1 => {
                        (vec![entry.into()], Ending::Particle)
                    }
                    (Language::Korean, _) => (korean::spellings(entry), Ending::Any),
                    (_, Some(stem)) => (english::spellings(stem, &articles), Ending::Any),
                    (_, None) => (english::spellings(entry, &articles), Ending::Word),
                };
                entries.extend(spellings.iter().map(|_| (part, ending)));
                patterns.extend(spellings);
            }
        }
        // The quickest kind to build, which matters more here than the speed of a search.
        let automaton = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(patterns)
            .expect("the tables are far below the automaton's limits");
        Self { automaton, entries }
    }

    fn search(&self, haystack: &Haystack<'_>, places: &mut Places) {
        for found in self.automaton.find_overlapping_iter(&haystack.text) {
            let (part, ending) = self.entries[found.pattern()];
            let range = haystack.original_range(found.range());
            let entry = &haystack.text[found.range()];
            let is_whole = if entry.contains(is_hangul) {
                is_korean_word(haystack.original, &range, entry.chars().count(), ending)
            } else {
                is_english_word(&haystack.text, &found.range(), ending)
            };
            if is_whole {
                places.entry(part).or_default().push(range);
            }
        }
    }
}

/// Korean is often typed without spaces, so an entry of several syllables may begin inside a word.
fn is_korean_word(text: &str, range: &Range<usize>, syllables: usize, ending: Ending) -> bool {
    let spans_a_space = text[range.clone()].contains(' ');
    let is_inside_a_word = text[..range.start].ends_with(is_hangul);
    let may_be_chance = syllables == 1 || (spans_a_space && syllables < 4);
    let ends_well =
        !matches!(ending, Ending::Particle) || is("after_a_syllable", &text[range.end..]);
    ends_well && !(is_inside_a_word && may_be_chance)
}

fn is_english_word(text: &str, range: &Range<usize>, ending: Ending) -> bool {
    let before = &text[..range.start];
    let after = &text[range.end..];
    let rest = rest_of_word(after);
    let is_plural = range.len() > 2 && matches!(rest, "s" | "es");
    let ends_well = matches!(ending, Ending::Any) || rest.is_empty() || is_plural;
    // "Can" is not in "can't".
    !ends_inside_a_word(before) && ends_well && !after.starts_with("'t")
}

/// A message as the entries are spelt: hyphens are spaces, key words are corrected, and Korean has no spaces.
struct Haystack<'t> {
    original: &'t str,
    text: String,
    /// For each byte of `text`, the range in `original` of its letter, or of its whole English word.
    origins: Vec<Range<usize>>,
}

impl<'t> Haystack<'t> {
    fn new(original: &'t str, skipped: &[Range<usize>]) -> Self {
        let mut is_skipped = vec![false; original.len()];
        for range in skipped {
            is_skipped[range.clone()].fill(true);
        }
        let mut text = String::new();
        let mut origins = Vec::new();
        for piece in pattern("word_or_letter").find_iter(original) {
            let letters = match piece.as_str() {
                _ if is_skipped[piece.start()] => continue,
                " " | "-" if text.ends_with(' ') || text.ends_with(is_hangul) => continue,
                "-" => " ",
                word => spelling::corrected(word),
            };
            text += letters;
            origins.resize(text.len(), piece.range());
        }
        Self {
            original,
            text,
            origins,
        }
    }

    fn original_range(&self, range: Range<usize>) -> Range<usize> {
        self.origins[range.start].start..self.origins[range.end - 1].end
    }
}
