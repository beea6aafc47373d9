//! Reads the tables that are compiled in, and gives the patterns and word lists by name.

use std::collections::{HashMap, HashSet};
use std::sync::{LazyLock, OnceLock};

use regex::{Captures, Match, Regex};

/// The rows of a table. Cells that are left off the end of a row are empty.
pub(super) fn rows<const N: usize>(table: &'static str) -> impl Iterator<Item = [&'static str; N]> {
    crate::assistants::text::table(table)
        .map(|cells| std::array::from_fn(|at| cells.get(at).copied().unwrap_or_default()))
}

/// The alternatives in a cell, which `|` separates.
pub(super) fn each(cell: &str) -> impl Iterator<Item = &str> {
    cell.split('|')
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

static WORD_LISTS: LazyLock<HashMap<&str, HashSet<&str>>> = LazyLock::new(|| {
    rows(include_str!("tables/words.tsv"))
        .map(|[list, words]| (list, each(words).collect()))
        .collect()
});

/// Whether the named list of `words.tsv` has `word`.
pub(super) fn listed(list: &str, word: &str) -> bool {
    WORD_LISTS[list].contains(word)
}

/// A regular expression that is compiled on first use, since a message needs only some.
pub(super) struct Pattern {
    source: String,
    compiled: OnceLock<Regex>,
}

impl Pattern {
    pub(super) fn new(source: impl Into<String>) -> Self {
        Self {
            source: source.into(),
            compiled: OnceLock::new(),
        }
    }

    pub(super) fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| compile(&self.source))
    }
}

/// In each, `{name}` has been replaced by the earlier pattern of that name.
static PATTERNS: LazyLock<HashMap<&str, Pattern>> = LazyLock::new(|| {
    let mut patterns: HashMap<&str, Pattern> = HashMap::new();
    // `relative` matches anyone in `people.tsv`.
    let people: Vec<&str> = rows(include_str!("tables/people.tsv"))
        .map(|[.., source]: [_; 6]| source)
        .collect();
    let relative = format!("(?:{})", people.join("|"));
    let tables = [
        include_str!("tables/patterns.tsv"),
        include_str!("tables/triage/patterns.tsv"),
    ];
    patterns.insert("relative", Pattern::new(relative));
    for [name, source] in tables.into_iter().flat_map(rows) {
        let mut source = source.to_owned();
        for (earlier_name, earlier) in &patterns {
            source = source.replace(&format!("{{{earlier_name}}}"), &earlier.source);
        }
        let earlier = patterns.insert(name, Pattern::new(source));
        assert!(earlier.is_none(), "two patterns are called {name}");
    }
    patterns
});

/// The named pattern of `patterns.tsv`.
pub(super) fn pattern(name: &str) -> &'static Regex {
    PATTERNS[name].regex()
}

/// Starts to compile all patterns on another thread. Whoever needs one first still compiles it, so
/// nothing is lost if the thread cannot start.
pub(super) fn compile_patterns_in_background() {
    let compile_all = || {
        for name in PATTERNS.keys() {
            pattern(name);
        }
    };
    drop(std::thread::Builder::new().spawn(compile_all));
}

/// Compiles a pattern with `\b`, `\d` and `\w` limited to ASCII. That lets an English word end
/// where a Korean particle begins, and it compiles much faster.
pub(super) fn compile(source: &str) -> Regex {
    let source = source
        .replace(r"\b", r"(?-u:\b)")
        .replace(r"\d", "[0-9]")
        .replace(r"\w", "[0-9a-z]");
    Regex::new(&source).expect("a test compiles every pattern")
}

/// Whether the named pattern matches anywhere in `text`.
pub(super) fn is(name: &str, text: &str) -> bool {
    pattern(name).is_match(text)
}

/// The part of `text` after the named pattern's last match, or all of it if there is none.
pub(super) fn after_last<'t>(name: &str, text: &'t str) -> &'t str {
    match pattern(name).find_iter(text).last() {
        Some(found) => &text[found.end()..],
        None => text,
    }
}

/// The first named group that took part in a match, with its name.
pub(super) fn group<'t>(
    regex: &'static Regex,
    found: &Captures<'t>,
) -> Option<(&'static str, Match<'t>)> {
    regex
        .capture_names()
        .flatten()
        .find_map(|name| Some((name, found.name(name)?)))
}

/// The [`group`] of each match of the named pattern.
pub(super) fn first_groups<'t>(
    name: &str,
    text: &'t str,
) -> impl Iterator<Item = (&'static str, Match<'t>)> + use<'t> {
    let regex = pattern(name);
    regex
        .captures_iter(text)
        .filter_map(move |found| group(regex, &found))
}

#[test]
fn every_pattern_compiles_and_refers_only_to_earlier_ones() {
    let reference = compile(r"\{[a-z_]+\}");
    for name in PATTERNS.keys() {
        let source = pattern(name).as_str();
        assert!(!source.is_empty(), "{name} is empty");
        assert_eq!(reference.find(source), None, "in {name}");
    }
}
