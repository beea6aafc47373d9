//! The tables that are compiled in.

use std::collections::{HashMap, HashSet};
use std::sync::{LazyLock, OnceLock};

use regex::Regex;

/// The rows of a table, with empty cells for those left off the end.
pub(super) fn rows<const N: usize>(table: &'static str) -> impl Iterator<Item = [&'static str; N]> {
    crate::assistants::text::table(table)
        .map(|cells| std::array::from_fn(|at| cells.get(at).copied().unwrap_or_default()))
}

/// The alternatives in a cell.
pub(super) fn each(cell: &str) -> impl Iterator<Item = &str> {
    cell.split('|')
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

/// Whether a list of `words.tsv` has `word`.
pub(super) fn listed(list: &str, word: &str) -> bool {
    static LISTS: LazyLock<HashMap<&str, HashSet<&str>>> = LazyLock::new(|| {
        rows(include_str!("tables/words.tsv"))
            .map(|[list, words]| (list, each(words).collect()))
            .collect()
    });
    LISTS[list].contains(word)
}

/// Each is compiled on first use, since a message needs only some.
static PATTERNS: LazyLock<HashMap<&str, (String, OnceLock<Regex>)>> = LazyLock::new(|| {
    let mut all = HashMap::<_, (String, _)>::new();
    for [name, source] in rows(include_str!("tables/patterns.tsv")) {
        let expand = |source: String, (name, (earlier, _)): (&&str, &(String, _))| {
            source.replace(&format!("{{{name}}}"), earlier)
        };
        all.insert(
            name,
            (all.iter().fold(source.into(), expand), OnceLock::new()),
        );
    }
    all
});

/// A pattern of `patterns.tsv`.
pub(super) fn pattern(name: &str) -> &'static Regex {
    let (source, compiled) = &PATTERNS[name];
    compiled.get_or_init(|| compile(source))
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

/// With ASCII classes: a Korean particle follows an English word directly, and they compile much faster.
pub(super) fn compile(source: &str) -> Regex {
    let ascii = [(r"\b", r"(?-u:\b)"), (r"\d", "[0-9]"), (r"\w", "[0-9a-z]")];
    let source = ascii
        .iter()
        .fold(source.to_owned(), |source, (class, with)| {
            source.replace(class, with)
        });
    Regex::new(&source).expect("a test compiles every pattern")
}

/// The name of the first of a match's named groups that took part, and its text.
pub(super) fn group<'t>(
    regex: &'static Regex,
    found: &regex::Captures<'t>,
) -> Option<(&'static str, regex::Match<'t>)> {
    regex
        .capture_names()
        .flatten()
        .find_map(|name| Some((name, found.name(name)?)))
}

#[test]
fn every_pattern_compiles() {
    assert!(
        PATTERNS
            .keys()
            .all(|name| !pattern(name).as_str().is_empty())
    );
}

pub(super) fn is(name: &str, text: &str) -> bool {
    pattern(name).is_match(text)
}

/// What follows the pattern's last match.
pub(super) fn past<'t>(name: &str, text: &'t str) -> &'t str {
    &text[pattern(name)
        .find_iter(text)
        .last()
        .map_or(0, |found| found.end())..]
}
