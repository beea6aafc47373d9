//! Finding complexes by a whole name or a distinctive part, and the names nearest to a misspelt one.

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;

use super::romanize::romanize;
use super::spelling::{distance, sound};
use crate::estate::data::Complexes;
use crate::estate::domain::{Property, Target};

/// A complex, and the kind of home that it has.
pub(super) type Candidate = (Target, Property);

#[derive(Default)]
pub(super) struct Directory {
    complexes: Complexes,
    /// From a name's [`key`] to the names that have it. It is built when a message first needs it.
    keys: OnceLock<HashMap<String, Vec<String>>>,
}

/// Builders' names that are written in either script.
const BRANDS: [(&str, &str); 6] = [
    ("sk", "에스케이"),
    ("lg", "엘지"),
    ("dmc", "디엠씨"),
    ("kcc", "케이씨씨"),
    ("e편한", "이편한"),
    ("ipark", "아이파크"),
];

/// A name without what people add or leave out at will.
pub(super) fn key(name: &str) -> String {
    let letters = name.chars().filter(|c| c.is_alphanumeric());
    let mut key: String = letters.flat_map(char::to_lowercase).collect();
    for optional in ["아파트", "단지"] {
        if key.contains(optional) {
            key = key.replace(optional, "");
        }
    }
    if key.contains(|c: char| c.is_ascii_alphabetic()) {
        for (latin, hangul) in BRANDS {
            key = key.replace(latin, hangul);
        }
    }
    key
}

impl Directory {
    pub(super) fn new(complexes: Complexes) -> Self {
        Self {
            complexes,
            keys: OnceLock::new(),
        }
    }

    fn keys(&self) -> &HashMap<String, Vec<String>> {
        self.keys.get_or_init(|| {
            let mut keys = HashMap::<_, Vec<String>>::new();
            for complex in self.complexes.iter() {
                // Some buildings are named only by their lot.
                if complex.name.contains(char::is_alphabetic) {
                    keys.entry(key(complex.name))
                        .or_default()
                        .push(complex.name.into());
                }
            }
            keys
        })
    }

    fn with_keys(&self, accepts: impl Fn(&str) -> bool) -> Vec<Candidate> {
        let accepted = self.keys().iter().filter(|(key, _)| accepts(key));
        self.with_names(accepted.flat_map(|(_, names)| names))
    }

    fn with_names<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Vec<Candidate> {
        let names: BTreeSet<&str> = names.into_iter().map(String::as_str).collect();
        if names.is_empty() {
            return Vec::new();
        }
        let mut found: Vec<_> = self.complexes.named(|name| names.contains(name)).collect();
        found.sort_by_key(|complex| std::cmp::Reverse(complex.deals));
        let mut seen = BTreeSet::new();
        let candidates = found.into_iter().map(|complex| {
            let target = Target {
                region: complex.place.clone(),
                complex: Some(complex.name.into()),
            };
            (target, complex.property)
        });
        candidates
            .filter(|candidate| seen.insert(candidate.clone()))
            .collect()
    }

    /// The complexes of exactly this name, busiest first.
    pub(super) fn whole(&self, words: &str) -> Vec<Candidate> {
        self.with_names(self.keys().get(&key(words)).into_iter().flatten())
    }

    /// The complexes whose names hold these words in order.
    pub(super) fn partly(&self, words: &str) -> Vec<Candidate> {
        let pieces: Vec<_> = words
            .split(' ')
            .map(key)
            .filter(|piece| !piece.is_empty())
            .collect();
        let fits = |name: &str| !pieces.is_empty() && holds_in_order(name, &pieces);
        // A complex's rental blocks are listed under its name and (임대), and are meant only if named.
        let is_annex = |name: &str| {
            let main = name.strip_suffix("임대");
            main.is_some_and(|main| fits(main) && self.keys().contains_key(main))
        };
        self.with_keys(|name| fits(name) && !is_annex(name))
    }

    /// The same, where the first word is the complex's town without its 동.
    pub(super) fn partly_in_town(&self, words: &str) -> Vec<Candidate> {
        let Some((town, name)) = words.split_once(' ') else {
            return Vec::new();
        };
        let mut found = self.partly(name);
        found.retain(|(complex, _)| complex.region.name().strip_suffix('동') == Some(town));
        found
    }

    /// The keys of the names that hold these words.
    pub(super) fn keys_holding(&self, words: &str) -> Vec<&str> {
        let typed = key(words);
        let keys = self.keys().keys().map(String::as_str);
        keys.filter(|name| name.contains(&typed)).collect()
    }

    /// The complexes whose Korean names sound like these Latin letters.
    pub(super) fn sounding_like(&self, words: &str) -> Vec<Candidate> {
        let heard = sound(words);
        self.with_keys(|name| romanize(name).is_some_and(|latin| sound(&latin) == heard))
    }

    /// The complexes whose Korean names begin with the sound of these Latin letters.
    pub(super) fn beginning_like(&self, words: &str) -> Vec<Candidate> {
        /// A shorter sound begins many names by chance.
        const SHORTEST: usize = 5;
        let heard = sound(words);
        if heard.len() < SHORTEST {
            return Vec::new();
        }
        self.with_keys(|name| romanize(name).is_some_and(|latin| sound(&latin).starts_with(&heard)))
    }

    /// The complexes whose names are at most `slips` from these words, or that they abbreviate.
    pub(super) fn near(&self, words: &str, slips: usize) -> Vec<Candidate> {
        let typed = key(words);
        let length = typed.chars().count();
        let shares_enough =
            |name: &str| typed.chars().filter(|c| name.contains(*c)).count() + slips >= length;
        let is_near = |name: &str| {
            name.chars().count().abs_diff(length) <= 1
                && shares_enough(name)
                && distance(name, &typed) <= slips
        };
        let near = self.with_keys(is_near);
        if !near.is_empty() || length < 3 {
            return near;
        }
        let syllables: Vec<_> = typed.chars().map(String::from).collect();
        self.with_keys(|name| name.starts_with(&syllables[0]) && holds_in_order(name, &syllables))
    }
}

/// Whether the pieces occur in order. A number counts only whole: 7 is not in 17.
pub(super) fn holds_in_order(name: &str, pieces: &[String]) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let mut from = 0;
    for piece in pieces {
        if !name[from..].contains(piece.as_str()) {
            return false;
        }
        let stands_whole = |at: &usize| {
            let runs_on =
                piece.ends_with(is_digit) && name[at + piece.len()..].starts_with(is_digit);
            let runs_in = piece.starts_with(is_digit) && name[..*at].ends_with(is_digit);
            !runs_on && !runs_in
        };
        let mut starts = name[from..]
            .match_indices(piece.as_str())
            .map(|(at, _)| from + at);
        match starts.find(stands_whole) {
            Some(at) => from = at + piece.len(),
            None => return false,
        }
    }
    true
}
